"""Train the slice network on a cohort's development patients, and write everybody's dense masks."""

import hashlib
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import ceil, sqrt
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image
from scipy.special import expit

from synovia.data.masks import write_mask
from synovia.data.splits import SINGLE_SPLIT_VALIDATION_SHARE
from synovia.data.volumes import scan_name
from synovia.errors import InputError
from synovia.outputs import atomic
from synovia.pictures import CYAN, YELLOW, contact_sheet, outlined
from synovia.progress import LOG_EVERY_SECONDS, console
from synovia.segmentation.cohort import read_outline
from synovia.segmentation.densify.interpolation import corrected
from synovia.segmentation.densify.origins import RECORD_NAME, Origin, Origins, origin_of, read_origins
from synovia.segmentation.densify.scoring import complete_scores, hidden_scores
from synovia.segmentation.densify.slices import Outlined, SliceModel, train_slice_model
from synovia.segmentation.densify.sweeps import Sweep
from synovia.segmentation.preparation import Grid
from synovia.settings import Segmentation

DENSE_FRAMES_TAUGHT = 16  # of a dense mask, so that a few of those do not drown the sparse ones
SHEET_COLUMNS, PANEL_SIDE = 8, 224


@dataclass(frozen=True, eq=False)
class Densifier:
    """Fills in the cohort that ``read_cohort`` returned, one scan at a time, into ``folder``."""

    cases: pd.DataFrame
    facts: dict[str, Any]
    settings: Segmentation
    seed: int
    folder: Path

    @property
    def masks(self) -> Path:
        return self.folder / "masks"

    @property
    def review(self) -> Path:
        return self.folder / "review"

    @property
    def record(self) -> Path:
        return self.masks / RECORD_NAME

    def mask_files(self) -> pd.Series:
        return self._names().map(lambda name: self.masks / f"{name}.nii.gz")

    def review_files(self) -> pd.Series:
        return self._names()[self.facts["sparse_rows"]].map(lambda name: self.review / f"{name}.png")

    def fingerprint(self) -> str:
        """Covers all that the masks depend on. Files count by their content, which ``prepared`` sums up."""
        rows = self.cases[["prepared", "labelled_frames", "split"]].to_numpy().tolist()
        patients = pd.factorize(self.cases["patient"])[0].tolist()
        return hashlib.sha256(repr((rows, patients, self.settings.slices, self.seed)).encode()).hexdigest()

    def finished(self) -> Origins | None:
        """The record of the masks in ``folder``, if they are all there."""
        origins = read_origins(self.masks)
        return origins if origins and all((self.masks / name).exists() for name in origins.masks) else None

    def write(self, alike: "Densifier | None" = None) -> Origins:
        """Write a mask for every case, a contact sheet for each that was filled, and last their record.

        The development cases keep the masks of ``alike``, which has the same ones. A GPU never trains twice
        alike, so new masks would put every model out of date.
        """
        model = self._train()
        self.record.unlink(missing_ok=True)
        masks, reviews = self.mask_files(), self.review_files()
        origins = self._copy_development(alike) if alike else {}
        left = self.cases[[path.name not in origins for path in masks]]
        console.print(f"  Filling in {len(left.index.intersection(reviews.index))} mask(s)")
        for case in left.itertuples():
            sweep, path = self.sweep(case), masks[case.Index]
            is_teacher = case.split == "development"
            scores = earlier.scores if (earlier := origin_of(case.mask_file)) else {}
            if case.Index in reviews:
                probability = np.stack(
                    [expit(model.logits(frame)).astype(np.float16) for frame in sweep.image]
                )
                scores = {} if is_teacher else hidden_scores(sweep, probability)
                if isinstance(complete_file := getattr(case, "complete_mask_file", None), Path):
                    complete = read_outline(complete_file, sweep.scan, self.settings)
                    scores |= complete_scores(sweep, probability, sweep.grid.upright(complete, sweep.scan))
                sweep = replace(sweep, mask=corrected(sweep.mask, sweep.drawn, probability))
                with atomic(reviews[case.Index]) as partial:
                    _review_sheet(sweep, reviews[case.Index].stem).save(partial)
            with atomic(path) as partial:
                write_mask(partial, sweep.grid.stored(sweep.mask, sweep.scan), sweep.scan)
            origins[path.name] = Origin(drawn=sweep.file_order(sweep.drawn), taught=is_teacher, scores=scores)
        teachers = self.cases.query("split == 'development'")["patient"].unique().tolist()
        in_order = {path.name: origins[path.name] for path in masks}
        record = Origins(fingerprint=self.fingerprint(), teachers=teachers, masks=in_order)
        record.write(self.masks)
        return record

    def sweep(self, case: Any) -> Sweep:
        return Sweep.read(case, self.settings, Grid.of(self.settings, self.facts["orientation"]))

    def _copy_development(self, alike: "Densifier") -> dict[str, Origin]:
        record = alike.finished()
        assert record, "only finished masks are kept"
        taught = [(name, origin) for name, origin in record.masks.items() if origin.taught]
        origins = {}
        names = self._names()[self.cases["split"] == "development"]
        for name, (earlier, origin) in zip(names, taught, strict=True):
            shutil.copyfile(alike.masks / earlier, self.masks / f"{name}.nii.gz")
            if (review := alike.review / f"{earlier.removesuffix('.nii.gz')}.png").exists():
                shutil.copyfile(review, self.review / f"{name}.png")
            origins[f"{name}.nii.gz"] = origin
        return origins

    def _names(self) -> pd.Series:
        """The scans' own names, numbered if two are alike, as when each patient has a folder."""
        names = self.cases["image_file"].map(scan_name)
        if names.str.casefold().is_unique:
            return names
        return pd.Series([f"{number:03}_{name}" for number, name in enumerate(names, 1)], names.index)

    def _train(self) -> SliceModel:
        development = self.cases.query("split == 'development'")
        has_outline = np.array([self.sweep(case).mask.any() for case in development.itertuples()])
        patients = development["patient"][has_outline].unique()
        if len(patients) < 2:
            raise InputError(
                f"Only {len(patients)} patient(s) outside the test set have an outline, but filling in "
                "sparse masks needs two: one to learn from and one to check on. Outline more patients."
            )
        count = max(1, round(SINGLE_SPLIT_VALIDATION_SHARE * len(patients)))
        validating = np.random.default_rng(self.seed).choice(patients, count, replace=False)
        # An empty mask that lists no frames may simply not have been drawn yet.
        known = development[has_outline | (development["labelled_frames"] != "")]
        validates = known["patient"].isin(validating)
        console.print(
            f"  Training a 2D UNet++ on the outlines of {known['patient'].nunique()} development patients"
        )
        model = train_slice_model(
            self._outlined_frames(known[~validates]),
            self._outlined_frames(known[validates]),
            self.settings.slices,
            seed=self.seed,
            report=_progress_lines(),
        )
        score = model.history["validation_score"].max()
        console.print(f"  Its Dice on the {count} of them kept back to check it: {score:.3f}")
        return model

    def _outlined_frames(self, cases: pd.DataFrame) -> Iterator[Outlined]:
        for sweep in map(self.sweep, cases.itertuples()):
            frames = sweep.drawn or range(0, len(sweep.mask), ceil(len(sweep.mask) / DENSE_FRAMES_TAUGHT))
            yield from ((sweep.image[frame], sweep.mask[frame]) for frame in frames)


def _review_sheet(sweep: Sweep, name: str) -> Image.Image:
    panels = {}
    for frame, (image, mask) in enumerate(zip(sweep.image, sweep.mask, strict=True)):
        origin, colour = ("drawn", YELLOW) if frame in sweep.drawn else ("model", CYAN)
        (number,) = sweep.file_order([frame])
        panels[number] = (
            f"{number}: {origin}",
            outlined(image, {colour: mask}, aspect=sweep.aspect, side=PANEL_SIDE),
        )
    return contact_sheet(
        (panels[number] for number in sorted(panels)),
        columns=max(SHEET_COLUMNS, ceil(sqrt(len(panels)))),
        title=f"{name}: drawn outlines in yellow, model-labelled ones in blue. Frames count from 0.",
    )


def _progress_lines() -> Callable[[float], None]:
    started = logged = time.monotonic()

    def report(share: float) -> None:
        nonlocal logged
        if (now := time.monotonic()) - logged >= LOG_EVERY_SECONDS:
            console.print(f"    {share:.0%}, about {ceil((now - started) * (1 / share - 1) / 60)} min left")
            logged = now

    return report
