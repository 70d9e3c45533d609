"""What scripts call. The commands call these too, so both give the same answers.

A refusal raises `TrusError`. Torch, VTK and SimpleITK are imported only by a call that needs them.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import TypeAdapter

from trusviewer.domain.clinical import Clinical
from trusviewer.domain.errors import NoGlandError, TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.lesion import Lesion
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.surface import Surface
from trusviewer.domain.volume import Mask, Volume
from trusviewer.formats.description import describe, kind_of
from trusviewer.formats.documents import validated
from trusviewer.formats.masks.align import outline_on
from trusviewer.formats.reading import Content, read_shape
from trusviewer.formats.sources import Source
from trusviewer.formats.sweeps.poses import SweepChoices
from trusviewer.formats.writing import write
from trusviewer.inference.bags import UntrainedPositionError, roi_scale_model
from trusviewer.inference.card import GlandCard, HeatmapCard
from trusviewer.inference.frame_heatmap import FrameHeatmap, MapScore
from trusviewer.inference.model import Model
from trusviewer.inference.score import CoreScore
from trusviewer.inference.sweep_heatmap import map_sweep
from trusviewer.inference.tasks.base import AnyTask, ModelTask, Output
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.frame import FRAME, require_gland
from trusviewer.inference.tasks.gland import GLAND
from trusviewer.inference.tasks.heatmap import HEATMAP
from trusviewer.rf.qus.maps import QusAnalysis, QusMap
from trusviewer.rf.qus.parameters import Parameter, QusOptions
from trusviewer.session.loading import reconstruction
from trusviewer.session.loading.inputs import checked_time, one_source, read_with
from trusviewer.session.prediction.frame_files import gland_of, in_its_data_set
from trusviewer.session.quantitative.measuring import as_frame
from trusviewer.session.settings import Settings

if TYPE_CHECKING:
    from trusviewer.evaluation.predictors import Predictor
    from trusviewer.session.analysis.evaluation import Evaluation

__all__ = [
    "CoreScore",
    "Frame",
    "FrameHeatmap",
    "Lesion",
    "MapScore",
    "Mask",
    "NoGlandError",
    "QusMap",
    "QusOptions",
    "TrusError",
    "Volume",
    "classify",
    "correct",
    "describe",
    "evaluate_cores",
    "evaluate_frames",
    "evaluate_glands",
    "heatmap",
    "measure_labels",
    "open",
    "qus",
    "reconstruct",
    "save",
    "segment",
    "sweep_heatmap",
]

AnyPath = str | PathLike[str]
AnyModel = AnyPath | Model | None
"""A name from `trusviewer models list`, or a model or run folder. None is the bundled model."""


def open(
    path: AnyPath, *, spacing_mm: float | Sequence[float] | None = None, core: str | None = None
) -> Content:
    """Read a volume, frame, mask, surface or table of cores, from a file or a DICOM folder.

    `spacing_mm` is in file order, and holds for this call only. Without it, a calibration made in
    the window or with `calibrate` applies. `core` picks one frame of an HDF5 cohort. A sweep is
    rebuilt as a volume, whose `sweep` has its frames.
    """
    return read_with(one_source(Path(path), core), _spacing_text(spacing_mm))


def reconstruct(
    sweep: AnyPath,
    *,
    labels: AnyPath | None = None,
    voxel_mm: float | None = None,
    probe_radius_mm: float | None = None,
    angles_deg: tuple[float, float] | Literal["header"] | None = None,
    step_mm: float | None = None,
    probe_at_top: bool | None = None,
    spacing_mm: float | Sequence[float] | None = None,
    progress: Progress = unwatched,
) -> Volume | Mask:
    """Rebuild a sweep as a volume or, given `labels` of its frames, those as a mask on its grid.

    `angles_deg` declares a cine or stack a fan, and `step_mm` a stepper's series. Each value holds
    for this call only, in place of a remembered one.
    """
    values = {
        "angles_deg": angles_deg,
        "step_mm": step_mm,
        "probe_radius_mm": probe_radius_mm,
        "probe_at_top": probe_at_top,
        "voxel_mm": voxel_mm,
    }
    given = {name: value for name, value in values.items() if value is not None}
    return reconstruction.reconstruct(
        Path(sweep),
        Path(labels) if labels else None,
        _spacing_text(spacing_mm),
        validated(TypeAdapter(SweepChoices), given),
        progress,
    )[1]


def _spacing_text(spacing_mm: float | Sequence[float] | None) -> str | None:
    return None if spacing_mm is None else ",".join(map(str, np.ravel(spacing_mm)))


def save(
    path: AnyPath, image: Content, *, overwrite: bool = False, keep_identity: bool = False
) -> None:
    """Write an image or a mask with its geometry, as NIfTI, NRRD, MHA or PNG by the name's end.

    Unless `keep_identity`, what lies outside a DICOM picture's ultrasound regions is blanked. Text
    inside them, or in a picture that has none, stays, except on a sweep's frames.
    """
    if not isinstance(image, Frame | Volume | Mask):
        raise TrusError(f"it is of the kind '{kind_of(image)}', not an image")
    if Path(path).exists() and not overwrite:
        raise TrusError(f"the output {path} exists; overwrite=True replaces it")
    from trusviewer.export.deidentify import for_file

    write(Path(path), image if keep_identity else for_file(image))


def segment(
    volume: Content | AnyPath,
    model: AnyModel = None,
    *,
    device: str | None = None,
    progress: Progress = unwatched,
) -> Mask:
    """Outline the gland in a volume, or on a still, each frame of a cine, or the B-mode of RF.

    Return an unreviewed mask on the image's exact grid, or raise `NoGlandError`.
    """
    with about(Path(volume)) if isinstance(volume, str | PathLike) else nullcontext():
        image = open(volume) if isinstance(volume, str | PathLike) else volume
        chosen = GLAND.find_model(model) if model else None
        if isinstance(image, Frame) and not (chosen and isinstance(chosen.card, GlandCard)):
            return require_gland(run_task(FRAME, image, chosen, device=device, progress=progress))
        return run_task(GLAND, image, chosen, device=device, progress=progress)


def correct(
    image: Content | AnyPath, outline: Content | AnyPath | None, points_xyz: ArrayLike
) -> Mask:
    """Move an outline's border through points, which are voxel indices in file order.

    The result is a new, unreviewed mask on the image's grid. With no outline, the points make one.
    """
    from trusviewer.session.editing.correction import corrected

    content = open(image) if isinstance(image, str | PathLike) else image
    if not isinstance(content, Volume | Frame):
        raise TrusError(f"the image is of the kind '{kind_of(content)}', not a volume or a frame")
    shape = read_shape(Source(Path(outline))) if isinstance(outline, str | PathLike) else outline
    if not isinstance(shape, Mask | Surface | None):
        raise TrusError(f"the outline is of the kind '{kind_of(shape)}', not a mask or a surface")
    return corrected(content, outline_on(content, shape) if shape else None, points_xyz)


def measure_labels(
    image: Content | AnyPath,
    labels: AnyPath | Sequence[AnyPath],
    *,
    gland: Mask | AnyPath | None = None,
) -> list[Lesion]:
    """Measure each lesion or other label that some files mark on an image.

    Sides and sectors need the gland, which is by default the one among the labels.
    """
    from trusviewer.session.labels.labelled_image import LabelledImage

    content = open(image) if isinstance(image, str | PathLike) else image
    files = [Path(labels)] if isinstance(labels, str | PathLike) else [*map(Path, labels)]
    outline = Path(gland) if isinstance(gland, str | PathLike) else gland
    return [found for _, found in LabelledImage.read(content, files, outline).measure()]


def classify(
    frame: Content | AnyPath,
    model: AnyModel = None,
    *,
    time_index: int = 0,
    device: str | None = None,
    progress: Progress = unwatched,
) -> CoreScore | MapScore:
    """Score a frame's needle region. A frame unlike the model's training data is refused.

    A whole-frame model gives a `MapScore`. With a path, it uses the gland, PSA and age that lie
    with that file, as the command does.
    """
    if not isinstance(card := (chosen := CORE.find_model(model)).card, HeatmapCard):
        return run_task(
            CORE, frame, chosen, time_index=time_index, device=device, progress=progress
        )
    path = Path(frame) if isinstance(frame, str | PathLike) else None
    with about(path) if path else nullcontext():
        image = open(frame) if isinstance(frame, str | PathLike) else frame
        entry = in_its_data_set(one_source(path, None), card, Clinical()) if path else None
        known = asdict(entry.clinical) if entry else {}
        mapped = heatmap(image, chosen, **known, time_index=time_index, device=device)
        assert isinstance(image, Frame)
        gland = gland_of(image, entry.outline if entry else None, time_index)
        return mapped.score(image.needle_region, gland)


def heatmap(
    frame: Content | AnyPath,
    model: AnyModel,
    *,
    psa_ng_ml: float | None = None,
    age_years: float | None = None,
    time_index: int = 0,
    device: str | None = None,
) -> FrameHeatmap:
    """Map cancer probability over a whole frame. The result's `score` scores any needle."""
    with about(Path(frame)) if isinstance(frame, str | PathLike) else nullcontext():
        image = open(frame) if isinstance(frame, str | PathLike) else frame
        if isinstance(image, Frame):
            given = Clinical(psa_ng_ml, age_years)
            image = replace(image, clinical=given.completed_by(image.clinical))
        return run_task(HEATMAP, image, model, time_index=time_index, device=device)


