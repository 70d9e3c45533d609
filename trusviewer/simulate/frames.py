"""Simulated B-mode frames of a side-fire micro-ultrasound probe, cut from the volumes' anatomy."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import SpacingSource, pixel_centres_mm, vector3
from trusviewer.domain.needle import Needle
from trusviewer.domain.volume import Mask
from trusviewer.simulate.bmode import BModeDisplay, Section, resized
from trusviewer.simulate.fields import Field, band, inside, smooth_noise
from trusviewer.simulate.fine_pelvis import FinePelvis
from trusviewer.simulate.gland import SimulatedGland
from trusviewer.simulate.other_organs import other_organ
from trusviewer.simulate.probe import Probe
from trusviewer.simulate.volumes import shadowed

WIDTH_MM, PROBE_RADIUS_MM, PIXEL_MM = 46.08, 12.5, 0.12
OUTLINE_MM = 0.4
"""How far outside the gland's tissue frames and sweeps are outlined. Volumes are drawn wider."""
_STEP_MM = 0.36
"""Tissue is painted on cells of this size. Speckle and streaks are added on the pixels."""
_DEPTHS_MM = (28, 28, 28, 28, 35, 42, 50)
_OTHER_ORGAN_SHARE, _NEEDLE_SHARE = 0.16, 0.12


def gland_against_probe(rng: np.random.Generator) -> SimulatedGland:
    """A random gland with a thin rectal wall, flattened by the probe that presses on it."""
    u = rng.uniform
    probe = Probe(False, PROBE_RADIUS_MM, PROBE_RADIUS_MM, (0, 0), (0, 0), _STEP_MM)
    gland, wall_mm = SimulatedGland.random(rng, probe), float(np.exp(u(-0.4, 1.6)))
    semi_axes = np.multiply(gland.semi_axes_mm, (1, u(0.58, 0.95), u(0.74, 1.02)))
    centre = gland.centre_lps[0], -(PROBE_RADIUS_MM + wall_mm + semi_axes[1] * u(0.8, 1.05)), 0
    return replace(
        gland, wall_mm=wall_mm, centre_lps=vector3(centre), semi_axes_mm=vector3(semi_axes)
    )


@dataclass(frozen=True, eq=False)
class ScannedPelvis:
    """The tissue in one or more planes through the probe's axis, as [along, plane, depth]."""

    pelvis: FinePelvis
    echoes: Field

    @classmethod
    def of(
        cls,
        rng: np.random.Generator,
        gland: SimulatedGland,
        fan_rad: tuple[float, float],
        along_mm: tuple[float, float],
        depth_mm: float,
        step_mm: float = _STEP_MM,
    ) -> Self:
        reach_mm = PROBE_RADIUS_MM + depth_mm
        probe = Probe(False, PROBE_RADIUS_MM, reach_mm, fan_rad, along_mm, step_mm)
        pelvis = FinePelvis(rng, replace(gland, probe=probe))
        return cls(pelvis, _attenuated(rng, pelvis, shadowed(rng, probe, pelvis, pelvis.echoes())))

    def section(self, plane: int) -> Section:
        fields = self.echoes, self.pelvis.streakiness, self.pelvis.layer_mm
        return Section(*(in_plane(field, plane) for field in fields))

    def gland(self, plane: int, shape: tuple[int, int]) -> NDArray[np.bool_]:
        return resized(in_plane(self.pelvis.distance_mm, plane), shape) < OUTLINE_MM


def in_plane(field: Field, plane: int) -> Field:
    """[depth, along the probe], with the base on the left, as scanners show it."""
    return field[::-1, plane].T


