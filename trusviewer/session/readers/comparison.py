"""Shows the other readers' work on the open image, once asked. Call from the GUI thread only."""

from functools import partial

from psygnal import Signal

from trusviewer.domain.readers import CONSENSUS
from trusviewer.domain.statements import Topic
from trusviewer.domain.volume import Review
from trusviewer.session.case import Case, Change
from trusviewer.session.readers.other_reading import OtherReading
from trusviewer.session.tasks import Task, Tasks, WorkerQueue
from trusviewer.session.worklist import Worklist


class ReaderComparison:
    """It stays on only for images that the reader has finished, so the next is read unaided."""

    changed = Signal()

    def __init__(self, worklist: Worklist, tasks: Tasks) -> None:
        self._worklist, self._tasks = worklist, tasks
        self._asked = False
        self._case: Case | None = None
        self._loaded_for: object = None
        self._measured_for: object = None
        self._task: Task | None = None
        self.lines: list[str] = []
        """How each pair of readings differs, in words."""
        worklist.selected.connect(self._selected)
        worklist.case_changed.connect(self.update, max_args=0)

    @property
    def on(self) -> bool:
        return self._asked or self._worklist.study.reader == CONSENSUS

    @property
    def readings(self) -> tuple[OtherReading, ...] | None:
        """None until they have been asked for, and have been loaded."""
        return self._case.view.other_readings if self._case else None

    def turn(self, on: bool) -> None:
        self._asked = on
        self._forget()
        self.update()
        self.changed.emit()

    def _selected(self) -> None:
        if (case := self._worklist.current) is not self._case:
            finished = case is not None and case.review in (Review.ACCEPTED, Review.NO_NEEDLE)
            self._forget()
            self._case, self._asked = case, self._asked and finished
            self.update()  # It emits no change, as a selection refreshes the window anyway.

    def _forget(self) -> None:
        if self._task:
            self._task.cancel()
        self._loaded_for = self._measured_for = None
        self.lines = []
        if self._case and self._case.view.other_readings is not None:
            self._case.view.other_readings = None

    def update(self) -> None:
        """Load the other readings, or measure again after the reader's own has changed."""
        case, study = self._case, self._worklist.study
        if not (self.on and case and case.loaded and case.image and case.scan.id):
            return
        loaded, scan = case.loaded, case.scan
        if self._loaded_for is not loaded:
            self._forget()
            self._loaded_for, saved = loaded, self._tasks.mark(WorkerQueue.SAVE)

            def load(_: object) -> tuple[OtherReading, ...]:
                from trusviewer.session.readers.one_image import other_readings

                saved()
                return other_readings(study, scan, loaded)

            self._task = self._tasks.start(WorkerQueue.LOAD, "", load, partial(self._take, case))
        elif (others := self.readings) is not None:
            self._measure(case, others)

    def _take(self, case: Case, others: tuple[OtherReading, ...]) -> None:
        case.view.other_readings = others
        case.notify_changed(Change.VIEW)
        self.changed.emit()

    def _measure(self, case: Case, others: tuple[OtherReading, ...]) -> None:
        reader, scan, image = self._worklist.study.reader or "", case.scan, case.image
        history = case.annotations.history if case.annotations else None
        said = case.biopsy.said.standing(Topic.PRI_MUS) if case.biopsy else []
        scores = {s.core_key: int(s.value or 0) for s in said if s.reader == reader}
        if image is None or self._measured_for == (state := (history, scores)):
            return
        self._measured_for = state
        if self._task:
            self._task.cancel()

        def measure(_: object) -> list[str]:
            from trusviewer.session.readers.one_image import difference_lines

            return difference_lines(scan, image, reader, history, scores, others)

        def measured(lines: list[str]) -> None:
            self.lines = lines
            self.changed.emit()

        self._task = self._tasks.start(WorkerQueue.SURVEY, "", measure, measured)
