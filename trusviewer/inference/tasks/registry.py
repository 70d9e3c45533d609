"""The list of model tasks. A task listed here runs in the window and in batches, and is stored."""

from contextlib import suppress

from trusviewer.domain.errors import TrusError
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.base import AnyTask
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.frame import FRAME
from trusviewer.inference.tasks.gland import GLAND

TASKS: dict[str, AnyTask] = {task.name: task for task in (GLAND, CORE, FRAME)}


def tasks_for(content: object) -> list[AnyTask]:
    """The tasks that accept an image."""
    return [task for task in TASKS.values() if not task.refusal(content)]


def task_of(model: Model) -> AnyTask:
    """The task that a model's card is for."""
    for task in TASKS.values():
        with suppress(TrusError):
            task.card(model)
            return task
    raise TrusError(f"the model {model.card.name} is for no task that this version knows")
