"""Applies and remembers the user's pixel size and orientation. Call from the GUI thread only."""

from dataclasses import replace

from trusviewer.domain.errors import TrusError
from trusviewer.domain.orientation import Orientation
from trusviewer.domain.volume import Volume
from trusviewer.formats import choices
from trusviewer.session.case import Case, Change
from trusviewer.session.loading.images import rescaled, with_choices
from trusviewer.session.loading.slices import as_annotated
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
    _choose(session, case, spacing_mm=spacing_mm)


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
    else:
        case.loaded = as_annotated(with_choices(old, chosen), case.saving.record)
    if rescales and case.image:
        if case.results.running:
            case.results.running.cancel()
        case.results.refusal = ""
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
