"""A run folder: what was asked for, what has happened, the last checkpoint and the model."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, TypeAdapter

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.documents import read_document, write_document
from trusviewer.jobs.recipes import Setting, find_recipe, with_changes

RUN_VERSION = 1
Event = dict[str, Any]
_OWN_FILES = {"run.json", "events.jsonl", "log.txt", ".lock"}


class Request(BaseModel):
    format_version: Literal[1] = 1
    recipe: str
    data: Path
    settings: dict[str, Setting]
    device: str = "auto"
    devices: int = 1


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.pt"

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def log(self) -> Path:
        return self.path / "log.txt"

    def request(self) -> Request:
        path = self.path / "run.json"
        with about(path):
            return read_document(path, TypeAdapter(Request), RUN_VERSION)

    def ask_for(self, request: Request, resume: bool) -> None:
        """Record the request. A new run may reuse only a folder in which nothing was trained."""
        with about(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            if not resume and {entry.name for entry in self.path.iterdir()} - _OWN_FILES:
                raise TrusError("not empty; choose another folder, or continue with --resume")
            with self.claimed():
                write_document(self.path / "run.json", request)
                self.events.touch()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder against other trainers. The system lets go if the process dies."""
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout as error:
            raise TrusError("a trainer is already running in this folder") from error
        with lock:
            yield

    def report(self, event: str, **fields: object) -> None:
        with self.events.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"event": event, **fields}) + "\n")


def request_for(
    resumed: RunFolder | None, recipe: str | None, data: Path | None, changes: list[str]
) -> Request:
    """A new request, or a resumed run's, in which only `epochs` and the data's place may change."""
    if data is not None and not data.exists():
        raise TrusError(f"{data}: no such folder")
    if resumed is None:
        if recipe is None or data is None:
            raise TrusError("a new run needs a RECIPE and --data; --list shows the recipes")
        settings = with_changes(find_recipe(recipe).settings, changes)
        return Request(recipe=recipe, data=data.resolve(), settings=settings)
    old = resumed.request()
    settings = with_changes(old.settings, changes)
    if recipe not in (None, old.recipe) or settings | {"epochs": 0} != old.settings | {"epochs": 0}:
        raise TrusError(
            f"{resumed.path}: a resumed run keeps its recipe and settings, but for epochs"
        )
    return old.model_copy(update={"settings": settings, "data": (data or old.data).resolve()})
