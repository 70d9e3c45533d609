"""Applies and remembers the user's pixel size and orientation. Call from the GUI thread only."""

from dataclasses import replace

from trusviewer.domain.frame import Frame
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Volume
from trusviewer.formats import choices
from trusviewer.session.case import Case
from trusviewer.session.loading import Loaded, Outline, bag_of
from trusviewer.session.session import Session
from trusviewer.session.tasks import Lane


def set_orientation(session: Session, case: Case, orientation: Orientation | None) -> None:
    """None goes back to the header's."""
    _choose(session, case, axes=orientation and orientation.letters)


def set_spacing(session: Session, case: Case, spacing_mm: tuple[float, ...] | None) -> None:
    """In file order. None goes back to the file's. A score made at the old scale is dropped."""
    _choose(session, case, spacing_mm=spacing_mm)


def _choose(session: Session, case: Case, **changes: object) -> None:
    old = case.loaded
    if old is None or old.chosen is None or not isinstance(stored := old.stored, Volume | Frame):
        return
    chosen = old.chosen.model_copy(update=changes)
    image = choices.applied(stored, chosen)
    new = replace(
        old, image=image, chosen=chosen, bag=bag_of(image) if isinstance(image, Frame) else None
    )
    if chosen.spacing_mm != old.chosen.spacing_mm:
        if case.running:
            case.running.cancel()
        case.scored, case.refusal = None, ""
        case.outline = case.outline and _rescaled(case.outline, new)
    case.loaded = new
    case.announce()
    session.tasks.start(
        Lane.SAVE, "", lambda _: choices.remember(stored, chosen), lambda _: None, session.complain
    )


def _rescaled(outline: Outline, loaded: Loaded) -> Outline:
    """An outline stays on the same voxels."""
    assert loaded.image is not None
    grid = replace(loaded.image.grid, size_xyz=outline.mask.grid.size_xyz)
    mask, surface = replace(outline.mask, grid=grid), outline.surface
    if surface:
        index_xyz = outline.mask.grid.index_xyz(surface.vertices_lps)
        surface = Surface(grid.point_lps(index_xyz), surface.triangles)
    volume_ml = mask.volume_ml if isinstance(loaded.image, Volume) else None
    return replace(outline, mask=mask, surface=surface, volume_ml=volume_ml)
