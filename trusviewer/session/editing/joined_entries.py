"""Finds the entries that were made in one step with a stored edit, so that undo takes both.

The study stores no link between them. Such entries share one time, which is just after the edit's.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from trusviewer.domain.errors import TrusError
from trusviewer.domain.history import Edit
from trusviewer.domain.readers import CONSENSUS
from trusviewer.domain.statements import (
    BEFORE_TABLE,
    CORRECTIONS,
    WHOLE,
    Log,
    Restoration,
    Statement,
    Statements,
    Topic,
)
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.review.entry_names import entry_names
from trusviewer.study import markup

MATCH, TAKE = "Match the drawn cores", "Take the reading by"
"""How the labels of those edits begin that come with many entries. Studies store them."""
_SOON = timedelta(seconds=5)


def is_blank(biopsy: Biopsy[Case], key: str) -> bool:
    """Whether a core is only a needle that someone drew, with nothing entered of it."""
    topics = (*CORRECTIONS, Topic.NOTE, Topic.PRI_MUS)
    said = (each for topic in topics for each in biopsy.said.standing(topic))
    return bool(biopsy.said.latest(key, Topic.ADDED)) and all(s.core_key != key for s in said)


def going_with_edit(case: Case, forward: bool, author: str) -> Restoration:
    """What to restore as the case's next edit is undone or redone. Refuses to restore only part."""
    assert case.annotations is not None
    assert case.biopsy is not None
    history, biopsy, log = case.annotations.history, case.biopsy, case.biopsy.said.log
    edit = history.undone if forward else history.last
    if edit is None or (first := _first_entry(edit, log)) is None:
        return {}
    start, whole = log.index(first), edit.label.startswith((MATCH, TAKE))
    made = [each for each in log[start:] if each.time == first.time] if whole else [first]
    states = Statements(log[:start]), Statements(made)
    source, target = states if forward else states[::-1]
    wanted: Restoration = {}
    for said in made:
        of = said.core_key, said.topic, said.author
        if (now := biopsy.said.value(*of)) == target.value(*of):
            continue
        also = f'"{edit.label}" also set {entry_names(biopsy, [of[:2]])}'
        if whole and (now != source.value(*of) or not _is_known(biopsy, said.core_key)):
            raise TrusError(f"{also}, which has changed since")
        if said.topic is Topic.PRI_MUS and said.author != author:
            raise TrusError(f"{also}, which is another person's")
        wanted[of[:2]] = target.latest(*of)
    return wanted if whole else _for_needle(biopsy, wanted)


def _for_needle(biopsy: Biopsy[Case], wanted: Restoration) -> Restoration:
    """A core that has entries outlives its needle. One that returns may by now be a table's row."""
    kept: Restoration = {}
    for (key, topic), said in wanted.items():
        if said is None and is_blank(biopsy, key):
            kept[key, topic] = None
        elif said and not biopsy.said.latest(key, topic):
            kept[key, topic] = replace(said, value=BEFORE_TABLE) if biopsy.is_listed else said
    return kept


def _is_known(biopsy: Biopsy[Case], key: str) -> bool:
    added = (each.core_key for each in biopsy.said.log if each.topic is Topic.ADDED)
    return key == WHOLE or key in biopsy.cores or key in added


def _first_entry(edit: Edit, log: Log) -> Statement | None:
    before, after = ({*(tracks or ())} for tracks in edit.fields.get(markup.TRACKS, ((), ())))

    def goes_with_it(said: Statement) -> bool:
        if edit.label.startswith(TAKE):
            return said.reader == CONSENSUS and said.topic is not Topic.SIGNED
        changed = before - after if said.value is None else after - before
        return said.topic is Topic.ADDED and said.core_key in changed

    def is_soon(said: Statement) -> bool:
        delay = datetime.fromisoformat(said.time) - datetime.fromisoformat(edit.time)
        return timedelta() <= delay < _SOON

    found = next((said for said in log if goes_with_it(said) and is_soon(said)), None)
    if found and edit.label.startswith((MATCH, TAKE)):
        return next(said for said in log if said.time == found.time)
    return found
