"""One model of a joint, as a stack of surfaces under the probe.

Lengths are millimetres at an average MCP joint; ``Joint.scale`` turns them into those of any other.
``along`` runs from proximal to distal with 0 at the joint gap, and ``across`` from side to side.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import Akima1DInterpolator

from synovia.phantom.fields import Array, RandomField, bell, soft_maximum, step

Profile = tuple[tuple[float, float], ...]

# Each bone's outline: (along, depth below the line that joins the tops of the bones).
METACARPAL = ((-30, 0.9), (-16, 1.1), (-11, 1.4), (-8.4, 1.9), (-7, 1.15), (-5.6, 0.3), (-4, 0), (-2.4, 0.35),
              (-1, 1.25), (0.2, 2.7), (1, 4.6), (1.6, 9))  # fmt: skip
PHALANX_HEAD = ((-30, 0.2), (-16, 0.6), (-10, 1.2), (-7.4, 1.6), (-5.8, 1.0), (-4.4, 0.25), (-3, 0),
                (-1.6, 0.45), (-0.4, 1.5), (0.5, 3.2), (1.3, 9))  # fmt: skip
PHALANX_BASE = ((1, 9), (1.6, 3.4), (2, 1.5), (2.6, 0.4), (3.6, 0), (5.4, 0.5), (8, 1.25), (12, 1.7), (30, 2))
RADIUS = ((-30, 1.2), (-17, 0.6), (-12, 0.1), (-9.6, 0), (-8.4, 0.5), (-7.8, 1.8), (-7.2, 9))
LUNATE = ((-8.4, 9), (-7.6, 3.6), (-6.4, 2.2), (-4.6, 1.3), (-2.6, 0.9), (-1, 1.2), (0, 2.3), (0.8, 9))
CAPITATE = ((-0.4, 9), (0.4, 3.6), (1.6, 2.5), (3.2, 2.2), (5, 1.8), (7, 0.6), (9, 0), (12, 0.3), (30, 1))
FEMUR = ((-30, 1.6), (-17, 0.3), (-12.5, 0.2), (-9.6, 1.1), (-7.4, 1.6), (-5.4, 0.7), (-3.6, 0), (-2.2, 0.4),
         (-1, 1.7), (0, 3.7), (0.9, 9))  # fmt: skip
TIBIA = ((1.2, 9), (2, 3.6), (2.4, 1.2), (2.9, 0.25), (3.8, 0), (6, 0.2), (9, 1), (13, 2.4), (30, 5))


@dataclass(frozen=True)
class Proportions:
    """What sets one kind of joint apart."""

    scale: float
    bones: tuple[Profile, ...]
    hollow: float  # along: the dip behind the head, where a recess fills first
    half_width: float
    fat: float
    tendon: float
    tendon_half_width: float


PROPORTIONS = {
    "MCP": Proportions(1.0, (METACARPAL, PHALANX_BASE), -8.2, 7.5, 1.2, 1.0, 3.2),
    "PIP": Proportions(0.8, (PHALANX_HEAD, PHALANX_BASE), -7.2, 7.5, 1.0, 0.85, 4.0),
    "DIP": Proportions(0.68, (PHALANX_HEAD, PHALANX_BASE), -7.2, 7.5, 0.9, 0.7, 4.2),
    "wrist": Proportions(1.35, (RADIUS, LUNATE, CAPITATE), -5.6, 11, 1.3, 1.5, 5.0),
    "knee": Proportions(1.7, (FEMUR, TIBIA), -7.4, 15, 2.0, 1.4, 7.0),
}

# Hypertrophy runs from 0 to 4 and its whole part is the grey-scale grade. The recess reaches the line
# joining the bone tops at 2, and its roof turns from concave to convex at 3.
HYPERTROPHY = (0, 1, 2, 3, 4)
ROOF_HEIGHT = (-2.0, -1.25, 0.0, 1.5, 3.3)
ROOF_BULGE = (-0.2, -0.2, -0.3, 0.0, 2.2)
LINING = (0.0, 0.55, 1.1, 1.1, 1.1)  # its least thickness in the hollow behind the head
RECESS_HALF_LENGTH = (6.5, 7.0, 7.6, 8.6, 9.8)
RECESS_HALF_WIDTH = (3.0, 3.8, 4.8, 5.8, 6.8)


@dataclass(frozen=True)
class Build:
    """What the joints of one patient share. Each is a factor about 1, but for the echoes, in decibels."""

    size: float
    skin: float
    fat: float
    osteophytes: float
    synovial_echo_db: float
    fat_echo_db: float
    capsule_echo_db: float
    cortex: float


def draw_build(rng: np.random.Generator, *, osteoarthritis: bool) -> Build:
    return Build(
        size=rng.uniform(0.9, 1.1),
        skin=rng.uniform(0.75, 1.25),
        fat=rng.uniform(0.5, 2.7),
        osteophytes=rng.uniform(0.4, 1.2) if osteoarthritis else rng.uniform(0, 0.3),
        synovial_echo_db=rng.uniform(-18.5, -12.5),
        fat_echo_db=rng.uniform(-17, -4),
        capsule_echo_db=rng.uniform(-5.5, -1),
        cortex=rng.uniform(0.7, 1.5),
    )


@dataclass(frozen=True)
class Surfaces:
    """Depths below the probe, shallowest first, each (frames, 1, columns)."""

    skin: Array
    fat: Array
    tendon_top: Array
    tendon_bottom: Array
    recess: Array
    cartilage: Array
    bone: Array
    bone_line: Array  # joins the tops of the bones


class Joint:
    """One joint of one patient. Everything random about it is drawn here, so every scan agrees."""

    def __init__(self, rng: np.random.Generator, kind: str, build: Build, hypertrophy: float) -> None:
        self.kind, self.build, self.hypertrophy = kind, build, hypertrophy
        self.proportions = PROPORTIONS[kind]
        self.scale = self.proportions.scale * build.size
        relief = rng.uniform(0.85, 1.15)
        self.bones = [
            Akima1DInterpolator(points[:, 0], points[:, 1] * relief, method="makima")
            for points in map(np.array, self.proportions.bones)
        ]
        self.fat = self.proportions.fat * build.fat * rng.uniform(0.85, 1.15)
        self.tendon = self.proportions.tendon * rng.uniform(0.75, 1.35)
        self.tendon_echo_db = rng.uniform(-1.5, 4.5)
        self.tendon_across = rng.normal(0, 0.7)
        self.clearance = rng.uniform(0.5, 1.9)
        self.dermis = 0.85 * build.skin / self.scale**0.7
        self.cover = self.clearance + self.tendon + self.fat + self.dermis
        self.depth = self.cover + 0.75 * max(self._by_hypertrophy(ROOF_HEIGHT), 0)  # from skin to bone line
        self.cartilage = rng.uniform(0.35, 0.65)
        self.flexion = rng.uniform(0, 0.014)
        self.spurs = build.osteophytes * rng.uniform(0, 1, 2)
        self.recess_along, self.recess_across = rng.normal(-3.6, 0.6), rng.normal(0, 0.6)
        self.recess_stretch = rng.uniform(0.88, 1.1, 2)
        self.synovial_echo_db = build.synovial_echo_db + rng.normal(0, 1.2)
        self.effusion = rng.uniform(0.2, 0.7) if rng.random() < 0.45 else 0.0
        # A vein's place under the skin: along, across, direction in radians, radius.
        self.veins = rng.uniform((-16, -9, 0, 0.3), (14, 9, np.pi, 0.7), (rng.integers(1, 3), 4)).tolist()
        self.undulation, self.sway, self.lobes = (RandomField(rng, (size, size, 1)) for size in (4, 3, 1.8))
        self.roughness = RandomField(rng, (0.45, 0.6, 1))
        self.mottle = RandomField(rng, (0.45, 0.4, 0.13))
        self.regions = RandomField(rng, (3, 3, 1.5))
        self.patches = RandomField(rng, (1.3, 1.3, 0.55))
        self.septa = RandomField(rng, (2.0, 1.8, 0.26))
        self.fibrils = RandomField(rng, (1.9, 0.25, 0.06))

    def _by_hypertrophy(self, values: tuple[float, ...]) -> float:
        return float(np.interp(self.hypertrophy, HYPERTROPHY, values))

    def _spur_height(self, along: Array, width: float) -> Array:
        """Osteophytes, at the margins of the cartilage on either side of the gap."""
        proximal, distal = self.spurs.tolist()
        return proximal * bell(along + 5.8, width) + distal * bell(along - 2.7, width)

    def _bone_height(self, along: Array, across: Array) -> Array:
        along = along + 0.015 * np.square(across)  # the joint line curves back at the sides
        # Outside its own stretch a bone's outline is NaN, which fmin passes over.
        depth = np.fmin(np.fmin.reduce([bone(along) for bone in self.bones]), 9).astype(np.float32)
        spurs = self._spur_height(along, 0.7)
        flank = np.abs(across) / self.proportions.half_width
        rough = (0.02 + 0.035 * self.build.osteophytes) * self.roughness.surface(along, across)
        lobes = self.lobes.surface(along, across)
        return spurs * (1 + 0.3 * lobes) + 0.06 * lobes + rough - depth - 3 * flank**6

    def _recess_height(self, along: Array, across: Array, floor: Array) -> tuple[Array, Array]:
        """The recess's roof, and the smoother swelling that it raises in the tissue above."""
        length, width = self.recess_stretch.tolist()
        lengthwise = (along - self.recess_along) / (length * self._by_hypertrophy(RECESS_HALF_LENGTH))
        sideways = (across - self.recess_across) / (width * self._by_hypertrophy(RECESS_HALF_WIDTH))
        lobes = self.lobes.surface(along, across)
        reach = np.hypot(lengthwise, sideways)
        height, bulge = self._by_hypertrophy(ROOF_HEIGHT), self._by_hypertrophy(ROOF_BULGE)
        # A sagging roof is highest at its rim, and a bulging one in the middle.
        roof = (
            height
            + min(bulge, 0) * bell(reach, 0.5)
            - max(bulge, 0) * np.square(reach)
            + (0.1 + 0.04 * max(height, 0)) * lobes
        )
        rim = np.sqrt(np.clip(1 - (reach * (1 + 0.09 * lobes)) ** 5, 0, 1))
        swelling = max(height + 0.3, 0) * np.exp(-np.minimum(reach**3 / 1.3, 20))
        hollow = bell(along - self.proportions.hollow, 2) * bell(sideways, 0.9)
        return floor + np.maximum((roof - floor) * rim, self._by_hypertrophy(LINING) * hollow), swelling

    def surfaces(self, along: Array, across: Array, *, gel: float, tilt: Array) -> Surfaces:
        """The surfaces under beams at ``along`` and ``across`` (frames, 1, columns), deepened by ``tilt``."""
        bone = self._bone_height(along, across)
        cap = step(along - self.proportions.hollow - 2.6, 2) * step(0.8 - along, 0.8)
        cartilage = bone + self.cartilage * cap * (1 + step(along + 1, 3))  # steep cartilage is cut obliquely
        recess, swelling = self._recess_height(along, across, cartilage)

        sway = self.sway.surface(along, across)
        resting = self.clearance - 0.7 * (1 - bell(along, 11)) + 0.12 * sway
        lift = soft_maximum(0.9 * swelling, self._spur_height(along, 4), 0.1)
        tendon_bed = soft_maximum(resting + lift, recess + 0.1, 0.3)
        off_centre = (across - self.tendon_across) / self.proportions.tendon_half_width
        tendon = self.tendon * (0.15 + 0.85 * np.sqrt(np.clip(1 - np.square(off_centre), 0, 1)))

        bend = self.flexion * np.square(along) / 2 + tilt
        arch = 1.9 * np.square(across / self.proportions.half_width)
        line = gel + self.depth + bend
        free_skin = (
            line + 0.35 * arch - self.cover - 0.75 * swelling + 0.1 * self.undulation.surface(along, across)
        )
        skin = soft_maximum(free_skin, 0, 0.15)  # the probe flattens what would rise past it
        fat = skin + self.dermis * (1 + 0.06 * sway)
        tendon_top = soft_maximum(line + 0.8 * arch - tendon_bed - tendon, fat + 0.3, 0.3)
        # Where the probe presses, the joint beneath gives way with the tendon.
        line = tendon_top + tendon + tendon_bed + 0.2 * arch
        return Surfaces(
            skin, fat, tendon_top, tendon_top + tendon, line - recess, line - cartilage, line - bone, line
        )
