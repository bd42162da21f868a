"""Folders of cases: telling one from a folder of frames, and finding its cases by name."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from synovia.data import dicom
from synovia.data.frames import PICTURE_SUFFIXES, is_frame_file, name_pattern
from synovia.data.images import count_pages, open_picture
from synovia.data.reading import reading
from synovia.data.volumes import VOLUME_SUFFIXES, scan_name
from synovia.errors import InputError

# What ``synovia segment`` writes for a scan: the mask, then its two companions.
MASK_SUFFIX, OVERLAY_SUFFIX, DICOM_SUFFIX = ".nii.gz", ".overlay.png", ".seg.dcm"


def holds_cases(path: Path) -> bool:
    """Whether ``path`` is a folder of scans or masks, and not a file or the frames of one sweep."""
    if not path.is_dir():
        return False
    entries = list_cases(path)
    if any(entry.name.lower().endswith(VOLUME_SUFFIXES) for entry in entries):
        return True
    files = [entry for entry in entries if entry.is_file()]
    files = [file for file in files if file.suffix.lower() not in PICTURE_SUFFIXES] or files
    has_subfolders = any(entry.is_dir() for entry in entries)
    if len(files) < 2:  # a lone IM0001 is a scanner's export, which is known by its folder's name
        return has_subfolders or any(scan_name(file) != file.name for file in files)
    sweeps = {_sweep_of(file) for file in files} - {""}
    return None in sweeps or len(sweeps) > 1 or (has_subfolders and len(files) < len(entries) / 2)


def list_cases(folder: Path) -> list[Path]:
    """The scans or masks in a folder, in name order: its files of a known format, and its sub-folders."""
    with reading(folder, "a folder"):
        return sorted(filter(_is_case, folder.iterdir()))


def by_name(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Group files by ``name_key``."""
    groups = defaultdict(list)
    for path in paths:
        groups[name_key(path)].append(path)
    return dict(groups)


def name_key(path: str | Path) -> str:
    """What makes two files one case: the name, whatever the format, letter case or system that wrote it."""
    return unicodedata.normalize("NFC", scan_name(path)).casefold()


def only_match(path: Path, folder: Path, named: dict[str, list[Path]]) -> Path:
    """The one file among ``named``, the cases of ``folder``, that has the name of ``path``."""
    matches = named.get(name_key(path), [])
    if not matches:
        raise InputError(
            f"{path} has no match in {folder}. Name its counterpart '{scan_name(path)}', in any format."
        )
    if len(matches) > 1:
        raise InputError(f"{' and '.join(map(str, matches))} are the same case by name. Keep only one.")
    return matches[0]


def _is_case(entry: Path) -> bool:
    name = entry.name.lower()
    if name.startswith((".", "__macosx")):
        return False
    if name.endswith((OVERLAY_SUFFIX, DICOM_SUFFIX)):
        return not entry.with_name(entry.name.rsplit(".", 2)[0] + MASK_SUFFIX).exists()
    if entry.is_dir():
        return any(not file.name.startswith(".") for file in entry.iterdir())
    return name.endswith(VOLUME_SUFFIXES) or is_frame_file(entry)


def _sweep_of(file: Path) -> object:
    """What the frames of one sweep share. None for a file of several frames, "" for an unreadable one."""
    try:
        with reading(file, "a frame"):
            if dicom.is_dicom(file):
                header = dicom.read_header(file)
                return str(header.get("SeriesInstanceUID")) if dicom.declared_shape(header)[0] == 1 else None
            with open_picture(file) as image:
                return name_pattern(file) if count_pages(image) == 1 else None
    except InputError:
        return ""  # reported when it is read
