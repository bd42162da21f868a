"""Check a sheet's rows for sparse masks, and for densified ones that would leak into the test set."""

from pathlib import Path

import pandas as pd

from synovia.data.cohorts import load_prepared
from synovia.data.sheets import Sheet
from synovia.errors import raise_problems
from synovia.runs import Layout
from synovia.segmentation.densify.frames import (
    EVERY_FRAME,
    Outlines,
    parse_frames,
    renumbered,
    usual_first_numbers,
)
from synovia.segmentation.densify.origins import origin_of, read_origins


def read_labelled_frames(
    sheet: Sheet, cases: pd.DataFrame, layout: Layout, problems: list[str], *, densify: bool
) -> tuple[pd.Series, list[int], list[str]]:
    """Each case's drawn frames, upright and as text ("" if dense); the rows still to fill; and notices."""
    listed = (
        sheet.parse("labelled_frames", parse_frames, problems) if "labelled_frames" in sheet.table else {}
    )
    outlines, reverse = {}, {}
    for row, key in cases["prepared"].dropna().items():
        areas, reverse[row] = load_prepared(layout, key, ["areas", "is_reversed"])
        if listed.get(row, []) is not None:  # else the cell is reported already
            outlines[row] = Outlines(areas, listed.get(row, []))
    origins = {row: origin for row in outlines if (origin := origin_of(cases.loc[row, "mask_file"]))}
    usual_first = usual_first_numbers({row: outlines[row] for row in outlines if row not in origins})

    labelled, sparse = pd.Series("", cases.index, dtype=object), []
    for row, found in outlines.items():
        count = len(found.areas)
        try:
            drawn = origins[row].drawn if row in origins else list(found.drawn(usual_first))
        except ValueError as error:
            problems.append(f"{sheet.path}, row {row}: {error}")
            continue
        if len(drawn) == count:
            continue
        labelled[row] = " ".join(map(str, renumbered(drawn, count, reverse=bool(reverse[row]))))
        if row not in origins:
            sparse.append(row)
            if not densify:
                problems.append(
                    f"{sheet.path}, row {row}: {cases.loc[row, 'mask_file']} is outlined in only "
                    f"{len(drawn)} separate frame(s) of {count}, and training would take the others for "
                    "empty. Fill them in with 'synovia densify', or set densify: true. If the mask is "
                    f"complete as it is, write '{EVERY_FRAME}' in a column labelled_frames."
                )
    blank = [
        row for row, found in outlines.items() if not (found.areas.any() or found.listed or row in origins)
    ]
    return labelled, sparse, _notices(sheet.path, sparse, blank, len(cases))


def refuse_tested_teachers(cases: pd.DataFrame, sheet: Path) -> None:
    """A patient whose outlines shaped the training masks can no longer be a fair test."""
    records = map(read_origins, {mask.parent for mask in cases["mask_file"]})
    teachers = {patient for origins in records if origins for patient in origins.teachers}
    raise_problems(
        [
            f"{sheet}, row {case.Index}: patient {case.patient!r} is in the {case.split} set, but their "
            "outlines taught the network that filled in the training masks. Mark them 'train' in 'split', or "
            "change the split in the sheet of sparse masks and run 'synovia densify' again."
            for case in cases[cases["split"] != "development"].itertuples()
            if case.patient in teachers or ((origin := origin_of(case.mask_file)) and origin.taught)
        ]
    )


def _notices(sheet: Path, sparse: list[int], blank: list[int], cases: int) -> list[str]:
    if not sparse:
        return []
    notices = [
        f"{sheet}: {len(sparse)} of {cases} masks are outlined in some frames only, the first in row "
        f"{sparse[0]}. A network fills in the rest before training, so those frames are model-labelled."
    ]
    if blank:
        notices.append(
            f"{sheet}: {len(blank)} mask(s) are empty and list no frames, the first in row {blank[0]}. They "
            "count as scans with nothing to outline. If nobody has looked at them yet, delete their rows."
        )
    return notices
