import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synovia.segmentation.densify.frames import Outlines, looks_sparse, parse_frames, sliced_across


def areas(pattern):
    """A digit for each frame's area, and a dot for none."""
    return np.array([int(mark) for mark in pattern.replace(".", "0")])


@pytest.mark.parametrize(
    ("text", "frames"),
    [
        ("0, 8, 16", [0, 8, 16]),
        ("9;3;", [3, 9]),
        ("4 - 6 12", [4, 5, 6, 12]),
        ("[1 to 3, 2–4]", [1, 2, 3, 4]),
        ("8.0", [8]),
        ("", []),
        ("All", "all"),
    ],
)
def test_frames_are_read_as_people_type_them(text, frames):
    assert parse_frames(text) == frames


@pytest.mark.parametrize("text", ["3.9", "-1", "9-3", "2027-01-05", "every 8th", "0-99999999999"])
def test_what_is_no_list_of_frames_is_refused(text):
    with pytest.raises(ValueError, match="must be frame numbers"):
        parse_frames(text)


@pytest.mark.parametrize(
    ("pattern", "is_sparse"),
    [
        (".5.5.5.5", True),
        ("...5.......1....", True),
        ("......55........", True),
        ("..555.....555...", True),
        ("5555..5555..5555", True),
        ("9...9..9999999999..", True),
        ("...5....", True),
        ("..13578753......", False),
        (".24542....1356531.", False),
        ("1.1.357999999753.1", False),
        ("..35....", False),
        ("........", False),
    ],
)
def test_samples_of_a_shape_are_told_from_whole_shapes(pattern, is_sparse):
    assert looks_sparse(areas(pattern)) is is_sparse


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.integers(0, 19), min_size=1), st.sampled_from([0, 1]))
def test_the_outlines_settle_whether_a_list_counts_from_0_or_1(drawn, first):
    outlines = Outlines(np.isin(np.arange(20), list(drawn)), sorted(frame + first for frame in drawn))
    assert list(outlines.drawn({1 - first})) == sorted(drawn)


def test_an_outline_in_an_unlisted_frame_is_refused_with_both_readings():
    with pytest.raises(ValueError, match=r"unlisted frame\(s\) 5; .* unlisted frame\(s\) 3, 6"):
        Outlines(areas("..5..5.."), [2]).drawn(set())


@pytest.mark.parametrize("usual", [set(), {0, 1}])
def test_a_list_that_fits_both_ways_needs_the_other_rows_to_agree(usual):
    outlines = Outlines(areas("...55..."), [2, 3, 4, 5, 6])
    assert list(outlines.drawn({1})) == [1, 2, 3, 4, 5]
    with pytest.raises(ValueError, match="do not settle"):
        outlines.drawn(usual)


@pytest.mark.parametrize(
    ("kept", "axis"),
    [
        (np.s_[:, ::4], 1),
        (np.s_[:, :, 9], 2),
        (np.s_[:, :, [4, 5, 9, 10, 14, 15]], 2),
        (np.s_[::4], None),
        (np.s_[:, 9:11], None),
        (np.s_[:, 9, 9], None),
        (np.s_[:0], None),
        (np.s_[:], None),
    ],
)
def test_slices_across_the_sweep_are_told_from_thin_and_whole_shapes(kept, axis):
    mask = np.zeros((20, 20, 20), bool)
    mask[kept] = True
    assert sliced_across(mask & (np.linalg.norm(np.indices(mask.shape) - 10, axis=0) < 8)) == axis
