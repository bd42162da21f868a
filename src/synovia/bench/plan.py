"""What one benchmark measures: its parts, networks and sizes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import torch

from synovia.devices import choose_device, precision
from synovia.errors import InputError, suggest
from synovia.report.benchmarks.results import PEERS
from synovia.segmentation.networks import NETWORKS, PAPER_SIZE

Size = tuple[int, ...]

SIZES: dict[str, Size] = {
    "small": (32, 64, 64),
    "medium": (32, 128, 128),
    "odd": (29, 115, 123),
    "paper": PAPER_SIZE,
}
PARTS = ("outputs", "inference", "training", "epoch", "grader", "waits")
WITH_A_GOAL = ("swindaf3d", "swindaf3d_fast", "swin_unetr", "daf3d")


@dataclass(frozen=True)
class Plan:
    parts: list[str]
    chosen_networks: list[str]  # none leaves the choice to each part
    sizes: list[Size]
    repeats: int
    device: torch.device
    command: str

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def precisions(self) -> list[torch.dtype]:
        """On a GPU, float32 as the paper ran, and autocast as Synovia runs."""
        return [torch.float32, precision(self.device)] if self.on_gpu else [torch.float32]

    def networks(self, part: str) -> list[str]:
        if part == "epoch":
            # On the CPU, the quickest network: it is the one beside which loading weighs most.
            usual = list(NETWORKS) if self.on_gpu else ["swindaf3d_fast"]
            return [name for name in self.chosen_networks or usual if name not in PEERS]
        slow = ["monai_swindaf3d"] if part == "training" and not self.on_gpu else []
        return self.chosen_networks or [name for name in (*WITH_A_GOAL, *PEERS) if name not in slow]


def make_plan(parts: str, networks: str, sizes: str, repeats: int | None) -> Plan:
    """Read the command's options. An empty one takes the default for this machine."""
    device = choose_device()
    on_gpu = device.type == "cuda"
    given = {"parts": parts, "networks": networks, "sizes": sizes, "repeats": repeats}
    options = [f"--{name} {','.join(_listed(str(value)))}" for name, value in given.items() if value]
    plan = Plan(
        parts=list(PARTS) if parts == "all" else _chosen("parts", parts, PARTS) or [*PARTS[: 4 + on_gpu]],
        chosen_networks=_chosen("networks", networks, [*NETWORKS, *PEERS]),
        sizes=[_size(name) for name in _listed(sizes) or ["paper" if on_gpu else "medium"]],
        repeats=repeats or (5 if on_gpu else 2),
        device=device,
        command=" ".join(["synovia bench", *options]),
    )
    compared = {name for part in plan.parts if part in PARTS[:3] for name in plan.networks(part)}
    if compared & set(PEERS) and not (find_spec("monai") and find_spec("einops")):
        raise InputError(
            "The peers come from MONAI, which is not installed. Get it with: "
            "pip install monai einops\nOr time ours alone: --networks swindaf3d,swindaf3d_fast"
        )
    return plan


def _listed(text: str) -> list[str]:
    return list(dict.fromkeys(text.lower().replace(",", " ").split()))


def _chosen(option: str, text: str, known: Sequence[str]) -> list[str]:
    for name in _listed(text):
        if name not in known:
            raise InputError(f"--{option} names '{name}', which is unknown. {suggest(name, known)}")
    return _listed(text)


def _size(name: str) -> Size:
    if name in SIZES:
        return SIZES[name]
    if not re.fullmatch(r"[1-9]\d*([x×][1-9]\d*){2}", name):
        raise InputError(
            f"--sizes names '{name}', which is not frames, rows and columns such as 16x48x48. "
            f"{suggest(name, SIZES)}"
        )
    return tuple(map(int, re.split("[x×]", name)))
