"""Applies and remembers the user's pixel size, orientation and sweep. GUI thread only."""

from dataclasses import replace

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.volume import Volume
from trusviewer.formats import choices
from trusviewer.formats.images.slices import could_be_slices
from trusviewer.formats.sweeps.poses import SweepChoices
from trusviewer.formats.sweeps.site_radius import set_site_radius
from trusviewer.session.case import Case, Change
from trusviewer.session.editing import reloading
from trusviewer.session.loading.acceptance import accepts
from trusviewer.session.loading.images import rescaled, with_choices
from trusviewer.session.loading.slices import as_annotated
from trusviewer.session.loading.sweeps import draws_on_frames
from trusviewer.session.session import Session
from trusviewer.session.view import uncertainty


def set_orientation(session: Session, case: Case, orientation: Orientation | None) -> None:
    """Set how the volume's axes lie. None restores the header's orientation."""
    along_probe = orientation.along_probe if orientation else None
    _choose(session, case, axes=orientation and orientation.letters, along_probe=along_probe)


def arrange_as_found(session: Session, case: Case) -> None:
    if offered := uncertainty.offered_planes(case):
        set_orientation(session, case, offered)


def trust_header(session: Session, case: Case) -> None:
    if case.volume:
        set_orientation(session, case, Orientation.claimed_by(case.volume.grid))


def set_spacing(session: Session, case: Case, spacing_mm: tuple[float, ...] | None) -> None:
    """Set the pixel size in file order, or with None the file's. Annotations keep their pixels."""
    chosen = _chosen(case).model_copy(update={"spacing_mm": spacing_mm})
    stored = case.loaded and case.loaded.stored
    if case.sweep or (stored and not _is_drawn_on(case) and choices.sweep_of(stored, chosen)):
        _regrid(session, case, chosen)
    else:
        _choose(session, case, spacing_mm=spacing_mm)


def could_be_sweep(case: Case) -> bool:
    """Whether the case's file holds several B-mode pictures, as a cine or as a stack."""
    stored = case.loaded.stored if case.loaded else None
    return could_be_slices(stored) if isinstance(stored, Frame) else isinstance(stored, Volume)


def set_sweep(session: Session, case: Case, changes: SweepChoices, for_all: bool = False) -> None:
    """Say how the frames lie. With `for_all`, the radius also becomes that of new sweeps."""
    if not (case.loaded and case.loaded.stored):
        raise TrusError("it is no longer open")
    chosen = _chosen(case).with_sweep(changes)
    if chosen.sweep.declared and choices.sweep_of(case.loaded.stored, chosen) is None:
        raise TrusError("its pixel size is not known; give that first, with Image > Calibrate")
    _regrid(session, case, chosen)
    if for_all and (radius_mm := changes.probe_radius_mm) is not None:
        session.autosaver.in_background(lambda: set_site_radius(radius_mm))


def _chosen(case: Case) -> choices.UserCalibration:
    return (case.loaded and case.loaded.chosen) or choices.UserCalibration()


def _is_drawn_on(case: Case) -> bool:
    """Whether the case is a cine that has outlines or needles on its frames."""
    history = case.annotations.history if case.frame and case.annotations else None
    return bool(history and draws_on_frames(history.edits[: history.position]))


def _may_be_accepted(case: Case) -> bool:
    """Whether another reader has read the image, or this one may have accepted it at some step.

    Once it has been calibrated, its edits in memory lack the acceptances at other sizes.
    """
    own = case.annotations.history.edits if case.annotations else ()
    return any(map(accepts, own)) or bool(case.saving.record.others or (own and case.choices))


def _regrid(session: Session, case: Case, chosen: choices.UserCalibration) -> None:
    """Apply choices that make, change or unmake a sweep. Its work stays on the same pixels."""
    assert case.loaded is not None
    reloading.check_saved(session, case)
    stored = case.loaded.stored
    assert stored is not None
    sweep = choices.sweep_of(stored, chosen)
    as_cine = isinstance(stored, Frame) and sweep is None and len(chosen.spacing_mm or ()) != 3
    if sweep and _is_drawn_on(case):
        raise TrusError(
            "its frames have been drawn on, and a sweep cannot keep that. Export the outline, undo "
            "the edits, declare the sweep, and load the outline on it"
        )
    if case.sweep and as_cine and case.last_edit[0]:
        raise TrusError("it has edits, which cannot move from a sweep to a cine. Undo them first")
    if as_cine != bool(case.frame):
        reloading.forget_undone_edits(session, case)
    reloading.reload_with(session, case, chosen)


def _choose(session: Session, case: Case, **changes: object) -> None:
    old, source, study, scan_id = case.loaded, case.entry.source, session.study, case.scan.id
    if old is None or old.stored is None or source is None or not old.has_image:
        return
    before, stored = old.chosen or choices.UserCalibration(), old.stored
    chosen = before.model_copy(update=changes)
    rescales = chosen.spacing_mm != before.spacing_mm
    as_volume = isinstance(stored, Volume) or len(chosen.spacing_mm or ()) == 3
    changes_kind = rescales and as_volume != isinstance(old.image, Volume)
    if changes_kind:  # Its frames must all be decoded, so it is loaded again on a worker.
        if case.annotations and case.annotations.history.position:
            raise TrusError("it has edits, which cannot move between a cine and a volume")
        if chosen.spacing_mm:
            choices.checked_spacing(stored, chosen.spacing_mm)
    elif rescales and _may_be_accepted(case):  # Reading its edits anew ends the acceptances.
        with_choices(old, chosen)  # It refuses a size that does not fit.
        reloading.check_saved(session, case)
        reloading.reload_with(session, case, chosen)
        return
    else:
        case.loaded = as_annotated(with_choices(old, chosen), case.saving.record)
    if rescales and case.image:
        if case.results.running:
            case.results.running.cancel()
        case.results.refusal = case.results.outline_refusal = ""
        case.results.outline = case.results.outline and rescaled(case.results.outline, case.image)
        session.editor.remesh(case)
    case.saving.record = record = replace(case.saving.record, choices=chosen)
    case.notify_changed(Change.IMAGE)
    session.autosaver.in_background(lambda: choices.remember(source, stored, chosen))
    if scan_id is not None:
        session.autosaver.in_background(lambda: study.note_image(scan_id, record))
    if changes_kind:
        session.display.playing = False
        session.cache.load(case, afresh=True)
