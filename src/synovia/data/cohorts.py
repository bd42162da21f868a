"""What both halves do to turn a sheet into checked, prepared cases."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from synovia.checks.listing import fold, raise_folded
from synovia.data.cells import bare_spelling, parse_patient, parse_split, plain_number, spelt_alike
from synovia.data.duplicates import Fingerprint, fingerprint, miniature
from synovia.data.frames import list_frames
from synovia.data.headings import ignored_columns
from synovia.data.reading import collecting, reading
from synovia.data.repeats import Scan, report_repeats
from synovia.data.sheets import Sheet, read_sheet
from synovia.data.splits import split_conflicts, split_patients
from synovia.data.volumes import read_stack
from synovia.errors import InputError, raise_problems, suggest
from synovia.outputs import atomic
from synovia.progress import console
from synovia.runs import PHANTOMS, TEXT_TRAITS, Layout, Run
from synovia.settings import Half, Training

Arrays = dict[str, Any]

ALL_HELD_OUT = {"test_share": 1, "external_share": 0}  # the settings for a cohort that is only scored
TRAITS = [*TEXT_TRAITS, "age", "frequency_mhz"]
SCAN_COLUMNS: dict[Half, list[str]] = {"segmentation": ["image"], "grading": ["grey", "doppler"]}
_CACHE_FORMAT = 2  # part of each prepared case's key; raise it when the cached arrays change
_LOADING = threading.Lock()  # numpy reads a header with ast, which in Python 3.11 fails if two threads do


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
    sheet = read_sheet(path, required=required, optional=optional, columns=settings.columns)
    sheet.notices.extend(ignored_columns(sheet, optional, settings.columns.values()))
    return sheet


def read_patients(sheet: Sheet, problems: list[str]) -> pd.DataFrame:
    """The columns ``patient`` and ``split`` and the traits, as far as the sheet has them."""
    cases = sheet.table.filter(TRAITS)
    for name in cases:
        cases[name] = spelt_alike(cases[name]) if name in TEXT_TRAITS else cases[name].map(plain_number)
    cases.insert(0, "patient", sheet.parse("patient", parse_patient, problems))
    if "split" in sheet.table:
        cases["split"] = sheet.parse("split", parse_split, problems)

    # One patient under two spellings could land on both sides of a split.
    spellings = cases["patient"].dropna().drop_duplicates()
    plain = spellings.map(bare_spelling)
    for _, alike in spellings.groupby(plain[plain.duplicated(keep=False)]):
        places = " and ".join(f"{text!r} (row {row})" for row, text in alike.items())
        problems.append(
            f"{sheet.path}: the patients {places} differ only in letter case or spaces. "
            "Spell them alike if they are one person, or else give them clearly different ids."
        )
    return cases


def sheet_facts(sheet: Sheet, dataset: str) -> dict[str, Any]:
    """What the book says about where the cases and their split come from, and the sheet's warnings."""
    return {
        "source": _data_source(sheet, dataset),
        "sheet_sha256": hash_file(sheet.path),
        "split_from_sheet": any(sheet.table.get("split", [])),
        "notices": sheet.notices,  # the list itself, since later checks add to it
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

    The key covers the files' content and ``settings``, so a changed scan is never served stale. Scans
    that occur twice are reported. They are known by the array named as their column or, if ``prepare``
    returns one, by ``<column>_screen``, which is not cached.
    """
    layout.cache.mkdir(exist_ok=True)
    half: Half = "grading" if "grey" in files else "segmentation"

    def prepare_row(row: int, paths: dict[str, Any]) -> tuple[dict[str, str], list[Scan]]:
        columns = [name for name in SCAN_COLUMNS[half] if paths.get(name)]
        digests = {name: hash_file(path) if path else "" for name, path in paths.items()}
        key = hashlib.sha256(repr(([*digests.values()], settings, _CACHE_FORMAT)).encode()).hexdigest()[:24]
        cached = layout.prepared_file(key)
        if not cached.exists():
            arrays = prepare(*paths.values())
            for name in columns:
                arrays[f"{name}_miniature"] = miniature(arrays.pop(f"{name}_screen", arrays[name]))
            with atomic(cached) as partial:
                np.savez(partial, **arrays)
        hashes = {"prepared": key} | {f"{name}_sha256": digest for name, digest in digests.items()}
        return hashes, [
            Scan(row, name, load_fingerprint(layout, key, name, digests[name])) for name in columns
        ]

    def try_row(cells: tuple[Any, ...]) -> tuple[dict[str, str], list[Scan]] | str:
        row, *named = cells
        faults: list[str] = []
        with collecting(named[0], faults):
            return prepare_row(row, dict(zip(files, [None if pd.isna(p) else p for p in named], strict=True)))
        return f"{sheet.path}, row {row}: {faults[0]}"

    with ThreadPoolExecutor(max_workers=4) as pool:  # few, since each may hold a large scan
        results = dict(zip(files.index, pool.map(try_row, files.itertuples(name=None)), strict=True))
    problems += [result for result in results.values() if isinstance(result, str)]
    prepared = {row: result for row, result in results.items() if isinstance(result, tuple)}
    report_repeats(sheet, [scan for _, scans in prepared.values() for scan in scans], problems)

    with atomic(_rows_file(layout, half)) as partial:
        partial.write_text(json.dumps([(row, hashes) for row, (hashes, _) in prepared.items()]))
    return readable_cases(layout, half)["prepared"]


def readable_cases(layout: Layout, half: Half) -> pd.DataFrame:
    """The ``prepared`` key and the files' hashes of each row that was last read, even if others failed."""
    path = _rows_file(layout, half)
    rows = dict(json.loads(path.read_bytes())) if path.exists() else {}
    return pd.DataFrame(rows.values(), list(rows), None if rows else ["prepared"], dtype=object)


def input_hashes(layout: Layout, half: Half) -> pd.DataFrame:
    """A column ``<file>_sha256`` for each file of the rows that were last read."""
    return readable_cases(layout, half).drop(columns="prepared")


def refuse_changed_files(run: Run, half: Half) -> None:
    """Held-out files are read again long after they were prepared, and must still be the same."""
    held_out = run.cases(half).query("split != 'development'")[["case"]]
    key = held_out.merge(pd.read_csv(run.splits_file(half), dtype=str))
    raise_folded(
        f"{path} has changed since the run was prepared. Repeat the 'synovia run' command, to take it in."
        for name in key.filter(regex="_sha256$")
        for path, digest in key[[name.replace("_sha256", "_file"), name]].dropna().to_numpy()
        if Path(path).exists() and hash_file(Path(path)) != digest
    )


def split_cases(
    cases: pd.DataFrame, sheet: Sheet, settings: Training, seed: int, problems: list[str]
) -> None:
    """``assign_splits`` as the last check, which raises all ``problems``."""
    assign_splits(cases, sheet, settings, seed, problems)
    conclude(sheet, problems)


def assign_splits(
    cases: pd.DataFrame, sheet: Sheet, settings: Training, seed: int, problems: list[str]
) -> None:
    """Give ``cases`` their ``split`` and ``fold``, unless the patients are too few."""
    if settings.test_share == ALL_HELD_OUT["test_share"]:
        cases[["split", "fold"]] = "test", 0
        return
    known = cases.dropna(subset="patient")
    problems += split_conflicts(known, sheet.path)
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


def conclude(sheet: Sheet, problems: list[str]) -> None:
    """End a sheet's checks. With ``problems`` no facts are returned, so the warnings are printed here."""
    sheet.notices[:] = fold(sheet.notices)
    if problems:
        for notice in sheet.notices:
            console.print(f"Warning: {notice}")
    raise_folded(problems)


def load_prepared(layout: Layout, key: str, names: Iterable[str]) -> list[np.ndarray]:
    with _LOADING, np.load(layout.prepared_file(key), allow_pickle=False) as arrays:
        return [arrays[name] for name in names]


def load_fingerprint(layout: Layout, key: str, column: str, file_digest: str) -> Fingerprint:
    (cells,) = load_prepared(layout, key, [f"{column}_miniature"])
    return fingerprint(cells, file_digest)


def _rows_file(layout: Layout, half: Half) -> Path:
    return layout.cache / f"{half}-rows.json"


def hash_file(path: Path) -> str:
    """Hash a file, or a folder's frames in their order, without the thumbnails that a file manager adds."""
    if path.is_dir():
        return hashlib.sha256("".join(map(hash_file, list_frames(path))).encode()).hexdigest()
    if path.suffix.lower() in {".mhd", ".nhdr"}:  # headers, whose voxels lie in another file
        return hashlib.sha256(read_stack(path).values.tobytes() + path.read_bytes()).hexdigest()
    with reading(path, "a scan"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
