"""Which cases the table lists, in what order, and which is open. Call from the GUI thread only."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from trusviewer.evaluation.assessment import Assessment
from trusviewer.evaluation.columns import Column
from trusviewer.evaluation.tags import tag_column, write_tag
from trusviewer.metrics.resampling import Flags, Rows
from trusviewer.session.analysis.chart import Pick, subset
from trusviewer.session.analysis.core_boards import FIGURE_CORES
from trusviewer.session.tasks import Tasks, WorkerQueue

EVERYTHING = Pick("All cases", lambda assessment: np.ones(len(assessment.cohort), bool))


class Selection:
    def __init__(
        self, tasks: Tasks, changed: Callable[[], None], report_error: Callable[[str], None]
    ) -> None:
        self._tasks, self._changed, self._complain = tasks, changed, report_error
        self.begin({})

    def begin(self, tags: dict[str, str]) -> None:
        self.tags, self.pick = tags, EVERYTHING
        self.sort: tuple[str, bool] | None = None
        """The sorted column's key, and whether it descends. None sorts the worst first."""
        self.rows: Rows = np.empty(0, np.intp)
        self.flags: Flags = np.empty(0, bool)
        self.columns: list[Column] = []
        self.current: int | None = None
        self.pinned: list[int] = []
        """The cores of the paper's figure."""
        self._assessment: Assessment | None = None
        self._tagged: Column | None = None

    def follow(self, assessment: Assessment | None = None) -> None:
        """Select again in a new assessment. The open case stays open if it is still listed."""
        self._assessment = assessment = assessment or self._assessment
        if assessment is not None:
            self._tagged = self._tagged or tag_column(assessment.cohort, self.tags)
            self.columns = [*assessment.columns[:2], self._tagged, *assessment.columns[2:]]
            self.flags = self.pick.rule(assessment)
            self.rows = assessment.worst_first(np.flatnonzero(self.flags), self.pick.which)
            for column in self.columns:
                if self.sort and column.key == self.sort[0]:
                    self.rows = column.ordered(self.rows, self.sort[1])
            if self.current is None or not self.flags[self.current]:
                self.current = int(self.rows[0]) if len(self.rows) else None
        self._changed()

    def choose(self, pick: Pick) -> None:
        self.pick, self.current, self.sort = pick, pick.row, None
        self.follow()

    def within(self, name: str, row: int) -> Pick:
        """The part of this selection that is in a named subset."""
        outer, inner = self.pick, subset(name, row)
        if outer is EVERYTHING:
            return inner
        if outer.label.endswith(name):
            return replace(outer, row=row)
        return Pick(
            f"{outer.label}, {name}",
            lambda each: outer.rule(each) & inner.rule(each),
            row,
            inner.which,
        )

    def named(self) -> list[Pick]:
        """The selections that need no click on a chart."""
        if self._assessment is None or self._tagged is None:
            return []
        tags = (Pick(f"Tag: {tag}", self._having(tag)) for tag in self._tagged.labels or () if tag)
        return [EVERYTHING, *map(subset, self._assessment.subsets), *tags]

    def _having(self, tag: str) -> Callable[[Assessment], Flags]:
        def rule(_: Assessment) -> Flags:
            assert self._tagged is not None
            return np.equal(self._tagged.labels or (), tag)[self._tagged.values]

        return rule

    def sort_by(self, key: str) -> None:
        """Sort by a column, numbers descending first. A third call sorts the worst first again."""
        first = next(each for each in self.columns if each.key == key).labels is None
        self.sort = {(key, first): (key, not first), (key, not first): None}.get(
            self.sort or ("", False), (key, first)
        )
        self.current = None
        self.follow()

    @property
    def place(self) -> int | None:
        """The open case's position in the table."""
        return None if self.current is None else int((self.rows == self.current).argmax())

    def go_to(self, place: int) -> None:
        if 0 <= place < len(self.rows) and self.rows[place] != self.current:
            self.current = int(self.rows[place])
            self._changed()

    def step(self, steps: int) -> None:
        self.go_to((self.place or 0) + steps)

    def toggle_pinned(self) -> None:
        if self.current in self.pinned:
            self.pinned = [row for row in self.pinned if row != self.current]
        elif len(self.pinned) >= FIGURE_CORES:
            self._complain(f"The figure holds {FIGURE_CORES} cores; take one out first")
        elif self.current is not None:
            self.pinned = [*self.pinned, self.current]
        self._changed()

    def tag(self, rows: list[int], cause: str) -> None:
        """Tag cases with a cause of failure. A tag shows only once it is on disk."""
        if self._assessment is None:
            return
        keys, tags = [self._assessment.cohort.subjects[row].key for row in rows], self.tags
        cause, written = " ".join(cause.split()), []

        def work(_: object) -> None:
            for key in keys:
                write_tag(key, cause)
                written.append(key)

        def done(failure: str | None) -> None:
            if failure:
                self._complain(f"The tag is not saved. {failure}")
            if tags is self.tags:
                self._tagged = None
                tags.update(dict.fromkeys(written, cause))
                self.follow()

        self._tasks.start(WorkerQueue.SAVE, "", work, done, done)
