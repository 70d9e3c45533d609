"""Brings what was opened into the worklist. Call from the GUI thread only."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING

from trusviewer.domain.progress import Progress
from trusviewer.formats.sources import Source
from trusviewer.session import outlines
from trusviewer.session.case import Case
from trusviewer.session.opening import Opened, Read, open_paths
from trusviewer.session.tasks import Lane

if TYPE_CHECKING:
    from trusviewer.session.session import Session

Paths = Sequence[Path] | Callable[[Progress], Sequence[Path]]
"""Or a function that finds them, on the loading thread."""


class Intake:
    def __init__(self, session: "Session") -> None:
        self._session = session

    def open(
        self,
        find: Paths,
        then: Callable[[], None] = lambda: None,
        label: str = "Opening",
        ahead: Future[Read] | None = None,
    ) -> None:
        """Open a study, or add files to this one. A lone mask or surface goes on the open image."""
        session = self._session
        study, current = session.study, session.current
        host = current if current and current.has_image else None

        def work(progress: Progress) -> Opened:
            paths = find(progress) if callable(find) else find
            return open_paths(study, paths, host is not None, ahead)

        def done(opened: Opened) -> None:
            leaving = opened.study.path != session.study.path
            if leaving and opened.study is study and not opened.lone_outline:
                self.open(find, then, label)  # They were added to a study that has been left since.
            elif leaving and self._still_saving():
                # A save that failed after leaving would be tried again in the other study.
                session.tasks.start(Lane.SAVE, "", lambda _: opened, done, session.complain)
            else:
                if opened.problems:
                    session.problems.emit(opened.problems)
                if host and opened.lone_outline:
                    self._attach(host, opened.lone_outline)
                elif not leaving or session.leave_for(opened.study):
                    self._list(opened, then)

        session.tasks.start(Lane.LOAD, label, work, done, session.complain)

    def _still_saving(self) -> bool:
        self._session.editor.finish()
        self._session.reader.settle.emit()
        return bool(self._session.keeper.pending)

    def _attach(self, host: Case, outline: Source) -> None:
        if host in self._session.cases:
            outlines.attach(self._session, host, outline)
        else:
            self._session.complain(f"{outline.path}: not loaded, as its image has been closed")

    def _list(self, opened: Opened, then: Callable[[], None]) -> None:
        session = self._session
        cases = session.enter([*opened.scans, *opened.companions])[: len(opened.scans)]
        if not cases:
            return
        first = next((case for case in cases if case.entry.source and case.entry.cores), cases[0])
        if first.biopsy and not first.entry.source:
            first = first.biopsy.main
        if not first.unsaved:
            source = first.entry.source
            session.load(first, opened.loaded.get(source) if source else None, afresh=True)
        session.after_loading(then)
        session.select(first)
