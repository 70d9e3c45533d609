"""Brings a biopsy's statements from another study. Every statement of both studies is kept."""

import json
from collections import defaultdict
from dataclasses import replace

from trusviewer.domain.readers import EVERYONE
from trusviewer.domain.statements import CORRECTIONS, ON_FRAME, ON_VOLUME, WHOLE, Topic
from trusviewer.study import drawn_cores
from trusviewer.study.combining.cases import Place
from trusviewer.study.combining.combination import BOTH, OURS, SAME, THEIRS, Combination
from trusviewer.study.contents import Contents
from trusviewer.study.moving import as_one, said_of_core
from trusviewer.study.rows import StatementRow


def bring_entries(
    ours: Contents, rows: list[StatementRow], place: Place, plan: Combination
) -> None:
    held = ours.statements.of(place.biopsy)
    _tell_added_cores_apart(held, rows, place, plan)
    known = set(map(_mark, held))
    arrived = [row for each in rows if (row := _placed(each, place))]
    offered = set(map(_mark, arrived))
    drawn = {row.core for row in _drawn_cores(arrived) if _mark(row) not in known}
    slots = defaultdict(list)
    for row in arrived:
        if _mark(row) not in known:
            new = ours.statements.put(_named(row, drawn, plan)._replace(id=ours.statements.next_id))
            slots[_slot(new)].append(new)
            plan.counts["Entries added"] += 1
    for slot, (*_, theirs) in slots.items():
        own = [row for row in held if _slot(row) == slot]
        if own and _mark(own[-1]) not in offered and own[-1].value != theirs.value:
            _settle(ours, own, theirs, place, plan)
    _await_matching(ours, known, offered, place)


def _await_matching(
    ours: Contents, known: set[tuple[str, ...]], offered: set[tuple[str, ...]], place: Place
) -> None:
    """A core that was drawn in one study alone may be a row that only the other's table has."""
    listed, rows = ours.listed_cores(place.biopsy), ours.statements.of(place.biopsy)
    unaware = set()
    if any(core.key not in place.core_keys.values() for core in listed):
        unaware |= {row.core for row in _drawn_cores(rows) if _mark(row) not in known}
    if any(ours.cores.is_new(core.id) for core in listed):
        unaware |= {row.core for row in _drawn_cores(rows) if _mark(row) not in offered}
    drawn_cores.await_matching(ours, [row for row in rows if row.core in unaware])


def _mark(row: StatementRow) -> tuple[str, ...]:
    """What tells a statement from all others, even after its reader has been renamed."""
    return row.core, row.topic, row.value, row.time


def _slot(row: StatementRow) -> tuple[object, ...]:
    return *row.statement.slot, row.reader


def _placed(row: StatementRow, place: Place) -> StatementRow | None:
    core, image = place.core_keys.get(row.core, row.core), place.images.get(row.came_with or 0)
    row = row._replace(biopsy=place.biopsy, core=core, came_with=image)
    if not place.shown_core:
        return row
    if (row.topic, row.statement.value) == (Topic.ADDED, ON_FRAME):
        return None
    return said_of_core(row, place.shown_core)._replace(came_with=min(place.images.values()))


def _named(row: StatementRow, drawn: set[str], plan: Combination) -> StatementRow:
    """A statement under its reader's name here. `drawn` are the newly arrived drawn cores."""
    is_score = row.topic == Topic.PRI_MUS
    reader = plan.spelled(row.reader)
    if plan.unnamed and not reader and (is_score or row.core in drawn):
        reader = plan.unnamed
    return row._replace(
        reader=reader, author=reader if is_score and reader != row.reader else row.author
    )


def _drawn_cores(rows: list[StatementRow]) -> list[StatementRow]:
    return [row for row in rows if row.topic == Topic.ADDED and row.statement.value == ON_VOLUME]


def _tell_added_cores_apart(
    held: list[StatementRow], rows: list[StatementRow], place: Place, plan: Combination
) -> None:
    """Each study numbers the needles that are drawn in it, so one name may be two cores."""
    taken = {row.core for row in (*held, *rows)}
    for row in _drawn_cores(rows):
        namesakes = [own for own in _drawn_cores(held) if own.core == row.core]
        reader = plan.spelled(row.reader) or plan.unnamed
        namesakes = [own for own in namesakes if not reader or own.reader in (EVERYONE, reader)]
        brought = [own.core for own in _drawn_cores(held) if own.time == row.time]
        brought = [key for key in brought if key.partition(" (")[0] == row.core.partition(" (")[0]]
        if brought:
            place.core_keys.setdefault(row.core, row.core if row.core in brought else brought[0])
        elif namesakes and row.core not in place.core_keys:
            text = f"{place.subject}: each study has a core of a reader's called {row.core}."
            ways = {SAME: "they are one core", BOTH: "they are two cores"}
            apart = plan.ask(f"{place.subject}/{row.core}", text, ways) == BOTH
            place.core_keys[row.core] = plan.free_name(row.core, taken) if apart else row.core


def _settle(
    ours: Contents, own: list[StatementRow], theirs: StatementRow, place: Place, plan: Combination
) -> None:
    """Each study has changed one entry in its own way. The one that comes last will stand."""
    said, other = own[-1].statement, theirs.statement
    if said.topic in (Topic.NOTE, Topic.KEY_IMAGES) and said.value and other.value:
        joined = replace(other, value=as_one(said.topic, said.value, other.value))
        ours.statements.put(StatementRow.of(ours.statements.next_id, place.biopsy, joined))
        return
    if said.topic is Topic.SIGNED:
        stands = said.time > other.time
    else:
        name = said.topic.in_words
        cores = {core.key: core.name for core in ours.cores.of(place.biopsy)}
        core = "" if said.core_key == WHOLE else cores.get(said.core_key, said.core_key)
        text = (
            f"{ours.patient_of(place.biopsy).name or place.subject}{core and f', core {core}'}: "
            f"{said.author} entered the {name} as {_shown(own[-1])} here, and {other.author} as "
            f"{_shown(theirs)} in the other study."
        )
        subject = "/".join(filter(None, (place.subject, core, said.topic.value, said.slot[2])))
        ways = {OURS: "this study's stands", THEIRS: "the other's stands"}
        stands = plan.ask(subject, text, ways, said.topic in CORRECTIONS) == OURS
    for row in own if stands else ():
        ours.statements.delete(row.id)
        ours.statements.put(row._replace(id=ours.statements.next_id))


def _shown(row: StatementRow) -> str:
    return str(json.loads(row.value) or "nothing")
