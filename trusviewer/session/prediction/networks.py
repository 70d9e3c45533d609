"""The work that needs torch. The window has it done in a child process; each imports torch late."""

from pathlib import Path

from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Volume
from trusviewer.inference.model import Model
from trusviewer.inference.score import CoreScore
from trusviewer.session.loading.images import Outline, outline_of


def outline(volume: Volume, model: Model, setting: str, progress: Progress) -> tuple[Outline, str]:
    """With the device that the setting led to."""
    from trusviewer.inference.device import choose_device
    from trusviewer.inference.segment import segment

    mask = segment(volume, model, device := choose_device(setting), progress)
    return outline_of(mask, f"By {mask.made_by}"), str(device)


def score(frame: Frame, model: Model, setting: str, progress: Progress) -> tuple[CoreScore, str]:
    """With the device that the setting led to."""
    from trusviewer.inference.classify import classify
    from trusviewer.inference.device import choose_device

    return classify(frame, model, device := choose_device(setting), progress), str(device)


def imported(checkpoint: Path, _: Progress) -> Model:
    from trusviewer.inference.importing import import_checkpoint

    return import_checkpoint(checkpoint)


def downloaded(name: str, progress: Progress) -> Model:
    from trusviewer.inference.importing import download_model

    return download_model(name, progress)
