"""Starts, resumes and removes the window's training runs.

Only `count_accepted` and `start` are for the GUI thread.
"""

import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from trusviewer.domain.clinical import COVARIATES
from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Review
from trusviewer.evaluation.cache import content_key
from trusviewer.formats.documents import read_document, write_document
from trusviewer.inference.library import checked_name, forget_run, known_runs, user_folder
from trusviewer.jobs import process
from trusviewer.jobs.history import RunHistory
from trusviewer.jobs.recipes import Preset, find_recipe
from trusviewer.jobs.request import folders_in, new_request
from trusviewer.jobs.run import RunFolder
from trusviewer.jobs.settings import FOLDER_SETTINGS, MODEL_SETTINGS
from trusviewer.session.analysis.study_cohort import StudyCohort
from trusviewer.session.exporting.study_export import StudyExport
from trusviewer.session.loading.changes import read_study
from trusviewer.session.session import Session
from trusviewer.session.tasks import WorkerQueue
from trusviewer.study import readings
from trusviewer.study.study import Study

_ORIGIN = "origin.json"
_NAMED_CASES = 12


@dataclass(frozen=True)
class Order:
    name: str
    recipe: str
    preset: Preset
    data: Path | None
    """The training folder, or None to train on the cases that are open in Review."""
    changes: list[str]


class _Origin(BaseModel):
    """Which of a study's images a run was given. The study's path is hashed: it may hold a name."""

    format_version: Literal[1] = 1
    study: str
    scan_ids: frozenset[int | None]
    left_out: list[str] = []
    """The case numbers of those that were left out, because their readers had not settled them."""
    lacking: dict[str, list[str]] = {}
    """The case numbers of the frames that could not train a classifier, by what they lacked."""


def free_name(recipe: str) -> str:
    homes = user_folder("runs"), user_folder("training-data")
    names = (f"{recipe}-{n}" for n in count(1))
    return next(name for name in names if not any((home / name).exists() for home in homes))


def count_accepted(session: Session, done: Callable[[int], None]) -> None:
    """Count the open images whose final reading is accepted, whichever reader is on show."""
    scan_ids = {case.scan.id for case in session.cases}

    def accepted(study: Study) -> int:
        finals = (readings.final(scan.readings) for scan in study.scans() if scan.id in scan_ids)
        return sum(each.review is Review.ACCEPTED for each in finals if each)

    read_study(session, accepted, done)


def start(
    session: Session,
    order: Order,
    started: Callable[[RunFolder], None],
    failed: Callable[[str], None],
) -> None:
    """Queue a run. Open cases are copied first, so that later edits cannot change its data."""
    session.editor.finish()
    study, saved, device = (
        session.study,
        session.tasks.mark(WorkerQueue.SAVE),
        session.settings.device,
    )
    scan_ids = frozenset(case.scan.id for case in session.cases)

    def work(progress: Progress) -> RunFolder:
        run = RunFolder(user_folder("runs").resolve() / checked_name(order.name))
        if run.path.exists():
            raise TrusError(f"there is already a run named {order.name}")
        request = new_request(order.recipe, order.data or Path.home(), order.preset, order.changes)
        origin = None
        if order.data is None:
            saved()
            copy = user_folder("training-data") / order.name
            covariates = [name for name in COVARIATES if request.settings.get(name)]
            export = StudyExport(study, copy, scan_ids=scan_ids, covariates=covariates)
            _export(export, reads := find_recipe(order.recipe).reads, progress)
            request = request.model_copy(update={"data": copy})
            origin = _Origin(
                study=content_key(study.path),
                scan_ids=scan_ids,
                left_out=list(export.unsettled),
                lacking=export.unfit_cores if reads == "cores" else {},
            )
        run.ask_for(request.model_copy(update={"device": device}), resume=False)
        if origin:
            write_document(run.path / _ORIGIN, origin)
        process.enqueue(run)
        return run

    session.tasks.start(WorkerQueue.EXPORT, "Preparing to train", work, started, failed)


