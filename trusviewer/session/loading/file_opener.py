"""Brings what was opened into the worklist. Call from the GUI thread only."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from pathlib import Path

from trusviewer.domain.progress import Progress
from trusviewer.formats.discovery.sweep_files import with_label_folders
from trusviewer.formats.sources import Entry, Source
from trusviewer.session.case import Case
from trusviewer.session.editing import outlines
from trusviewer.session.loading.opening import Opened, Read, open_paths, read_paths
from trusviewer.session.loading.pending import PendingAddition
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study.planning.images import ImageIdentities
from trusviewer.study.schema import is_study
from trusviewer.study.study import Outcome

Paths = Sequence[Path] | Callable[[Progress], Sequence[Path]]
"""The paths to open, or a function that finds them on the loading thread."""


class FileOpener:
    def __init__(self, session: Session) -> None:
        self._session = session

    def open(
        self,
        find: Paths,
        then: Callable[[], object] = lambda: None,
        label: str = "Opening",
        ahead: Future[Read] | None = None,
        walk: Sequence[Source] | None = None,
        preview: bool = False,
    ) -> None:
        """Open a study, or add files to this one. A lone mask or surface goes on the open image.

        With `walk`, only those images are added, and paging follows their order. With `preview`,
        the plan is shown even if it is a plain addition.
        """
        session = self._session
        study, current, author = session.study, session.current, session.settings.author_name
        host = current if current and current.has_image and walk is None else None
        sweep = host.entry if host and host.sweep else None
        session.reader.settle.emit()
        saved = session.tasks.mark(WorkerQueue.SAVE)

        def work(progress: Progress) -> Opened:
            paths = find(progress) if callable(find) else find
            read = _taken(ahead) if ahead else read_paths(paths, walk and set(walk))
            if sweep and (labels := _labels_for(sweep, read)):
                return Opened(study, read, read.files.problems, lone_outline=labels)
            if not any(map(is_study, paths)):
                saved()  # An entry that is still being saved must move with its image.
            return open_paths(study, paths, read, host is not None, author, preview)

        def done(opened: Opened) -> None:
            leaving = opened.study.path != session.study.path
            renamed = opened.study.reader != session.study.reader
            if (renamed or (leaving and opened.study is study)) and not opened.lone_outline:
                # They were added to a study that has been left since, or read for another reader.
                self.open(find, then, label, walk=walk, preview=preview)
            elif leaving and self._still_saving():
                # A save that failed after leaving would be tried again in the other study.
                session.tasks.start(WorkerQueue.SAVE, "", lambda _: opened, done)
            else:
                if opened.problems:
                    session.problems.emit(opened.problems)
                if host and opened.lone_outline:
                    self._attach(host, opened.lone_outline)
                elif not leaving or session.leave_for(opened.study):
                    self._list(opened, then, walk)

        session.tasks.start(WorkerQueue.LOAD, label, work, done)

    def _still_saving(self) -> bool:
        self._session.finish_edits()
        return bool(self._session.autosaver.pending)

    def _attach(self, host: Case, outline: Source) -> None:
        if host in self._session.cases:
            outlines.attach(self._session, host, outline)
        else:
            self._session.report_error(f"{outline.path}: not loaded, as its image has been closed")

    def _list(
        self, opened: Opened, then: Callable[[], object], walk: Sequence[Source] | None
    ) -> None:
        session, outcome = self._session, opened.outcome
        whole = any(scan.id for scan in opened.scans)
        gone = {c.scan.id for c in session.cases} - {s.id for s in opened.scans} if whole else set()
        cases = session.enter(opened.scans, gone - {None}) if opened.scans else []
        added = partial(self._added, opened, then, walk)
        if outcome and outcome.applied:
            added(outcome)
            return
        if cases:
            self._show(cases, opened.read, then)
        if outcome:
            author = session.settings.author_name
            session.plan_awaits.emit(
                PendingAddition(
                    session.tasks, opened.study, opened.read, outcome.plan, author, added
                )
            )

    def _added(
        self,
        opened: Opened,
        then: Callable[[], object],
        walk: Sequence[Source] | None,
        outcome: Outcome,
    ) -> None:
        session, plan = self._session, outcome.plan
        if session.study.path != opened.study.path:
            return
        if lines := plan.problems + plan.notes:
            session.problems.emit(lines)
        image_ids = [plan.image_ids[s] for s in walk or plan.image_ids if s in plan.image_ids]
        if walk:
            patients = {scan.entry.patient for scan in outcome.scans if scan.id in image_ids} - {""}
            listed = {case.scan.id for case in session.cases} | set(image_ids)
            wanted = [s for s in outcome.scans if s.id in listed or s.entry.patient in patients]
            outcome = replace(outcome, scans=wanted)
        by_id = {case.scan.id: case for case in session.follow(outcome)}
        cases = [by_id[n] for n in image_ids if n in by_id]
        if walk and cases:
            session.select(cases[0])
            session.worklist.walk = cases
            then()
            return
        biopsy_ids = set(plan.biopsy_ids.values())
        cases += [case for case in by_id.values() if case.scan.biopsy_id in biopsy_ids]
        if cases or (opened.scans and session.cases):
            self._show(cases or session.cases, opened.read, then)
        if ignored := [name for table in plan.tables for name in table.ignored]:
            session.noted.emit(f"Columns that were not read: {', '.join(dict.fromkeys(ignored))}")

    def _show(self, cases: Sequence[Case], read: Read, then: Callable[[], object]) -> None:
        session = self._session
        first = next((case for case in cases if case.entry.source and case.entry.cores), cases[0])
        if first.biopsy and not first.entry.source:
            first = first.biopsy.main
        if not first.unsaved:
            session.cache.load(first, read.loaded_as(first.entry), afresh=True)
        session.cache.after_loading(then)
        session.select(first)


def _labels_for(sweep: Entry, read: Read) -> Source | None:
    """What was opened, if it is only a folder of labels for this sweep's frames."""
    entries = read.files.entries
    if read.files.tables or any(entry.source and entry.source.slices for entry in entries):
        return None
    own, *others = with_label_folders([replace(sweep, outline=None)], entries, [])
    return None if others else own.outline


def _taken(ahead: Future[Read]) -> Read:
    """Take the files that were read ahead out of their future, so that they can be freed."""
    read = ahead.result()
    taken = replace(read)
    read.loaded, read.identities = {}, ImageIdentities()
    return taken
