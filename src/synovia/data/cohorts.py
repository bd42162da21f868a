"""What both halves do to turn a sheet into checked, prepared cases."""

import hashlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synovia.data.cells import parse_split
from synovia.data.reading import reading
from synovia.data.sheets import Sheet, read_sheet
from synovia.data.splits import split_patients
from synovia.data.volumes import read_stack
from synovia.errors import InputError, raise_problems, suggest
from synovia.runs import PHANTOMS, TEXT_TRAITS, Layout
from synovia.settings import Training

Arrays = dict[str, Any]

TRAITS = [*TEXT_TRAITS, "age", "frequency_mhz"]


def read_study_sheet(path: Path, settings: Training, *, required: list[str], optional: list[str]) -> Sheet:
    """Read a half's sheet. A mistyped name under ``columns`` would otherwise drop that column unseen."""
    optional = ["split", "source", *TRAITS, *optional]
    raise_problems(
        [
            f"{path}: 'columns' gives a heading for '{name}', which is not a column that Synovia reads. "
            + suggest(name, required + optional)
            for name in settings.columns
            if name not in required + optional
        ]
    )
    return read_sheet(path, required=required, optional=optional, columns=settings.columns)


def read_patients(sheet: Sheet, problems: list[str]) -> pd.DataFrame:
    """The columns ``patient`` and ``split`` and the traits, as far as the sheet has them."""
    cases = sheet.table.filter(TRAITS)
    cases.insert(0, "patient", sheet.parse("patient", _parse_patient, problems))
    if "split" in sheet.table:
        cases["split"] = sheet.parse("split", parse_split, problems)

    # One patient under two spellings could land on both sides of a split.
    spellings = cases["patient"].dropna().drop_duplicates()
    for _, alike in spellings.groupby(spellings.map(lambda text: "".join(text.casefold().split()))):
        if len(alike) > 1:
            places = " and ".join(f"{text!r} (row {row})" for row, text in alike.items())
            problems.append(
                f"{sheet.path}: the patients {places} differ only in letter case or spaces. "
                "Spell them alike if they are one person, or else give them clearly different ids."
            )
    return cases


def sheet_facts(sheet: Sheet, dataset: str) -> dict[str, Any]:
    """What the book says about where the cases and their split come from, and a list for warnings."""
    return {
        "source": _data_source(sheet, dataset),
        "split_from_sheet": any(sheet.table.get("split", [])),
        "notices": [],
    }


def _data_source(sheet: Sheet, dataset: str) -> str:
    """The name that every result from this sheet will carry. Phantoms' sheets mark their own rows."""
    simulated = sheet.table.get("source", pd.Series([""])).str.casefold() == PHANTOMS
    if simulated.any() and not simulated.all():
        raise InputError(
            f"{sheet.path}, row {simulated.idxmax()}: source is '{PHANTOMS}', but other rows are not. "
            "Phantoms are never mixed with real scans: delete their rows."
        )
    if dataset == PHANTOMS and not simulated.all():
        raise InputError(
            f"{sheet.path} was not written by 'synovia phantoms', so the book cannot call it '{PHANTOMS}'. "
            "Give 'dataset' another name."
        )
    return PHANTOMS if simulated.all() else dataset


def prepare_cases(
    sheet: Sheet,
    files: pd.DataFrame,
    prepare: Callable[..., Arrays],
    settings: object,
    layout: Layout,
    problems: list[str],
) -> pd.Series:
    """Cache ``prepare(*paths)`` for each row of ``files``, and return the keys of those that could be read.

    The key covers the files' content and ``settings``, so a changed scan is never served stale. The first
    column of ``files`` is the scan, which two patients must not share.
    """
    layout.cache.mkdir(exist_ok=True)

    def prepare_row(row: int) -> tuple[str, str] | str:
        paths = [None if pd.isna(path) else path for path in files.loc[row]]
        try:
            contents = [_digest(path) if path else "" for path in paths]
            key = hashlib.sha256(repr((contents, settings)).encode()).hexdigest()[:24]
            cached = layout.prepared_file(key)
            if not cached.exists():
                partial = cached.with_name(f"{key}-{row}.npz")
                np.savez(partial, **prepare(*paths))
                partial.replace(cached)
        except InputError as error:
            return f"{sheet.path}, row {row}: {error}"
        return key, contents[0]

    with ThreadPoolExecutor(max_workers=4) as pool:  # few, since each may hold a large scan
        results = dict(zip(files.index, pool.map(prepare_row, files.index), strict=True))
    problems += [result for result in results.values() if isinstance(result, str)]
    prepared = {row: result for row, result in results.items() if isinstance(result, tuple)}

    patient = sheet.table["patient"]
    first_rows: dict[str, int] = {}
    for row, (_, scan) in prepared.items():
        first = first_rows.setdefault(scan, row)
        if patient[first] != patient[row]:
            problems.append(
                f"{sheet.path}, row {row}: the scan is the same as in row {first}, under another patient, "
                "so it could be both trained and tested on. Correct the file or the patient, or delete a row."
            )
    return pd.Series({row: key for row, (key, _) in prepared.items()}, dtype=object)


def split_cases(
    cases: pd.DataFrame, sheet: Sheet, settings: Training, seed: int, problems: list[str]
) -> None:
    """Give ``cases`` their ``split`` and ``fold``. This is the last check, so it raises all ``problems``."""
    known = cases.dropna(subset=cases.columns.intersection(["patient", "split", "grade"]))
    try:
        cases[["split", "fold"]] = split_patients(
            known,
            sheet=sheet.path,
            folds=settings.folds,
            test_share=settings.test_share,
            external_share=getattr(settings, "external_share", 0),
            seed=seed,
        )
    except InputError as error:
        problems.append(str(error))
    raise_problems(problems)


def load_prepared(layout: Layout, key: str, names: Iterable[str]) -> list[np.ndarray]:
    with np.load(layout.prepared_file(key)) as arrays:
        return [arrays[name] for name in names]


def _parse_patient(text: str) -> str:
    if not text:
        raise ValueError("every row needs its patient's id, also where the row above has the same one")
    return text


def _digest(path: Path) -> str:
    """Hash a file, or a folder of frames, whose names give their order."""
    if path.is_dir():
        frames = [(frame.name, _digest(frame)) for frame in sorted(path.iterdir()) if frame.is_file()]
        return hashlib.sha256(repr(frames).encode()).hexdigest()
    if path.suffix.lower() in {".mhd", ".nhdr"}:  # headers, whose voxels lie in another file
        return hashlib.sha256(read_stack(path).values.tobytes() + path.read_bytes()).hexdigest()
    with reading(path, "a scan"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
