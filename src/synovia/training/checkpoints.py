"""Save a training between epochs and take it up again, in one safetensors file.

No random state is saved, since every epoch is seeded afresh, and the schedule follows from the epoch.
"""

import json
import time
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from synovia.outputs import atomic
from synovia.progress import console

SAVING_SHARE = 0.05  # of the training time, at most; epochs that are too short for that are not all saved
GUESSED_BYTES_A_SECOND = 1e9  # until a save has been timed


@dataclass
class State:
    """All that a training carries from one epoch to the next. ``rows`` has a row for each that is done."""

    network: nn.Module
    optimiser: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    rows: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def weights(self) -> dict[str, Tensor]:
        return {name: _packed(weight) for name, weight in self.network.state_dict().items()}


class Checkpoint:
    def __init__(self, path: Path, state: State) -> None:
        self.path, self.state = path, state
        # The weights, the best weights and Adam's two moments.
        self._cost = 4 * sum(weight.nbytes for weight in state.network.parameters()) / GUESSED_BYTES_A_SECOND
        self._saved_at = time.perf_counter()

    def save_if_due(self) -> None:
        started = time.perf_counter()
        if self._cost <= SAVING_SHARE * (started - self._saved_at):
            self._save()
            self._saved_at = time.perf_counter()
            self._cost = self._saved_at - started

    def _save(self) -> None:
        state = self.state
        tensors = {f"best/{name}": weight for name, weight in state.best_weights.items()}
        if state.best_epoch < len(state.rows):
            tensors |= {f"network/{name}": weight for name, weight in state.weights().items()}
        for name, weight in state.network.named_parameters():
            moments = state.optimiser.state.get(weight, {})
            tensors |= {f"{kind}/{name}": _packed(moment) for kind, moment in moments.items()}
        plain = {"rows": state.rows, "best_epoch": state.best_epoch, "scaler": state.scaler.state_dict()}
        write_tensors(tensors, self.path, {name: json.dumps(value) for name, value in plain.items()})

    def restore(self) -> None:
        """Put the state back as it was last saved, if it ever was."""
        if not self.path.exists():
            return
        groups: dict[str, dict[str, Tensor]] = {}
        try:
            with safe_open(self.path, "pt") as file:
                plain = {name: json.loads(text) for name, text in file.metadata().items()}
                for key in file.offset_keys():
                    kind, name = key.split("/", 1)
                    groups.setdefault(kind, {})[name] = file.get_tensor(key).clone()  # lets go of the file
        except SafetensorError:  # as a power cut can leave it
            console.print(f"Warning: {self.path} is damaged, so this fold starts again.")
            return

        state = self.state
        state.rows, state.best_epoch, state.best_weights = (
            plain["rows"],
            plain["best_epoch"],
            groups.pop("best"),
        )
        state.network.load_state_dict(groups.pop("network", state.best_weights))
        if plain["scaler"]:
            state.scaler.load_state_dict(plain["scaler"])
        for name, weight in state.network.named_parameters():
            for kind in groups:
                if name in groups[kind]:
                    state.optimiser.state[weight][kind] = self._placed(kind, groups[kind][name], weight)
        console.print(f"Resuming after epoch {len(state.rows)}")

    def _placed(self, kind: str, saved: Tensor, weight: Tensor) -> Tensor:
        """A fused optimiser counts its steps on the device, and needs moments laid out as their weight is."""
        if kind != "step":
            return torch.empty_like(weight).copy_(saved)
        return saved.to(weight.device) if self.state.optimiser.defaults.get("fused") else saved


def write_tensors(tensors: dict[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    """safetensors' own writer makes a file that colleagues cannot read, and leaves another if killed."""
    with atomic(path) as partial:
        partial.write_bytes(save(tensors, metadata))


def _packed(tensor: Tensor) -> Tensor:
    return tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
