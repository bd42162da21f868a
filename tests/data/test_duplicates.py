from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from synovia.data.duplicates import find_repeats, fingerprint, miniature


def scan(seed, shape=(240, 300)):
    """The same anatomy every time, under speckle of its own."""
    depth, across = np.indices(shape)[-2:]
    anatomy = 110 + 60 * np.sin(depth / 9 + np.cos(across / 40))
    speckle = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    return np.clip(anatomy + 18 * speckle / speckle.std(), 0, 255).astype(np.uint8)


def repeats(scans):
    return find_repeats([fingerprint(miniature(np.asarray(each)), str(n)) for n, each in enumerate(scans)])


def jpeg(picture):
    file = BytesIO()
    picture.save(file, "JPEG", quality=50)
    return Image.open(file)


def written_on(picture):
    ImageDraw.Draw(picture).text((60, 120), "LEFT WRIST 12", 255, font_size=22)
    return picture


@pytest.mark.parametrize(
    "change",
    [
        jpeg,
        written_on,
        lambda picture: picture.resize((151, 119)),
        lambda picture: picture.point(lambda level: 255 * (level / 255) ** 0.7),
        lambda picture: jpeg(written_on(picture).resize((640, 480))),
    ],
)
def test_a_changed_copy_is_found_among_scans_of_the_same_anatomy(change):
    assert repeats([*map(scan, range(6)), change(Image.fromarray(scan(2)))]) == [[2, 6]]


def test_a_screen_full_of_the_same_writing_makes_no_repeat():
    screen = Image.new("L", (800, 600))
    for top in range(0, 600, 22):
        ImageDraw.Draw(screen).text((10, top), f"Gain {top} MI 0.9 Depth {top * 7} " * 4, 255, font_size=17)
    screens = [screen.copy() for _ in range(4)]
    for each, seed in zip(screens, [0, 1, 2, 1], strict=True):
        each.paste(Image.fromarray(scan(seed)), (250, 150))
    assert repeats([*screens[:3], jpeg(screens[3])]) == [[1, 3]]


def test_a_volume_is_found_after_resampling_and_rescaling():
    volumes = [scan(seed, (12, 48, 48)) for seed in range(5)]
    copy = ndimage.zoom(volumes[1] / 255, (2, 1.5, 1.5), order=1, grid_mode=True, mode="nearest")
    assert repeats([*volumes, copy]) == [[1, 5]]


def test_plain_pictures_match_only_exactly():
    blobs = [200 * np.exp(-((np.indices((90, 90)) - 45) ** 2).sum(0) / spread) for spread in (800, 900, 800)]
    assert repeats([*blobs, np.zeros((90, 90)), np.full((90, 90), 9)]) == [[0, 2]]
    assert repeats([]) == []


def test_every_noisy_copy_is_found_in_a_large_cohort():
    random = np.random.default_rng(0)
    originals = random.normal(size=(1500, 41, 41))
    copies = originals[:200] + 0.45 * random.normal(size=(200, 41, 41))
    prints = [fingerprint(cells, str(n)) for n, cells in enumerate([*originals, *copies])]
    assert find_repeats(prints) == [[n, 1500 + n] for n in range(200)]
