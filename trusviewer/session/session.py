"""The study's worklist and the selected case. Call from the GUI thread only."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from numpy.typing import NDArray
from psygnal import Signal

from trusviewer.domain.volume import Review
from trusviewer.session.biopsy import Biopsy, grouped
from trusviewer.session.case import Case
from trusviewer.session.editing.autosaver import Autosaver
from trusviewer.session.editing.editor import Editor
from trusviewer.session.loading.case_cache import CaseCache
from trusviewer.session.loading.file_opener import FileOpener
from trusviewer.session.loading.images import picture_of
from trusviewer.session.prediction.models import Models
from trusviewer.session.prediction.score_prefetcher import ScorePrefetcher
from trusviewer.session.review.biopsy_review import BiopsyReview
from trusviewer.session.settings import Settings
from trusviewer.session.tasks import Post, Task, Tasks, WorkerQueue
from trusviewer.session.view.display import Display
from trusviewer.study.scans import Scan
from trusviewer.study.study import Outcome, Study


class Session:
    listed = Signal()
    """The worklist's cases, or their names, have changed."""
    selected = Signal()
    case_changed = Signal(Case)
    settings_changed = Signal()
    problems = Signal(list)
    """Lines for the user to read."""
    noted = Signal(str)
    """Something that went well."""
    plan_awaits = Signal(object)
    """A `PendingAddition` that the user must look at before it is made."""

    def __init__(self, post: Post, settings: Settings) -> None:
        self.tasks, self.settings, self.study = Tasks(post), settings, Study.default()
        self.display = Display(probe_at_top=settings.probe_at_top)
        self.display.events.probe_at_top.connect(lambda top: self.change_settings(probe_at_top=top))
        self.autosaver, self.editor, self.models = Autosaver(self), Editor(self), Models(self)
        self.cases: list[Case] = []
        self.biopsies: list[Biopsy] = []
        self.order: list[Case] | None = None
        """The cases as the worklist has filtered and sorted them."""
        self.current: Case | None = None
        self.reader, self._score_prefetcher = BiopsyReview(self), ScorePrefetcher(self)
        self.walk: list[Case] | None = None
        """When set, `step_case` follows it. Choosing a case outside it clears it."""
        self._case_cache = CaseCache(self)
        self.load, self.open = self._case_cache.load, FileOpener(self).open
        self._stepping: Task | None = None
        self._wanted_time = 0

    def report_error(self, message: str) -> None:
        self.problems.emit([message])

    def leave_for(self, study: Study) -> bool:
        """Empty the worklist and take up another study, unless that would lose edits."""
        if self.autosaver.failed:
            self.report_error(
                "Some edits are not saved. Save this study elsewhere before opening another"
            )
            return False
        self.models.cancel()
        self.study, self.cases, self.current = study, [], None
        self._case_cache.clear()
        self.walk = None
        self.regroup()
        self.selected.emit()
        return True

    def enter(self, scans: Sequence[Scan], gone: Collection[int | None] = ()) -> list[Case]:
        """Put scans in the worklist, or bring their cases up to date; and drop those `gone`."""
        known = {case.scan.id or case.entry: case for case in self.cases}
        cases = []
        for scan in scans:
            if (case := known.get(scan.id or scan.entry)) is None:
                case = known[scan.id or scan.entry] = Case(scan)
                case.changed.connect(self.case_changed, check_nargs=False)  # That check is slow.
                self.cases.append(case)
            old, new = case.entry, scan.entry
            if old.source != new.source or case.scan.superseded > scan.superseded:
                case.load_error, case.replaced = "", False
            # A stand-in for an image was made to fit the old tracks.
            if (
                case.loaded
                and not case.unsaved
                and (scan.superseded or (not old.source and old != new))
            ):
                case.unload()
                case.view.crosshair_xyz = None
            case.scan = scan
            cases.append(case)
        unwanted = self.autosaver.failed
        self.drop(
            [
                c
                for c in self.cases
                if c.scan.id in gone and not (c in unwanted or c.biopsy in unwanted)
            ]
        )
        return cases

    def follow(self, outcome: Outcome) -> list[Case]:
        """Show what a change to the study has done, and return the cases that it was about."""
        kept = {scan.id for scan in outcome.scans}
        gone = set()
        for case in self.cases:
            scan = case.scan
            if scan.id not in kept and (
                scan.id in outcome.image_ids or scan.biopsy_id in outcome.biopsy_ids
            ):
                gone.add(scan.id)
            if case.biopsy and scan.biopsy_id in outcome.restated:
                case.biopsy.stored = ()
        before = self.reader.biopsy
        cases = self.enter(outcome.scans, gone)
        if self.current and (self.current in cases or self.reader.biopsy is not before):
            self.select(self.current)
        return cases

    @property
    def blind_reader(self) -> str | None:
        return self.settings.author_name if self.settings.blinded else None

    def regroup(self) -> None:
        self.biopsies = grouped(self.cases, self.blind_reader)
        self.cases, self.order = [case for each in self.biopsies for case in each.cases], None
        self.listed.emit()

    def drop(self, cases: Sequence[Case]) -> None:
        """Take cases off the worklist, and sort the rest into their biopsies again."""
        dropped, current = set(cases), self.current
        for task in (
            task for case in cases for task in (case.loading, case.results.running) if task
        ):
            task.cancel()
        index = self.cases.index(current) if current in dropped and current else None
        self.cases = [each for each in self.cases if each not in dropped]
        self.walk = self.walk and [each for each in self.walk if each not in dropped]
        self.current = current if index is None else None
        self.regroup()
        if index is not None and current:
            self.selected.emit()
            same = [each for each in self.cases if each.scan.biopsy_key == current.scan.biopsy_key]
            if self.cases:
                self.select(same[0] if same else self.cases[min(index, len(self.cases) - 1)])

    def select(self, case: Case) -> None:
        self.editor.finish()
        self.reader.settle.emit()
        previous, self.current = self.current, case
        if self.walk is not None and case not in self.walk:
            self.walk = None
        if self._stepping:
            self._stepping.cancel()
        if (
            previous
            and previous is not case
            and previous.loading
            and not self.editor.awaits(previous)
            and not (case.biopsy and previous is case.biopsy.main)
        ):
            previous.loading.cancel()
        self.display.playing = False
        self.load(case)
        self.reader.follow(case)
        self.selected.emit()
        if upcoming := self.next_unreviewed():
            self.load(upcoming)
        if case.biopsy:  # The findings need the volume and every score, whichever image is open.
            self.load(case.biopsy.main)
            self._score_prefetcher.of(case.biopsy)

    def step_case(self, steps: int) -> None:
        order = self.walk or self.order or self.cases
        index = order.index(self.current) + steps if self.current in order else 0
        if 0 <= index < len(order):
            self.select(order[index])

    def step_biopsy(self, steps: int) -> None:
        order = list(dict.fromkeys(case.biopsy for case in self.order or self.cases))
        index = order.index(self.reader.biopsy) + steps if self.reader.biopsy in order else 0
        if 0 <= index < len(order) and (biopsy := order[index]):
            self.select(biopsy.main)

    def next_unreviewed(self) -> Case | None:
        """The next case after the current one, going round, that has an image to review."""
        order = self.order or self.cases
        start = order.index(self.current) if self.current in order else -1
        for case in order[start + 1 :] + order[: max(start, 0)]:
            reviewable = (
                case.has_image if case.loaded else case.entry.source and not case.load_error
            )
            if reviewable and case.review is Review.UNREVIEWED:
                return case
        return None

    def after_loading(self, then: Callable[[], object]) -> None:
        """The loading thread works in order, so an empty task ends after all that it holds."""

        def done(_: None) -> None:
            then()

        self.tasks.start(WorkerQueue.LOAD, "", lambda _: None, done, self.report_error)

    def patient_cases(self, case: Case) -> list[Case]:
        patient = case.entry.patient
        return (
            [other for other in self.cases if other.entry.patient == patient] if patient else [case]
        )

    @property
    def wanted_time(self) -> int:
        """The picture being decoded, or else the one on show."""
        return (
            self._wanted_time if self.stepping or not self.current else self.current.view.time_index
        )

    @property
    def stepping(self) -> bool:
        return self._stepping is not None and self._stepping.active

    def show_time(self, index: int) -> None:
        """Decode one of the current cine's pictures. Requests made meanwhile merge into one."""
        case = self.current
        if case is None or (frame := case.frame) is None:
            return
        self._wanted_time = index = min(max(index, 0), len(frame.pixels) - 1)
        if self.stepping or index == case.view.time_index:
            return

        def done(picture: NDArray[Any]) -> None:
            self.editor.finish()
            case.view.time_index, case.view.picture = index, picture
            case.notify_changed()
            self.show_time(self._wanted_time)

        def failed(message: str) -> None:
            self.display.playing = False
            self.report_error(message)

        self._stepping = self.tasks.start(
            WorkerQueue.LOAD, "", lambda _: picture_of(frame, index), done, failed
        )

    def cancel_work(self) -> None:
        self.models.cancel()
        for task in self.tasks.active(WorkerQueue.LOAD, WorkerQueue.EXPORT):
            task.cancel()
        if self.current:
            self.current.notify_changed()

    def change_settings(self, remember: bool = True, **changes: object) -> None:
        """Only these changes are stored: not this run's `--model` or `--device`."""
        self.reader.settle.emit()
        reader, self.settings = self.blind_reader, self.settings.model_copy(update=changes)
        if reader != self.blind_reader:
            for biopsy in self.biopsies:
                biopsy.blind_reader = self.blind_reader
            self.listed.emit()
        self.settings_changed.emit()
        if remember:
            self.autosaver.in_background(lambda: Settings.load().model_copy(update=changes).save())
