"""Outline and measure new scans with a run's model: ``synovia segment``."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from synovia.data import folders
from synovia.data.frames import dicom_sweep, to_grey
from synovia.data.masks import write_mask
from synovia.data.reading import (
    Spacing,
    Stack,
    collecting,
    describe_shape,
    describe_spacing,
    spacings_disagree,
)
from synovia.data.volumes import Volume, place, read_scan_stack, scan_name, volume_mm3
from synovia.errors import InputError, suggest
from synovia.outputs import claim_outputs
from synovia.runs import Run
from synovia.segmentation.doppler import measure_signal, own_signal, read_signal
from synovia.segmentation.doubt import Doubts, Traits, agreements, traits
from synovia.segmentation.measurement_sheet import MeasurementSheet, Row
from synovia.segmentation.measurements import greatest_thickness_mm
from synovia.segmentation.overlay import draw_overlay
from synovia.segmentation.prediction import FoldSegmenters
from synovia.segmentation.preparation import Grid


class ScanBatch:
    """Writes each scan's mask, overlay and row of ``measurements.csv`` into ``out``.

    A fault in one scan joins ``problems``, and does not stop the others.
    """

    def __init__(
        self,
        run: Run,
        out: Path,
        *,
        network: str | None = None,
        spacing_mm: Spacing = (None, None, None),
        threshold: float | None = None,
        overwrite: bool = False,
    ) -> None:
        trained = run.study.all_models("segmentation")
        self.network = network or run.best_model("segmentation")
        if self.network not in trained:
            raise InputError(
                f"{run.path} has no network called '{network}'. {suggest(self.network, trained)}"
            )
        self.out, self.threshold, self.overwrite = out, threshold, overwrite
        self.spacings = {"option": spacing_mm, "study": run.study.segmentation_settings.spacing_mm}
        self.trained_on = run.source("segmentation")
        self.segmenters = FoldSegmenters(run, self.network)
        limits = run.confidence_file("segmentation", self.network)
        self.doubts = Doubts.read(limits) if limits.exists() else None
        self.problems: list[str] = []

    def segment(self, named: Sequence[Path], doppler: Path | None = None) -> Iterator[Row]:
        """Yield each scan's row once it is saved. ``named`` holds scans, and folders of scans."""
        scans: list[Path] = []
        for path in named:
            with collecting(path, self.problems):
                scans += folders.list_cases(path) if folders.holds_cases(path) else [path]
        scans = list({path.absolute(): path for path in scans}.values())  # a scan and its folder, both named
        signals = _find_signals(doppler, scans) if doppler else {}
        inputs = [*scans, *(path for alike in signals.values() for path in alike)]
        if self.out.resolve() in {path.resolve() for path in inputs}:
            raise InputError(f"{self.out} is one of the inputs, and would be changed. Choose another --out.")
        sheet_file = self.out / "measurements.csv"
        claim_outputs([sheet_file], inputs=inputs, overwrite=True)
        sheet = MeasurementSheet(sheet_file)

        for path, *namesakes in folders.by_name(scans).values():
            with collecting(path, self.problems):
                if namesakes:
                    raise InputError(
                        f"{' and '.join(map(str, [path, *namesakes]))} would be written under one name. "
                        "Rename them, or segment them into separate folders."
                    )
                row = self._segment_one(path, doppler, signals, inputs)
                sheet.add(row)
                yield row

    def _segment_one(
        self, path: Path, doppler: Path | None, signals: dict[str, list[Path]], inputs: Sequence[Path]
    ) -> Row:
        name, grid = scan_name(path), self.segmenters.grid
        stack = read_scan_stack(path)
        sweep = dicom_sweep(path)
        suffixes = [folders.MASK_SUFFIX, folders.OVERLAY_SUFFIX, folders.DICOM_SUFFIX]
        mask_file, overlay_file, dicom_file = files = [self.out / f"{name}{suffix}" for suffix in suffixes]
        claim_outputs(files if sweep else files[:2], inputs=inputs, overwrite=self.overwrite)

        notes: list[str] = []
        scan, spacing_from = self._calibrated(_as_sweep(path, stack), notes)
        if scan.orientation and not grid.orientation:
            notes.append("The model's training scans had no orientation, so this one was taken as stored.")
        try:
            image = grid.image(scan)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        by_fold = self.segmenters.probabilities(image)
        mask = grid.restore(by_fold.mean(axis=0), scan)
        if not mask.any():
            notes.append("No synovium was found.")
        elif _reaches_crop(mask, scan, grid):
            notes.append("The mask reaches the edge of the study's crop, so some synovium may be missing.")
        row: Row = {
            "scan": name,
            "voxels": int(np.count_nonzero(mask)),
            "volume_mm3": volume_mm3(mask, scan),
            "thickness_mm": greatest_thickness_mm(mask, scan),
            "spacing_mm": describe_spacing(scan.reoriented(grid.orientation).spacing_mm),
            "spacing_from": spacing_from,
            "network": self.network,
            "trained_on": self.trained_on,
        }
        row |= self._doubt(traits(image, grid.extent_mm(scan)), by_fold, notes)
        active = None
        with collecting(doppler or path, self.problems):  # the mask is still of use without its signal
            source = folders.only_match(path, doppler, signals) if doppler else None
            if measured := self._measure_signal(source, stack, mask, scan, notes):
                row, active = row | measured[0], measured[1]

        write_mask(mask_file, mask, scan)
        draw_overlay(scan, mask, active, grid, name=name, network=self.network).save(overlay_file)
        if sweep:
            with collecting(dicom_file, self.problems):
                from synovia.segmentation.dicom_segmentation import dicom_segmentation  # slow to import

                dicom_segmentation(
                    mask, sweep, scan.spacing_mm, network=self.network, trained_on=self.trained_on
                ).save_as(dicom_file)
        return row | {"notes": " ".join(notes)}

    def _calibrated(self, scan: Volume, notes: list[str]) -> tuple[Volume, str]:
        """The scan with every step that is known, and where those came from."""
        if spacings_disagree(scan.spacing_mm, self.spacings["option"]):
            notes.append("The file's own spacing differs from --spacing, and is used.")
        elif scan.spacing_mm == (1, 1, 1):
            notes.append(
                "The file says 1×1×1 mm, which converters write when they know no spacing: check it."
            )
        sources = ["file"] if any(scan.spacing_mm) else []
        for source, given in self.spacings.items():
            filled = scan.with_spacing(given)
            sources += [source] * (filled.spacing_mm != scan.spacing_mm)
            scan = filled
        if None in scan.spacing_mm:
            notes.append("Figures in mm need the steps between frames, rows and columns: give --spacing.")
        return scan, " and ".join(sources) or "unknown"

    def _doubt(self, scan: Traits, by_fold: np.ndarray, notes: list[str]) -> Row:
        """The flags, 1 or 0, that can be judged: one fold has none to disagree with."""
        row: Row = {"fold_agreement": float(np.mean(agreements(by_fold)))} if len(by_fold) > 1 else {}
        if not self.doubts:
            notes.append("The run holds no limits for doubt, so this outline was not checked.")
            return row
        reasons = {"folds_disagree": self.doubts.disputed(row["fold_agreement"])} if row else {}
        reasons["unfamiliar"] = self.doubts.unlike(scan)
        if any(reasons.values()):
            notes[:0] = ["Check this outline.", *filter(None, reasons.values())]
        return row | {flag: int(bool(reason)) for flag, reason in reasons.items()}

    def _measure_signal(
        self, source: Path | None, stack: Stack, mask: np.ndarray, scan: Volume, notes: list[str]
    ) -> tuple[Row, np.ndarray] | None:
        """The signal of ``source``, or else the scan's own colour, if it has any."""
        signal = read_signal(source, scan) if source else own_signal(stack)
        if not signal:
            return None
        if signal.is_tinted and not source:
            notes.append("The scan is tinted throughout, so its colour was not taken for flow.")
            return None
        figures, active = measure_signal(signal, mask, scan, self.threshold)
        if not source:
            notes.append("The model saw the colour as brightness: check the outline around the flow.")
        elif signal.is_tinted:
            notes.append("The Doppler file is coloured nearly throughout: a tint would count as signal.")
        elif signal.is_colour and not signal.volume.voxels.any():
            notes.append(
                "The Doppler file is RGB with no colour. If its grey is signal, save it as grey-scale."
            )
        elif figures.get("doppler_share", 0) > 0.9 and self.threshold is None:
            notes.append("Nearly all of the mask has signal: set --doppler-threshold above the noise.")
        if figures.get("doppler_coverage", 1) < 1:
            notes.append("The Doppler file does not cover the whole mask.")
        origin = f"{'colour' if signal.is_colour else 'values'} of {source.name if source else 'the scan'}"
        return figures | {"doppler_from": origin}, active


