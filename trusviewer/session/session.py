"""The worklist, the selected case, and the running of models. Call from the GUI thread only."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from psygnal import Signal

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress
from trusviewer.inference.card import GlandCard, Model
from trusviewer.session import outlines, running
from trusviewer.session.case import Case, ScoredFrame
from trusviewer.session.display import Display
from trusviewer.session.loading import Loaded, load, picture_of
from trusviewer.session.opening import Opened, open_paths
from trusviewer.session.settings import Settings
from trusviewer.session.tasks import Lane, Post, Task, Tasks

_CASES_IN_MEMORY = 3


class Session:
    added = Signal(list)
    selected = Signal()
    case_changed = Signal(Case)
    settings_changed = Signal()
    problems = Signal(list)
    """Lines for the user to read."""

    def __init__(self, post: Post, settings: Settings) -> None:
        self.tasks, self.settings = Tasks(post), settings
        self.display = Display(probe_at_top=settings.probe_at_top)
        self.display.events.probe_at_top.connect(lambda top: self.change_settings(probe_at_top=top))
        self.cases: list[Case] = []
        self.current: Case | None = None
        self.device_used = ""
        self._in_memory: list[Case] = []
        self._stepping: Task | None = None
        self._wanted_time = 0

    def complain(self, message: str) -> None:
        self.problems.emit([message])

    def open(
        self,
        find: Sequence[Path] | Callable[[Progress], Sequence[Path]],
        then: Callable[[], None] = lambda: None,
        label: str = "Opening",
    ) -> None:
        """Add files and folders to the worklist. A lone mask or surface goes on the open image."""

        def work(progress: Progress) -> Opened:
            return open_paths(find(progress) if callable(find) else find)

        self.tasks.start(
            Lane.LOAD, label, work, partial(self._add, self.current, then), self.complain
        )

    def _add(self, host: Case | None, then: Callable[[], None], opened: Opened) -> None:
        if opened.problems:
            self.problems.emit(opened.problems)
        if (outline := opened.lone_outline) and outline.source and host and host.has_image:
            outlines.attach(self, host, outline.source)
            return
        known = {case.entry: case for case in self.cases}
        new = [Case(entry) for entry in opened.entries if entry not in known]
        for case in new:
            known[case.entry] = case
            case.changed.connect(self.case_changed)
        # The worklist groups a patient's cases, and stepping through it follows the same order.
        self.cases += new
        first = {case.entry.patient: n for n, case in reversed(list(enumerate(self.cases)))}
        self.cases.sort(key=lambda case: first[case.entry.patient])
        self.added.emit(new)
        for entry, loaded in opened.loaded.items():
            self._keep(known[entry], loaded)
        if opened.entries:
            shown = next((e for e in opened.entries if e.source and e.cores), opened.entries[0])
            self.select(known[shown])
            then()

    def select(self, case: Case) -> None:
        previous, self.current = self.current, case
        for task in (
            self._stepping,
            previous.loading if previous and previous is not case else None,
        ):
            if task:
                task.cancel()
        self.display.playing = False
        if case.loaded:
            self._hold(case)
        elif not (case.loading and case.loading.active):
            case.load_error, entry = "", case.entry
            done, failed = partial(self._keep, case), partial(self._failed_to_load, case)
            case.loading = self.tasks.start(
                Lane.LOAD, "Loading", lambda _: load(entry), done, failed
            )
        self.selected.emit()

    def step_case(self, steps: int) -> None:
        if self.current and 0 <= (index := self.cases.index(self.current) + steps) < len(
            self.cases
        ):
            self.select(self.cases[index])

    def _keep(self, case: Case, loaded: Loaded) -> None:
        case.take(loaded)
        self._hold(case)
        if loaded.problems:
            self.problems.emit(list(loaded.problems))

    def _hold(self, case: Case) -> None:
        self._in_memory = [*(other for other in self._in_memory if other is not case), case]
        for old in self._in_memory[:-_CASES_IN_MEMORY]:
            if old is not self.current:
                self._in_memory.remove(old)
                old.unload()

    def _failed_to_load(self, case: Case, message: str) -> None:
        case.load_error = message
        case.announce()
        self.complain(message)

    @property
    def wanted_time(self) -> int:
        """The picture being decoded, or else the one on show."""
        return self._wanted_time if self.stepping or not self.current else self.current.time_index

    @property
    def stepping(self) -> bool:
        return self._stepping is not None and self._stepping.active

    def show_time(self, index: int) -> None:
        """Decode one of the current cine's pictures. Requests made meanwhile merge into one."""
        case = self.current
        if case is None or (frame := case.frame) is None:
            return
        self._wanted_time = index = min(max(index, 0), len(frame.pixels) - 1)
        if self.stepping or index == case.time_index:
            return

        def done(picture: NDArray[Any]) -> None:
            case.time_index, case.picture = index, picture
            case.announce()
            self.show_time(self._wanted_time)

        def failed(message: str) -> None:
            self.display.playing = False
            self.complain(message)

        self._stepping = self.tasks.start(
            Lane.LOAD, "", lambda _: picture_of(frame, index), done, failed
        )

    def run_model(self, case: Case) -> None:
        """Segment a volume, or score a frame."""
        if case.busy or not outlines.may_replace(self, case):
            return
        request = running.Request(case.entry, case.loaded, case.time_index, self.settings)

        def done(answer: running.Answer) -> None:
            self.device_used = answer.device
            if case.loaded and case.loaded.stamp != answer.stamp:
                failed("the file changed while the model was running")
                return
            case.note_file(answer.stamp)
            if isinstance(answer.result, ScoredFrame):
                case.scored = answer.result
            elif outlines.may_replace(self, case):
                case.outline = answer.result
            case.refusal = ""
            case.announce()

        def failed(message: str) -> None:
            case.refusal = message
            case.announce()

        verb = (
            "Segmenting" if case.volume else "Classifying" if case.frame else "Running the model on"
        )
        work = partial(running.run, request)
        case.running = self.tasks.start(Lane.MODEL, f"{verb} {case.title}", work, done, failed)
        case.announce()

    def patient_cases(self, case: Case) -> list[Case]:
        patient = case.entry.patient
        return (
            [other for other in self.cases if other.entry.patient == patient] if patient else [case]
        )

    def run_on_patient(self) -> None:
        """Run the models on each of the current patient's images that has no result."""
        cases = self.patient_cases(self.current) if self.current else []
        for case in sorted(cases, key=lambda case: case is not self.current):
            outlined = not case.entry.core and (case.outline or case.entry.outline)
            if case.entry.source and not (case.scored or outlined):
                self.run_model(case)

    def cancel_work(self) -> None:
        stopped = [case for case in self.cases if case.busy or case is self.current]
        for task in self.tasks.active(Lane.LOAD, Lane.MODEL):
            task.cancel()
        for case in stopped:
            case.announce()

    def use_model(self, name_or_folder: str | Path, remember: bool = True) -> None:
        """Its card says whether it is for volumes or for cores."""
        model = Model.find(name_or_folder)
        key = "gland_model" if isinstance(model.card, GlandCard) else "core_model"
        self.change_settings(remember, **{key: str(model.folder)})

    def change_settings(self, remember: bool = True, **changes: object) -> None:
        self.settings = self.settings.model_copy(update=changes)
        self.device_used = "" if "device" in changes else self.device_used
        self.settings_changed.emit()
        if remember:
            self.tasks.start(
                Lane.SAVE, "", lambda _: _store(changes), lambda _: None, self.complain
            )


def _store(changes: dict[str, object]) -> None:
    """Only these changes are kept: not this run's `--model` or `--device`."""
    try:
        stored = Settings.load()
    except TrusError as error:
        raise TrusError(f"the setting was not kept: {error}") from error
    stored.model_copy(update=changes).save()
