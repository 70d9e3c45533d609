"""Reads how each run stands. Use it on one worker thread: a run may lie on a slow share."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field

from trusviewer.domain.errors import FAULT_SEPARATOR, TrusError
from trusviewer.inference.card import Signal
from trusviewer.inference.library import known_runs
from trusviewer.inference.model import Model
from trusviewer.jobs.history import RunHistory, State, epoch_line
from trusviewer.jobs.request import RunRequest
from trusviewer.jobs.results import in_words, tested_worse, trials_of, warning_of
from trusviewer.jobs.run import Event, RunFolder
from trusviewer.session.training.training_runs import copy_of, left_out

_LOG_BYTES, _LOG_EPOCHS = 20_000, 300


@dataclass(frozen=True, eq=False)
class JobStatus:
    """A run at one moment. It is replaced when anything happens."""

    run: RunFolder
    request: RunRequest | None  # None if run.json cannot be read.
    state: State
    fraction: float | None
    standing: str
    results: list[str]
    epochs: dict[str, list[Event]]
    """The epochs' events of each part of the run, such as its pre-training or a fold."""
    log: list[str] = field(repr=False)
    sample_png: bytes = field(repr=False)
    has_copy: bool
    """Whether the window copied a study's images for it, and they are still there."""
    warning: str = ""
    """Why its test does not show that the model is of use, and which images it was not given."""
    signal: Signal | None = None
    """What its classifier scores, once it has finished."""


class Watch:
    def __init__(self) -> None:
        self._histories: dict[RunFolder, RunHistory] = {}
        self._jobs: dict[RunFolder, JobStatus] = {}

    def look(self) -> list[JobStatus]:
        """Return the status of every known run, newest first."""
        runs = [RunFolder(path) for path in reversed(known_runs())]
        self._histories = {run: self._histories.get(run) or RunHistory(run) for run in runs}
        self._jobs = {run: self._latest(self._histories[run]) for run in runs}
        return list(self._jobs.values())

    def _latest(self, history: RunHistory) -> JobStatus:
        run, old = history.run, self._jobs.get(history.run)
        fresh, state = history.read(), history.state
        standing, has_copy = _standing(history, state), copy_of(run) is not None
        if old and not fresh and (old.standing, old.has_copy) == (standing, has_copy):
            return old
        request, sample = None, b""
        with suppress(TrusError):
            request = run.request()
        with suppress(OSError):
            sample = run.sample.read_bytes()
        results, warning = _results(run) if state is State.FINISHED else ([], "")
        return JobStatus(
            run,
            request,
            state,
            history.progress.get("fraction") if state is State.RUNNING else None,
            standing,
            [*results, *history.notes],
            {part: list(epochs.values()) for part, epochs in history.epochs.items()},
            _log(history),
            sample,
            has_copy,
            "\n".join(filter(None, (warning, left_out(run)))),
            _signal(run) if state is State.FINISHED else None,
        )


def _signal(run: RunFolder) -> Signal | None:
    with suppress(TrusError):
        return Model.find(run.model).classifier_card.signal
    return None


def _standing(history: RunHistory, state: State) -> str:
    if state.active and history.run.stop_mark.exists():
        return "Stopping…"
    if state is State.RUNNING:
        if not (progress := history.progress):
            return "Starting…"
        left = progress.get("seconds_left")
        time_left = "" if left is None else f", about {_duration(left)} left"
        return f"{progress['stage']}: {progress['fraction']:.0%}{time_left}"
    return {
        State.QUEUED: "Queued. It starts when the jobs before it end.",
        State.FINISHED: "Finished.",
        State.STOPPED: "Stopped. Resume goes on from its last finished epoch.",
        State.INTERRUPTED: "Not running. Resume goes on from its last finished epoch.",
    }.get(state) or f"Failed: {_failure(history)}"


def _failure(history: RunHistory) -> str:
    """Why a run failed. Files of the window's own copy go by their case numbers."""
    words = history.failure.replace(FAULT_SEPARATOR, "\n")
    if copy := copy_of(history.run):
        folder = re.escape(str(copy))
        words = re.sub(rf"{folder}\S*?(case\d+)\S*: ", r"\1: ", words).replace(f"{copy}: ", "")
    return words


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _results(run: RunFolder) -> tuple[list[str], str]:
    """A finished run's results in words, and its warning."""
    try:
        if not (trials := trials_of(run)):
            return [], ""
        trained = f"Trained on {trials[0].card.training_summary}."
        worse = "It tested worse than the model that it started from."
        return [trained, *in_words(trials)], worse if tested_worse(trials) else warning_of(trials)
    except TrusError as error:
        return [str(error)], ""


def _log(history: RunHistory) -> list[str]:
    lines = []
    with suppress(OSError), history.run.log.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _LOG_BYTES, 0))
        lines = file.read().decode(errors="replace").splitlines()
    epochs = [event for part in history.epochs.values() for event in part.values()]
    return lines + [epoch_line(event) for event in epochs[-_LOG_EPOCHS:]]
