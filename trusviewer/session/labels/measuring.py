"""A label's size and place, and the cores that pass through it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Vector3
from trusviewer.domain.gland_box import side_of
from trusviewer.domain.label import KINDS, Label, unused_name
from trusviewer.domain.lesion import CoreInLesion, Lesion
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Volume
from trusviewer.formats.masks.plain_names import plain_or
from trusviewer.session.labels.regions import LabelRegion
from trusviewer.session.labels.shapes import Shape
from trusviewer.session.review.sites import named_axes, to_patient
from trusviewer.session.view.planes import Canvas, moved
from trusviewer.study import markup


@dataclass(frozen=True)
class Surroundings:
    """What a label is measured against."""

    image: Volume | Frame
    gland: Surface | None = None
    """The gland's outline, if it is whole."""
    tracks: Sequence[markup.Track] = ()
    core_numbers: Mapping[str, int] = field(default_factory=dict)
    """Each core's number, by its key."""
    frame_core: str | None = None
    """The key of the core whose frame the image is."""
    needle_at: Callable[[int], Needle | PaintedNeedle | None] = lambda _: None
    """A frame's needle at a time."""

    @cached_property
    def gland_box(self) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
        """The gland's lowest corner and its size, along the patient's axes, in millimetres."""
        volume = self.image
        if not (self.gland and isinstance(volume, Volume) and volume.grid.spacing_mm):
            return None
        border = moved(to_patient(volume), volume.grid.index_xyz(self.gland.vertices_lps))
        return border.min(axis=0), np.ptp(border, axis=0)


def measure_all(regions: Sequence[LabelRegion], around: Surroundings) -> list[tuple[Label, Lesion]]:
    """Each label that marks something, whether it is a lesion or not, with its figures."""
    names = plain_names([region.label for region in regions])
    return [
        (region.label, _measured(region, time, around, names[region.label.key]))
        for region in regions
        if (time := region.largest_time) is not None
    ]


def plain_names(labels: Sequence[Label]) -> dict[str, str]:
    """By key, names for a de-identified export. One that may be a person's becomes `Lesion 2`."""
    names = {label.key: plain_or(label.name, "") for label in labels}
    for label in labels:
        kind = label.kind if label.kind in KINDS else "Structure"
        names[label.key] = names[label.key] or unused_name(kind, names.values())
    return names


def _measured(region: LabelRegion, time: int, around: Surroundings, plain_name: str) -> Lesion:
    label, shape, image = region.label, region.shapes[time], around.image
    x, y, z = shape.centre_xyz
    lesion = Lesion(
        label.name,
        plain_name,
        label.colour,
        (x, y, z + time),
        longest_mm=markup.length_mm(image, *shape.diameter(image.grid)),
        score=label.score,
        image_core=around.frame_core,
        from_file=region.from_file,
    )
    spacing = image.grid.spacing_mm
    if isinstance(image, Volume):
        return replace(
            lesion,
            volume_ml=spacing and shape.voxels * prod(spacing) / 1000,
            cores=_tracks_through(shape, around),
            **_place(image, around, shape.centre_xyz),
        )
    return replace(
        lesion,
        area_mm2=_area_mm2(image, shape),
        frames=tuple(sorted(region.shapes)),
        cores=_needle_through(region, image, around),
    )


def _area_mm2(frame: Frame, shape: Shape) -> float | None:
    """None unless one calibration covers the shape, as for a ruler."""
    x, y = shape.packed.corner_zyx[:0:-1]
    _, rows, columns = shape.inside_zyx.shape
    if markup.length_mm(frame, (x, y, 0), (x + columns - 1, y + rows - 1, 0)) is None:
        return None
    sides = [
        markup.length_mm(frame, (x, y, 0), (x + dx, y + dy, 0)) for dx, dy in ((0.25, 0), (0, 0.25))
    ]
    return shape.voxels * prod(4 * (side or 0) for side in sides)


def _place(volume: Volume, around: Surroundings, centre_xyz: Vector3) -> dict[str, Any]:
    """Where a point lies in the box round the gland, along each patient axis that is known."""
    if around.gland_box is None:
        return {}
    (corner, size), known = around.gland_box, named_axes(volume)
    left, back, up = (moved(to_patient(volume), np.array(centre_xyz)) - corner) / size - 0.5
    place: dict[str, Any] = {}
    if known[0]:
        place["side"] = side_of(left * size[0]).lower()
    if known[0] or volume.orientation.planes_known:
        place["lateral"] = bool(abs(left) > 0.25)
    if known[1]:
        place["depth"] = "posterior" if back > 0 else "anterior"
    if known[2]:
        place["level"] = "mid" if abs(up) < 1 / 6 else "base" if up > 0 else "apex"
    return place


def _tracks_through(shape: Shape, around: Surroundings) -> tuple[CoreInLesion, ...]:
    found = []
    for track in around.tracks:
        ends, number = (track.base_xyz, track.tip_xyz), around.core_numbers.get(track.name)
        if number and (share := shape.share_inside(*ends)):
            whole_mm = markup.length_mm(around.image, *ends)
            found.append(CoreInLesion(track.name, number, whole_mm and whole_mm * share))
    return tuple(sorted(found, key=lambda each: each.number))


def _needle_through(
    region: LabelRegion, frame: Frame, around: Surroundings
) -> tuple[CoreInLesion, ...]:
    """The frame's own core, with the longest stretch of its needle's axis on any one frame."""
    if (key := around.frame_core) is None or key not in around.core_numbers:
        return ()
    lengths: list[float | None] = []
    for time, shape in region.shapes.items():
        needle = around.needle_at(time)
        if isinstance(needle, Needle):
            entry, tip = map(Canvas.of_frame(frame, 0).index_xyz, (needle.entry_mm, needle.tip_mm))
            if share := shape.share_inside(entry, tip):
                lengths.append(needle.length_mm * share if frame.spacing_mm else None)
        elif needle and markup.needle_layer(needle, frame)[shape.box_zyx][shape.inside_zyx].any():
            lengths.append(None)
    longest = max(filter(None, lengths), default=None)
    return (CoreInLesion(key, around.core_numbers[key], longest),) if lengths else ()
