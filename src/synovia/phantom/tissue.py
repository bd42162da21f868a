"""What a probe held over a joint meets: how strongly each point scatters, mirrors and absorbs sound."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from synovia.phantom.anatomy import Joint, Surfaces
from synovia.phantom.fields import Array, bell, step

NEPERS_PER_DB = float(np.log(10) / 20)
JOINT_SPACE_DEPTH = 3.2  # below the bone line, where the recess ends and the articular surfaces meet


@dataclass(frozen=True)
class Pose:
    """Where the probe lies, in the joint's own lengths, and in radians."""

    along: float
    across: float
    turn: float  # 0 is longitudinal and π/2 transverse
    rock: float  # heel to toe
    gel: float


@dataclass(frozen=True)
class Tissue:
    """Maps of (frames, rows, columns). Echoes are amplitudes, 1 being ordinary connective tissue."""

    scatter: Array
    mirror: Array
    absorption: Array  # relative to soft tissue
    recess: NDArray[np.bool_]
    effusion: NDArray[np.bool_]
    veins: Array
    surfaces: Surfaces
    depth: Array  # (rows, 1), in the joint's own lengths, as the surfaces are
    spacing_mm: tuple[float, float, float]


def _centres(count: int, spacing: float) -> Array:
    return (np.arange(count, dtype=np.float32) + 0.5) * spacing


def _blend(level: Array, other: Array | float, share: Array) -> None:
    level += share * (other - level)


def _veins(joint: Joint, along: Array, across: Array, depth: Array, surfaces: Surfaces) -> Array:
    """How much of each point is the inside of a vein, which winds through the fat."""
    sideways = np.min(
        [
            np.abs((along - x) * float(np.sin(angle)) - (across - y) * float(np.cos(angle))) / (1.8 * radius)
            for x, y, angle, radius in joint.veins
        ],
        axis=0,
    )
    half_height = np.minimum(0.42 * (surfaces.tendon_top - surfaces.fat), 0.45)
    upward = (depth - (surfaces.fat + surfaces.tendon_top) / 2) / half_height
    return step(1 - np.square(sideways) - np.square(upward), 1.1)


