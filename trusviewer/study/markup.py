"""What the fields and layers of a stored history mean. This is part of the study's format.

Places are stored in pixels or voxels, so a new calibration moves nothing on the image.
"""

from dataclasses import dataclass, replace
from math import dist, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from trusviewer.domain.core import Core
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Vector3, vector3
from trusviewer.domain.history import Annotations, History
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.sweep import SweepGeometry
from trusviewer.domain.volume import Mask, Review, Volume

REVIEW, TRACKS, CALIPERS = "review", "tracks", "calipers"
DIAMETERS = "diameters"
"""The ellipsoid's calipers: two ends, or None, for each of the file's three axes."""
REJECTED = "rejected"
"""The ids of the outlines that a person has rejected."""
SWEEP = "sweep"
"""A sweep's geometry: in a result that was made on it, and in the first edit that was."""
DRAWN_OUTLINE_ID = "reader"
GLAND, NEEDLE = "gland", "needle"
NO_NEEDLE, PAINTED = {"kind": "none"}, {"kind": "painted"}
Image = Volume | Frame


def key(layer: str, time_index: int = 0) -> str:
    """Return the key of a layer's mask at one time, which also names the field describing it."""
    return f"{layer}@{time_index}"


def clicks_key(layer: str, time_index: int) -> str:
    """Return the field that holds the clicks on a layer's border at one time."""
    return f"{'border' if layer == GLAND else layer} clicks {time_index}"


def holds_points(field: str) -> bool:
    """Whether the values of a volume's field hold voxel indices."""
    return field in (TRACKS, CALIPERS, DIAMETERS) or " clicks " in field


def model_outline_id(model_digest: str) -> str:
    return f"model:{model_digest}"


def file_outline_id(file_name: str) -> str:
    return f"file:{file_name}"


def geometry_field(geometry: SweepGeometry | None) -> dict[str, Any] | None:
    return TypeAdapter(SweepGeometry).dump_python(geometry, mode="json") if geometry else None


def geometry_of(field: dict[str, Any] | None) -> SweepGeometry | None:
    return TypeAdapter(SweepGeometry).validate_python(field) if field else None


def annotations_of(image: Image, history: History) -> Annotations:
    """Replay an image's history. Masks are in file order; a frame has one for each time."""
    shape = image.grid.shape_zyx
    return Annotations(shape if isinstance(image, Volume) else (1, *shape[1:]), history)


def review_of(history: History) -> Review:
    return Review(history.value(REVIEW) or Review.UNREVIEWED)


def annotated_times(annotations: Annotations) -> list[int]:
    keys = [name for name, value in annotations.fields.items() if value and "@" in name]
    return sorted({int(name.partition("@")[2]) for name in keys})


def layer_mask(annotations: Annotations, image: Image, name: str) -> Mask:
    """Wrap a layer's array, without copying it, as a `Mask` on the image's grid."""
    z, y, x = annotations.shape_zyx
    return Mask(annotations.mask(name), replace(image.grid, size_xyz=(x, y, z)), image.simulated)


def gland(annotations: Annotations, image: Image, time_index: int = 0) -> Mask | None:
    """Return the gland outline that a person drew or edited, or None if there is none."""
    began = annotations.fields.get(name := key(GLAND, time_index))
    if began is None:
        return None
    accepted = annotations.fields.get(REVIEW) == Review.ACCEPTED
    review = Review.ACCEPTED if accepted else Review.UNREVIEWED
    return replace(layer_mask(annotations, image, name), review=review, made_by=began.get("model"))


def band_field(needle: Needle, frame: Frame) -> dict[str, Any]:
    entry, tip = (np.divide(end, frame.step).tolist() for end in (needle.entry_mm, needle.tip_mm))
    return {
        "kind": "band",
        "entry": entry,
        "tip": tip,
        "width": needle.width_mm / _mean_step(frame),
    }


def _mean_step(frame: Frame) -> float:
    return sqrt(frame.step[0] * frame.step[1])


def needle(
    annotations: Annotations, frame: Frame, time_index: int
) -> Needle | PaintedNeedle | None:
    """Return the needle that a person placed, or else the frame's own, in `frame.step` units."""
    field = annotations.fields.get(name := key(NEEDLE, time_index))
    if field is None:
        return frame.needle_region
    if field == NO_NEEDLE or (field == PAINTED and not annotations.count(name)):
        return None
    if field == PAINTED:
        plane = annotations.mask(name)[0]
        return PaintedNeedle(plane.T if frame.depth_first else plane)
    (x0, z0), (x1, z1) = (np.multiply(field[end], frame.step).tolist() for end in ("entry", "tip"))
    return Needle((x0, z0), (x1, z1), field["width"] * _mean_step(frame))


def needle_layer(region: Needle | PaintedNeedle | None, frame: Frame) -> NDArray[np.bool_]:
    inside = region.mask(frame.shape, frame.step) if region else np.zeros(frame.shape, bool)
    return (inside.T if frame.depth_first else inside)[None]


@dataclass(frozen=True)
class Track:
    """A needle in a volume, in voxel indices."""

    name: str
    """The key of the needle's core or, for a needle with no core, the name that is shown."""
    base_xyz: Vector3
    tip_xyz: Vector3
    core: Core | None = None
    drawn: bool = False
    """Whether a person placed or moved the needle."""


def tracks(annotations: Annotations, volume: Volume, cores: tuple[Core, ...]) -> list[Track]:
    """Return the table's needle tracks, with a person's moves applied, then those they added."""
    found = {}
    # A table's coordinates are another image's, and mean nothing in a rebuilt sweep.
    for core in cores if volume.grid.spacing_mm and not volume.sweep else ():
        if core.track_lps:
            base, tip = volume.grid.index_xyz(core.track_lps)
            found[core.key] = Track(core.key, vector3(base), vector3(tip), core)
    by_id = {core.key: core for core in cores}
    for name, (base, tip) in (annotations.fields.get(TRACKS) or {}).items():
        found[name] = Track(name, vector3(base), vector3(tip), by_id.get(name), drawn=True)
    return list(found.values())


def calipers(annotations: Annotations) -> list[tuple[Vector3, Vector3]]:
    """Return each caliper's two ends as (x, y, z) indices in file order. On a frame, z is time."""
    return [(vector3(a), vector3(b)) for a, b, *_ in annotations.fields.get(CALIPERS) or []]


def length_mm(image: Image, start_xyz: Vector3, end_xyz: Vector3) -> float | None:
    if isinstance(image, Volume):
        return dist(*image.grid.point_lps([start_xyz, end_xyz])) if image.grid.spacing_mm else None
    across, down = (1, 0) if image.depth_first else (0, 1)
    return image.distance_mm(
        *((end[across] + 0.5, end[down] + 0.5) for end in (start_xyz, end_xyz))
    )
