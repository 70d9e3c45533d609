"""Gives the needles that were drawn before a table came to its cores. GUI thread only."""

from collections.abc import Mapping
from dataclasses import replace

from trusviewer.domain.core import Core, site_key
from trusviewer.domain.statements import (
    CORRECTIONS,
    ON_VOLUME,
    Statement,
    Topic,
    listed_value,
)
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case
from trusviewer.session.editing.joined_entries import MATCH
from trusviewer.session.review.biopsy_review import Entries
from trusviewer.session.session import Session
from trusviewer.study import markup
from trusviewer.study.moving import as_one


def can_match(case: Case) -> bool:
    biopsy = case.biopsy
    return bool(biopsy and biopsy.said.unmatched() and case is biopsy.main and case.loaded)


def free_cores(case: Case) -> list[Core]:
    """The table's cores whose needles this reader has not drawn."""
    drawn = case.field(markup.TRACKS) or {}
    cores = case.biopsy.cores.values() if case.biopsy else ()
    return [core for core in cores if not core.added and core.key not in drawn]


def matches_by_site(drawn: list[Core], listed: list[Core]) -> dict[str, str]:
    """By key, each drawn core's listed one, where no other of either kind has their site."""

    def only_of_their_site(cores: list[Core]) -> dict[str, str]:
        sites = [site_key(core.site) for core in cores]
        pairs = zip(sites, cores, strict=True)
        return {site: core.key for site, core in pairs if site and sites.count(site) == 1}

    rows = only_of_their_site(listed)
    return {key: rows[site] for site, key in only_of_their_site(drawn).items() if site in rows}


def match(session: Session, case: Case, matches: Mapping[str, str | None]) -> None:
    """Give each drawn core's needle and entries to a listed core, in one step.

    One that is matched with None is a core that the table lacks, and is counted again.
    """
    session.finish_edits()
    biopsy, author = case.biopsy, session.settings.author_name
    assert biopsy is not None
    pairs = {drawn: listed for drawn, listed in matches.items() if listed}
    tracks = case.field(markup.TRACKS) or {}
    if has_needles := bool(tracks.keys() & pairs.keys()):
        renamed = {pairs.get(key, key): ends for key, ends in tracks.items()}
        session.editor.set_field(case, MATCH, markup.TRACKS, renamed)
        session.editor.finish(keep_review=True)
    entries: Entries = {(k, Topic.ADDED): None if k in pairs else ON_VOLUME for k in matches}
    carried = [said for pair in pairs.items() for said in _carried(biopsy, *pair, author)]
    entries |= {(said.core_key, said.topic): said.value for said in carried}
    reversing = session.reader.say(biopsy, entries, not has_needles, carried)
    if has_needles:
        session.undo.join_to_last_edit(case, reversing)


def _carried(biopsy: Biopsy[Case], drawn: str, listed: str, author: str) -> list[Statement]:
    """A drawn core's entries, as said of a listed one. The table's site and a newer entry stand."""
    core, said, carried = biopsy.cores[listed], biopsy.said, []
    for topic in (*CORRECTIONS, Topic.NOTE, Topic.PRI_MUS):
        old, newer = said.latest(drawn, topic, author), said.value(listed, topic, author)
        if old is None or old.value in (newer, listed_value(core, topic)):
            continue
        if topic is Topic.NOTE and newer:
            old = replace(old, value=as_one(topic, old.value, newer))
        elif newer is not None or (topic is Topic.SITE and core.site):
            continue
        # It corrected no table, so a table that says otherwise is a conflict.
        carried.append(replace(old, core_key=listed, listed=listed_value(Core("", ""), topic)))
    return carried
