"""The window's process for models. This imports little, so that it can be started before Qt."""

from trusviewer.child import WorkerProcess

_IMPORTS = (
    "trusviewer.inference.segment",
    "trusviewer.render.mesh",
    "trusviewer.session.prediction.networks",
)


def model_process() -> WorkerProcess:
    return WorkerProcess("the model's process stopped, perhaps for lack of memory", _IMPORTS)
