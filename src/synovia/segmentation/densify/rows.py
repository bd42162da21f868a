"""Check a sheet's rows for sparse masks, and for densified ones that would leak into the test set."""

from pathlib import Path

import pandas as pd

from synovia.checks.listing import describe_rows
from synovia.data.cohorts import load_prepared
from synovia.data.sheets import Sheet
from synovia.errors import raise_problems
from synovia.runs import Layout
from synovia.segmentation.densify.frames import (
    EVERY_FRAME,
    Outlines,
    parse_frames,
    renumbered,
    skips_frames,
    usual_first_numbers,
)
from synovia.segmentation.densify.origins import origin_of, read_origins

IF_COMPLETE = f"If the mask is complete as it is, write '{EVERY_FRAME}' in a column labelled_frames."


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
                    f"{len(drawn)} separate frame(s) of {count}, and the others would be taken for "
                    f"empty. Fill them in with 'synovia densify', on a study whose segmentation.sheet is "
                    f"this sheet, and use the sheet that it writes. {IF_COMPLETE}"
                )
    given = {row: found for row, found in outlines.items() if row not in origins}
    if densify:
        problems += [
            f"{sheet.path}, row {row}: {cases.loc[row, 'mask_file']} could be sparse, or like the other "
            f"masks it could be complete. {IF_COMPLETE} If not, list the frames that were looked at there."
            for row in _doubtful(given, sparse)
        ]
    return labelled, sparse, _notices(sheet.path, given, sparse, len(cases))


def refuse_tested_teachers(cases: pd.DataFrame, sheet: Path) -> None:
    """A patient whose outlines shaped the training masks can no longer be a fair test."""
    records = {folder: read_origins(folder) for folder in {mask.parent for mask in cases["mask_file"]}}
    trained_on = {mask.parent for mask in cases.query("split == 'development'")["mask_file"]}
    # A held-out cohort that was filled in on its own has teachers too, but they shaped no training mask.
    teachers = {origins.fingerprint: origins.teachers for origins in map(records.get, trained_on) if origins}

    def taught(patient: str, mask: Path) -> bool:
        if any(patient in patients for patients in teachers.values()):
            return True
        own = records[mask.parent]  # knows a renamed patient by their mask
        return bool(own and own.fingerprint in teachers and (origin := origin_of(mask)) and origin.taught)

    raise_problems(
        [
            f"{sheet}, row {case.Index}: patient {case.patient!r} is in the {case.split} set, but their "
            "outlines taught the network that filled in the training masks. Mark them 'train' in 'split', or "
            "change the split in the sheet of sparse masks and run 'synovia densify' again."
            for case in cases[cases["split"] != "development"].itertuples()
            if taught(case.patient, case.mask_file)
        ]
    )


def _doubtful(given: dict[int, Outlines], sparse: list[int]) -> list[int]:
    """Among complete masks, those that only a small or a threefold shape makes look sparse."""
    has_complete = any(found.areas.any() for row, found in given.items() if row not in sparse)
    has_sparse = any(given[row].listed or skips_frames(given[row].areas) for row in sparse)
    return sparse if has_complete and not has_sparse else []


def _notices(sheet: Path, given: dict[int, Outlines], sparse: list[int], cases: int) -> list[str]:
    if not sparse:
        return []
    notices = [
        f"{sheet}: {len(sparse)} of {cases} masks are outlined in some frames only, the first in row "
        f"{sparse[0]}. A network fills in the rest before training, so those frames are model-labelled."
    ]
    unlisted = [row for row, found in given.items() if not found.listed]
    if guessed := [row for row in unlisted if row in sparse]:
        notices[0] += f" That was judged by shape alone for {describe_rows(guessed)}. {IF_COMPLETE}"
    if blank := [row for row in unlisted if not given[row].areas.any()]:
        notices.append(
            f"{sheet}: {len(blank)} mask(s) are empty and list no frames, the first in row {blank[0]}. They "
            "count as scans with nothing to outline. If nobody has looked at them yet, delete their rows."
        )
    if dense := [row for row in unlisted if row not in sparse + blank]:
        notices.append(
            f"{sheet}, {describe_rows(dense)}: unlike the sparse masks, these count as complete. If frames "
            "were skipped in them, list those that were looked at in a column labelled_frames."
        )
    return notices
