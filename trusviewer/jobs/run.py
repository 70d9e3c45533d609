"""A run folder: what was asked for, what has happened, the last checkpoint and the model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.documents import read_document, write_document
from trusviewer.inference.library import remember_run
from trusviewer.jobs.request import RUN_VERSION, RunRequest

Event = dict[str, Any]
CHECKPOINT, MODEL, SPLIT, TEST = "checkpoint.pt", "model", "split.json", "test.json"
TRIALS = "trials"
TRAINER, SUPERVISOR = ".lock", ".supervised"
"""The files that the two processes of a run lock. The system lets go if one dies."""
_UNTRAINED = {"run.json", "events.jsonl", "log.txt", "problems.txt", ".stop", SPLIT}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / MODEL

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def log(self) -> Path:
        return self.path / "log.txt"

    @property
    def sample(self) -> Path:
        return self.path / "sample.png"

    @property
    def problems(self) -> Path:
        """Why the run last failed. It is kept out of the log, since it may name patients' files."""
        return self.path / "problems.txt"

    @property
    def stop_mark(self) -> Path:
        return self.path / ".stop"

    def trial(self, seed: int, fold: int) -> Path:
        """The folder of any seed or fold but the first, which uses the run's own."""
        return self.path / TRIALS / f"seed-{seed}-fold-{fold + 1}"

    def request(self) -> RunRequest:
        path = self.path / "run.json"
        with about(path):
            return read_document(path, TypeAdapter(RunRequest), RUN_VERSION)

    def ask_for(self, request: RunRequest, resume: bool) -> None:
        """Record the request. A new run may reuse only a folder in which nothing was trained."""
        with about(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            names = {entry.name for entry in self.path.iterdir()} - {TRAINER, SUPERVISOR}
            if not resume and names and (names - _UNTRAINED or "run.json" not in names):
                raise TrusError("not empty; choose another folder, or continue with --resume")
            with self.claimed(SUPERVISOR), self.claimed(TRAINER):
                write_document(self.path / "run.json", request)
                self.events.touch()
                for stale in (self.stop_mark, self.problems):
                    stale.unlink(missing_ok=True)
                if not resume:
                    (self.path / SPLIT).unlink(missing_ok=True)

    def remember(self) -> None:
        remember_run(self.path)

    @contextmanager
    def claimed(self, lock_name: str, wait_s: float = 2) -> Iterator[None]:
        """Hold a lock. Waiting allows for a `busy` check, or for a killed trainer to exit."""
        try:
            lock = FileLock(self.path / lock_name).acquire(timeout=wait_s)
        except Timeout as error:
            raise TrusError("a trainer is already running in this folder") from error
        with lock:
            yield

    @property
    def busy(self) -> bool:
        try:
            with self.claimed(SUPERVISOR, 0), self.claimed(TRAINER, 0):
                return False
        except TrusError:
            return True
        except OSError:  # No trainer can be writing where no lock can be made.
            return False

    def report(self, event: str, **fields: object) -> None:
        line = json.dumps({"event": event, **fields}) + "\n"
        with about(self.events), self.events.open("a", encoding="utf-8") as file:
            # A killed writer may have left half a line, which must not spoil the next start's.
            file.write("\n" + line if event in ("queued", "started") else line)

    def refuse(self, message: str) -> None:
        with about(self.problems):
            self.problems.write_text(message, encoding="utf-8")
        self.report("error")