def _attenuated(rng: np.random.Generator, pelvis: FinePelvis, echoes: Field) -> Field:
    """At a high frequency the gland shades its own far half, and its ends cast shadows."""
    u, step_mm = rng.uniform, float(np.diff(pelvis.depth_mm[0, 0, :2])[0])
    gland = inside(pelvis.distance_mm, 1)
    loss_per_mm = u(0, 0.02) * gland * np.exp(u(0.2, 0.9) * pelvis.noise(20, (u(0.15, 0.6), 0.5)))
    for end in (1, -1):
        grazed = band(pelvis.distance_mm + u(-1, 3), u(1.5, 5)) * inside(0.55 - end * pelvis.z, 0.2)
        loss_per_mm += max(u(-0.03, 0.06) + 0.02 * end, 0) * grazed
    beams = smooth_noise(rng, echoes.shape[:2], (u(0.4, 2) / step_mm, 3 / step_mm))[..., None]
    loss_per_mm += u(0, 0.007) * beams * inside(pelvis.depth_mm - u(2, 10), 2)
    echoes = echoes * np.exp(-step_mm * loss_per_mm.clip(-0.005).cumsum(axis=2))
    # The operator sets the gain so that the brightest tissue is nearly white.
    return np.asarray(echoes * u(0.65, 0.85) / np.percentile(echoes[::2, ::3, ::2], 98), np.float32)


def simulate_frame(rng: np.random.Generator) -> tuple[Frame, Mask]:
    """One frame, with the probe at the bottom. Some miss the gland, and some show another organ."""
    u, depth_mm = rng.uniform, float(rng.choice(_DEPTHS_MM))
    width_mm = WIDTH_MM if rng.random() < 0.8 else u(32, 62)
    shape = round(depth_mm / PIXEL_MM), round(width_mm / PIXEL_MM)
    if rng.random() < _OTHER_ORGAN_SHARE:
        picture, gland = other_organ(rng, shape, PIXEL_MM), np.zeros(shape, bool)
    else:
        scanned = _one_plane(rng, width_mm, depth_mm)
        section, gland = scanned.section(0), scanned.gland(0, shape)
        if rng.random() < _NEEDLE_SHARE:
            section = _with_needle(rng, section)
        picture = BModeDisplay.random(rng, u(0.9, 1.4)).show(rng, section, shape, PIXEL_MM)
    frame = Frame(picture[None, ::-1], (PIXEL_MM, PIXEL_MM), SpacingSource.HEADER, simulated=True)
    return frame, Mask(gland[None, ::-1], frame.grid, simulated=True)


def _one_plane(rng: np.random.Generator, width_mm: float, depth_mm: float) -> ScannedPelvis:
    u, gland = rng.uniform, gland_against_probe(rng)
    half_width, _, half_length = gland.semi_axes_mm
    edge_rad = np.arcsin(min(half_width / -gland.centre_lps[1], 1) * 0.85)
    angle = edge_rad * (u(-0.95, 0.95) if rng.random() < 0.85 else u(1.1, 1.6))
    # For a biopsy the base and the vesicle are kept in view; for a sweep, the whole gland.
    middle = u(0.2, 1.25) * half_length if rng.random() < 0.6 else rng.normal(0, 7)
    along_mm = middle - width_mm / 2, middle + width_mm / 2
    return ScannedPelvis.of(rng, gland, (angle, angle), along_mm, depth_mm)


def _with_needle(rng: np.random.Generator, section: Section) -> Section:
    """Add a needle's bright line, which enters through the rectal wall on the apex's side."""
    u, (rows, columns) = rng.uniform, section.echoes.shape
    entry = np.array([columns * _STEP_MM * u(0.75, 1.1), 0])
    angle = u(0.3, 0.9)
    tip = entry + u(10, 35) * np.array([-np.cos(angle), np.sin(angle)])
    needle = Needle((entry[0], entry[1]), (tip[0], tip[1]), u(0.4, 1))
    line = needle.contains(*pixel_centres_mm((rows, columns), (_STEP_MM, _STEP_MM)))
    return section._replace(echoes=np.where(line, section.echoes + u(0.15, 0.5), section.echoes))