def sweep_heatmap(
    sweep: Content | AnyPath,
    model: AnyModel,
    *,
    psa_ng_ml: float | None = None,
    age_years: float | None = None,
    device: str | None = None,
    progress: Progress = unwatched,
) -> Volume:
    """Map a sweep's frames: cancer probability on the sweep's grid, and -1 where it is unswept."""
    with about(Path(sweep)) if isinstance(sweep, str | PathLike) else nullcontext():
        image = open(sweep) if isinstance(sweep, str | PathLike) else sweep
        if not (isinstance(image, Volume) and image.sweep):
            raise TrusError(f"it is of the kind '{kind_of(image)}', not a sweep")
        map_frame = partial(run_task, HEATMAP, device=device)
        clinical, chosen = Clinical(psa_ng_ml, age_years), HEATMAP.find_model(model)
        mapped = map_sweep(image.sweep, clinical, chosen, map_frame, progress)
        values = np.nan_to_num(mapped.on_grid(image.sweep.geometry), nan=-1)
        return Volume(values, image.grid, image.simulated)


def qus(
    frame: Content | AnyPath,
    parameter: str = "nakagami-m",
    reference: Content | AnyPath | None = None,
    options: QusOptions | None = None,
    *,
    time_index: int = 0,
    progress: Progress = unwatched,
) -> QusMap:
    """Map a quantitative parameter of RF. All but Nakagami m need a `reference` phantom."""
    if parameter not in list(Parameter):
        raise TrusError(f"there is no parameter {parameter!r}; choose {', '.join(Parameter)}")
    if isinstance(reference, str | PathLike):
        reference = open(reference)
    with about(Path(frame)) if isinstance(frame, str | PathLike) else nullcontext():
        image = as_frame(open(frame) if isinstance(frame, str | PathLike) else frame, "image")
        phantom = None if reference is None else as_frame(reference, "phantom")
        time = checked_time(image, time_index)
        analysis = QusAnalysis(image, phantom, options or QusOptions(), time, progress)
        return analysis.map(Parameter(parameter))


