"""A diagram of each network at the paper's size and width, drawn from a short description."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Patch
from matplotlib.path import Path

from synovia.report.figures import INK, WIDTH
from synovia.report.style import BLUE, GREY, ORANGE, TEAL

CONVOLUTION, TRANSFORMER, ATTENTION, PICTURE, FRAME = (
    "Convolution",
    "Transformer",
    "Deep attention",
    "data",
    "",
)
SHADES = {CONVOLUTION: BLUE, TRANSFORMER: ORANGE, ATTENTION: TEAL}

# In inches. Boxes stand in rows, from row 0 down, and the margin holds each row's grid.
ROW, BOX_HEIGHT, MARGIN, LEGEND = 0.68, 0.44, 0.85, 0.35
LEFT, MIDDLE, RIGHT, INDENT = 1.95, 4.5, 7.05, 0.16
GRIDS = [f"{64 >> level}×{256 >> level}×{256 >> level}" for level in range(6)]


@dataclass(frozen=True)
class Box:
    kind: str
    title: str
    detail: str
    x: float
    row: float
    width: float = 1.8
    height: float = BOX_HEIGHT

    @property
    def y(self) -> float:
        return self.row * ROW


@dataclass
class Diagram:
    grids: dict[int, str]  # by row
    links: list[tuple[Box, Box, bool]] = field(default_factory=list)  # from, to, and whether it is dashed

    def chain(self, *boxes: Box, dashed: bool = False) -> None:
        self.links += [(start, end, dashed) for start, end in pairwise(boxes)]

    @property
    def boxes(self) -> list[Box]:
        return list(dict.fromkeys(box for start, end, _ in self.links for box in (start, end)))


def describe(network: str) -> Diagram:
    """The boxes and arrows of one of the paper's six networks."""
    wide = [32, 64, 128, 256]
    match network:
        case "unet3d":
            return _u_shape(wide, (CONVOLUTION, "2 convolutions", "512 channels"))
        case "transunet":
            return _u_shape(wide, (TRANSFORMER, "12 transformer layers", "768 channels"))
        case "swin_unetr":
            return _swin_unetr()
        case "unetr_pp":
            return _unetr_pp(wide)
        case "daf3d":
            stages = [(f"{blocks} ResNeXt blocks", 256 << level) for level, blocks in enumerate([3, 4, 6, 3])]
            return _deep_attention(CONVOLUTION, stages, ["32×64×64", *["32×32×32"] * 3])
        case "swindaf3d":
            return _deep_attention(
                TRANSFORMER, [("2 Swin blocks", 48 << level) for level in range(4)], GRIDS[1:5]
            )
    raise ValueError(f"There is no diagram of {network!r}.")


def draw(diagram: Diagram) -> Figure:
    rows = [box.row for box in diagram.boxes]
    top, bottom = (min(rows) - 0.45) * ROW, (max(rows) + 0.45) * ROW + LEGEND
    figure = Figure(figsize=(WIDTH, bottom - top))
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, WIDTH), ylim=(bottom, top))
    axes.set_axis_off()
    for row, grid in diagram.grids.items():
        axes.text(MARGIN, row * ROW, grid, ha="right", va="center", size=8, alpha=0.75)
    for box in diagram.boxes:
        _draw_box(axes, box)
    for start, end, dashed in diagram.links:
        line = FancyArrowPatch(path=Path(_route(start, end)), arrowstyle="-|>", mutation_scale=9)
        line.set(color=GREY if dashed else INK, linewidth=1, linestyle=(0, (3, 2)) if dashed else "solid")
        axes.add_patch(line)
    kinds = [kind for kind in SHADES if any(box.kind == kind for box in diagram.boxes)]
    key = [Patch(facecolor=to_rgba(SHADES[kind], 0.18), edgecolor=SHADES[kind], label=kind) for kind in kinds]
    axes.legend(handles=key, loc="lower right", ncols=len(key), fontsize=8.5, borderaxespad=0.1)
    return figure


def _channels(count: int) -> str:
    return f"{count:,} channels"


def _side(kind: str, title: str, channels: Sequence[int], x: float, first_row: int = 0) -> list[Box]:
    """One arm of a U, from the top down, leaning towards the middle."""
    lean = INDENT if x < MIDDLE else -INDENT
    return [
        Box(kind, title, _channels(count), x + lean * row, row)
        for row, count in enumerate(channels, first_row)
    ]


def _ends(x: float, row: int = -1, last_x: float = RIGHT) -> tuple[Box, Box]:
    return Box(PICTURE, "Scan", "", x, row, 1.0, 0.32), Box(PICTURE, "Outline", "", last_x, -1, 1.0, 0.32)


def _u_shape(channels: Sequence[int], bottleneck: tuple[str, str, str]) -> Diagram:
    diagram, (scan, outline) = Diagram(dict(enumerate(GRIDS[:5]))), _ends(LEFT)
    down, up = (_side(CONVOLUTION, "2 convolutions", channels, x) for x in (LEFT, RIGHT))
    diagram.chain(scan, *down, Box(*bottleneck, MIDDLE, len(channels)), *reversed(up), outline)
    for pair in zip(down, up, strict=True):
        diagram.chain(*pair, dashed=True)
    return diagram


