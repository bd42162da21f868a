"""Vary a batch of training volumes, on the device that holds it. Volumes are (B, 1, D, H, W)."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

Pair = tuple[Tensor, Tensor]  # images and their masks

_FLIPPED_AXIS = {"elevation": 2, "axial": 3, "lateral": 4}


def augment(images: Tensor, masks: Tensor, *, flips: Sequence[str], changes: Sequence[str]) -> Pair:
    """Give each case each of the flips and ``CHANGES`` by its own chance. The batch is changed in place."""
    steps: list[tuple[Callable[[Tensor, Tensor], Pair], float]]
    steps = [(partial(_flip, axis=_FLIPPED_AXIS[name]), 0.5) for name in flips]
    for change, chance in steps + [step for name, step in CHANGES.items() if name in changes]:
        # Drawn on the CPU, so that the cases that are spared cost nothing and nobody waits for the GPU.
        cases = (torch.rand(len(images)) < chance).nonzero()[:, 0].to(images.device, non_blocking=True)
        if len(cases):
            changed = change(images.index_select(0, cases), masks.index_select(0, cases))
            images.index_copy_(0, cases, changed[0])
            masks.index_copy_(0, cases, changed[1])
    return images, masks


def _uniform(images: Tensor, low: float, high: float) -> Tensor:
    """A number for each case, (B, 1, 1, 1, 1)."""
    return images.new_empty(len(images), 1, 1, 1, 1).uniform_(low, high)


def _flip(images: Tensor, masks: Tensor, axis: int) -> Pair:
    return images.flip(axis), masks.flip(axis)


def _sampling_grid(images: Tensor, matrices: Tensor) -> Tensor:
    """Where to read each voxel from. ``matrices`` (B, n, n) act on voxels, the last axis first."""
    sides = torch.tensor(images.shape[:1:-1]).to(images.device, non_blocking=True)
    return F.affine_grid(F.pad(matrices * sides / sides[:, None], (0, 1)), list(images.shape), False)


def _turn(images: Tensor, masks: Tensor) -> Pair:
    """By up to 10° in the plane of a frame. Frames pass as channels, since all turn alike."""
    angle = _uniform(images, -10, 10).flatten() * math.pi / 180
    matrices = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1).view(-1, 2, 2)
    sample = partial(F.grid_sample, grid=_sampling_grid(images[:, 0], matrices), align_corners=False)
    darkest = images.amin((2, 3, 4))[..., None, None]  # fills the corners
    return (sample(images[:, 0] - darkest) + darkest)[:, None], sample(masks[:, 0], mode="nearest")[:, None]


def _warp(images: Tensor, masks: Tensor) -> Pair:
    """Stretch, shear and tilt in all three directions. Masks get soft edges, which place them exactly."""
    strain = images.new_empty(len(images), 3, 3).uniform_(-0.15, 0.15)
    grid = _sampling_grid(images, torch.eye(3, device=images.device) + strain)
    both = F.grid_sample(torch.cat([images, masks], dim=1), grid, align_corners=False)
    return both[:, :1], both[:, 1:]


def _vary_gain(images: Tensor, masks: Tensor) -> Pair:
    """Brightness and contrast."""
    return torch.addcmul(_uniform(images, -0.2, 0.2), images, _uniform(images, 0.8, 1.2)), masks


def _blur(images: Tensor, masks: Tensor) -> Pair:
    """A Gaussian of up to one voxel, with its own width along each axis."""
    for axis in (2, 3, 4):
        places = torch.arange(images.shape[axis], device=images.device)
        bells = -0.5 * ((places - places[:, None]) / _uniform(images, 0.01, 1)) ** 2
        kernels = bells.masked_fill(bells < -10, -math.inf).softmax(dim=-1)  # tiny weights are slow on a CPU
        lines = images.movedim(axis, -1)
        images = (lines.flatten(2, 3) @ kernels[:, 0].mT).view(lines.shape).movedim(-1, axis)
    return images, masks


def _add_noise(images: Tensor, masks: Tensor) -> Pair:
    return torch.addcmul(images, torch.randn_like(images), _uniform(images, 0, 0.1)), masks


# Each change and its chance, in the order in which they are made. The strengths are ours.
CHANGES = {
    "turn": (_turn, 0.5),
    "warp": (_warp, 0.6),
    "gain": (_vary_gain, 0.5),
    "blur": (_blur, 0.2),
    "noise": (_add_noise, 0.2),
}
