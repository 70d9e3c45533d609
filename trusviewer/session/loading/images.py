"""Reads an entry and prepares all that showing it needs. Runs on a worker thread."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import Grid, OrientationSource, vector3
from trusviewer.domain.history import Patch, frame_patches
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.surface import Surface
from trusviewer.domain.sweep import Sweep
from trusviewer.domain.volume import Mask, Segment, Volume
from trusviewer.formats import choices
from trusviewer.formats.digest import Stamp, stamp_of
from trusviewer.formats.masks import mask_choices
from trusviewer.formats.masks.align import EMPTY, outline_on
from trusviewer.formats.masks.gland import question
from trusviewer.formats.reading import read_as_stored, read_shape
from trusviewer.formats.sources import Entry, Source
from trusviewer.rf.bmode import bmode_db
from trusviewer.session.labels import label_files
from trusviewer.session.labels.regions import LabelRegion
from trusviewer.study import markup

Levels = tuple[float, float]
Rebuilding = Callable[[Sweep], Progress]
"""Is given a sweep before it is rebuilt, and returns what follows the progress of that."""
_STAGE_VOXELS = 160


def unseen(sweep: Sweep) -> Progress:
    return unwatched


class EmptyMaskError(TrusError):
    """Nothing is drawn in a mask file."""


@dataclass(frozen=True, eq=False)
class Outline:
    """A gland outline with its surface, made together so that they are shown together."""

    mask: Mask
    surface: Surface | None
    volume_ml: float | None
    origin: str
    """Where it came from, in words for the screen."""
    packed: Patch | None = None
    """Its voxels, where a worker has packed them, so that to copy or to store them is quick."""
    id: str = markup.DRAWN_OUTLINE_ID
    """Identifies its source in a stored rejection."""
    frame_patches: Mapping[int, Patch] = field(default_factory=dict)
    """For a model's or a file's outline on a frame: each plane that marks something, by time."""

    def as_patch(self, layer: str) -> Patch | None:
        """What turns an empty layer into this outline."""
        return self.packed and replace(self.packed, layer=layer)


@dataclass(frozen=True, eq=False)
class Loaded:
    image: Volume | Frame | None
    """The calibrated image. A blank volume stands in for outlines or tracks that have none."""
    stored: Volume | Frame | Mask | None = None
    """The image as the file has it; None if there is no image file."""
    chosen: choices.UserCalibration | None = None
    stamp: Stamp | None = None
    levels: Levels = (0.0, 1.0)
    picture: NDArray[Any] | None = None
    """A frame's first picture; for RF, its B-mode in dB."""
    outline: Outline | None = None
    targets: tuple[Surface, ...] = ()
    """The targets' surfaces, while there is no image to make labels of them on."""
    problems: tuple[str, ...] = ()
    outline_source: Source | None = None
    """The file that `outline` or `undecided` came from."""
    undecided: Mask | None = None
    """A file's mask, in place of `outline`, until the user says which segment is the gland."""
    outline_labels: tuple[LabelRegion, ...] = ()
    """The other segments of the outline's file."""
    unplaced_labels: tuple[str, ...] = ()
    """The `problems` of those of them that do not fit the image."""
    target_labels: tuple[LabelRegion, ...] = ()

    @property
    def labels(self) -> tuple[LabelRegion, ...]:
        return *self.target_labels, *self.outline_labels

    @property
    def has_image(self) -> bool:
        return isinstance(self.stored, Volume | Frame)


def load(entry: Entry, rebuilding: Rebuilding = unseen) -> Loaded:
    """A companion file that cannot be used is listed in `problems`, and the image still opens."""
    if entry.source is None:
        loaded = _with_companions(Loaded(None), entry)
        points = [end for core in entry.cores for end in core.track_lps or ()]
        points += [vertex for target in loaded.targets for vertex in target.vertices_lps]
        if loaded.image is None and points:
            blank = _blank(_grid_round(np.array(points), oriented=True))
            return _with_companions(Loaded(blank), entry)
        return loaded
    with about(entry.source.path):
        stamp, stored = stamp_of(entry.source), read_as_stored(entry.source)
        if isinstance(stored, Surface):
            return _with_outline(Loaded(None, stamp=stamp), stored, entry.source)
        if not isinstance(stored, Volume | Frame | Mask):
            raise TrusError("it is a table, not an image")
        return _with_companions(_prepared(stored, entry.source, stamp, rebuilding), entry)


def _prepared(
    stored: Volume | Frame | Mask, source: Source, stamp: Stamp, rebuilding: Rebuilding
) -> Loaded:
    chosen = choices.recall(source, stored)
    if not isinstance(stored, Mask) and (sweep := choices.sweep_of(stored, chosen)):
        choices.rebuilt(stored, sweep, rebuilding(sweep))
    image = choices.applied(stored, chosen)
    if isinstance(image, Mask):
        mask = mask_choices.applied(source, image)
        return _with_outline(Loaded(None, stored, chosen, stamp), mask, source)
    return _shown(Loaded(image, stored, chosen, stamp), image)


