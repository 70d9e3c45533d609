"""Runs the right model on a scan. Runs on the model thread, which is where torch is imported."""

from dataclasses import dataclass, replace

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.needle import Needle, PaintedNeedle
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Volume
from trusviewer.formats.digest import file_digest
from trusviewer.inference.bags import NO_NEEDLE, scorable_bag
from trusviewer.inference.card import WEIGHTS_FILE, Model
from trusviewer.session import results
from trusviewer.session.case import Case
from trusviewer.session.loading import Loaded, Outline, outline_of, picture_of
from trusviewer.session.records import restore
from trusviewer.session.settings import Settings
from trusviewer.study import markup
from trusviewer.study.scans import Scan
from trusviewer.study.study import Result, Study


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


@dataclass(frozen=True)
class Answer:
    shown: Outline | results.ScoredFrame
    stored: Result
    device: str


def subject_of(case: Case) -> Subject | None:
    """Call on the thread that owns the case."""
    if not (case.loaded and case.stored.digest):
        return None
    needle = case.needle
    needle = PaintedNeedle(needle.inside.copy()) if isinstance(needle, PaintedNeedle) else needle
    return Subject(case.loaded, case.stored.digest, case.time_index, needle)


def run(request: Request, progress: Progress) -> Answer:
    subject, settings = request.subject or _read(request), request.settings
    image = subject.loaded.image
    assert image is not None
    model = Model.find(settings.gland_model if isinstance(image, Volume) else settings.core_model)
    if isinstance(image, Frame):
        image = replace(image, needle=subject.needle)
        scorable_bag(image, model.core_card)  # A refusal need not wait for torch.
        if subject.needle is None:
            raise TrusError(NO_NEEDLE)

    from trusviewer.inference.classify import classify
    from trusviewer.inference.device import choose_device
    from trusviewer.inference.segment import segment

    device = choose_device(settings.device)
    if isinstance(image, Volume):
        mask = segment(image, model, device, progress)
        stored = results.stored_mask(mask, subject.digest, file_digest(model.folder / WEIGHTS_FILE))
        return Answer(outline_of(mask, f"By {mask.made_by}"), stored, str(device))
    score = classify(image, model, device, progress, subject.time_index)
    picture = (
        picture_of(image, subject.time_index) if subject.time_index else subject.loaded.picture
    )
    assert picture is not None
    scored = results.ScoredFrame(
        score, results.input_key(image, subject.needle), results.thumbnail(picture)
    )
    stored = results.stored_score(scored, subject.digest, file_digest(model.folder / WEIGHTS_FILE))
    return Answer(scored, stored, str(device))


def _read(request: Request) -> Subject:
    restored = restore(request.study, request.scan)
    image, annotations = restored.loaded.image, restored.annotations
    if annotations is None or restored.record.digest is None:
        raise TrusError("there is no image to run a model on")
    needle = markup.needle(annotations, image, 0) if isinstance(image, Frame) else None
    return Subject(restored.loaded, restored.record.digest, 0, needle)
