"""Background work. Call everything here from the GUI thread; answers arrive on it too."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar

from psygnal import Signal

from trusviewer.domain.errors import CancelledError, TrusError
from trusviewer.domain.progress import Progress
from trusviewer.faults import explain

T = TypeVar("T")
Post = Callable[[Callable[[], None]], None]
"""Queues a call for the GUI thread. Safe to call from any thread."""


class WorkerQueue(Enum):
    """The kinds of background work. Each has one thread, so loading never waits for a model."""

    LOAD = auto()
    MODEL = auto()
    DRAW = auto()
    SAVE = auto()
    SHAPE = auto()
    EXPORT = auto()
    SURVEY = auto()
    QUANTITATIVE = auto()
    PICTURE = auto()


class Task:
    def __init__(self, label: str, on_cancel: Callable[[], None]) -> None:
        self.label, self.fraction, self.ended = label, 0.0, False
        self._cancelled, self._on_cancel = threading.Event(), on_cancel

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    @property
    def active(self) -> bool:
        return not (self.ended or self.cancelled)

    def cancel(self) -> None:
        """The work stops at its next progress report, and its answer is never delivered."""
        if self.active:
            self._cancelled.set()
            self._on_cancel()


class Tasks:
    changed = Signal()

    def __init__(self, post: Post, report_error: Callable[[str], None]) -> None:
        self.post, self._report_error = post, report_error
        self._workers = {
            queue: ThreadPoolExecutor(1, f"trusviewer-{queue.name}") for queue in WorkerQueue
        }
        self._unfinished: dict[Task, WorkerQueue] = {}
        self._closed = False

    @property
    def idle(self) -> bool:
        return not self._unfinished

    def active(self, *queues: WorkerQueue) -> list[Task]:
        return [task for task, queue in self._unfinished.items() if task.active and queue in queues]

    def start(
        self,
        queue: WorkerQueue,
        label: str,
        work: Callable[[Progress], T],
        done: Callable[[T], object] = lambda _: None,
        failed: Callable[[str], None] | None = None,
    ) -> Task:
        """Run `work` on the queue's thread. It must touch nothing that the GUI thread changes.

        A failure is reported to the user, unless `failed` takes it.
        """
        task = Task(label, self.changed.emit)
        if self._closed:
            task.cancel()
            return task
        self._unfinished[task] = queue
        self._workers[queue].submit(self._run, task, work, done, failed or self._report_error)
        self.changed.emit()
        return task

    def mark(self, queue: WorkerQueue) -> Callable[[], None]:
        """Return a call that blocks until what the queue holds now has been done."""
        return (lambda: None) if self._closed else self._workers[queue].submit(lambda: None).result

    def close(self) -> None:
        """Finish what is being saved, stop everything else, and wait for the threads."""
        self._closed = True
        for task in self.active(*set(WorkerQueue) - {WorkerQueue.SAVE}):
            task.cancel()
        for worker in self._workers.values():
            worker.shutdown()

    def _run(
        self,
        task: Task,
        work: Callable[[Progress], Any],
        done: Callable[[Any], object],
        failed: Callable[[str], None],
    ) -> None:
        def progress(fraction: float) -> None:
            if task.cancelled:
                raise CancelledError
            if fraction - task.fraction >= 0.01:
                task.fraction = fraction
                self.post(self.changed.emit)

        answer: Callable[[], object] | None = None
        try:
            progress(0)
            answer = partial(done, work(progress))
        except CancelledError:
            pass
        except TrusError as error:
            answer = partial(failed, str(error))
        except Exception as error:  # A bug, or no memory: the user is told and the window goes on.
            answer = partial(failed, f"{task.label or 'A task'} failed: {explain(error)}")
        self.post(partial(self._deliver, task, answer))

    def _deliver(self, task: Task, answer: Callable[[], object] | None) -> None:
        del self._unfinished[task]
        task.ended = True
        if self._closed:
            return
        try:
            if answer and not task.cancelled:
                answer()
        finally:
            self.changed.emit()
