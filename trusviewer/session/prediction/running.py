"""Runs each task that accepts a scan. Call on the model thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from trusviewer.child import Caller, here
from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.sweep import Sweep
from trusviewer.domain.volume import Volume
from trusviewer.inference import sweep_heatmap
from trusviewer.inference.bags import NO_NEEDLE, UntrainedPositionError, roi_scale_model
from trusviewer.inference.frame_heatmap import FrameHeatmap, Plane
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.base import AnyTask
from trusviewer.inference.tasks.classifiers import task_running
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.inference.tasks.heatmap import HEATMAP
from trusviewer.inference.tasks.registry import TASKS, tasks_for
from trusviewer.session.case import Case
from trusviewer.session.loading.images import Loaded, Outline
from trusviewer.session.loading.records import restore
from trusviewer.session.prediction import networks, results
from trusviewer.session.prediction.cine_outlining import outline_in_parts
from trusviewer.session.prediction.heatmaps import MappedFrame, read_map, scoring_gland
from trusviewer.session.settings import Settings
from trusviewer.study import markup
from trusviewer.study.records import Result
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


@dataclass(frozen=True)
class ModelInput:
    """A snapshot of what the models read of a case."""

    loaded: Loaded
    digest: str
    time_index: int
    needle: Needle | PaintedNeedle | None
    """Never a live layer, which the GUI thread may be painting."""
    gland: Plane | None
    """On a frame, the outline within which a heatmap scores the needle."""
    clinical: Clinical


@dataclass(frozen=True)
class PredictionRequest:
    study: Study
    scan: Scan
    given: ModelInput | None
    """None for a case that is not in memory; the worker reads it."""
    settings: Settings
    call: Caller[Any] = here
    """Calls a function in the process where torch runs."""
    or_roi_scale: bool = False
    """Whether an ROI-scale model may score a needle that lies where the chosen one cannot."""
    tasks: Sequence[AnyTask] = ()
    """If empty, every task that accepts the image."""
    so_far: Callable[[Outline], object] = lambda _: None
    """Is given a cine's outline as it grows, on the model thread."""
    clinical: Clinical | None = None
    """The PSA and age, if a reader may have entered newer ones than the scan holds."""


@dataclass(frozen=True)
class Answer:
    shown: Outline | results.Classified | None
    stored: Result
    device: str


@dataclass(frozen=True)
class Refusal:
    message: str
    other_model: str = ""
    """The name of a model that can score the needle where the chosen one cannot."""
    task: str = ""
    """The name of the task that refused. Empty if the image could not be read."""


def input_of(case: Case) -> ModelInput | None:
    """Call on the thread that owns the case."""
    if not (case.loaded and case.saving.record.digest):
        return None
    needle = case.needle
    needle = PaintedNeedle(needle.inside.copy()) if isinstance(needle, PaintedNeedle) else needle
    time, gland = case.view.time_index, None
    if case.frame and case.annotations:
        gland = scoring_gland(case.frame, case.annotations, case.loaded.outline, time)
    return ModelInput(case.loaded, case.saving.record.digest, time, needle, gland, case.clinical)


def suits(task: AnyTask, image: object, settings: Settings) -> bool:
    """Whether a task's model in use is meant for this kind of image."""
    try:
        return task.suits(image, Model.find(settings.model_for(task)))
    except TrusError:  # Running it says what is wrong with the model.
        return True


def run(request: PredictionRequest, progress: Progress) -> list[Answer | Refusal]:
    """One task's refusal does not stop the others. Refusals come last in the list."""
    given = request.given or _read(request)
    image, answers = given.loaded.image, []
    assert image is not None
    nearest = [task for task in TASKS.values() if isinstance(image, task.image_type)]
    suited = [task for task in tasks_for(image) if suits(task, image, request.settings)]
    for task in request.tasks or suited or nearest:
        try:
            answer = _answer(task, request, given, image, progress)
        except TrusError as error:
            answer = Refusal(str(error), task=task.name)
        answers.append(answer)
    return sorted(answers, key=lambda answer: isinstance(answer, Refusal))


def _answer(
    task: AnyTask,
    request: PredictionRequest,
    given: ModelInput,
    image: Volume | Frame,
    progress: Progress,
) -> Answer | Refusal:
    model = Model.find(request.settings.model_for(task))
    if task is CORE and isinstance(image, Volume) and image.sweep:
        return _sweep_answer(image.sweep, model, request, given, progress)
    task, time = task_running(task, model), given.time_index if task.per_frame else 0
    if isinstance(image, Frame):
        pixels = image.pixels[time][None] if task.per_frame else image.pixels
        image = replace(image, pixels=pixels, needle=given.needle, clinical=given.clinical)
    facts = {}
    if isinstance(image, Volume) and image.sweep:
        facts[markup.SWEEP] = markup.geometry_field(image.sweep.geometry)
        image = replace(image, sweep=None)  # Its lazy frames cannot go to another process.
    try:
        task.checked(image, model)  # A refusal need not wait for torch.
    except UntrainedPositionError as error:
        if not (isinstance(image, Frame) and (other := roi_scale_model(image))):
            raise
        if not request.or_roi_scale:
            return Refusal(str(error), other.card.name, task.name)
        model = other
    if task.uses_needle and given.needle is None:
        raise TrusError(NO_NEEDLE)
    setting = request.settings.device
    if task is FRAME and isinstance(image, Frame):
        made = outline_in_parts(image, model, setting, request.call, progress, request.so_far)
    else:
        made = request.call(partial(networks.predicted, task, image, model, setting), progress)
    output, stored, device = made
    result = Result(task.name, time, given.digest, model.digest, stored[0] | facts, stored[1])
    if isinstance(shown := results.shown(output, result, given.loaded), MappedFrame):
        shown = replace(shown, as_run=read_map(shown.heatmap, given.needle, given.gland, None))
    return Answer(shown, result, device)


def _sweep_answer(
    sweep: Sweep, model: Model, request: PredictionRequest, given: ModelInput, progress: Progress
) -> Answer:
    """A sweep's frames are read here, and go to the model's process one at a time."""
    devices = []

    def map_frame(frame: Frame, model: Model) -> FrameHeatmap:
        HEATMAP.checked(frame, model)
        work = partial(networks.predicted, HEATMAP, frame, model, request.settings.device)
        heatmap, _, device = request.call(work, unwatched)
        devices.append(device)
        assert isinstance(heatmap, FrameHeatmap)
        return heatmap

    output = sweep_heatmap.map_sweep(sweep, given.clinical, model, map_frame, progress)
    result = Result(sweep_heatmap.RESULT_NAME, 0, given.digest, model.digest, *output.packed())
    return Answer(results.shown(output, result, given.loaded), result, devices[0])


def _read(request: PredictionRequest) -> ModelInput:
    restored = restore(request.study, request.scan, note=True)
    image, annotations = restored.loaded.image, restored.annotations
    if annotations is None or restored.record.digest is None:
        raise TrusError("there is no image to run a model on")
    needle = gland = None
    if isinstance(image, Frame):
        needle = markup.needle(annotations, image, 0)
        gland = scoring_gland(image, annotations, restored.loaded.outline, 0)
    clinical = request.clinical or request.scan.clinical()
    return ModelInput(restored.loaded, restored.record.digest, 0, needle, gland, clinical)
