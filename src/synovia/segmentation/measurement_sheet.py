"""``measurements.csv``: a row for each scan that ``synovia segment`` has outlined into a folder."""

from pathlib import Path
from typing import Any

import pandas as pd

from synovia.data.sheets import read_sheet, write_sheet
from synovia.errors import InputError

COLUMNS = [
    "scan", "voxels", "volume_mm3", "thickness_mm", "spacing_mm", "spacing_from",
    "doppler_mean", "doppler_share", "doppler_mm3", "doppler_threshold", "doppler_coverage", "doppler_from",
    "fold_agreement", "folds_disagree", "unfamiliar", "network", "trained_on", "notes",
]  # fmt: skip

Row = dict[str, Any]


class MeasurementSheet:
    """Keeps the rows of masks that the folder holds already, and any columns that the user has added."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows = _read_rows(path) if path.exists() else []

    def add(self, row: Row) -> None:
        """Save at once, so that an interrupted batch keeps the rows of the masks that it wrote."""
        cells = {name: _cell(row.get(name)) for name in COLUMNS}
        replaced = [earlier for earlier in self.rows if earlier["scan"] == row["scan"]]
        for earlier in replaced:
            earlier.update(cells)
        if not replaced:
            self.rows.append(cells)
        write_sheet(pd.DataFrame(self.rows, dtype=object), self.path)


def _read_rows(path: Path) -> list[Row]:
    try:
        sheet = read_sheet(path, required=["scan", "volume_mm3"])
    except InputError as error:
        raise InputError(
            f"{path} exists, and cannot be added to. Move it, or choose another --out."
        ) from error
    return sheet.original.assign(scan=sheet.table["scan"]).to_dict("records")


def _cell(value: object) -> object:
    return float(f"{value:.7g}") if isinstance(value, float) else value
