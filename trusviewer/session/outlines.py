"""What a person can do with a case's outline. Call from the GUI thread only."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from trusviewer.domain.volume import Review, Segment
from trusviewer.formats.align import upside_down
from trusviewer.formats.reading import read_shape
from trusviewer.formats.sources import Source
from trusviewer.formats.writing import write
from trusviewer.session.case import Case
from trusviewer.session.loading import Outline, outline_of, placed_outline
from trusviewer.session.tasks import Lane

if TYPE_CHECKING:
    from trusviewer.session.session import Session


def may_replace(session: "Session", case: Case) -> bool:
    """A person's acceptance is never dropped silently."""
    if case.unsaved:
        session.complain(
            f"{case.title}: its accepted outline is kept; save it, or withdraw it, first"
        )
    return not case.unsaved


def attach(session: "Session", case: Case, source: Source) -> None:
    if case.loaded and (image := case.loaded.image):
        _remake(session, case, lambda: placed_outline(image, read_shape(source), source))


def choose_segment(session: "Session", case: Case, segment: Segment) -> None:
    if old := case.outline:
        _remake(session, case, lambda: outline_of(old.mask.of_segments([segment]), old.origin))


def flip(session: "Session", case: Case) -> None:
    if (old := case.outline) and (frame := case.frame):
        _remake(session, case, lambda: replace(old, mask=upside_down(old.mask, frame)))


def _remake(session: "Session", case: Case, make: Callable[[], Outline]) -> None:
    image = case.loaded and case.loaded.image

    def done(outline: Outline) -> None:
        if case.loaded and case.loaded.image is image and may_replace(session, case):
            case.outline, case.refusal = outline, ""
            case.centre_on_outline()
            case.announce()

    session.tasks.start(Lane.LOAD, "Placing the outline", lambda _: make(), done, session.complain)


def toggle_accepted(case: Case) -> None:
    if case.outline:
        accepted = case.outline.mask.review is not Review.ACCEPTED
        mask = replace(case.outline.mask, review=Review.ACCEPTED if accepted else Review.UNREVIEWED)
        case.outline = replace(case.outline, mask=mask, unsaved=accepted)
        case.announce()


def save(session: "Session", case: Case, path: Path) -> None:
    outline = case.outline
    images = (other.entry.source for other in session.cases if other.entry.source)
    if any(path.resolve() == source.path.resolve() for source in images):
        session.complain(f"{path}: that file is open in the worklist, and is never written to")
    elif outline:
        gland = replace(outline.mask, labels=None, segments=(), gland_segments=())

        def done(_: None) -> None:
            if case.outline is outline:
                case.outline = replace(outline, unsaved=False)
                case.announce()

        session.tasks.start(
            Lane.SAVE, "Saving", lambda _: write(path, gland), done, session.complain
        )
