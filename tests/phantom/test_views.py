import numpy as np
import pandas as pd
from PIL import Image

from synovia.phantom import write_views
from synovia.phantom.views import split_severity


def test_each_row_shows_what_its_sheet_says(tmp_path):
    rows = pd.read_csv(write_views(tmp_path, patients=7, count=26, seed=0), keep_default_na=False)
    assert (len(rows), rows["patient"].nunique(), set(rows["source"])) == (26, 7, {"phantoms"})
    assert set(rows["grade"]) == {0, 1, 2, 3}
    assert (rows["doppler"] == "").groupby(rows["patient"]).mean().sort_values().tolist() == [0] * 5 + [1] * 2
    for row in rows.itertuples():
        grey, mask = (np.asarray(Image.open(tmp_path / name)) for name in (row.grey, row.mask))
        assert grey.shape == mask.shape == (256, 320)
        assert mask.any() == (row.grade > 0)
        if row.doppler:
            red, _, blue = np.asarray(Image.open(tmp_path / row.doppler), int)[:, 12:].transpose(2, 0, 1)
            assert row.grade < 3 or (red - blue > 80).any()


def test_a_seed_gives_the_same_files_again(tmp_path):
    def files(name, seed):
        write_views(tmp_path / name, patients=2, count=5, seed=seed)
        return [path.read_bytes() for path in sorted((tmp_path / name).rglob("*.*"))]

    assert files("first", 1) == files("again", 1) != files("other", 2)


def test_the_grade_is_the_higher_of_the_scores_on_show():
    rng = np.random.default_rng(0)
    for severity in rng.uniform(0, 4, 300):
        assert max(split_severity(rng, severity, has_doppler=True)) == severity
        assert split_severity(rng, severity, has_doppler=False)[0] == severity
