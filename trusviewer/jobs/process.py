"""Supervises a run's trainer: queues it, starts it, stops it, and records how it ended."""

import subprocess
import sys
import time
from collections.abc import Iterator

from trusviewer.bundled import child_environment
from trusviewer.child import BELOW_NORMAL
from trusviewer.domain.errors import TrusError, about
from trusviewer.inference.library import known_runs
from trusviewer.jobs.history import RunHistory, State
from trusviewer.jobs.run import SUPERVISOR, Event, RunFolder

SUPERVISED = "--supervised"
_KILLED = (-9, 137)
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**30), "MALLOC_TRIM_THRESHOLD_": str(2**31)}
"""Without these, glibc hands each large tensor back, and every step faults it in again."""


def enqueue(run: RunFolder) -> None:
    """Leave the run to a supervisor of its own, which outlives this process."""
    run.remember()
    run.report("queued", at=time.time())
    with about(run.log), run.log.open("ab") as log:
        subprocess.Popen(
            [sys.executable, "-P", "-m", "trusviewer.jobs", str(run.path.resolve())],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            env=child_environment(),
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0) | BELOW_NORMAL,
        )


def stop(run: RunFolder) -> None:
    """Leave a mark that ends the run, whether a supervisor or a cluster's scheduler started it."""
    with about(run.path):
        run.stop_mark.touch()


def train(run: RunFolder, queued: bool = False, threads: int = 0) -> Iterator[Event]:
    """Run the trainer and yield its events. Closing the iterator stops it."""
    history = RunHistory(run)
    history.read()
    with about(run.path), run.claimed(SUPERVISOR), run.log.open("ab") as log:
        if queued:
            _wait_for_turn(history)
        if run.stop_mark.exists():
            run.report("stopped")
            raise TrusError("stopped before it began")
        run.report("started")
        sharing = {"OMP_NUM_THREADS": str(threads)} if threads else {}
        # The trainer ends when this pipe closes, so it never outlives its supervisor.
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "trusviewer.training", run.path.resolve(), SUPERVISED],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=subprocess.STDOUT,
            env=KEEP_FREED_MEMORY | sharing | child_environment(),
        )
        ended = False
        try:
            while not (ended or run.stop_mark.exists()):
                time.sleep(0.1)
                ended = child.poll() is not None
                yield from history.read()
        finally:
            child.kill()
            child.communicate()
            history.read()
            if history.last["event"] not in ("done", "error"):
                _record_end(run, child.returncode if ended else None)
        history.read()
        if history.state is not State.FINISHED:
            stopped = history.state is State.STOPPED
            raise TrusError("stopped; continue with --resume" if stopped else history.failure)


def _record_end(run: RunFolder, status: int | None) -> None:
    if status is None:
        run.report("stopped")
    elif status in _KILLED:
        run.refuse("the trainer was killed, as the system does when memory runs out")
    else:
        last_words = run.log.read_text(errors="replace").strip().rpartition("\n")[2][:200]
        run.refuse(f"the trainer crashed with status {status}; its log ends: {last_words}")


def _wait_for_turn(mine: RunHistory) -> None:
    """Wait for the runs that were running or queued when this one joined the queue."""
    paths = [path for path in known_runs() if path != mine.run.path.resolve()]
    others = [RunHistory(RunFolder(path)) for path in paths]

    def ahead(other: RunHistory) -> bool:
        other.read()
        state = other.state
        return other.last["at"] < mine.last["at"] if state is State.QUEUED else state.active

    while (others := list(filter(ahead, others))) and not mine.run.stop_mark.exists():
        time.sleep(0.5)