def _as_sweep(path: Path, stack: Stack) -> Volume:
    scan = place(to_grey(stack.values), stack)
    if min(scan.voxels.shape) == 1:
        raise InputError(f"{path} is one picture ({describe_shape(scan.voxels.shape)}). Name a 3D sweep.")
    if scan.voxels.min() == scan.voxels.max():
        raise InputError(f"{path} is blank: every voxel is {scan.voxels.min()}. Export it again.")
    return scan


def _reaches_crop(mask: np.ndarray, scan: Volume, grid: Grid) -> bool:
    kept = grid.cropped(mask, scan)
    return any(share < 1 and kept.take([0, -1], axis).any() for axis, share in enumerate(grid.crop or ()))


def _find_signals(doppler: Path, scans: Sequence[Path]) -> dict[str, list[Path]]:
    """The Doppler files by the name of their scan. A lone one goes with a lone scan, whatever its name."""
    if not doppler.exists():
        raise InputError(f"{doppler} does not exist. Check --doppler.")
    if folders.holds_cases(doppler):
        return folders.by_name(folders.list_cases(doppler))
    if len(scans) > 1:
        raise InputError(
            f"{doppler} is one Doppler volume, but there are {len(scans)} scans. "
            "Give --doppler a folder with a volume for each, under the scan's name."
        )
    return {folders.name_key(scan): [doppler] for scan in scans}