def _swin_unetr() -> Diagram:
    diagram, (scan, outline) = Diagram(dict(enumerate(GRIDS))), _ends(LEFT, row=0)
    channels = [48, 48, 96, 192, 384, 768]
    down = [
        scan,
        *_side(TRANSFORMER, "Patches of 2×2×2", channels[1:2], LEFT, first_row=1),
        *_side(TRANSFORMER, "2 Swin blocks, merge", channels[2:], LEFT, first_row=2),
    ]
    *up, bottleneck = _side(CONVOLUTION, "Residual block", channels, RIGHT)
    diagram.chain(*down, bottleneck, *reversed(up), outline)
    for row in range(4):
        block = Box(CONVOLUTION, "Residual block", _channels(channels[row]), MIDDLE, row, 1.4)
        diagram.chain(down[row], block, up[row], dashed=True)
    diagram.chain(down[4], up[4], dashed=True)
    return diagram


def _unetr_pp(channels: Sequence[int]) -> Diagram:
    grids = [GRIDS[0], *(f"{32 >> level}×{64 >> level}×{64 >> level}" for level in range(4))]
    diagram, (scan, outline) = Diagram(dict(enumerate(grids))), _ends(LEFT, row=0)
    down, up = (_side(TRANSFORMER, "3 EPA blocks", channels[:-1], x, first_row=1) for x in (LEFT, RIGHT))
    deepest = Box(TRANSFORMER, "3 EPA blocks", _channels(channels[-1]), MIDDLE, 4)
    detail, last = (Box(CONVOLUTION, "Residual block", _channels(16), x, 0) for x in (MIDDLE, RIGHT))
    diagram.chain(scan, *down, deepest, *reversed(up), last, outline)
    diagram.chain(scan, detail, last, dashed=True)
    for pair in zip(down, up, strict=True):
        diagram.chain(*pair, dashed=True)
    return diagram


def _deep_attention(kind: str, stages: Sequence[tuple[str, int]], grids: Sequence[str]) -> Diagram:
    backbone_x, single_x, attention_x, pool_x = 1.75, 3.65, 5.5, 7.27
    diagram, (scan, outline) = Diagram(dict(enumerate(grids))), _ends(backbone_x, last_x=pool_x)
    backbone, singles = [], []
    for row, (title, channels) in enumerate(stages):
        backbone.append(Box(kind, title, _channels(channels), backbone_x, row, 1.5))
        singles.append(Box(CONVOLUTION, f"Level {row + 1}", "single-layer features", single_x, row, 1.4))
        attend = Box(ATTENTION, f"Attention {row + 1}", "refined features", attention_x, row, 1.3)
        diagram.chain(backbone[-1], singles[-1], attend)
    diagram.chain(scan, *backbone)
    diagram.chain(*reversed(singles), dashed=True)
    frame_height = 3 * ROW + BOX_HEIGHT + 0.16
    diagram.chain(
        Box(FRAME, "", "", single_x, 1.5, 1.56, frame_height),
        Box(
            CONVOLUTION,
            "All four levels, fused",
            "multi-layer features",
            (single_x + attention_x) / 2,
            4.2,
            3.3,
        ),
        Box(FRAME, "", "", attention_x, 1.5, 1.46, frame_height),
        Box(CONVOLUTION, "Pooling", "at 4 dilations", pool_x, 1.5, 1.2),
        outline,
    )
    return diagram


def _draw_box(axes: Axes, box: Box) -> None:
    shade = SHADES.get(box.kind, GREY)
    corner = (box.x - box.width / 2, box.y - box.height / 2)
    rounding = box.height / 2 if box.kind == PICTURE else 0.06
    shape = FancyBboxPatch(corner, box.width, box.height, f"round,pad=0,rounding_size={rounding}")
    if box.kind == FRAME:
        shape.set(facecolor="none", edgecolor=shade, linewidth=0.7)
    else:
        shape.set(facecolor=to_rgba(shade, 0.18), edgecolor=shade, linewidth=1.1)
    axes.add_patch(shape)
    lift = 0.08 if box.detail else 0
    axes.text(box.x, box.y - lift + 0.005, box.title, ha="center", va="center", size=9, weight="bold")
    axes.text(box.x, box.y + 0.1, box.detail, ha="center", va="center", size=8)


def _route(start: Box, end: Box) -> list[tuple[float, float]]:
    """From edge to edge: straight where the boxes face each other, or else round the bottom of a U."""
    across, down = (1 if end.x > start.x else -1), (1 if end.y > start.y else -1)
    side_from, side_to = start.x + across * start.width / 2, end.x - across * end.width / 2
    face_from, face_to = start.y + down * start.height / 2, end.y - down * end.height / 2
    left = max(start.x - start.width / 2, end.x - end.width / 2)
    right = min(start.x + start.width / 2, end.x + end.width / 2)
    if start.row == end.row:
        return [(side_from, start.y), (side_to, end.y)]
    if left < right:
        return [((left + right) / 2, face_from), ((left + right) / 2, face_to)]
    if down > 0:
        return [(start.x, face_from), (start.x, end.y), (side_to, end.y)]
    return [(side_from, start.y), (end.x, start.y), (end.x, face_to)]
