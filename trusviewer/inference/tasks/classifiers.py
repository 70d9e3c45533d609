"""Chooses between the two tasks that score a core: by its needle's ROIs, or from a whole map."""

from typing import Any

from trusviewer.inference.card import HeatmapCard
from trusviewer.inference.model import Model
from trusviewer.inference.tasks.base import AnyTask
from trusviewer.inference.tasks.core import CORE
from trusviewer.inference.tasks.heatmap import HEATMAP


def task_running(task: AnyTask, model: Model) -> AnyTask:
    """The task that runs a model which was chosen for `task`."""
    return HEATMAP if task is CORE and isinstance(model.card, HeatmapCard) else task


def task_that_stored(task: AnyTask, facts: dict[str, Any]) -> AnyTask:
    """The task that unpacks a result which a study holds under the name of `task`."""
    return HEATMAP if task is CORE and "cells" in facts else task