def with_image(loaded: Loaded, image: Volume | Frame, entry: Entry) -> Loaded:
    """Show the stored image on another grid, on which its companion files are placed afresh."""
    bare = Loaded(image, loaded.stored, loaded.chosen, loaded.stamp)
    return _with_companions(_shown(bare, image), entry)


def _shown(loaded: Loaded, image: Volume | Frame) -> Loaded:
    if isinstance(image, Volume):
        _ = image.scan_edge  # It is kept, and too slow for the GUI thread to find.
        return replace(loaded, levels=automatic_levels(image.voxels_zyx))
    picture = picture_of(image, 0)
    levels = (0, 255) if picture.dtype == np.uint8 else automatic_levels(picture)
    return replace(loaded, levels=levels, picture=picture)


def with_choices(loaded: Loaded, chosen: choices.UserCalibration) -> Loaded:
    """Recalibrate an image. An open sweep keeps its geometry until it is loaded afresh."""
    assert isinstance(loaded.stored, Volume | Frame)
    if isinstance(loaded.image, Volume) and loaded.image.sweep:
        named = replace(loaded.image, named_axes=choices.named_axes(chosen))
        named.share_scan_edge(loaded.image)
        return replace(loaded, image=named, chosen=chosen)
    image = choices.applied(loaded.stored, chosen)
    if isinstance(image, Volume) and isinstance(loaded.image, Volume):
        image.share_scan_edge(loaded.image)
    return replace(
        loaded,
        image=image,
        chosen=chosen,
        outline=loaded.outline and rescaled(loaded.outline, image),
    )


def rescaled(outline: Outline, image: Volume | Frame) -> Outline:
    """After a new calibration, an outline stays on the same voxels."""
    grid = replace(image.grid, size_xyz=outline.mask.grid.size_xyz)
    if grid == outline.mask.grid:
        return outline
    mask, surface = replace(outline.mask, grid=grid), outline.surface
    if surface:
        index_xyz = outline.mask.grid.index_xyz(surface.vertices_lps)
        surface = Surface(grid.point_lps(index_xyz), surface.triangles)
    volume_ml = mask.volume_ml if isinstance(image, Volume) else None
    return replace(outline, mask=mask, surface=surface, volume_ml=volume_ml)


def with_outline_from(loaded: Loaded, source: Source) -> Loaded:
    return _with_outline(loaded, read_shape(source), source)


def with_gland_chosen(loaded: Loaded, segments: Sequence[Segment]) -> Loaded:
    """Take some segments of the outline's file as the gland. That is remembered if they fit."""
    source = loaded.outline_source
    assert source is not None
    mask = read_shape(source)
    if not (isinstance(mask, Mask) and set(segments) <= set(mask.segments)):
        raise TrusError(f"{source.path}: it has changed; open it again")
    mask = mask.of_segments(segments)
    scaled = mask if loaded.has_image else choices.applied(mask, loaded.chosen)
    loaded = _with_outline(loaded, scaled, source)
    mask_choices.remember_segments(mask)
    return loaded


def picture_of(frame: Frame, time_index: int) -> NDArray[Any]:
    pixels = frame.pixels[time_index]
    if frame.quantity:  # A saved map's blanks are shown in black.
        return np.nan_to_num(pixels, nan=np.nanmin(pixels))
    if not frame.is_rf:
        return pixels
    with np.errstate(all="ignore"):
        picture = bmode_db(pixels)
    if not np.isfinite(picture.max()):
        raise TrusError("its samples are too large to be RF")
    return picture


def automatic_levels(values: NDArray[Any]) -> Levels:
    """Black and white levels: the minimum and the 99.8th percentile of a sample of values."""
    stride = max(int((values.size / 200_000) ** (1 / values.ndim)), 1)
    sample = values[(slice(None, None, stride),) * min(values.ndim, 3)]
    low, high = float(sample.min()), float(np.percentile(sample, 99.8))
    return low, high if high > low else max(float(sample.max()), low + 1)


def outline_of(mask: Mask, origin: str, exact: Surface | None = None) -> Outline:
    packed = Patch.of("", (slice(0, None),) * 3, mask.inside_zyx)
    if exact is not None:
        return Outline(mask, exact, exact.volume_ml, origin, packed)
    return Outline(mask, meshed(mask), mask.volume_ml, origin, packed)


def frame_outline_of(mask: Mask, origin: str) -> Outline:
    return Outline(mask, None, None, origin, frame_patches=frame_patches(mask.inside_zyx))


def meshed(mask: Mask) -> Surface | None:
    if mask.grid.size_xyz[2] == 1:
        return None
    from trusviewer.render.mesh import surface_of

    return surface_of(mask)