def _export(export: StudyExport, reads: str, progress: Progress) -> None:
    ours = not export.folder.exists()
    try:
        export.run(progress)
        # A picture that is held back matters only if the recipe would have trained on it.
        if reads == "cores":
            held = [each.case for each in export.held_back if each.trains_classifier]
            usable, needed = export.cores_to_train > 0, "graded, calibrated frame with a needle"
        elif reads == "frames":
            held = [e.case for e in export.held_back if e.kind != "volume" and e.accepted]
            usable, needed = export.outlined_frames > 0, "frame with an accepted outline"
        else:
            held = [e.case for e in export.held_back if e.kind == "volume" and e.accepted]
            usable = any(c["kind"] == "volume" and c["train"] == "yes" for c in export.cases)
            needed = "accepted outline"
        look = (
            f"held back, since a name may be left in the picture: {_some(held)}. Look and approve "
            "in File > Preview what an export holds, then press Start again"
        )
        if faults := ([look] if held else []) + export.problems:
            raise TrusError(" | ".join(faults))
        if not usable:
            lack = f"the cases in Review have no {needed} to train on"
            why = _lacking(export.unfit_cores) if reads == "cores" else []
            raise TrusError(" | ".join([lack, *why, *list(export.unsettled.values())[:3]]))
    except BaseException:
        if ours:
            shutil.rmtree(export.folder, ignore_errors=True)
        raise


def resume(run: RunFolder) -> None:
    run.ask_for(run.request(), resume=True)
    process.enqueue(run)


def _origin(run: RunFolder) -> _Origin | None:
    with about(path := run.path / _ORIGIN):
        return read_document(path, TypeAdapter(_Origin), 1) if path.exists() else None


def left_out(run: RunFolder) -> str:
    """Which of the study's images the run was not given, and why. Empty if it had them all."""
    with suppress(TrusError):  # Analysing the run says what is wrong with the file.
        if origin := _origin(run):
            unsettled = (
                "Left out, because several readers have worked on them and none is final: "
                f"{_some(origin.left_out)}. See Readers > Adjudicate"
            )
            return "\n".join(([unsettled] if origin.left_out else []) + _lacking(origin.lacking))
    return ""


def _lacking(cases: dict[str, list[str]]) -> list[str]:
    return [f"Left out, with no {lack}: {_some(names)}" for lack, names in cases.items()]


def _some(cases: list[str]) -> str:
    more = f" and {len(cases) - _NAMED_CASES:,} more" if len(cases) > _NAMED_CASES else ""
    return ", ".join(cases[:_NAMED_CASES]) + more


def cohort_of(run: RunFolder, study: Study) -> Path | StudyCohort:
    """The cases to analyse a run on: the open study's if they came from it, or its data folder."""
    request = run.request()
    if origin := _origin(run):
        if origin.study == content_key(study.path):
            reads = find_recipe(request.recipe).reads
            return StudyCohort(study, origin.scan_ids, reads == "volumes", reads == "frames")
        if not request.data.exists():
            raise TrusError("its copy of the images is gone; open the study that it trained on")
    return request.data


def is_ours(run: RunFolder) -> bool:
    """Whether the run lies in the window's own folder, which is the only place it deletes from."""
    return run.path.parent == user_folder("runs").resolve()


def copy_of(run: RunFolder) -> Path | None:
    copy = user_folder("training-data") / run.path.name
    return copy if is_ours(run) and copy.is_dir() else None


def remove_copy(run: RunFolder) -> None:
    if copy := copy_of(run):
        _delete(copy)


def remove(run: RunFolder) -> None:
    """A run that was started elsewhere is only taken off the list."""
    _refuse_if_needed(run.path)
    if is_ours(run):
        remove_copy(run)
        _delete(run.path)
    else:
        forget_run(run.path)


def _delete(folder: Path) -> None:
    _refuse_if_needed(folder)
    with about(folder):
        shutil.rmtree(folder)


def _refuse_if_needed(folder: Path) -> None:
    for run in map(RunFolder, known_runs()):
        (history := RunHistory(run)).read()
        if not (history.state.active or run.busy):
            continue
        needed = [run.path]
        with suppress(TrusError):
            request = run.request()
            named = (request.settings.get(key, "") for key in (*MODEL_SETTINGS, *FOLDER_SETTINGS))
            needed += [request.data, *(path for each in named for path in folders_in(each))]
        if any(path.resolve().is_relative_to(folder.resolve()) for path in needed):
            raise TrusError(f"the job {run.path.name} still needs it; stop that job first")
