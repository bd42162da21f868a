"""Pictures of the phantoms, and the checks on them, for their chapter. All are rendered afresh."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from sklearn.metrics import cohen_kappa_score

from synovia.phantom.anatomy import Build, Joint
from synovia.phantom.bmode import Settings, render_bmode
from synovia.phantom.cohort import draw_patients
from synovia.phantom.doppler import overlay_power, stray_power, synovial_power
from synovia.phantom.shortcuts import RAYLEIGH_RATIO, best_band_dice, shortcut_kappas, uniform_speckle
from synovia.phantom.tissue import Pose, Tissue
from synovia.phantom.views import render_view, write_views
from synovia.phantom.volumes import render_sweep
from synovia.report.figures import REFERENCE, WIDTH
from synovia.report.style import CYAN, GREY

SEED = 0
SCALE_BAR_MM = 5
PIXEL_MM = 0.06
SHEET_ROWS = (
    ("MCP", "longitudinal"),
    ("PIP", "longitudinal"),
    ("wrist", "longitudinal"),
    ("knee", "longitudinal"),
    ("MCP", "transverse"),
)
AVERAGE_BUILD = Build(
    size=1,
    skin=1,
    fat=1.4,
    osteophytes=0.1,
    synovial_echo_db=-15,
    fat_echo_db=-10,
    capsule_echo_db=-3,
    cortex=1,
)
AVERAGE_SETTINGS = Settings(
    15, gain_db=1, range_db=56, compensation=0.95, sliders_db=(0, 0), smoothing=0.5, clutter=0.8, contrast=0.8
)


def view_sheet() -> Figure:
    """Twenty views as they come: a row for each joint and plane, and a column for each grade."""
    rng = np.random.default_rng(SEED)
    figure = Figure(figsize=(WIDTH, 1.02 * WIDTH))
    grid = figure.subplots(len(SHEET_ROWS), 4, gridspec_kw={"wspace": 0, "hspace": 0})
    for ((row, grade), axes), patient in zip(
        np.ndenumerate(grid), draw_patients(rng, grid.size), strict=True
    ):
        kind, plane = SHEET_ROWS[row]
        severity = grade + 0.5
        joint = Joint(rng, kind, patient.build, severity)
        view = render_view(rng, replace(patient, has_doppler=row == 1), joint, severity, plane)
        _draw_scan(axes, np.asarray(view.doppler or view.grey), view.pixel_mm, view.pixel_mm, margin=0.12)
        axes.set_title(f"Grade {grade}" if row == 0 else "")
    return figure


def anatomy() -> Figure:
    """One inflamed MCP joint, with its parts named."""
    tissue = _average_joint(3.3)
    figure = Figure(figsize=(WIDTH, 2.8))
    axes = figure.subplots()
    _draw_scan(
        axes, render_bmode(np.random.default_rng(SEED), tissue, AVERAGE_SETTINGS)[0], PIXEL_MM, PIXEL_MM
    )
    _draw_outline(axes, tissue.recess[0], PIXEL_MM, PIXEL_MM)
    at, along = tissue.surfaces, tissue.along[0, 0]
    height, width = (side * PIXEL_MM for side in tissue.recess.shape[1:])
    left = (
        ("Gel", -13, at.skin / 2),
        ("Skin", -12, (at.skin + at.fat) / 2),
        ("Fat, with septa", -11, (at.fat + at.tendon_top) / 2),
        ("Synovial recess", -8, (at.recess + at.cartilage) / 2),
        ("Metacarpal cortex", -9, at.bone + 0.2),
        ("Acoustic shadow", -9, at.bone + 2.4),
    )
    right = (
        ("Extensor tendon", 3, (at.tendon_top + at.tendon_bottom) / 2),
        ("Base of the phalanx", 4.2, at.bone + 0.2),
        ("Cartilage", -1.6, (at.cartilage + at.bone) / 2),
        ("Joint gap", 1, at.bone_line + 3),
    )
    for labels, edge, side in ((left, -0.6, "right"), (right, width + 0.6, "left")):
        for index, (name, position, depth) in enumerate(labels):
            column = int(np.abs(along - position).argmin())
            axes.annotate(
                name,
                (column * PIXEL_MM, float(depth[0, 0, column])),
                (edge, height * (index + 0.4) / len(labels)),
                ha=side,
                va="center",
                arrowprops={
                    "arrowstyle": "-",
                    "color": CYAN,
                    "linewidth": 0.9,
                    "relpos": (side == "right", 0.5),
                },
            )
    return figure


def grades() -> Figure:
    """One joint at each grade: hypertrophy against the bone line above, and flow below."""
    rng = np.random.default_rng(SEED)
    figure = Figure(figsize=(WIDTH, 2.7))
    inflamed = _average_joint(3.2)
    inflamed_grey = render_bmode(rng, inflamed, AVERAGE_SETTINGS)[0]
    for grade, (above, below) in enumerate(figure.subplots(2, 4).T):
        tissue = _average_joint(grade + 0.6)
        _draw_scan(above, render_bmode(rng, tissue, AVERAGE_SETTINGS)[0], PIXEL_MM, PIXEL_MM)
        line = tissue.surfaces.bone_line[0, 0]
        above.plot(np.arange(line.size) * PIXEL_MM, line, ":", color=CYAN, linewidth=1)
        if grade:
            _draw_outline(above, tissue.recess[0], PIXEL_MM, PIXEL_MM)
        above.set_title(f"Grey-scale {grade}")
        power = np.maximum(synovial_power(rng, inflamed, grade + 0.5), stray_power(rng, inflamed))
        _draw_scan(below, overlay_power(inflamed_grey, power), PIXEL_MM, PIXEL_MM)
        below.set_title(f"Doppler {grade}")
    return figure


def sweep() -> Figure:
    """Five frames of one sweep with its mask, and a cut across all its frames."""
    scan = render_sweep(2, 0, size=(48, 176, 224), seed=SEED)
    frame_mm, row_mm, column_mm = scan.spacing_mm
    figure = Figure(figsize=(WIDTH, 3.7))
    *panels, across = figure.subplots(2, 3).flat
    for axes, frame in zip(panels, range(8, 41, 8), strict=True):
        _draw_scan(axes, scan.voxels[frame], row_mm, column_mm)
        _draw_outline(axes, scan.mask[frame], row_mm, column_mm)
        axes.set_title(f"{frame * frame_mm:.0f} mm into the sweep")
    fullest = scan.mask.sum(axis=(0, 1)).argmax()
    _draw_scan(across, scan.voxels[:, :, fullest].T, row_mm, frame_mm)
    _draw_outline(across, scan.mask[:, :, fullest].T, row_mm, frame_mm)
    across.set_title("Across the frames")
    return figure


def speckle() -> Figure:
    """The envelope in uniform tissue, beside the Rayleigh density of the same power."""
    envelope = uniform_speckle(SEED)
    figure = Figure(figsize=(0.6 * WIDTH, 2.3))
    axes = figure.subplots()
    amplitudes = np.linspace(0, 3, 61)
    axes.hist(envelope.ravel(), amplitudes.tolist(), density=True, color=GREY, label="Phantom")
    axes.plot(
        amplitudes, 2 * amplitudes * np.exp(-(amplitudes**2)), color=CYAN, linewidth=2, label="Rayleigh"
    )
    axes.set(xlabel="Echo amplitude before compression", ylabel="Density")
    axes.legend()
    return figure


def speckle_sentences() -> list[str]:
    envelope = uniform_speckle(SEED)
    neighbours = np.corrcoef(envelope[:-1].ravel(), envelope[1:].ravel())[0, 1]
    return [
        f"In uniform tissue the envelope's mean is {envelope.mean() / envelope.std():.2f} times its standard "
        f"deviation; theory gives {RAYLEIGH_RATIO:.2f}.",
        f"The beam is thicker than the step between frames, so neighbours correlate, at {neighbours:.2f}.",
    ]


def band_sentences(count: int = 12) -> list[str]:
    dice = [
        best_band_dice(render_sweep(patient, 0, size=(24, 96, 96), seed=SEED)) for patient in range(count)
    ]
    return [
        f"On {count} sweeps, the best band of grey levels reaches a mean Dice of {np.mean(dice):.2f} "
        f"(from {min(dice):.2f} to {max(dice):.2f}).",
        "That flatters it: the band and the smoothing were chosen for each sweep with its mask in hand.",
    ]


def grading_sentences(patients: int = 60) -> list[str]:
    with TemporaryDirectory() as folder:
        sheet = write_views(Path(folder), patients=patients, count=4 * patients, seed=SEED)
        kappas, rows = shortcut_kappas(sheet), pd.read_csv(sheet)
    readers = cohen_kappa_score(rows["reader_simulated_1"], rows["reader_simulated_2"], weights="quadratic")
    return [
        f"On {len(rows)} views, a picture's grey-level quantiles predict the grade of an unseen patient at a "
        f"quadratic κ of {kappas['grey levels']:z.2f}, and the metadata alone at {kappas['metadata']:z.2f}.",
        f"For scale, chance is 0, and the two simulated readers agree with each other at {readers:.2f}.",
    ]


def _average_joint(hypertrophy: float) -> Tissue:
    joint = Joint(np.random.default_rng(SEED), "MCP", AVERAGE_BUILD, hypertrophy)
    joint.effusion = 0  # fluid carries no flow, which would confuse the picture of the Doppler scores
    return Tissue(joint, Pose(-3.5, joint.recess_across, 0, 0, 0.3), (1, 232, 424), (1, PIXEL_MM, PIXEL_MM))


def _draw_scan(axes: Axes, pixels: np.ndarray, row_mm: float, column_mm: float, margin: float = 0.05) -> None:
    """A picture on axes in millimetres, with a scale bar ``margin`` of its height above the bottom."""
    height, width = pixels.shape[0] * row_mm, pixels.shape[1] * column_mm
    axes.imshow(pixels, cmap="gray", vmin=0, vmax=255, extent=(0, width, height, 0))
    axes.set_autoscale_on(False)
    axes.set_axis_off()
    end, level = 0.92 * width, (1 - margin) * height
    axes.plot([end - SCALE_BAR_MM, end], [level, level], color="white", linewidth=1.5, solid_capstyle="butt")


def _draw_outline(axes: Axes, mask: ArrayLike, row_mm: float, column_mm: float) -> None:
    rows, columns = (np.arange(side) + 0.5 for side in np.shape(mask))
    axes.contour(columns * column_mm, rows * row_mm, mask, levels=[0.5], colors=REFERENCE, linewidths=0.7)
