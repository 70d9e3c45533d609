"""Runs the right model on a scan. Runs on the model thread."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from trusviewer.child import Caller, here
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.progress import Progress
from trusviewer.formats.digest import file_digest
from trusviewer.inference.bags import (
    NO_NEEDLE,
    UntrainedPositionError,
    roi_scale_model,
    scorable_bag,
)
from trusviewer.inference.card import WEIGHTS_FILE
from trusviewer.inference.model import Model
from trusviewer.session.case import Case
from trusviewer.session.loading.images import Loaded, Outline, picture_of
from trusviewer.session.loading.records import restore
from trusviewer.session.prediction import networks, results
from trusviewer.session.settings import Settings
from trusviewer.study import markup
from trusviewer.study.records import Result
from trusviewer.study.scans import Scan
from trusviewer.study.study import Study


@dataclass(frozen=True)
class Subject:
    loaded: Loaded
    digest: str
    time_index: int
    needle: Needle | PaintedNeedle | None
    """Never a live layer, which the GUI thread may be painting."""


@dataclass(frozen=True)
class Request:
    study: Study
    scan: Scan
    subject: Subject | None
    """None for a case that is not in memory; the worker reads it."""
    settings: Settings
    call: Caller[Any] = here
    """Where torch runs."""
    or_roi_scale: bool = False
    """Whether an ROI-scale model may score a needle that lies where the chosen one cannot."""


class OtherModelError(TrusError):
    """The chosen model cannot score this needle, and the one named here can."""

    def __init__(self, message: str, model_name: str = "") -> None:
        super().__init__(message)
        self.model_name = model_name


@dataclass(frozen=True)
class Answer:
    shown: Outline | results.ScoredFrame
    stored: Result
    device: str


def subject_of(case: Case) -> Subject | None:
    """Call on the thread that owns the case."""
    if not (case.loaded and case.saving.record.digest):
        return None
    needle = case.needle
    needle = PaintedNeedle(needle.inside.copy()) if isinstance(needle, PaintedNeedle) else needle
    return Subject(case.loaded, case.saving.record.digest, case.view.time_index, needle)


def run(request: Request, progress: Progress) -> Answer:
    subject, settings = request.subject or _read(request), request.settings
    image = subject.loaded.image
    if isinstance(image, Frame):
        return _score(request, subject, image, progress)
    assert image is not None
    model = Model.find(settings.gland_model)
    outline, device = request.call(
        partial(networks.outline, image, model, settings.device), progress
    )
    stored = results.stored_outline(outline, subject.digest, _digest(model))
    return Answer(outline, stored, device)


def _score(request: Request, subject: Subject, whole: Frame, progress: Progress) -> Answer:
    time = subject.time_index
    frame = replace(whole, pixels=whole.pixels[time][None], needle=subject.needle)
    model = _scoring_model(request, frame)  # A refusal need not wait for torch.
    if subject.needle is None:
        raise TrusError(NO_NEEDLE)
    work = partial(networks.score, frame, model, request.settings.device)
    score, device = request.call(work, progress)
    picture = picture_of(frame, 0) if time else subject.loaded.picture
    assert picture is not None
    scored = results.ScoredFrame(
        replace(score, time_index=time),
        results.input_key(frame, subject.needle),
        results.thumbnail(picture),
    )
    return Answer(scored, results.stored_score(scored, subject.digest, _digest(model)), device)


def _scoring_model(request: Request, frame: Frame) -> Model:
    model = Model.find(request.settings.core_model)
    try:
        scorable_bag(frame, model.core_card)
    except UntrainedPositionError as error:
        if (other := roi_scale_model(frame)) is None:
            raise
        if not request.or_roi_scale:
            raise OtherModelError(str(error), other.card.name) from error
        return other
    return model


def _digest(model: Model) -> str:
    return file_digest(model.folder / WEIGHTS_FILE)


def _read(request: Request) -> Subject:
    restored = restore(request.study, request.scan, note=True)
    image, annotations = restored.loaded.image, restored.annotations
    if annotations is None or restored.record.digest is None:
        raise TrusError("there is no image to run a model on")
    needle = markup.needle(annotations, image, 0) if isinstance(image, Frame) else None
    return Subject(restored.loaded, restored.record.digest, 0, needle)
