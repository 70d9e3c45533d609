import shutil
import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest

from tests.limits import files_up_to
from trusviewer import faults
from trusviewer.bundled import child_environment
from trusviewer.child import WorkerProcess

NAME = "Doe_Jane_0042"


def slip(name, progress=None):
    """Fails with the name in its message, in its cause's, in a note and in a path."""
    try:
        open(f"/absent/{name}.dcm")  # noqa: PTH123, SIM115
    except OSError as cause:
        error = KeyError(name)
        error.add_note(name)
        raise error from cause


def explained():
    try:
        slip(NAME)
    except KeyError as error:
        return faults.explain(error)


def check(shown, log, *elsewhere):
    assert "nexpected error" in shown
    assert f"logged in {faults.log_path()}" in shown
    assert ("test_log:" in log, "in slip\nKeyError\n" in log) == (True, True)
    assert NAME not in "".join((shown, log, *elsewhere))


@pytest.fixture(autouse=True)
def as_users_run_it(take_log, monkeypatch):
    monkeypatch.delenv(faults.DEBUG_VARIABLE)


def test_in_a_command(cli, take_log, monkeypatch, tmp_path):
    (tmp_path / f"{NAME}.nii").write_text("x")
    monkeypatch.setattr("trusviewer.formats.reading._decode", lambda source: slip(NAME))
    check(cli("info", tmp_path / f"{NAME}.nii").refusal(), take_log())


def test_in_a_child_process(take_log, capfd):
    with closing(WorkerProcess("it died")) as child, pytest.raises(faults.ExplainedError) as raised:
        child.call(partial(slip, NAME))
    check(faults.explain(raised.value), take_log(), *capfd.readouterr())


@pytest.mark.parametrize(
    "code",
    [
        "slip(NAME)",
        "import threading; threading.Thread(target=slip, args=[NAME]).start()",
        "type('A', (), {'__del__': lambda _: slip(NAME)})()",
    ],
)
def test_where_nothing_catches_it(take_log, code):
    program = f"from {__name__} import *; faults.watch(); {code}"
    child = subprocess.run(
        [sys.executable, "-c", program], env=child_environment(), capture_output=True, text=True
    )
    (line,) = child.stderr.splitlines()
    check(line, take_log())


def test_in_a_trainer_whose_run_folder_may_be_shared(
    take_log, capfd, monkeypatch, tmp_path, simulated_volumes
):
    from tests.training.tiny import tiny
    from trusviewer.jobs.recipes import Preset
    from trusviewer.jobs.request import new_request
    from trusviewer.jobs.run import RunFolder
    from trusviewer.training.runner import run_training

    data, run = shutil.copytree(simulated_volumes, tmp_path / NAME), RunFolder(tmp_path / "run")
    run.ask_for(new_request("gland-compact", data, Preset.COMPACT, tiny("gland-compact")), False)
    monkeypatch.setattr("trusviewer.training.job.Job.train", lambda _: slip(NAME))
    assert not run_training(run)
    shown = run.problems.read_text().rpartition("): ")[2]
    check(shown, take_log(), run.events.read_text(), *capfd.readouterr())


def test_the_log_is_bounded_and_a_full_disk_is_said(take_log, monkeypatch, capfd):
    monkeypatch.setattr(faults, "MAX_LOG_BYTES", 2000)
    for _ in range(100):
        explained()
    sizes = [path.stat().st_size for path in faults.log_path().parent.iterdir()]
    assert (len(sizes), max(sizes) < 2500) == (2, True)
    take_log()
    with files_up_to(0):
        assert "could not be logged" in explained()
    assert capfd.readouterr().err == ""