def sample_tissue(
    joint: Joint, pose: Pose, size: tuple[int, int, int], spacing_mm: tuple[float, float, float]
) -> Tissue:
    """Sample the joint on a grid of ``size`` (frames, rows, columns) that is centred under the probe."""
    frames, rows, columns = size
    frame_step, row_step, column_step = (spacing / joint.scale for spacing in spacing_mm)
    sweep = (_centres(frames, frame_step) - frames * frame_step / 2)[:, None, None]
    lateral = _centres(columns, column_step) - columns * column_step / 2
    depth = _centres(rows, row_step)[:, None]
    cos, sin = float(np.cos(pose.turn)), float(np.sin(pose.turn))
    along, across = pose.along + lateral * cos - sweep * sin, pose.across + lateral * sin + sweep * cos
    at = joint.surfaces(along, across, gel=pose.gel, tilt=pose.rock * lateral)

    def facing(surface: Array, tolerance: float) -> Array:
        """1 where a surface is square to the beam, falling as it slopes and sends its echo elsewhere."""
        return 1 / (1 + np.square(np.gradient(surface, column_step, axis=2) / tolerance))

    def sheet(surface: Array, thickness: float, strength: Array | float) -> Array:
        """A thin reflector. On a coarse grid it is wider and fainter, and returns the same energy."""
        width = float(np.hypot(thickness, 0.6 * row_step))
        return bell(depth - surface, width) * (strength * (thickness / width) ** 0.5)

    mottle = joint.mottle.volume(along, across, depth, at.fat)
    patches = joint.patches.volume(along, across, depth, at.fat)
    regions = joint.regions.volume(along, across, depth, at.fat)
    septa = joint.septa.volume(along, across, depth, (at.fat + 2 * at.tendon_top) / 3)
    fibrils = joint.fibrils.volume(along, across, depth, at.tendon_top)
    edge = max(0.12, row_step)

    below_skin = step(depth - at.skin, edge)
    below_dermis = step(depth - at.fat + 0.07 * mottle, 0.35)
    below_fat = step(depth - at.tendon_top, edge)
    below_tendon = step(depth - at.tendon_bottom, edge)
    thickness = at.cartilage - at.recess
    into_recess = depth - at.recess + np.minimum(thickness, 1) * (0.16 * patches + 0.07 * mottle)
    recess = step(into_recess, 0.55) * step(thickness - 0.15, 0.3)
    cartilage = step(depth - at.cartilage, edge) * step(at.bone - at.cartilage - 0.1, 0.2)
    # Fluid pools in the middle of the recess, between fronds of synovium.
    middle = np.minimum(into_recess, at.cartilage + 0.4 - depth)
    fluid = step(np.minimum(middle, 1.2) - 0.4 * patches - 0.08 * mottle - 2 + 2 * joint.effusion, 0.35)
    fluid *= joint.effusion > 0
    veins = _veins(joint, along, across, depth + 0.06 * patches + 0.03 * mottle, at)
    into_bone = np.maximum(depth - at.bone, 0)

    level = 1.5 + 2 * mottle  # dermis, in decibels
    _blend(level, joint.build.fat_echo_db + 3 * mottle + 2.4 * patches, below_dermis)
    square_on = facing(at.tendon_top, 0.25)
    _blend(level, -11 + 14 * square_on + (2 + 2.5 * square_on) * fibrils + mottle + patches, below_fat)
    fat_pad = bell(along - 0.8, 4) * bell(across, 6)
    _blend(level, -3.5 + 5 * fat_pad + 3 * mottle + 2.6 * patches, below_tendon)
    _blend(level, joint.synovial_echo_db + 2.4 * mottle + 2.4 * patches + 2 * regions, recess)
    _blend(level, -28, np.maximum(np.maximum(fluid, cartilage), veins))
    _blend(level, -36, 1 - below_skin)
    # The cortex is rough enough to scatter at any angle, and rings briefly before its shadow begins.
    cortex = facing(at.bone, 0.6)
    _blend(
        level,
        -5 + 20 * cortex + 3.5 * mottle + 2 * patches - 48 * into_bone / (into_bone + 0.9),
        step(depth - at.bone, edge),
    )
    # Little sound finds its way down between the bones, or back.
    sunk = np.maximum(depth - at.bone_line - JOINT_SPACE_DEPTH + 1.5, 0)
    reaching = np.exp(-np.minimum(0.22 * np.square(sunk), 5))
    scatter = np.exp(NEPERS_PER_DB * level) * reaching

    # Fascia lies where the layered field crosses 0; the field's slope in depth says how level it lies.
    steepness = np.abs(np.gradient(septa, row_step, axis=1))
    fascia = (
        bell(septa + 0.05 * mottle, 0.02 + max(0.05, 0.5 * row_step) * steepness)
        * np.minimum(steepness / 4, 1.2) ** 2
    )
    loose = (
        below_dermis - below_fat + 0.7 * below_tendon * (1 - fat_pad) * (1 - recess) * (depth < at.cartilage)
    )
    mirror = 5 * fascia * loose * (1 - veins) * step(patches + 0.7 * mottle, 3)
    flicker = np.exp(0.35 * joint.roughness.surface(across, along))
    fading = np.exp(0.45 * joint.lobes.surface(across, along))
    mirror += sheet(at.skin + 0.08, 0.08, 3.6 * facing(at.skin, 0.3) * flicker**0.6)
    mirror += sheet(at.tendon_top, 0.06, 2.2 * square_on * fading * flicker)
    mirror += sheet(at.tendon_bottom, 0.06, 1.8 * square_on / fading)
    mirror += sheet(
        at.cartilage, 0.05, 2.2 * facing(at.cartilage, 0.12) * step(at.bone - at.cartilage - 0.3, 0.2)
    )
    mirror += sheet(at.bone + 0.12, 0.12, 7 * cortex**2 * flicker * fading**0.5)
    mirror *= reaching

    inside = (into_recess > 0) & (depth < at.cartilage) & (thickness > 0.15)
    inside &= depth < at.bone_line + JOINT_SPACE_DEPTH
    # Patches of poor contact and thick skin cast soft shadows through everything beneath them.
    poor_contact = np.maximum(joint.sway.surface(2 * across, 2 * along) - 0.6, 0)
    absorption = below_skin * (1 - 0.25 * recess - 0.6 * fluid - veins) + 4 * poor_contact * (
        below_skin - below_dermis
    )
    return Tissue(scatter, mirror, absorption, inside, inside & (fluid > 0.5), veins, at, depth, spacing_mm)
