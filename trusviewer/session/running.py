"""Runs the right model on an entry. Runs on the model thread, which is where torch is imported."""

from dataclasses import dataclass

import numpy as np

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Volume
from trusviewer.formats.sources import Entry
from trusviewer.inference.bags import scorable_bag
from trusviewer.inference.card import Model
from trusviewer.session.case import ScoredFrame
from trusviewer.session.loading import Loaded, Outline, Stamp, load, outline_of, picture_of
from trusviewer.session.settings import Settings

_THUMBNAIL_SHAPE = (78, 128)


@dataclass(frozen=True)
class Request:
    entry: Entry
    loaded: Loaded | None
    """None for a case that is not in memory; the worker reads it."""
    time_index: int
    settings: Settings


@dataclass(frozen=True)
class Answer:
    result: Outline | ScoredFrame
    stamp: Stamp | None
    device: str


def run(request: Request, progress: Progress) -> Answer:
    loaded, settings = request.loaded or load(request.entry), request.settings
    image = loaded.image
    if image is None or not loaded.has_image:
        raise TrusError("there is no image to run a model on")
    model = Model.find(settings.gland_model if isinstance(image, Volume) else settings.core_model)
    if isinstance(image, Frame):
        scorable_bag(image, model.core_card)  # A refusal need not wait for torch.

    from trusviewer.inference.classify import classify
    from trusviewer.inference.device import choose_device
    from trusviewer.inference.segment import segment

    device = choose_device(settings.device)
    if isinstance(image, Volume):
        mask = segment(image, model, device, progress)
        return Answer(outline_of(mask, f"By {mask.made_by}"), loaded.stamp, str(device))
    score = classify(image, model, device, progress, request.time_index)
    picture = loaded.picture if request.time_index == 0 else picture_of(image, request.time_index)
    assert picture is not None
    for axis, wanted in enumerate(_THUMBNAIL_SHAPE):
        starts = np.unique(np.linspace(0, picture.shape[axis], wanted, endpoint=False).astype(int))
        counts = np.diff(starts, append=picture.shape[axis])
        picture = np.add.reduceat(picture, starts, axis) / np.expand_dims(counts, 1 - axis)
    return Answer(
        ScoredFrame(score, picture.astype(np.float32), image.simulated), loaded.stamp, str(device)
    )
