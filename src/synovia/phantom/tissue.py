"""What a probe held over a joint meets: how strongly each point scatters, mirrors and absorbs sound."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from synovia.phantom.anatomy import Joint
from synovia.phantom.fields import Array, RandomField, bell, step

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


def _centres(count: int, spacing: float) -> Array:
    return (np.arange(count, dtype=np.float32) + 0.5) * spacing


def _blend(level: Array, other: Array | float, share: Array) -> None:
    level += share * (other - level)


class Tissue:
    """A joint sampled on a grid of ``size`` (frames, rows, columns) that is centred under the probe.

    Maps have that size. ``depth`` (rows, 1) and ``surfaces`` are in the joint's own lengths. Echoes are
    amplitudes, 1 being ordinary connective tissue, and a compartment is each voxel's share from 0 to 1.
    """

    def __init__(
        self, joint: Joint, pose: Pose, size: tuple[int, int, int], spacing_mm: tuple[float, float, float]
    ) -> None:
        self.joint, self.spacing_mm = joint, spacing_mm
        frames, rows, columns = size
        frame_step, self.row_step, self.column_step = (spacing / joint.scale for spacing in spacing_mm)
        sweep = (_centres(frames, frame_step) - frames * frame_step / 2)[:, None, None]
        lateral = _centres(columns, self.column_step) - columns * self.column_step / 2
        cos, sin = float(np.cos(pose.turn)), float(np.sin(pose.turn))
        self.along = pose.along + lateral * cos - sweep * sin
        self.across = pose.across + lateral * sin + sweep * cos
        self.depth = depth = _centres(rows, self.row_step)[:, None]
        self.surfaces = at = joint.surfaces(self.along, self.across, gel=pose.gel, tilt=pose.rock * lateral)

        self.mottle = mottle = self._texture(joint.mottle, at.fat)
        self.patches = patches = self._texture(joint.patches, at.fat)
        self.below_skin, self.below_fat = self._below(at.skin), self._below(at.tendon_top)
        self.below_dermis = step(depth - at.fat + 0.07 * mottle, 0.35)
        self.below_tendon = self._below(at.tendon_bottom)
        self.fat_pad = bell(self.along - 0.8, 4) * bell(self.across, 6)
        self.veins = self._veins(depth + 0.06 * patches + 0.03 * mottle)

        thickness = at.cartilage - at.recess
        into_recess = depth - at.recess + np.minimum(thickness, 1) * (0.16 * patches + 0.07 * mottle)
        self.synovium = step(into_recess, 0.55) * step(thickness - 0.15, 0.3)
        # Fluid pools in the middle of the recess, between fronds of synovium.
        middle = np.minimum(np.minimum(into_recess, at.cartilage + 0.4 - depth), 1.2)
        pool = middle - 0.4 * patches - 0.08 * mottle - 2 * (1 - joint.effusion)
        self.fluid = step(pool, 0.35) * self.synovium * (joint.effusion > 0)
        floor = np.minimum(at.cartilage, at.bone_line + JOINT_SPACE_DEPTH)
        self.recess: NDArray[np.bool_] = (into_recess > 0) & (depth < floor) & (thickness > 0.15)
        # Little sound finds its way down between the bones, or back.
        sunk = np.maximum(depth - at.bone_line - JOINT_SPACE_DEPTH + 1.5, 0)
        self.lit = np.exp(-np.minimum(0.22 * np.square(sunk), 5))

    def scatter(self) -> Array:
        """The diffuse echo. Layers are painted in decibels, each over the one before."""
        joint, at, mottle, patches = self.joint, self.surfaces, self.mottle, self.patches
        level = 1.5 + 2 * mottle  # dermis
        _blend(level, joint.build.fat_echo_db + 3 * mottle + 2.4 * patches, self.below_dermis)
        square_on = self._facing(at.tendon_top, 0.25)  # a tendon goes dark as it slopes: anisotropy
        fibrils = (2 + 2.5 * square_on) * self._texture(joint.fibrils, at.tendon_top)
        _blend(
            level, joint.tendon_echo_db - 13 * (1 - square_on) + fibrils + mottle + patches, self.below_fat
        )
        _blend(
            level,
            joint.build.capsule_echo_db + 5 * self.fat_pad + 3 * mottle + 2.6 * patches,
            self.below_tendon,
        )
        uneven = 2.4 * (mottle + patches) + 2 * self._texture(joint.regions, at.fat)
        _blend(level, joint.synovial_echo_db + uneven, self.synovium)
        cartilage = self._below(at.cartilage) * step(at.bone - at.cartilage - 0.1, 0.2)
        _blend(level, -28, np.maximum(np.maximum(self.fluid, cartilage), self.veins))
        _blend(level, -36, 1 - self.below_skin)  # gel
        # The cortex is rough enough to scatter at any angle, and rings briefly before its shadow begins.
        cortex = -5 + 20 * self._facing(at.bone, 0.6) + 3.5 * mottle + 2 * patches
        into_bone = np.maximum(self.depth - at.bone, 0)
        _blend(level, cortex - 48 * into_bone / (into_bone + 0.9), self._below(at.bone))
        return np.exp(NEPERS_PER_DB * level) * self.lit

    def mirror(self) -> Array:
        """The specular echo, from interfaces that face the beam."""
        at = self.surfaces
        flicker = np.exp(0.35 * self.joint.roughness.surface(self.across, self.along))
        fading = np.exp(0.45 * self.joint.lobes.surface(self.across, self.along))
        square_on = self._facing(at.tendon_top, 0.25)
        cortex = self.joint.build.cortex * self._facing(at.bone, 0.6) ** 2
        capped = step(at.bone - at.cartilage - 0.3, 0.2)
        echo = self._fascia()
        for surface, thickness, strength in (
            (at.skin + 0.08, 0.08, 3.6 * self._facing(at.skin, 0.3) * flicker**0.6),
            (at.tendon_top, 0.06, 2.2 * square_on * fading * flicker),
            (at.tendon_bottom, 0.06, 1.8 * square_on / fading),
            (at.cartilage, 0.05, 2.2 * self._facing(at.cartilage, 0.12) * capped),
            (at.bone + 0.12, 0.12, 7.5 * cortex * flicker * fading**0.5),
        ):
            # On a coarse grid an interface is wider and fainter, and returns the same energy.
            width = float(np.hypot(thickness, 0.6 * self.row_step))
            echo += bell(self.depth - surface, width) * (strength * (thickness / width) ** 0.5)
        return echo * self.lit

    def absorption(self) -> Array:
        """Attenuation relative to soft tissue: low in fluid, and high where the probe's contact is poor."""
        poor_contact = np.maximum(self.joint.sway.surface(2 * self.across, 2 * self.along) - 0.6, 0)
        watery = 0.25 * self.synovium + 0.6 * self.fluid + self.veins
        return self.below_skin * (1 - watery) + 4 * poor_contact * (self.below_skin - self.below_dermis)

    def _texture(self, field: RandomField, follow: Array) -> Array:
        return field.volume(self.along, self.across, self.depth, follow)

    def _below(self, surface: Array) -> Array:
        return step(self.depth - surface, max(0.12, self.row_step))

    def _facing(self, surface: Array, tolerance: float) -> Array:
        """1 where a surface is square to the beam, falling as it slopes and sends its echo elsewhere."""
        return 1 / (1 + np.square(np.gradient(surface, self.column_step, axis=2) / tolerance))

    def _fascia(self) -> Array:
        """Bright septa in loose tissue. They lie where a layered field crosses 0, and fade as they slope."""
        at = self.surfaces
        layers = self._texture(self.joint.septa, (at.fat + 2 * at.tendon_top) / 3)
        steepness = np.abs(np.gradient(layers, self.row_step, axis=1))
        septa = bell(layers + 0.05 * self.mottle, 0.02 + max(0.05, 0.5 * self.row_step) * steepness)
        septa *= np.square(np.minimum(steepness / 4, 1.2)) * step(self.patches + 0.7 * self.mottle, 3)
        deep = self.below_tendon * (1 - self.fat_pad) * (1 - self.synovium) * (self.depth < at.cartilage)
        return 5 * septa * (self.below_dermis - self.below_fat + 0.7 * deep) * (1 - self.veins)

    def _veins(self, depth: Array) -> Array:
        """The inside of the veins that cross the fat."""
        offsets = [
            ((self.along - along) * float(np.sin(angle)) - (self.across - across) * float(np.cos(angle)))
            / radius
            for along, across, angle, radius in self.joint.veins
        ]
        top, bottom = self.surfaces.fat, self.surfaces.tendon_top
        upward = (depth - (top + bottom) / 2) / np.minimum(0.42 * (bottom - top), 0.45)
        return step(1 - np.square(offsets).min(axis=0) / 1.8**2 - np.square(upward), 1.1)
