"""Gives each needle that is drawn in a volume its core. Call from the GUI thread only."""

from itertools import count

import numpy as np

from trusviewer.domain.core import MapKind
from trusviewer.domain.geometry import Vector3, vector3
from trusviewer.domain.statements import ON_VOLUME, WHOLE, Topic
from trusviewer.session.case import Case
from trusviewer.session.editing.joined_entries import is_blank
from trusviewer.session.review.biopsy_review import Entries
from trusviewer.session.session import Session
from trusviewer.study import markup

THROW_LIMITS_MM = (0.0, 40.0)


def awaiting_needle(session: Session, case: Case) -> str | None:
    """The key of the core that the next needle belongs to. None if it will make a new one.

    That is the selected core if it has no needle; or the table's next, once the selected one's has
    been drawn; or else an added core of which nothing has been entered.
    """
    if (biopsy := case.biopsy) is None:
        return None
    tracks, selected = {track.name: track for track in case.tracks}, session.reader.core_key
    keys = list(biopsy.cores)
    if selected and selected not in tracks:
        return selected
    if selected and tracks[selected].drawn and not biopsy.cores[selected].track_lps:
        at = keys.index(selected)
        onward = keys[at:] + keys[:at] if not biopsy.cores[selected].added else []
        if found := [key for key in onward if key not in tracks and not biopsy.cores[key].added]:
            return found[0]
    return next((key for key in keys if key not in tracks and is_blank(biopsy, key)), None)


def move_track(session: Session, case: Case, name: str, base: Vector3, tip: Vector3) -> None:
    """Move a track's ends, in voxel indices. The caller finishes the edit."""
    _set_track(session, case, "Move a needle", name, base, tip)


def _set_track(
    session: Session, case: Case, label: str, name: str, base_xyz: Vector3, tip_xyz: Vector3
) -> None:
    """The last track to be touched comes last."""
    session.reader.settle.emit()
    drawn = session.editor.begin(case, label).fields.get(markup.TRACKS) or {}
    others = {key: ends for key, ends in drawn.items() if key != name}
    session.editor.set_field(case, label, markup.TRACKS, others | {name: [[*base_xyz], [*tip_xyz]]})
    session.reader.take_needle(name)


def place_track(session: Session, case: Case, base_xyz: Vector3, toward_xyz: Vector3) -> None:
    """Draw a core's needle, as long as the throw if one is set. One undo takes back both."""
    session.finish_edits()
    biopsy, throw_mm, tip_xyz = case.biopsy, session.settings.throw_mm, toward_xyz
    assert biopsy is not None
    if throw_mm and case.volume and (drawn_mm := markup.length_mm(case.volume, base_xyz, tip_xyz)):
        tip_xyz = vector3(base_xyz + np.subtract(toward_xyz, base_xyz) * throw_mm / drawn_mm)
    taken = {*biopsy.cores, *(track.name for track in case.tracks)}
    taken |= {core.key for core in biopsy.said.unmatched()}
    names = (f"Needle {number}" for number in count(1))
    name = awaiting_needle(session, case) or next(each for each in names if each not in taken)
    _set_track(session, case, "Place a needle", name, base_xyz, tip_xyz)
    session.editor.finish()
    if name not in biopsy.cores:
        _say_with_edit(session, case, {(name, Topic.ADDED): ON_VOLUME})


def forget_core(session: Session, case: Case, name: str) -> None:
    """Withdraw the core that this reader made with a needle, now deleted, if it is blank."""
    added = case.biopsy.said.latest(name, Topic.ADDED) if case.biopsy else None
    is_own = added and added.author == session.settings.author_name
    if case.biopsy and is_own and is_blank(case.biopsy, name):
        _say_with_edit(session, case, {(name, Topic.ADDED): None})


def _say_with_edit(session: Session, case: Case, entries: Entries) -> None:
    assert case.biopsy is not None
    session.undo.join_to_last_edit(case, session.reader.say(case.biopsy, entries, new_step=False))


def suggested_sites(session: Session) -> Entries:
    """The sites that their positions give to the open biopsy's cores that have none."""
    sheet = session.reader.sheet
    sites = {r.core.key: r.suggested_site(sheet.map_kind) for r in sheet.rows} if sheet else {}
    return {(key, Topic.SITE): site for key, site in sites.items() if site}


def use_suggested_sites(session: Session) -> None:
    session.finish_edits()
    if biopsy := session.reader.biopsy:
        session.reader.say(biopsy, suggested_sites(session))


def choose_map(session: Session, kind: MapKind) -> None:
    if biopsy := session.reader.biopsy:
        session.reader.say(biopsy.lead, {(WHOLE, Topic.MAP): kind.value})
