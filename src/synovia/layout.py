"""Where everything lies in a run folder, which ``docs/run-folder.md`` describes."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from synovia.errors import InputError
from synovia.outputs import atomic
from synovia.settings import Half

FORMAT = 1

# What the analyses save for the book, beside the scores.
TableName = Literal["costs", "densifying", "attention", "readings"]
PicturesName = Literal["features", "densifying", "cleaning", "attention", "gallery", "explorer"]


@dataclass(frozen=True)
class FoldFiles:
    """What the training of one model on one fold leaves behind."""

    folder: Path

    @property
    def history(self) -> Path:
        return self.folder / "history.csv"

    @property
    def validation(self) -> Path:
        return self.folder / "validation.csv"

    @property
    def weights(self) -> Path:
        return self.folder / "weights.safetensors"

    @property
    def notebook(self) -> Path:
        return self.folder / "notebook.ipynb"

    @property
    def progress(self) -> Path:
        return self.folder / "progress.txt"

    @property
    def failure(self) -> Path:
        """Why the last attempt failed, as text."""
        return self.folder / "failure.txt"

    @property
    def lock(self) -> Path:
        """Held by the process that trains this fold. It lies beside the folder, which can be moved."""
        return self.folder.with_suffix(".lock")

    @property
    def worker(self) -> Path:
        """Which machine and process is training, as text."""
        return self.folder / "worker.txt"

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.safetensors"

    @property
    def attempts(self) -> Path:
        """The seed, hardware and software of each process that worked on this fold."""
        return self.folder / "attempts.json"

    @property
    def is_trained(self) -> bool:
        return self.history.exists()  # it is written last


class Layout:
    """Where everything lies in a run folder, whether or not it exists yet."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()
        self.record_file = self.path / "run.json"
        self.inputs_file = self.path / "fingerprints.json"
        self.earlier = self.path / "earlier"
        self.director_lock = self.path / "run.lock"
        self.record_lock = self.path / "record.lock"
        self.cache = self.path / "cache"
        self.phantoms = self.path / "phantoms"
        self.dense = self.path / "dense"
        self.review = self.path / "review"
        self.reader_key = self.path / "grading" / "reader-key.json"
        self.book = self.path / "book"

    def cases_file(self, half: Half) -> Path:
        return self.path / half / "cases.csv"

    def splits_file(self, half: Half) -> Path:
        return self.path / half / "splits.csv"

    def examples_file(self, half: Half) -> Path:
        return self.path / half / "examples.npz"

    def table_file(self, half: Half, name: TableName) -> Path:
        return self.path / half / f"{name}.csv"

    def pictures_file(self, half: Half, name: PicturesName) -> Path:
        return self.path / half / f"{name}.npz"

    def trained_models(self, half: Half) -> set[str]:
        """The models with a finished fold, whether or not the study still names them."""
        folders = (self.path / half).glob("*/fold-*")
        return {folder.parent.name for folder in folders if FoldFiles(folder).is_trained}

    def test_file(self, half: Half, model: str) -> Path:
        return self.path / half / model / "test.csv"

    def confidence_file(self, half: Half, model: str) -> Path:
        return self.path / half / model / "confidence.safetensors"

    def outlines_file(self, network: str) -> Path:
        return self.path / "segmentation" / network / "outlines.npz"

    def fold(self, half: Half, model: str, fold: int) -> FoldFiles:
        return FoldFiles(self.path / half / model / f"fold-{fold}")

    def prepared_file(self, key: str) -> Path:
        return self.cache / f"{self._plain(key)}.npz"

    def fold_locks(self) -> list[Path]:
        return list(self.path.glob("*/*/fold-*.lock"))

    def name_of(self, path: Path) -> str:
        """How the record refers to a file or folder of the run."""
        return path.relative_to(self.path).as_posix()

    def superseded(self, path: Path, fingerprint: str) -> Path:
        """Where the result at ``path`` is kept while the study has no use for that ``fingerprint``."""
        return (self.earlier / self.name_of(path)).with_stem(f"{path.stem}-{self._plain(fingerprint)}")

    def write_record(self, record: dict[str, Any]) -> None:
        with atomic(self.record_file) as partial:
            partial.write_text(json.dumps(record | {"format": FORMAT}, indent=2) + "\n")

    def _plain(self, digest: str) -> str:
        """A digest is read from the folder's own files, which may be anybody's. It must not lead out."""
        if not re.fullmatch(r"[\w-]+", str(digest)):
            raise InputError(f"{self.path} is damaged: {digest!r} is not a hash. Ask for a fresh copy of it.")
        return digest
