import platform
from collections.abc import Callable
from contextlib import closing
from importlib import metadata

from trusviewer import __version__
from trusviewer.bundled import bundled
from trusviewer.cli.options import Json
from trusviewer.cli.output import Result, as_lines, show
from trusviewer.domain.errors import TrusError, one_line
from trusviewer.domain.progress import Progress
from trusviewer.faults import log_path

_PACKAGES = ("torch", "numpy", "PySide6-Essentials", "pyqtgraph", "vtk", "SimpleITK", "pydicom")


def doctor(as_json: Json = False) -> None:
    """Say what works on this machine."""
    report: Result = {"trusviewer": __version__, "python": platform.python_version()}
    report["system"] = f"{platform.system()} {platform.machine()}"
    checks: dict[str, Callable[[], object]] = {
        "packages": lambda: {name: metadata.version(name) for name in _PACKAGES},
        "device": _device,
        "window": _window,
        "3d": _three_d,
        "models": _models,
    }
    for name, check in checks.items():
        try:
            report[name] = check()
        except Exception as error:  # Finding what is broken is this command's job.
            report[name] = f"does not work: {one_line(error)}"
    report["error_log"] = str(log_path())
    show(report, as_json, as_lines)


def _device() -> str:
    from trusviewer.inference.device import available_devices, choose_device
    from trusviewer.session.settings import Settings

    setting = Settings.load().device
    available = ", ".join(available_devices())
    return f"{choose_device(setting)} (setting: {setting}; available: {available})"


def _window() -> str:
    """Test Qt in a child process, because a bad driver or plug-in can crash it."""
    from trusviewer.child import WorkerProcess

    with closing(WorkerProcess("Qt crashed", quiet=True)) as child:
        return f"works ({child.call(_qt_platform)})"


def _qt_platform(_: Progress) -> str:
    try:
        from trusviewer.gui.shell.launch import open_application
    except ImportError as error:  # It names the system library that is missing.
        raise TrusError(one_line(error)) from error
    return open_application(needs_display=True).platformName()


def _three_d() -> str:
    from trusviewer.render.renderer import NO_OPENGL, opengl_works

    return "works" if opengl_works() else NO_OPENGL


def _models() -> list[str]:
    import torch

    from trusviewer.inference.model import Model
    from trusviewer.inference.weights import load_network

    models = [Model.find(folder) for folder in sorted(bundled("resources").glob("models/*"))]
    for model in models:
        load_network(model, torch.device("cpu"))
    return [model.card.credit for model in models]
