"""trainers/slurm.sbatch, against stand-ins for srun and scontrol."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pytest

from tests.training.tiny import options, tiny
from trusviewer.bundled import bundled, child_environment
from trusviewer.jobs import process
from trusviewer.jobs.history import RunHistory, State
from trusviewer.jobs.run import RunFolder


@pytest.fixture
def sbatch(simulated_volumes, tmp_path):
    """Starts the script. Leaving the block kills all that the job started, as SLURM would."""

    @contextmanager
    def job(srun, *settings, tasks=1, nodes=1):
        for name, body in {
            "trusviewer": f'exec {sys.executable} -m trusviewer "$@" --device cpu',
            "python": f'exec {sys.executable} "$@"',
            "srun": srun,
            "scontrol": 'echo scontrol "$@"',
        }.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        slurm = {"SLURM_NTASKS_PER_NODE": str(tasks), "SLURM_NNODES": str(nodes)}
        slurm |= {"SLURM_JOB_ID": "42", "PATH": f"{tmp_path}:/usr/bin:/bin"}
        words = ["gland-compact", simulated_volumes, tmp_path / "run", *options(settings)]
        with (tmp_path / "out").open("w") as out:
            script = subprocess.Popen(
                ["bash", bundled("trainers") / "slurm.sbatch", *words],
                env=child_environment() | slurm,
                stdout=out,
                start_new_session=True,
            )
        try:
            yield script
        finally:
            with suppress(ProcessLookupError):
                os.killpg(script.pid, signal.SIGKILL)
            script.wait()

    return job


def test_the_script_prepares_a_run_and_is_not_requeued_without_progress(sbatch, tmp_path):
    for srun, status in (('echo "$@"', 0), ('echo "$@"; kill -USR1 $PPID; sleep 9', 138)):
        with sbatch(srun, "epochs=3", tasks=4, nodes=2) as script:
            assert script.wait(60) == status
        out = (tmp_path / "out").read_text()
        assert out.endswith(f"python -m trusviewer.training {tmp_path / 'run'}\n")
    request = RunFolder(tmp_path / "run").request()
    assert (request.devices, request.nodes, request.settings["epochs"]) == (4, 2, 3)


def test_a_job_goes_on_after_its_time_limit_until_it_is_stopped(sbatch, tmp_path):
    history = RunHistory(run := RunFolder(tmp_path / "run"))
    job = ('shift; exec "$@"', *tiny("gland-compact"), "epochs=100000")

    def next_epoch(script):
        while script.poll() is None:
            if epochs := [event["epoch"] for event in history.read() if "epoch" in event]:
                return epochs[0]
            time.sleep(0.05)
        pytest.fail(history.failure)

    with sbatch(*job) as script:
        assert next_epoch(script) == 1
        script.send_signal(signal.SIGUSR1)
        script.wait(60)
    assert (tmp_path / "out").read_text().endswith("scontrol requeue 42\n")
    with sbatch(*job) as script:
        history.read()
        finished = max(history.epochs[""])
        # The kill may fall between saving an epoch and reporting it.
        assert next_epoch(script) - finished in (1, 2)
        assert history.state is State.RUNNING
        process.stop(run)
        assert script.wait(60) == 1
        history.read()
        assert history.state is State.STOPPED
    assert "scontrol" not in (tmp_path / "out").read_text()