def run_task(
    task: ModelTask[Any, Output, Any],
    image: Content | AnyPath,
    model: AnyModel = None,
    *,
    time_index: int = 0,
    device: str | None = None,
    progress: Progress = unwatched,
) -> Output:
    """Run a task's model on an image or a path. A refusal names the path."""
    with about(Path(image)) if isinstance(image, str | PathLike) else nullcontext():
        content = open(image) if isinstance(image, str | PathLike) else image
        if not isinstance(content, task.image_type):
            raise TrusError(f"it is of the kind '{kind_of(content)}', and {task.refusal(content)}")
        if isinstance(content, Frame):
            checked_time(content, time_index)
        chosen = task.find_model(model)
        try:
            return task.run(content, chosen, device_setting(device), progress, time_index)
        except UntrainedPositionError as error:
            if not (isinstance(content, Frame) and (other := roi_scale_model(content))):
                raise
            advice = f"an ROI-scale model can score it: --model {other.handle}"
            raise TrusError(f"{error}; {advice}") from error


def evaluate_cores(
    data: AnyPath,
    model: AnyModel = None,
    *,
    scores: AnyPath | None = None,
    against: AnyPath | None = None,
    threshold: float | None = None,
    papers_filter: bool = False,
    include_trained: bool = False,
    device: str | None = None,
    progress: Progress = unwatched,
) -> "Evaluation":
    """Compare a classifier, or another tool's table of `scores`, with a folder's pathology."""
    from trusviewer.evaluation.cohort import Rules
    from trusviewer.evaluation.cores.assessment import CoreAssessment, CoreSample
    from trusviewer.evaluation.cores.scoring import score_cores
    from trusviewer.session.analysis.evaluation import Evaluation

    if threshold is not None and not 0 <= threshold <= 1:
        raise TrusError("--threshold is a probability, from 0 to 1")
    predictors = _predictors(CORE, model, scores, "--scores", against)
    cohort = score_cores(Path(data), predictors, device_setting(device), progress)
    sample = CoreSample(cohort, Rules(include_trained, papers_filter))
    thresholds = tuple(each.threshold if threshold is None else threshold for each in predictors)
    return Evaluation(CoreAssessment(sample, thresholds, sample.resampled()))


