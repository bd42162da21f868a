import numpy as np
import pandas as pd
from PIL import Image

from synovia.grading.cleaning_examples import choose_views, save_cleaning
from synovia.runs import Layout, Run
from synovia.study import load_study


def test_the_vendors_take_turns_and_test_cases_are_never_shown():
    cases = pd.DataFrame({"vendor": [*"AAAAAAAABB", None, "C"], "patient": [0, *range(11)]})
    chosen = choose_views(cases.assign(split=["development"] * 11 + ["test"], has_doppler=True))
    assert list(chosen.index) == [0, 8, 10, 2, 9, 3]
    assert list(chosen["picture"]) == ["grey", "doppler"] * 3


def test_a_view_is_saved_small_beside_what_the_grader_gets(tmp_path):
    layout = Layout(tmp_path)
    layout.write_record({"study": load_study("demo", []).model_dump(mode="json")})
    layout.cache.mkdir()
    (tmp_path / "grading").mkdir()
    Image.new("L", (1024, 512), 90).save(tmp_path / "a.png")
    np.savez(layout.prepared_file("key"), grey=np.full((3, 32, 32), 7, np.uint8))
    case = {"case": "G1", "patient": "P1", "split": "development", "has_doppler": False, "prepared": "key"}
    pd.DataFrame([case]).to_csv(layout.cases_file("grading"))
    pd.DataFrame([{"case": "G1", "grey_file": tmp_path / "a.png"}]).to_csv(layout.splits_file("grading"))
    save_cleaning(Run(tmp_path))
    saved = Run(tmp_path).pictures("grading", "cleaning")["G1"]
    assert np.array_equal(saved["before"], np.full((128, 256, 3), 90))
    assert np.array_equal(saved["after"], np.full((32, 32, 3), 7))
    assert not saved["is_doppler"]
