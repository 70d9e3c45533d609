import atexit
import gc
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import platformdirs
import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from trusviewer import faults
from trusviewer.cli.app import main
from trusviewer.simulate.cores import EASY
from trusviewer.simulate.folders import write_core_folder, write_volume_folder

if not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.pop("WAYLAND_DISPLAY", None)

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


_OWN_SCREENS = bool(os.environ.get("DISPLAY") and shutil.which("Xvfb"))


def pytest_configure():
    """Windows on one screen take each other's focus, so each worker gets a virtual screen."""
    if _OWN_SCREENS and os.environ.get("PYTEST_XDIST_WORKER"):
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x1024x24", "-noreset"]
        command += ["-nolisten", "tcp"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        atexit.register(server.terminate)
        os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The collector would walk the libraries' objects again and again, now and in every test."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.collect()
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With no virtual screens, one worker runs all the windows."""
    for item in [] if _OWN_SCREENS else items:
        if Path(__file__).with_name("gui") in item.path.parents:
            item.add_marker(pytest.mark.xdist_group("screen"))


@pytest.fixture(autouse=True)
def private_user_folders(tmp_path_factory, monkeypatch):
    """No test, nor a process that it starts, touches the real user's settings."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("config", "data", "cache", "state"):
        folder = home / kind
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(folder))
        finder = "user_log_path" if kind == "state" else f"user_{kind}_path"
        below = "log" if kind == "state" else ""
        monkeypatch.setattr(
            platformdirs, finder, lambda name, at=folder, below=below, **_: at / name / below
        )
    return home


@pytest.fixture(autouse=True)
def take_log(private_user_folders, monkeypatch):
    """An unexpected error in any process fails the test, unless the test takes it from the log."""
    path = faults.log_path()
    monkeypatch.setenv(faults.DEBUG_VARIABLE, "1")

    def take():
        text = path.read_text(encoding="utf-8") if path.is_file() else ""
        if text:
            path.unlink()
        return text

    yield take
    if logged := take():
        pytest.fail(f"An unexpected error was logged:\n{logged}", pytrace=False)


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("TRUSVIEWER_REAL_DATA")):
        pytest.skip("TRUSVIEWER_REAL_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Gives a folder that the first worker to ask for it writes, and that tests only read."""
    home = tmp_path_factory.getbasetemp()
    home = home.parent if os.environ.get("PYTEST_XDIST_WORKER") else home

    def made(name, write):
        folder, done = home / name, home / f"{name}.done"
        with FileLock(home / f"{name}.lock"):
            if not done.exists():
                write(folder)
                done.touch()
        return folder

    return made


@pytest.fixture(scope="session")
def simulated_volumes(made_once):
    return made_once("volumes", lambda folder: write_volume_folder(folder, 6, seed=7))


@pytest.fixture(scope="session")
def simulated_cores(made_once):
    """48 easy cores: every cancer is plain to see, and every needle is where its frame says."""
    return made_once("cores", lambda to: write_core_folder(to, 48, seed=7, difficulty=EASY))


@pytest.fixture(scope="session")
def heatmap_runs(tmp_path_factory):
    """Twelve B-mode cores, a whole-frame model of such cores, and one that also needs PSA and age."""
    from tests import bmode_cores

    folder = tmp_path_factory.mktemp("heatmap")
    with pytest.MonkeyPatch.context() as patch:  # Training makes a key in the user's data folder.
        patch.setattr(platformdirs, "user_data_path", lambda name, **_: folder / name)
        more, options = bmode_cores.write_cores(folder / "more", 20), [bmode_cores.WELL_TESTED]
        return SimpleNamespace(
            cores=bmode_cores.write_cores(folder / "cores"),
            plain=bmode_cores.trained(more, folder / "plain", *options),
            clinical=bmode_cores.trained(
                more, folder / "clinical", *options, "psa=true", "age=true"
            ),
        )


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refusal(self):
        """The one line of a refused command."""
        assert (self.status, self.out) == (1, "")
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def cli(capfd):
    """Runs a command in this process, and captures what C libraries print too."""

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code, *capfd.readouterr())

    return run
