"""The record that lies beside densified masks, and says where each came from."""

from pathlib import Path

from pydantic import BaseModel

from synovia.data.reading import reading
from synovia.outputs import atomic

RECORD_NAME = "origins.json"


class Origin(BaseModel):
    drawn: list[int]  # frames from 0, in the order of the scan's file; none if the mask was dense all along
    taught: bool  # whether this patient's outlines had a say in other patients' masks
    scores: dict[str, float] = {}


class Origins(BaseModel):
    """``masks`` goes by file name, in the order of the sheet's rows."""

    fingerprint: str
    teachers: list[str]
    masks: dict[str, Origin]

    def write(self, folder: Path) -> None:
        with atomic(folder / RECORD_NAME) as partial:
            partial.write_text(self.model_dump_json(indent=1), encoding="utf-8")


def read_origins(folder: Path) -> Origins | None:
    path = folder / RECORD_NAME
    if not path.exists():
        return None
    with reading(path, "the record of 'synovia densify'"):
        return Origins.model_validate_json(path.read_bytes())


def origin_of(mask: Path) -> Origin | None:
    """None for a mask that densifying did not write."""
    origins = read_origins(mask.parent)
    return origins.masks.get(mask.name) if origins else None
