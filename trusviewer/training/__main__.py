"""One process of a run's trainer: `python -m trusviewer.training RUN`."""

import gc
import os
import sys
import threading
import time
from pathlib import Path

from trusviewer.faults import watch
from trusviewer.jobs.process import SUPERVISED
from trusviewer.jobs.run import RunFolder


def _exit_when_told(run: RunFolder, pipe: int | None) -> None:
    """Exit when the supervisor's pipe closes, or under a scheduler when Stop leaves its mark."""
    if pipe is None:
        while not run.stop_mark.exists():
            time.sleep(0.5)
    else:
        os.read(pipe, 1)
    os._exit(1)


if __name__ == "__main__":
    watch()
    run, supervised = RunFolder(Path(sys.argv[1]).resolve()), SUPERVISED in sys.argv
    pipe = os.dup(0) if supervised else None
    # On Windows a child hangs if it inherits a pipe that is being read. Other ranks need it.
    if supervised and run.request().devices == 1:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_exit_when_told, args=[run, pipe], daemon=True).start()
    gc.disable()  # It would walk the libraries' objects again and again as they are imported.
    from trusviewer.training.runner import run_training

    gc.freeze()
    gc.enable()
    sys.exit(0 if run_training(run, cluster=not supervised) else 1)
