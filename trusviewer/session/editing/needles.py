"""Commands on a frame's needle, and deleting a track. Call from the GUI thread only."""

from dataclasses import replace

import numpy as np

from trusviewer.domain.errors import about
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import HOW_TO_CALIBRATE
from trusviewer.domain.needle import Needle, PaintedNeedle, scanner_guide
from trusviewer.domain.volume import Mask
from trusviewer.formats.masks.align import region_on
from trusviewer.formats.reading import read_shape
from trusviewer.formats.sources import Source
from trusviewer.session.case import Case
from trusviewer.session.editing import cores
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.session.view.display import Tool
from trusviewer.study import markup


def use_guide(session: Session, case: Case) -> None:
    if case.frame and case.frame.spacing_mm is None:
        session.report_error(
            f"The guide is in millimetres, and this frame has no scale; {HOW_TO_CALIBRATE}"
        )
    elif case.frame:
        _put(session, case, case.view.time_index, scanner_guide(), "Use the scanner's guide")


def set_width(session: Session, case: Case, width: float) -> None:
    if isinstance(needle := case.needle, Needle):
        _put(
            session,
            case,
            case.view.time_index,
            replace(needle, width_mm=width),
            "Set the needle's width",
        )


def load_mask(session: Session, case: Case, source: Source) -> None:
    if (frame := case.frame) is None:
        return
    time_index = case.view.time_index

    def done(mask: Mask) -> None:
        plane = mask.inside_zyx[min(time_index, len(mask.inside_zyx) - 1)]
        needle = PaintedNeedle(plane.T if frame.depth_first else plane)
        session.cache.once_loaded(
            [case], lambda _: _put(session, case, time_index, needle, "Load a needle mask")
        )

    def work(_: object) -> Mask:
        with about(source.path):
            return region_on(frame, read_shape(source))

    session.tasks.start(WorkerQueue.LOAD, "Reading the mask", work, done)


def copy_to_next(session: Session, case: Case) -> None:
    """Copy the needle to a cine's next picture, or else to the next case, and go there."""
    if case.frame and case.view.time_index + 1 < len(case.frame.pixels):
        _put(session, case, case.view.time_index + 1, case.needle, "Copy the needle")
        session.show_time(case.view.time_index + 1)
    elif following := session.cases[session.cases.index(case) + 1 :][:1]:
        copy_to(session, case, following)
        session.select(following[0])


def copy_to(session: Session, case: Case, others: list[Case]) -> None:
    frame, needle = case.frame, case.needle
    if frame is None or needle is None:
        return
    needle = PaintedNeedle(needle.inside.copy()) if isinstance(needle, PaintedNeedle) else needle

    def paste(other: Case) -> None:
        if other.frame and _fits(needle, frame, other.frame):
            _put(session, other, other.view.time_index, needle, "Copy the needle")
        else:
            session.report_error(
                f"{other.title} was not changed: it is not a frame of the same scale"
            )

    session.cache.once_loaded([other for other in others if other is not case], paste)


def _fits(needle: Needle | PaintedNeedle, source: Frame, target: Frame) -> bool:
    """A band in millimetres suits any calibrated frame; anything else needs the same extent."""
    if bool(source.spacing_mm) != bool(target.spacing_mm):
        return False
    in_mm = isinstance(needle, Needle) and source.spacing_mm is not None
    return in_mm or bool(np.allclose(source.extent, target.extent, rtol=1e-3))


def _put(
    session: Session, case: Case, time_index: int, needle: Needle | PaintedNeedle | None, label: str
) -> None:
    frame, name = case.frame, markup.key(markup.NEEDLE, time_index)
    assert frame is not None
    annotations = session.editor.begin(case, label)
    if isinstance(needle, PaintedNeedle):
        annotations.paint(name, markup.needle_layer(needle, frame))
        annotations.set(name, markup.PAINTED)
    else:
        annotations.set(name, markup.band_field(needle, frame) if needle else markup.NO_NEEDLE)
    session.editor.finish()


def delete(session: Session, case: Case) -> None:
    """Delete the ruler's last line, a frame's needle or the last track, by the tool in use.

    A table's track that was moved goes back to its place. A frame whose needle is deleted is still
    not reviewed: that differs from being marked as having no needle.
    """
    if session.display.tool is Tool.CALIPERS:
        session.editor.set_field(case, "Reset the calipers", markup.DIAMETERS, None)
        session.editor.finish()
        return
    field = markup.CALIPERS if session.display.tool is Tool.RULER else markup.TRACKS
    if case.frame and field == markup.TRACKS:
        if case.needle is not None:
            _put(session, case, case.view.time_index, None, "Delete the needle")
    elif case.annotations and (items := case.annotations.fields.get(field)):
        rest = dict(list(items.items())[:-1]) if isinstance(items, dict) else items[:-1]
        session.editor.set_field(case, "Delete", field, rest or None)
        session.editor.finish()
        if isinstance(items, dict):
            cores.forget_core(session, case, next(reversed(items)))
