"""One name and one colour for each model, and one way to write a number."""

from collections.abc import Iterable
from zlib import crc32

import numpy as np

from synovia.stats import Estimate
from synovia.variants import Variant

# Paul Tol's "vibrant" scheme, which colour-blind readers can tell apart, on white and on black.
ORANGE, BLUE, TEAL, MAGENTA, CYAN, RED, GREY = (
    "#ee7733", "#0077bb", "#009988", "#ee3377", "#33bbee", "#cc3311", "#999999",
)  # fmt: skip
PURPLE = "#aa4499"  # from his "muted" scheme, for an eighth network

MODELS = {
    "unet3d": ("3D UNet", BLUE),
    "daf3d": ("DAF3D", TEAL),
    "swin_unetr": ("Swin UNETR", CYAN),
    "unetr_pp": ("UNETR++", MAGENTA),
    "transunet": ("TransUNet", GREY),
    "swindaf3d": ("SwinDAF3D", ORANGE),
    "swindaf3d_fast": ("SwinDAF3D-fast (ours)", RED),
    "compact_unet": ("Compact UNet (ours)", PURPLE),
    "swin_t": ("Swin-T", ORANGE),
    "resnet50": ("ResNet-50", BLUE),
    "densenet121": ("DenseNet-121", TEAL),
    "efficientnet_b0": ("EfficientNet-B0", MAGENTA),
    "dinov2_s": ("DINOv2-S", PURPLE),
}
SPARE_COLOURS = (CYAN, RED, GREY)  # no named backbone has these

EXPERIMENTS = {
    "feature_size": "feature size {}",
    "window": "window {}",
    "ordinal_weight": "λ = {}",
    "inputs": "{} only",
    "lesion_crop": "lesion crop",
    "outline": "with its outline",
    "metadata": "metadata",
}
PICTURES = {"grey": "grey-scale", "doppler": "Doppler"}

SPLITS = {"development": "Development", "test": "Test", "external": "External test"}
HALF_TITLES = {"segmentation": "Outlining in 3D", "grading": "Grading from 0 to 3"}
CASE_NOUNS = {"segmentation": "volume", "grading": "view"}


def label(model: str) -> str:
    variant = Variant.parse(model)
    name = MODELS[variant.architecture][0] if variant.architecture in MODELS else variant.architecture
    if not variant.experiment:
        return name
    return f"{name} ({EXPERIMENTS[variant.experiment].format(PICTURES.get(variant.value, variant.value))})"


def colour(model: str) -> str:
    name = Variant.parse(model).architecture
    return MODELS[name][1] if name in MODELS else SPARE_COLOURS[crc32(name.encode()) % len(SPARE_COLOURS)]


def number(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:z.3f}".replace("-", "−")


def span(estimate: Estimate) -> str:
    return f"{number(estimate.low)} to {number(estimate.high)}"


def with_interval(estimate: Estimate) -> str:
    """``0.812 (0.780 to 0.845)``, or the value alone where there is no interval."""
    return number(estimate.value) + (f" ({span(estimate)})" if estimate.has_interval else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def p_value(p: float) -> str:
    """Three decimals. Exact tests give values such as 0.0625, whose half is rounded up, not to even."""
    return "< 0.001" if p < 0.001 else number(p + 1e-12)


def listed(names: Iterable[str], word: str = "and") -> str:
    """Such as ``A, B and C``."""
    *first, last = names
    return f"{', '.join(first)} {word} {last}" if first else last
