"""What is read and worked out for one gland's pictures."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.volume import Mask, bounding_box
from trusviewer.evaluation.frames.cohort import FrameSubject
from trusviewer.evaluation.glands.cohort import GlandSubject
from trusviewer.evaluation.glands.scoring import read_volume
from trusviewer.formats.reading import read
from trusviewer.inference.frame_pictures import grey_picture
from trusviewer.inference.patients import fingerprint
from trusviewer.metrics.agreement import Inside
from trusviewer.metrics.outlines import signed_distances_mm, worst_slices_xyz
from trusviewer.render.scene_description import Points
from trusviewer.render.splat import vertex_normals
from trusviewer.session.loading.images import Levels, automatic_levels
from trusviewer.session.view.planes import Plane, index_to_stage, moved, planes_for

_CHANGED = "the image has changed since it was scored; analyse again"


@dataclass(frozen=True, eq=False)
class Shell:
    """A surface in the 3D pane's space."""

    vertices: Points
    normals: Points
    triangles: NDArray[np.int64]
    distances_mm: Points | None


@dataclass(frozen=True, eq=False)
class GlandScene:
    subject: GlandSubject
    voxels_zyx: NDArray[Any] | None
    levels: Levels
    truth: Inside
    predicted: list[Inside]
    box_zyx: tuple[slice, ...]
    """What the slices show: every outline, with a margin."""
    worst_xyz: list[tuple[int, int, int]]
    shells: list[Shell | None]
    """Each prediction's surface; or the truth's, where the prediction is empty."""
    limit_mm: int
    """The distance at either end of the colour scale that all surfaces share."""

    @property
    def planes(self) -> list[Plane]:
        """The three planes, starting with the one across the gland's long axis."""
        axis = self.subject.long_axis
        first = 2 if self.truth.shape[0] == 1 else axis.file_axis if axis else None
        return sorted(planes_for(self.subject.orientation), key=lambda p: p.normal != first)


@cache
def distance_colours() -> NDArray[np.uint8]:
    from matplotlib import colormaps

    return np.asarray(colormaps["RdBu_r"](np.linspace(0.04, 0.96, 255), bytes=True))[:, :3]


def gland_scene(subject: GlandSubject) -> GlandScene:
    """Runs on a worker thread. A scene may be saved, so it holds no burned-in text."""
    from trusviewer.export.deidentify import for_figure

    if isinstance(subject, FrameSubject):
        return _frame_scene(subject)
    if subject.truth is None or subject.grid is None:
        raise TrusError(subject.fault)
    volume = read_volume(subject.entry.source) if subject.entry.source else None
    if volume and fingerprint(volume) != subject.key:
        raise TrusError(_CHANGED)
    truth, predicted = subject.truth.inside, [answer.mask.inside for answer in subject.answers]
    box = bounding_box(np.logical_or.reduce([truth, *predicted]), [n // 8 + 2 for n in truth.shape])
    assert box is not None
    shells = [_shell(subject, each, Mask(truth, subject.grid)) for each in predicted]
    spreads = (s.distances_mm for s in shells if s and s.distances_mm is not None)
    limit = max((math.ceil(abs(each).max()) for each in spreads), default=1) or 1
    distance_colours()  # So that the window never waits for Matplotlib.
    voxels = for_figure(volume).voxels_zyx if volume else None
    levels = (0.0, 1.0) if voxels is None else automatic_levels(voxels)
    worst = [worst_slices_xyz(each, truth) for each in predicted]
    return GlandScene(subject, voxels, levels, truth, predicted, box, worst, shells, limit)


def _frame_scene(subject: FrameSubject) -> GlandScene:
    """A whole frame as a volume of one slice, with its rows running down whatever its file does."""
    from trusviewer.export.deidentify import for_figure

    assert subject.entry.source is not None
    assert subject.truth is not None
    frame = read(subject.entry.source)
    if not isinstance(frame, Frame) or fingerprint(frame) != subject.image_key:
        raise TrusError(_CHANGED)
    pixels = frame.pixels[subject.time_index or 0][None]
    still = for_figure(replace(frame, pixels=pixels, depth_first=False))
    masks = [subject.truth.inside, *(answer.mask.inside for answer in subject.answers)]
    truth, *predicted = (each.swapaxes(1, 2) if frame.depth_first else each for each in masks)
    picture, whole = grey_picture(still, 0)[None], (slice(None),) * 3
    upright, levels = replace(subject, grid=still.grid), automatic_levels(picture)
    return GlandScene(upright, picture, levels, truth, predicted, whole, [], [], 1)


def _shell(subject: GlandSubject, predicted: Inside, truth: Mask) -> Shell | None:
    from trusviewer.render.mesh import surface_of

    grid, found = truth.grid, predicted.any()
    surface = surface_of(Mask(predicted, grid) if found else truth) if len(predicted) > 1 else None
    if surface is None:
        return None
    index_xyz = grid.index_xyz(surface.vertices_lps)
    vertices = moved(index_to_stage(grid, subject.orientation), index_xyz)
    distances = (
        signed_distances_mm(predicted, truth, index_xyz) if found and grid.spacing_mm else None
    )
    return Shell(
        vertices, vertex_normals(vertices, surface.triangles), surface.triangles, distances
    )