def _placed(image: Volume | Frame, shape: Mask | Surface, source: Source) -> Outline:
    with about(source.path):
        mask = outline_on(image, shape)
        if not mask.inside_zyx.any():
            raise EmptyMaskError(EMPTY)
    mask = replace(mask, simulated=image.simulated)
    origin = f"From {source.path.name}" + (f", made by {mask.made_by}" if mask.made_by else "")
    if isinstance(image, Frame):
        return frame_outline_of(mask, origin)
    if isinstance(shape, Mask):
        return outline_of(mask, origin)
    if image.grid.conflict:  # A surface lies where ITK's programs put the voxels.
        index_xyz = image.grid.in_itk.index_xyz(shape.vertices_lps)
        shape = replace(shape, vertices_lps=image.grid.point_lps(index_xyz))
    return outline_of(mask, origin, shape)


def _with_outline(loaded: Loaded, shape: Mask | Surface, source: Source) -> Loaded:
    image = loaded.image or _stand_in(shape)
    picture = (
        image.pixels[0] if loaded.image is None and isinstance(image, Frame) else loaded.picture
    )
    outdated = _open_question(loaded), *loaded.unplaced_labels
    problems = tuple(each for each in loaded.problems if each not in outdated)
    loaded = replace(loaded, image=image, picture=picture, problems=problems)
    loaded = replace(loaded, outline_source=source, undecided=None)
    loaded = _with_outline_labels(loaded, image, shape, source)
    if isinstance(shape, Mask) and shape.undecided:
        loaded = replace(loaded, outline=None, undecided=shape)
        return replace(loaded, problems=(*loaded.problems, _open_question(loaded)))
    if isinstance(shape, Mask) and not loaded.has_image:  # Its planes are the stand-in's.
        shape = replace(shape, drawn_on=())
    if isinstance(shape, Surface) and shape.volume_ml is None and isinstance(image, Volume):
        empty = Mask(np.broadcast_to(False, image.grid.shape_zyx), image.grid)
        outline = Outline(empty, shape, None, f"From {source.path.name}, which has holes")
    else:
        outline = _placed(image, shape, source)
    return replace(loaded, outline=replace(outline, id=markup.file_outline_id(source.path.name)))


def _with_outline_labels(
    loaded: Loaded, image: Volume | Frame, shape: Mask | Surface, source: Source
) -> Loaded:
    """A label that does not fit is left out, and does not cost the gland."""
    regions, unplaced = list(loaded.target_labels), []
    if isinstance(shape, Mask):
        shape = shape if loaded.has_image else replace(shape, drawn_on=())
        for segment in label_files.segments_beside_gland(shape):
            try:
                regions += label_files.mask_labels(image, shape, source, [segment], regions)
            except TrusError as error:
                unplaced.append(f"{source.path}: {segment.name!r} is left out: {error}")
    return replace(
        loaded,
        outline_labels=tuple(regions[len(loaded.target_labels) :]),
        unplaced_labels=tuple(unplaced),
        problems=(*loaded.problems, *unplaced),
    )


def _with_targets(loaded: Loaded, source: Source) -> Loaded:
    """With no image yet, only a surface is taken, for a stand-in to be made round it."""
    if loaded.image:
        regions = label_files.read_labels(loaded.image, source, loaded.labels)
        return replace(loaded, target_labels=(*loaded.target_labels, *regions))
    shape = read_shape(source)
    return (
        replace(loaded, targets=(*loaded.targets, shape)) if isinstance(shape, Surface) else loaded
    )


def _open_question(loaded: Loaded) -> str:
    source, mask = loaded.outline_source, loaded.undecided
    return f"{source.path}: {question(mask)}" if source and mask else ""


def _with_companions(loaded: Loaded, entry: Entry) -> Loaded:
    for source in filter(None, (entry.outline, *entry.targets)):
        try:
            add = with_outline_from if source is entry.outline else _with_targets
            loaded = add(loaded, source)
        except TrusError as error:
            # A data set gives an empty mask to a frame that misses the gland.
            if not (isinstance(error, EmptyMaskError) and isinstance(loaded.image, Frame)):
                loaded = replace(loaded, problems=(*loaded.problems, str(error)))
    return loaded


def _stand_in(shape: Mask | Surface) -> Volume | Frame:
    """A blank image for an outline to be shown on."""
    if isinstance(shape, Mask):
        return _blank(shape.grid, shape.on_frames)
    return _blank(_grid_round(shape.vertices_lps, shape.oriented))


def _grid_round(points_lps: NDArray[np.float64], oriented: bool) -> Grid:
    low, high = points_lps.min(axis=0) - 8, points_lps.max(axis=0) + 8
    step = float(max(high - low)) / _STAGE_VOXELS
    x, y, z = (int(side / step) + 2 for side in high - low)
    known = OrientationSource.HEADER if oriented else OrientationSource.MISSING
    return Grid((x, y, z), (step, step, step), vector3(low), orientation_source=known)


def _blank(grid: Grid, in_time: bool = False) -> Volume | Frame:
    blank = np.broadcast_to(np.uint8(0), grid.shape_zyx)
    if grid.size_xyz[2] > 1 and not in_time:
        return Volume(blank, grid)
    return Frame(
        blank, grid.spacing_mm and grid.spacing_mm[:2], grid.spacing_source, placement=grid
    )
