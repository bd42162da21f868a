"""How the networks differ: in design, in cost, and in the features that they form."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from synovia.report import figures, page
from synovia.report.cohort import Cohort
from synovia.report.quoted import read_quoted
from synovia.report.segmentation import diagrams
from synovia.report.style import counted, label, listed
from synovia.runs import Run

# What reads the scan, where a transformer sits, and added attention. In the order of the paper's Figures 3
# to 8, and then our own.
DESIGNS = {
    "unet3d": ("Convolutions", "Nowhere", "None"),
    "daf3d": ("Convolutions (ResNeXt)", "Nowhere", "Deep attention"),
    "swin_unetr": ("Swin Transformer", "Encoder", "None"),
    "unetr_pp": ("Transformer", "Encoder and decoder", "Paired attention"),
    "transunet": ("Convolutions", "Bottleneck", "None"),
    "swindaf3d": ("Swin Transformer", "Encoder", "Deep attention"),
    "swindaf3d_fast": ("Convolutions, then Swin Transformer", "Encoder", "Deep attention"),
    "compact_unet": ("Convolutions, mostly from half resolution", "Nowhere", "None"),
}
COSTS = {"weights": "Weights, millions", "giga_macs": "GMAC", "memory_mb": "Memory, MB", "seconds": "Time, s"}
LEVELS = (1, 2, 3, 4)
COSTS_REMEDY = "Repeat its 'synovia run' command to measure them."


class Networks:
    """The chapter's tables, figures and sentences."""

    def __init__(self, run: Run) -> None:
        self.run, self.settings = run, run.study.segmentation_settings
        self.costs = run.table("segmentation", "costs")
        self.quoted = read_quoted("segmentation_costs").set_index("model")

    def show_answer(self) -> None:
        lead = (
            "In how far each looks across the scan, how it joins coarse and fine detail, and what it costs."
        )
        models = self.settings.networks
        trained = f"This run trained {counted(len(models), 'network')}: {listed(map(label, models))}."
        page.answer(lead, trained, self._speed())

    def show_designs(self) -> None:
        rows = [
            [label(model), *design, "Yes" if model in self.settings.networks else "No"]
            for model, design in DESIGNS.items()
        ]
        page.table(
            pd.DataFrame(
                rows, columns=["Network", "Encoder", "Transformer in", "Added attention", "In this run"]
            ),
            "After the paper's Table 1: what each network is made of.",
        )

    def show_diagram(self, model: str) -> None:
        page.figure(
            diagrams.draw(diagrams.describe(model)),
            f"After the paper's Figure {3 + list(DESIGNS).index(model)}: {label(model)}, drawn at the "
            "paper's size and width. The margin gives the encoder's grid in each row, as frames × rows × "
            "columns.",
        )

    def show_costs(self) -> None:
        if self.costs is None:
            page.left_out("measured costs", COSTS_REMEDY)
            return
        here = self.costs.iloc[0]
        ours = self.costs.assign(source="This run", weights=self.costs["parameters"] / 1e6)
        rows = pd.concat([ours, self.quoted.reset_index().assign(source=page.QUOTED)], ignore_index=True)
        table = {"Network": rows["model"].map(label), "Source": rows["source"]}
        table |= {name: rows[column].map(_rounded) for column, name in COSTS.items()}
        memory = "tensors only" if pd.isna(here["gpu"]) else "by the GPU's allocator"
        page.table(
            pd.DataFrame(table),
            f"After the paper's Table 4: the cost of outlining one volume with one fold's network. This run: "
            f"{self._scale()}, on {self._hardware()}, in {here['precision']}. Memory is the peak, weights "
            f"included ({memory}); time is a median after warming up. Both were measured on a volume of "
            f"noise. Quoted rows: 64×256×256 voxels at width 1, on an {self.quoted['hardware'].iloc[0]}.",
        )

    def show_counts(self) -> None:
        """Arithmetic at the paper's size and width, which needs no hardware to compare."""
        if self.costs is None:
            return
        ours = self.costs.set_index("model")
        quoted = self.quoted["giga_macs"].reindex(ours.index)
        gaps = ours["paper_giga_macs"] / quoted - 1
        table = {
            "Network": ours.index.map(label),
            "Weights, millions": (ours["paper_parameters"] / 1e6).map(_rounded),
            "GMAC": ours["paper_giga_macs"].map(_rounded),
            f"GMAC, {page.QUOTED.lower()}": quoted.map(_rounded),
            "Gap": gaps.map(_signed_percent),
        }
        page.table(
            pd.DataFrame(table),
            "Our networks, counted at the paper's size and width, beside the counts in its Table 4.",
        )
        if gaps.notna().any():
            widest = str(gaps.abs().idxmax())
            page.say(
                f"The widest gap is that of {label(widest)}, at {_signed_percent(gaps[widest])}.",
                "The paper leaves many widths unstated, and ours were not adjusted to meet its counts.",
            )

    def show_features(self) -> None:
        groups = self.run.pictures("segmentation", "features")
        if not groups:
            page.left_out("feature maps", "They need daf3d or swindaf3d among the study's networks.")
        elif not self.run.shows_scans("segmentation"):
            page.scans_withheld(self.run)
        else:
            credit = Cohort(self.run, "segmentation").credit
            for model, maps in groups.items():
                page.figure(
                    feature_figure(maps, model),
                    f"After the paper's Figure 10: {label(model)}, with fold 1's weights, on {maps['case']}, "
                    "the test volume whose reference is of median size, in the frame where it is largest. "
                    "A map is the mean of its channels, from low (dark) to high (bright) on its own scale. "
                    f"The network's outline is solid and the reference dashed yellow. {credit}",
                )

    def _speed(self) -> str:
        if self.costs is None:
            return ""
        seconds = self.costs.set_index("model")["seconds"].sort_values()
        first, last = (f"{_rounded(seconds.iloc[at])} s for {label(seconds.index[at])}" for at in (0, -1))
        took = first if len(seconds) == 1 else f"from {first} to {last}"
        return f"Outlining one volume of {self._scale()} took {took}, on {self._hardware()}."

    def _scale(self) -> str:
        return f"{'×'.join(map(str, self.settings.size))} voxels at width {self.settings.width:g}"

    def _hardware(self) -> str:
        assert self.costs is not None
        here = self.costs.iloc[0]
        if pd.isna(here["gpu"]):
            return f"{counted(here['cores'], 'processor core')} ({here['cpu']})"
        return f"the GPU {here['gpu']}"


