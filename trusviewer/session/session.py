"""Joins the worklist to loading, editing, saving and the models. Call from the GUI thread only."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from psygnal import Signal

from trusviewer.domain.readers import CONSENSUS
from trusviewer.inference.model import Model
from trusviewer.session.biopsy import Biopsy
from trusviewer.session.case import Case, Change
from trusviewer.session.editing.autosaver import Autosaver
from trusviewer.session.editing.editor import Editor
from trusviewer.session.editing.spare import SpareCopy
from trusviewer.session.editing.undo import UndoStack
from trusviewer.session.loading.case_cache import CaseCache
from trusviewer.session.loading.images import picture_of
from trusviewer.session.loading.visit_reader import VisitReader
from trusviewer.session.prediction.batch import Batch
from trusviewer.session.prediction.heatmap_upkeep import HeatmapUpkeep
from trusviewer.session.prediction.models import Models
from trusviewer.session.prediction.score_prefetcher import ScorePrefetcher
from trusviewer.session.quantitative.maps import QuantitativeMaps
from trusviewer.session.readers.comparison import ReaderComparison
from trusviewer.session.review.biopsy_review import BiopsyReview
from trusviewer.session.settings import Settings, model_setting
from trusviewer.session.tasks import Post, Task, Tasks, WorkerQueue
from trusviewer.session.view.display import Display
from trusviewer.session.worklist import Worklist
from trusviewer.study import markup
from trusviewer.study.scans import Scan
from trusviewer.study.study import Outcome, Study


class Session:
    settings_changed = Signal()
    problems = Signal(list)
    """Lines for the user to read."""
    noted = Signal(str)
    """A line for the status bar about something that went well."""
    followed = Signal(Outcome)
    """A change to the study that the worklist now shows."""
    plan_awaits = Signal(object)
    """A `PendingAddition` that the user must look at before it is made."""

    def __init__(self, post: Post, settings: Settings) -> None:
        tasks = self.tasks = Tasks(post, self.report_error)
        worklist = self.worklist = Worklist(Study.default().as_reader(settings.author))
        self.settings, self.display = settings, Display(probe_at_top=settings.probe_at_top)
        self.display.scanner_sagittal = settings.scanner_sagittal
        self.display.events.scanner_sagittal.connect(
            lambda on: self.change_settings(scanner_sagittal=on)
        )
        self.display.events.probe_at_top.connect(lambda top: self.change_settings(probe_at_top=top))
        author, report = lambda: self.settings.author_name, self.report_error
        self.cache = CaseCache(worklist, tasks, self._in_use, self.problems.emit)
        self.autosaver = Autosaver(worklist, tasks)
        self.editor = Editor(tasks, self.display, SpareCopy(worklist, tasks), author, report)
        self.reader = BiopsyReview(
            worklist, self.autosaver, self.select, self.cache.load, author, report
        )
        self.undo = UndoStack(worklist, self.editor, self.reader, author)
        self.undo.stepped.connect(self.noted)
        self.undo.refused.connect(report)
        self.autosaver.sign_off_refused.connect(self._sign_off_refused)
        self.models = Models(worklist, tasks, self.autosaver, lambda: self.settings)
        self.batch = Batch(worklist, tasks, self.autosaver, self.models)
        self.quantitative = QuantitativeMaps(worklist, tasks, self.display)
        self._heatmaps = HeatmapUpkeep(worklist, tasks)
        self.reader.changed.connect(self._heatmaps.check_patients)
        self.comparison = ReaderComparison(worklist, tasks)
        self.reader.changed.connect(self.comparison.update, max_args=0)
        self._score_prefetcher = ScorePrefetcher(tasks)
        self._visit_reader = VisitReader(worklist, tasks)
        self.batch.finished.connect(self.noted)
        self.batch.problems.connect(self.problems)
        self.cache.superseded.connect(self._superseded)
        self.editor.history_changed.connect(self._history_changed)
        self._stepping: Task | None = None
        self._wanted_time = 0

    @property
    def study(self) -> Study:
        return self.worklist.study

    @property
    def cases(self) -> list[Case]:
        return self.worklist.cases

    @property
    def current(self) -> Case | None:
        return self.worklist.current

    def report_error(self, message: str) -> None:
        self.problems.emit([message])

    def finish_edits(self) -> None:
        """End a stroke in progress and enter half-typed text, so that both are queued to save."""
        self.editor.finish()
        self.reader.settle.emit()

    def discard_unsaved(self) -> None:
        """Drop the edits that could not be saved, and show what the study holds."""
        self.undo.clear()
        for case in self.autosaver.discard():
            self.cache.load(case)
            case.notify_changed(Change.ALL)

    def _sign_off_refused(self, biopsy: Biopsy[Case], reason: str) -> None:
        self.undo.forget_sign_offs(biopsy)
        whose = f"patient {biopsy.patient}" if biopsy.patient else biopsy.main.title
        self.report_error(f"Your change to the sign-off of {whose} was refused: {reason}")

    def _history_changed(self, case: Case, keys: frozenset[str]) -> None:
        self.autosaver.save(case)
        if markup.key(markup.NEEDLE, case.view.time_index) in keys:
            self.models.follow_needle(case)

    def _in_use(self, case: Case) -> bool:
        biopsy = self.worklist.biopsy
        mains = (biopsy.main, biopsy.lead.main) if biopsy else ()
        return case in (self.current, self.reader.frame_case, *mains)

    def _superseded(self, case: Case, outcome: Outcome) -> None:
        was_open, new_ids = case is self.current, outcome.plan.image_ids.values()
        successors = [each for each in self.follow(outcome) if each.scan.id in new_ids]
        if was_open and successors:
            self.select(successors[0])

    def leave_for(self, study: Study) -> bool:
        """Empty the worklist and take up another study, unless that would lose edits."""
        if self.autosaver.failed:
            self.report_error(
                "Some edits are not saved. Save this study elsewhere before opening another"
            )
            return False
        self.batch.stop()
        self.models.cancel()
        self.cache.clear()
        worklist = self.worklist
        worklist.study, worklist.cases, worklist.current, worklist.walk = study, [], None, None
        worklist.regroup(self.blind_reader)
        worklist.selected.emit()
        return True

    @property
    def adjudicating(self) -> bool:
        return self.study.reader == CONSENSUS

    def show_as(self, reader: str, then: Callable[[], object] = lambda: None) -> bool:
        """List the same cases afresh with one reader's work, unless that would lose edits."""
        self.finish_edits()
        if self.autosaver.failed:
            self.report_error("Some edits are not saved. Save or discard them first")
            return False
        before, shown, walk = list(self.cases), self.current, self.worklist.walk
        study = self.study.as_reader(reader)
        self.drop(before)
        self.leave_for(study)
        bare = (
            Scan(c.scan.id, c.entry, c.scan.biopsy_id, superseded=c.scan.superseded) for c in before
        )
        renewed = dict(zip(before, self.enter(list(bare)), strict=True))
        # It is loaded only once the study has said which mask file is this reader's.
        self.worklist.current = renewed[shown] if shown else None
        self.worklist.walk = walk and [renewed[case] for case in walk]
        self.worklist.selected.emit()

        def listed(scans: list[Scan]) -> None:
            if self.study is study:
                ids = {case.scan.id for case in self.cases}
                for case in self.enter([scan for scan in scans if scan.id in ids]):
                    if case.loading:  # The user has opened it meanwhile.
                        self.cache.load(case, afresh=True)
                if self.current:
                    self.select(self.current)
                self.cache.after_loading(then)

        saved = any(case.scan.id for case in before)
        self.tasks.start(WorkerQueue.SAVE, "", lambda _: study.scans() if saved else [], listed)
        return True

    def enter(self, scans: Sequence[Scan], gone: Collection[int | None] = ()) -> list[Case]:
        """Put scans in the worklist, or bring their cases up to date; and drop those `gone`."""
        known = {case.scan.id or case.entry: case for case in self.cases}
        cases = []
        for scan in scans:
            if (case := known.get(scan.id or scan.entry)) is None:
                case = known[scan.id or scan.entry] = Case(scan)
                # Checking the arguments would be slow on a large study.
                case.changed.connect(self.worklist.case_changed, check_nargs=False)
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
        unsaved = self.autosaver.failed
        left = [case for case in self.cases if case.scan.id in gone]
        self.drop([case for case in left if not (case in unsaved or case.biopsy in unsaved)])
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
        self.followed.emit(outcome)
        if self.current and (self.current in cases or self.reader.biopsy is not before):
            self.select(self.current)
        return cases

    @property
    def blind_reader(self) -> str | None:
        return self.settings.author_name if self.settings.blinded else None

    def drop(self, cases: Sequence[Case]) -> None:
        """Take cases off the worklist, and sort the rest into their biopsies again."""
        worklist, dropped, current = self.worklist, set(cases), self.current
        for task in (
            task for case in cases for task in (case.loading, case.results.running) if task
        ):
            task.cancel()
        index = self.cases.index(current) if current in dropped and current else None
        worklist.cases = [each for each in self.cases if each not in dropped]
        worklist.walk = worklist.walk and [each for each in worklist.walk if each not in dropped]
        worklist.current = current if index is None else None
        worklist.regroup(self.blind_reader)
        if index is not None and current:
            self.worklist.selected.emit()
            same = [each for each in self.cases if each.scan.biopsy_key == current.scan.biopsy_key]
            if self.cases:
                self.select(same[0] if same else self.cases[min(index, len(self.cases) - 1)])

    def select(self, case: Case) -> None:
        self.finish_edits()
        previous, self.worklist.current = self.current, case
        if self.worklist.walk is not None and case not in self.worklist.walk:
            self.worklist.walk = None
        if self._stepping:
            self._stepping.cancel()
        if (
            previous
            and previous is not case
            and previous.loading
            and previous not in self.cache.awaited
            and not (case.biopsy and previous in (case.biopsy.main, case.biopsy.lead.main))
        ):
            previous.loading.cancel()
        self.display.playing = False
        self.cache.load(case)
        self.reader.follow(case)
        self.worklist.selected.emit()
        if upcoming := self.worklist.next_unreviewed():
            self.cache.load(upcoming)
        if case.biopsy:  # The findings need the volume and every score, whichever image is open.
            self.cache.load(case.biopsy.main)
            self.cache.load(case.biopsy.lead.main)
            self._score_prefetcher.prefetch(self.study, case.biopsy)

    def step_case(self, steps: int) -> None:
        order = self.worklist.walk or self.worklist.order or self.cases
        index = order.index(self.current) + steps if self.current in order else 0
        if 0 <= index < len(order):
            self.select(order[index])

    def step_biopsy(self, steps: int) -> None:
        cases, now = self.worklist.order or self.cases, self.reader.biopsy
        order = list(dict.fromkeys(case.biopsy.lead for case in cases if case.biopsy))
        index = order.index(now.lead) + steps if now and now.lead in order else 0
        if 0 <= index < len(order):
            self.select(order[index].main)

    @property
    def wanted_time(self) -> int:
        """The index of the cine's picture that is being decoded, or else of the one on show."""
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
            case.notify_changed(Change.VIEW)
            self.show_time(self._wanted_time)

        def failed(message: str) -> None:
            self.display.playing = False
            self.report_error(message)

        self._stepping = self.tasks.start(
            WorkerQueue.LOAD, "", lambda _: picture_of(frame, index), done, failed
        )

    def cancel_work(self) -> None:
        self.batch.stop()
        self.models.cancel()
        for task in self.tasks.active(WorkerQueue.LOAD, WorkerQueue.EXPORT):
            task.cancel()
        if self.current:
            self.current.notify_changed(Change.STATE)

    def use_model(self, name_or_folder: str | Path, remember: bool = True) -> Model:
        model = Model.find(name_or_folder)
        self.change_settings(remember, **model_setting(model.folder))
        return model

    def change_settings(self, remember: bool = True, **changes: object) -> None:
        """Change settings. Only `changes` are stored, never this run's `--model` or `--device`."""
        self.reader.settle.emit()
        author = str(changes.get("author", self.settings.author))
        if author not in (self.settings.author, self.study.reader) and not self.show_as(author):
            return
        reader, self.settings = self.blind_reader, self.settings.model_copy(update=changes)
        if reader != self.blind_reader:
            for biopsy in self.worklist.biopsies:
                biopsy.blind_reader = self.blind_reader
            self.worklist.listed.emit()
        self.settings_changed.emit()
        if remember:
            self.autosaver.in_background(lambda: Settings.load().model_copy(update=changes).save())
