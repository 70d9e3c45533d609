"""Decides which frames stand in which sweep. A choice between sweeps is never guessed."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from trusviewer.session.angled_frames import AngledFrame
from trusviewer.study.scans import Scan


class VisitImage(Protocol):
    """What placing needs of each image of a visit."""

    scan: Scan
    load_error: str
    is_sweep: bool | None
    angled: AngledFrame | None


Image = TypeVar("Image", bound=VisitImage)


def possible_sweeps(visit: Sequence[Image]) -> list[Image]:
    """The images that are sweeps, and those that may be, since they have not been read."""
    whole = (each for each in visit if each.scan.entry.source and not each.scan.entry.core)
    return [each for each in whole if each.is_sweep is not False]


def frames_in(sweep: VisitImage, visit: Sequence[VisitImage]) -> dict[str, AngledFrame]:
    """The frames with angles, by their tracks' names, if this is the visit's only sweep."""
    if possible_sweeps(visit) != [sweep]:
        return {}
    return {_track_name(f.scan): f.angled for f in visit if f.angled and not f.load_error}


def _track_name(frame: Scan) -> str:
    return frame.entry.core.key if frame.entry.core else f"Frame {frame.id}"