def feature_figure(maps: Mapping[str, np.ndarray], model: str) -> Figure:
    """Two rows, before and after attention: the scan, bare and then outlined, and the four levels."""
    aspect, (rows, columns) = float(maps["aspect"]), maps["image"].shape
    height = min(aspect * rows / columns, 1.5) * figures.WIDTH / 5
    figure = Figure(figsize=(figures.WIDTH, 2 * (height + 0.3)))
    grid = figure.subplots(2, 5)
    for panels, stage, scan_title in zip(grid, ("before", "after"), ("Scan", label(model)), strict=True):
        panels[0].set_title(scan_title.replace(" (ours)", ""), size=9)
        for axes, level in zip(panels[1:], LEVELS, strict=True):
            features = maps[f"{stage}_{level}"]
            axes.imshow(features, cmap="magma", vmin=0, vmax=255, aspect=aspect, interpolation="bilinear")
            axes.set_title(f"Level {level}, {stage}", size=9)
    for axes in grid.flat:
        axes.set_axis_off()
    figures.draw_scan(grid[0, 0], {"image": maps["image"], **figures.placement(maps)})
    figures.draw_scan(grid[1, 0], maps)
    return figure


def _rounded(value: float) -> str:
    """Three significant figures, or a whole number where that has more. A dash stands for no value."""
    if np.isnan(value):
        return "–"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _signed_percent(share: float) -> str:
    return "–" if np.isnan(share) else f"{share:+z.0%}".replace("-", "−")