def evaluate_glands(
    data: AnyPath,
    model: AnyModel = None,
    *,
    masks: AnyPath | None = None,
    against: AnyPath | None = None,
    include_trained: bool = False,
    device: str | None = None,
    progress: Progress = unwatched,
) -> "Evaluation":
    """Compare a gland model, or another tool's folder of `masks`, with a folder's true masks."""
    from trusviewer.evaluation.cohort import Rules
    from trusviewer.evaluation.glands.assessment import GlandAssessment
    from trusviewer.evaluation.glands.scoring import score_glands
    from trusviewer.session.analysis.evaluation import Evaluation

    predictors = _predictors(GLAND, model, masks, "masks", against)
    cohort = score_glands(Path(data), predictors, device_setting(device), progress)
    return Evaluation(GlandAssessment(cohort, Rules(include_trained)))


def evaluate_frames(
    data: AnyPath,
    model: AnyModel = None,
    *,
    masks: AnyPath | None = None,
    against: AnyPath | None = None,
    include_trained: bool = False,
    device: str | None = None,
    progress: Progress = unwatched,
) -> "Evaluation":
    """Compare a frame model, or another tool's folder of `masks`, with outlined frames."""
    from trusviewer.evaluation.cohort import Rules
    from trusviewer.evaluation.frames.assessment import FrameAssessment
    from trusviewer.evaluation.frames.scoring import score_frames
    from trusviewer.session.analysis.evaluation import Evaluation

    predictors = _predictors(FRAME, model, masks, "--masks", against)
    cohort = score_frames(Path(data), predictors, device_setting(device), progress)
    return Evaluation(FrameAssessment(cohort, Rules(include_trained)))


def device_setting(device: str | None) -> str:
    return device or Settings.load().device


def _predictors(
    task: AnyTask, model: AnyModel, files: AnyPath | None, noun: str, against: AnyPath | None
) -> list["Predictor"]:
    from trusviewer.evaluation.predictors import Predictor

    if model and files:
        raise TrusError(f"give --model or {noun}; --against compares two")
    if files:
        first = Predictor.of_files(Path(files))
    else:
        first = Predictor.of_model(task.find_model(model).folder)
    return [first, Predictor.find(Path(against))] if against else [first]
