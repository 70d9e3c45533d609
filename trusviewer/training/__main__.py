"""One process of a run's trainer: `python -m trusviewer.training RUN`."""

import os
import sys
import threading
import time
from pathlib import Path

from trusviewer.faults import watch
from trusviewer.jobs.process import SUPERVISED
from trusviewer.jobs.run import RunFolder
from trusviewer.training.runner import run_training


def _end_with_supervisor(run: RunFolder) -> None:
    """Exit once standard input closes. The supervisor holds its other end."""
    pipe = os.dup(0)
    # On Windows a child hangs if it inherits a pipe that is being read. Other ranks need it.
    if run.request().devices == 1:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        os.read(pipe, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _end_when_stopped(run: RunFolder) -> None:
    """A scheduler's processes have no supervisor, so each one watches for Stop itself."""
    while not run.stop_mark.exists():
        time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    watch()
    run, supervised = RunFolder(Path(sys.argv[1]).resolve()), SUPERVISED in sys.argv
    if supervised:
        _end_with_supervisor(run)
    else:
        threading.Thread(target=_end_when_stopped, args=[run], daemon=True).start()
    sys.exit(0 if run_training(run, cluster=not supervised) else 1)
