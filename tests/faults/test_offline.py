import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.evaluation import cohorts
from tests.training.tiny import options, tiny
from trusviewer.bundled import child_environment

EACH_COMMAND = """
import json, sys
from trusviewer.cli.app import main
for words in json.loads(sys.argv[1]):
    try:
        main(words)
    except SystemExit as stopped:
        assert not stopped.code, words
"""


@pytest.fixture
def watched(tmp_path):
    """Runs Python, and returns how it ended, the processes that were watched and what they used."""
    record, environment = tmp_path / "record", child_environment()
    paths = [str(Path(__file__).parent / "offline"), environment["PYTHONPATH"]]
    environment |= {"PYTHONPATH": os.pathsep.join(paths), "NETWORK_RECORD": str(record)}

    def run(*words):
        ended = subprocess.run(
            [sys.executable, "-c", *words],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        lines = record.read_text().splitlines()
        return ended, " ".join(lines), [line for line in lines if line.startswith("USED")]

    return run


def test_normal_use_opens_no_network_connection(
    watched, tmp_path, simulated_volumes, simulated_cores
):
    cores = cohorts.cores_of(simulated_cores)[:2]
    frame = min((cohorts.framed_cohort(tmp_path, simulated_cores, cores) / "frames").iterdir())
    for kind in ("images", "masks"):
        (tmp_path / "gland" / kind).mkdir(parents=True)
        shutil.copy(
            min((simulated_volumes / kind).iterdir()), tmp_path / "gland" / kind / "v.nii.gz"
        )
    commands = [
        ["segment", "gland/images/v.nii.gz", "-o", "mask.nrrd"],
        ["classify", frame],
        ["study", "add", "s.trus", "cohort"],
        ["report", "s.trus", "--patient", cores[0].patient_id, "-o", "report.pdf"],
        ["evaluate", "cores", "cohort"],
        ["evaluate", "glands", "gland"],
        ["train", "unet", "--data", simulated_volumes, "--out", "run", *options(tiny("unet"))],
        ["view", "gland/images/v.nii.gz", "--run", "--screenshot", "window.png"],
    ]
    ended, processes, used = watched(EACH_COMMAND, json.dumps(commands, default=str))
    assert (used, ended.returncode) == ([], 0), ended.stderr
    assert (processes.count("-m trusviewer.child"), processes.count("-m trusviewer.training")) == (
        2,
        1,
    )


def test_the_watch_sees_and_refuses_a_grandchilds_connection(watched):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        call = f"import socket; socket.socket().connect({listener.getsockname()})"
        _, _, used = watched(
            f"import subprocess, sys; subprocess.run([sys.executable, '-c', {call!r}])"
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert used == ["USED socket.__new__"]
