import numpy as np
import pytest
from scipy import ndimage

from synovia.segmentation.doubt import Doubts, agreements, traits

EXTENT = np.array([12.0, 13.0, np.nan])


def scan(seed, change=lambda image: image, extent=EXTENT):
    """Speckle that fades with depth."""
    random = np.random.default_rng(seed)
    fading = np.linspace(1, random.uniform(-1.5, -0.5), 24)[:, None]
    image = change(random.normal(size=(12, 24, 18)) + fading)
    return traits(((image - image.mean()) / image.std()).astype(np.float32), extent)


@pytest.fixture(scope="module")
def doubts(tmp_path_factory):
    path = tmp_path_factory.mktemp("doubts") / "limits.safetensors"
    Doubts.learn(list(map(scan, range(20))), map(str, range(20)), list(np.linspace(0.8, 1, 21))).write(path)
    return Doubts.read(path)


def test_scans_from_the_same_source_are_seldom_flagged(doubts):
    assert sum(bool(doubts.unlike(scan(seed))) for seed in range(100, 200)) <= 5


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"change": lambda image: image[:, ::-1]}, "in where it is bright and dark."),
        ({"change": lambda image: ndimage.gaussian_filter(image, 1)}, "its grain"),
        ({"change": np.exp}, "its spread of brightness"),
        ({"extent": 2 * EXTENT}, "in its size in millimetres."),
    ],
)
def test_a_changed_scan_is_told_how_it_differs(doubts, options, words):
    assert words in doubts.unlike(scan(100, **options))


def test_a_patients_own_repeats_do_not_narrow_the_limits(doubts):
    repeated = Doubts.learn(list(map(scan, range(20))) * 2, [str(n % 20) for n in range(40)], [])
    assert repeated.arrays["layout_limit"] == pytest.approx(doubts.arrays["layout_limit"], rel=0.05)


def test_folds_disagree_below_the_fifth_percentile(doubts):
    assert not doubts.disputed(0.811)
    assert "Dice of 0.809, where 95% of development scans reach 0.810" in doubts.disputed(0.809)


def test_each_fold_is_set_against_the_others_average():
    by_fold = np.array([[0.9, 0.9, 0.1], [0.9, 0.3, 0.1], [0.9, 0.3, 0.1]])[:, None, None]
    assert agreements(by_fold) == pytest.approx([2 / 3] * 3)
