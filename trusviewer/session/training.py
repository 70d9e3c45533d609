"""Starts training runs from the window. Call from the GUI thread only."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.domain.progress import Progress
from trusviewer.inference.library import checked_name, user_folder
from trusviewer.jobs import process
from trusviewer.jobs.history import History, State
from trusviewer.jobs.recipes import Preset, find_recipe
from trusviewer.jobs.request import new_request
from trusviewer.jobs.run import RunFolder
from trusviewer.session.session import Session
from trusviewer.session.study_export import StudyExport
from trusviewer.session.tasks import Lane


@dataclass(frozen=True)
class Order:
    name: str
    recipe: str
    preset: Preset
    data: Path | None
    """None for the open study's accepted annotations."""
    changes: list[str]


def free_name(recipe: str) -> str:
    return next(
        name for n in count(1) if not (user_folder("runs") / (name := f"{recipe}-{n}")).exists()
    )


def start(
    session: Session,
    order: Order,
    started: Callable[[RunFolder], None],
    failed: Callable[[str], None],
) -> None:
    """Queue a run. A study is exported first, so that later edits cannot change the run's data."""
    session.editor.finish()
    study, saved, device = session.study, session.tasks.mark(Lane.SAVE), session.settings.device

    def work(progress: Progress) -> RunFolder:
        run = RunFolder(user_folder("runs") / checked_name(order.name))
        if run.path.exists():
            raise TrusError(f"there is already a run named {order.name}")
        request = new_request(order.recipe, order.data or Path.home(), order.preset, order.changes)
        if order.data is None:
            saved()
            copy = user_folder("training-data") / order.name
            _export(StudyExport(study, copy), find_recipe(order.recipe).reads, progress)
            request = request.model_copy(update={"data": copy})
        run.ask_for(request.model_copy(update={"device": device}), resume=False)
        process.enqueue(run)
        return run

    session.tasks.start(Lane.EXPORT, "Preparing to train", work, started, failed)


def _export(export: StudyExport, reads: str, progress: Progress) -> None:
    kind, needed = ("rf", "graded RF frame") if reads == "cores" else ("volume", "accepted outline")
    ours = not export.folder.exists()
    try:
        export.run(progress)
        if export.problems:
            raise TrusError(" | ".join(export.problems))
        if not any(case["kind"] == kind and case["train"] == "yes" for case in export.cases):
            raise TrusError(f"the open study has no {needed} to train on")
    except BaseException:
        if ours:
            shutil.rmtree(export.folder, ignore_errors=True)
        raise


def resume(run: RunFolder) -> None:
    run.ask_for(run.request(), resume=True)
    process.enqueue(run)


def standing(history: History, state: State) -> str:
    """How a run stands, in a sentence."""
    if state is State.RUNNING:
        progress = history.progress
        if history.run.stop_mark.exists() or not progress:
            return "Stopping…" if history.run.stop_mark.exists() else "Starting…"
        left = progress.get("seconds_left")
        time_left = "" if left is None else f", about {_duration(left)} left"
        return f"{progress['stage']}: {progress['fraction']:.0%}{time_left}"
    return {
        State.QUEUED: "Queued. It starts when the jobs before it end.",
        State.FINISHED: "Finished.",
        State.STOPPED: "Stopped. Resume goes on from its last finished epoch.",
        State.INTERRUPTED: "Not running. Resume goes on from its last finished epoch.",
    }.get(state) or "Failed: " + history.failure.replace(" | ", "\n")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
