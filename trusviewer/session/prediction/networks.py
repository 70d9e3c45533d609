"""The work that needs torch. The window has it done in a child process; each imports torch late."""

from pathlib import Path

from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress
from trusviewer.domain.volume import Mask, Volume
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.base import AnyTask, Stored
from trusviewer.session.prediction.results import model_outline


def predicted(
    task: AnyTask, image: Volume | Frame, model: Model, setting: str, progress: Progress
) -> tuple[object, Stored, str]:
    """Return the output, its stored form, and the device that the setting led to.

    A mask is meshed here too, since that would hold up the window's threads.
    """
    from trusviewer.inference.device import choose_device

    output = task.run(image, model, device := choose_device(setting), progress)
    stored = task.pack(output, image)
    return model_outline(output, image) if isinstance(output, Mask) else output, stored, str(device)


def imported(checkpoint: Path, _: Progress) -> Model:
    from trusviewer.inference.importing import import_checkpoint

    return import_checkpoint(checkpoint)


def downloaded(name: str, progress: Progress) -> Model:
    from trusviewer.inference.importing import download_model

    return download_model(name, progress)
