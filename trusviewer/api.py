"""What scripts call. The commands call these too, so both give the same answers.

A refusal raises `TrusError`. Torch, VTK and SimpleITK are imported only by a call that needs them.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from trusviewer.domain.errors import NoGlandError, TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.domain.volume import Mask, Volume
from trusviewer.export.blanking import without_identity
from trusviewer.formats.description import describe, kind_of
from trusviewer.formats.reading import Content, read
from trusviewer.formats.writing import write
from trusviewer.inference.bags import UntrainedPositionError, roi_scale_model, scorable_bag
from trusviewer.inference.model import DEFAULT_CORE_MODEL, DEFAULT_GLAND_MODEL, Model
from trusviewer.inference.score import CoreScore
from trusviewer.session.loading.inputs import checked_time, one_source, read_with_spacing
from trusviewer.session.settings import Settings

if TYPE_CHECKING:
    from trusviewer.evaluation.predictors import Predictor
    from trusviewer.session.analysis.evaluation import Evaluation

__all__ = [
    "CoreScore",
    "Frame",
    "Mask",
    "NoGlandError",
    "TrusError",
    "Volume",
    "classify",
    "describe",
    "evaluate_cores",
    "evaluate_glands",
    "open",
    "save",
    "segment",
]

AnyPath = str | PathLike[str]
AnyModel = AnyPath | Model | None
"""A name from `trusviewer models list`, or a model or run folder. None is the bundled model."""


def open(
    path: AnyPath, *, spacing_mm: float | Sequence[float] | None = None, core: str | None = None
) -> Content:
    """Read a volume, frame, mask, surface or table of cores, from a file or a DICOM folder.

    `spacing_mm` is in file order, and holds for this call only. Without it, a calibration made in
    the window or with `calibrate` applies. `core` picks one frame of an HDF5 cohort.
    """
    source = one_source(Path(path), core)
    if spacing_mm is None:
        return read(source)
    with about(source.path):
        return read_with_spacing(source, ",".join(map(str, np.ravel(spacing_mm))), remember=False)


def save(
    path: AnyPath, image: Content, *, overwrite: bool = False, keep_identity: bool = False
) -> None:
    """Write an image or a mask with its geometry, as NIfTI, NRRD, MHA or PNG by the name's end.

    Unless `keep_identity`, what lies outside a DICOM picture's ultrasound regions is blanked. Text
    inside them, or in a picture that has none, stays: only a study's export looks for that.
    """
    if not isinstance(image, Frame | Volume | Mask):
        raise TrusError(f"it is of the kind '{kind_of(image)}', not an image")
    if Path(path).exists() and not overwrite:
        raise TrusError(f"the output {path} exists; overwrite=True replaces it")
    write(Path(path), image if keep_identity else without_identity(image))


def segment(
    volume: Content | AnyPath,
    model: AnyModel = None,
    *,
    device: str | None = None,
    progress: Progress = unwatched,
) -> Mask:
    """Outline the gland: an unreviewed mask on the volume's exact grid, or `NoGlandError`."""
    if isinstance(volume, str | PathLike):
        with about(Path(volume)):
            return segment(open(volume), model, device=device, progress=progress)
    if not isinstance(volume, Volume):
        raise TrusError(f"it is of the kind '{kind_of(volume)}', and segment needs a 3D volume")
    volume.grid.require_spacing_mm()
    chosen = find_model(model, DEFAULT_GLAND_MODEL)
    from trusviewer.inference import segment as inference
    from trusviewer.inference.device import choose_device

    return inference.segment(volume, chosen, choose_device(device_setting(device)), progress)


def classify(
    frame: Content | AnyPath,
    model: AnyModel = None,
    *,
    time_index: int = 0,
    device: str | None = None,
    progress: Progress = unwatched,
) -> CoreScore:
    """Score an RF frame's needle region. A frame unlike the model's training data is refused."""
    if isinstance(frame, str | PathLike):
        with about(Path(frame)):
            image = open(frame)
            return classify(image, model, time_index=time_index, device=device, progress=progress)
    if not isinstance(frame, Frame):
        raise TrusError(f"it is of the kind '{kind_of(frame)}', and classify needs an RF frame")
    chosen, time_index = find_model(model, DEFAULT_CORE_MODEL), checked_time(frame, time_index)
    try:
        scorable_bag(frame, chosen.core_card)  # A refusal need not wait for torch.
    except UntrainedPositionError as error:
        other = roi_scale_model(frame)
        advice = f"; an ROI-scale model can score it: --model {other.handle}" if other else ""
        raise TrusError(f"{error}{advice}") from error
    from trusviewer.inference import classify as inference
    from trusviewer.inference.device import choose_device

    where = choose_device(device_setting(device))
    return inference.classify(frame, chosen, where, progress, time_index)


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
    predictors = _predictors(model, DEFAULT_CORE_MODEL, scores, "--scores", against)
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

    predictors = _predictors(model, DEFAULT_GLAND_MODEL, masks, "masks", against)
    cohort = score_glands(Path(data), predictors, device_setting(device), progress)
    return Evaluation(GlandAssessment(cohort, Rules(include_trained)))


def find_model(model: AnyModel, default: str) -> Model:
    if isinstance(model, Model):
        return model
    return Model.find(Path(model)) if model else Model.bundled(default)


def device_setting(device: str | None) -> str:
    return device or Settings.load().device


def _predictors(
    model: AnyModel, default: str, files: AnyPath | None, noun: str, against: AnyPath | None
) -> list["Predictor"]:
    from trusviewer.evaluation.predictors import Predictor

    if model and files:
        raise TrusError(f"give --model or {noun}; --against compares two")
    first = (
        Predictor.of_files(Path(files))
        if files
        else Predictor.of_model(find_model(model, default).folder)
    )
    return [first, Predictor.find(Path(against))] if against else [first]
