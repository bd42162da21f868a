"""Pages that show every case as the networks will see it, for a person to look through."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from synovia.data.cohorts import load_prepared
from synovia.errors import raise_problems
from synovia.outputs import atomic, make_folder, writing
from synovia.pictures import YELLOW, contact_sheet, outlined
from synovia.runs import Layout
from synovia.settings import Half

Panels = Iterator[tuple[str, Image.Image]]

CASES_PER_PAGE = {"segmentation": 16, "grading": 40}
_MARK = b"A contact sheet by Synovia"  # a JPEG comment, which tells our pages from the user's own files
_ADVICE = {
    "segmentation": "Each frame should look as it did on the scanner, with the skin at the top of both frame "
    "and side view. If not, set sweep_axis and beam_axis.",
    "grading": "Look for a wrong picture, an outline out of place, and writing that hints at the grade.",
}


def write_contact_sheets(half: Half, cases: pd.DataFrame, layout: Layout, folder: Path) -> list[Path]:
    """Write ``<half>-001.jpg`` and so on into ``folder``, in place of earlier ones, and return them.

    ``cases`` is indexed by sheet row, and has ``prepared`` (keys to the cache) and perhaps ``grade``.
    """
    per_page = CASES_PER_PAGE[half]
    pages = {
        folder / f"{half}-{number:03}.jpg": cases.iloc[start : start + per_page]
        for number, start in enumerate(range(0, len(cases), per_page), start=1)
    }
    raise_problems(
        [
            f"{path} is not a contact sheet, and would be replaced. Move it, or choose another --out."
            for path in pages
            if (path.exists() or path.is_symlink()) and not _is_contact_sheet(path)
        ]
    )

    def write_page(number: int, path: Path) -> None:
        panels, columns = (_planes, 6) if half == "segmentation" else (_views, 8)
        title = f"Page {number} of {len(pages)}. {_ADVICE[half]}"
        page = contact_sheet(panels(pages[path], layout), columns=columns, title=title)
        with atomic(path) as partial:
            page.save(partial, quality=90, subsampling=0, comment=_MARK)

    if pages:
        make_folder(folder)
    with writing(folder):
        for path in filter(_is_contact_sheet, set(folder.glob(f"{half}-[0-9][0-9][0-9].jpg")) - set(pages)):
            path.unlink()
        with ThreadPoolExecutor(max_workers=4) as pool:
            list(pool.map(write_page, range(1, len(pages) + 1), pages))
    return list(pages)


def _is_contact_sheet(path: Path) -> bool:
    try:
        with Image.open(path, formats=["JPEG"]) as picture:
            return picture.info.get("comment") == _MARK and not path.is_symlink()
    except OSError:
        return False


def _views(cases: pd.DataFrame, layout: Layout) -> Panels:
    for row, case in cases.iterrows():
        names = ["grey", "doppler", "has_doppler", "mask", "aspect"]
        grey, doppler, has_doppler, mask, aspect = load_prepared(layout, case["prepared"], names)
        caption = f"row {row}, grade {case['grade']}" if "grade" in case else f"row {row}"
        outlines = {YELLOW: mask} if mask.any() else {}
        yield caption, outlined(grey.transpose(1, 2, 0), outlines, aspect=float(aspect), side=192)
        if has_doppler:
            yield f"row {row}, Doppler", outlined(doppler.transpose(1, 2, 0), aspect=float(aspect), side=192)


def _planes(cases: pd.DataFrame, layout: Layout) -> Panels:
    """The three planes in which the outline is largest. The sweep is drawn as long as a frame is wide."""
    for row, key in cases["prepared"].items():
        image, mask, aspect = load_prepared(layout, key, ["image", "mask", "aspect"])
        frames, _, columns = image.shape
        for caption, axes, pixel_aspect in (
            (f"row {row}: a frame (down: beam)", (0, 1, 2), float(aspect)),
            ("side (down: beam, across: sweep)", (2, 1, 0), float(aspect) * frames / columns),
            ("from above (down: sweep)", (1, 0, 2), columns / frames),
        ):
            planes, outlines = image.transpose(axes), mask.transpose(axes)
            areas = np.count_nonzero(outlines, axis=(1, 2))
            cut = areas.argmax() if areas.any() else len(areas) // 2
            yield caption, outlined(planes[cut], {YELLOW: outlines[cut]}, aspect=pixel_aspect, side=232)
