"""Follows a run's events, and says how it stands."""

import json
import time
from contextlib import suppress
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter

from trusviewer.jobs.run import Event, RunFolder

_START_UP_S = 30
"""How long a queued run's supervisor may take to appear."""


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"
    INTERRUPTED = "interrupted"

    @property
    def active(self) -> bool:
        return self in (State.QUEUED, State.RUNNING)


_ENDINGS = {"done": State.FINISHED, "stopped": State.STOPPED, "error": State.FAILED}


class _Queued(BaseModel):
    event: Literal["queued"]
    at: FiniteFloat


class _Progress(BaseModel):
    event: Literal["progress"]
    stage: str
    fraction: float = Field(ge=0, le=1)
    seconds_left: FiniteFloat | None = None


class _Epoch(BaseModel):
    event: Literal["epoch"]
    part: str = ""
    epoch: int
    epochs: int
    loss: float
    validation: dict[str, float | None]


class _Note(BaseModel):
    event: Literal["note"]
    text: str


class _Mark(BaseModel):
    event: Literal["started", "done", "stopped", "error"]


_EVENT: TypeAdapter[BaseModel] = TypeAdapter(_Queued | _Progress | _Epoch | _Note | _Mark)


class RunHistory:
    def __init__(self, run: RunFolder) -> None:
        self.run, self._read = run, 0
        self.last: Event = {"event": ""}
        self.progress: Event = {}
        self.epochs: dict[str, dict[int, Event]] = {}
        """Each epoch's event, by the run's part (such as its pre-training or a fold) and number."""
        self.notes: dict[str, None] = {}

    def read(self) -> list[Event]:
        """Take in the events that are new since the last call, and return them."""
        fresh: list[Event] = []
        with suppress(OSError), self.run.events.open("rb") as file:
            file.seek(self._read)
            for line in file.read().split(b"\n")[:-1]:
                self._read += len(line) + 1
                with suppress(ValueError):  # A damaged line must not hide the others.
                    _EVENT.validate_json(line, strict=True)
                    fresh.append(json.loads(line))
        for event in fresh:
            self.last = event
            if event["event"] == "epoch":
                self.epochs.setdefault(event.get("part", ""), {})[event["epoch"]] = event
            elif event["event"] == "note":
                self.notes[event["text"]] = None
            else:
                self.progress = event if event["event"] == "progress" else {}
        return fresh

    @property
    def state(self) -> State:
        # On a cluster nobody records a stop, and a process may fail because another has gone.
        begun = self.last["event"] not in ("queued", "done")
        if begun and self.run.stop_mark.exists() and not self.run.busy:
            return State.STOPPED
        if ending := _ENDINGS.get(self.last["event"]):
            return ending
        if self.last["event"] == "queued":
            waiting = time.time() - self.last["at"] < _START_UP_S or self.run.busy
            return State.QUEUED if waiting else State.INTERRUPTED
        return State.RUNNING if self.run.busy else State.INTERRUPTED

    @property
    def failure(self) -> str:
        with suppress(OSError):
            return str(self.last.get("message") or self.run.problems.read_text(encoding="utf-8"))
        return "it failed; see its log"


def epoch_line(event: Event) -> str:
    scores = [
        f"{name} {value:.4f}" for name, value in event["validation"].items() if value is not None
    ]
    parts = [
        event.get("part", ""),
        f"epoch {event['epoch']}/{event['epochs']}  loss {event['loss']:.4f}",
        f"validation: {', '.join(scores)}" if scores else "",
    ]
    return "  ".join(filter(None, parts))
