"""One process of a run's trainer: `python -m trusviewer.training RUN`."""

import os
import sys
import threading
from pathlib import Path

from trusviewer.faults import watch
from trusviewer.jobs.process import SUPERVISED
from trusviewer.jobs.run import RunFolder
from trusviewer.training.runner import carry_out


def _end_with_supervisor() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    watch()
    supervised = SUPERVISED in sys.argv
    if supervised:
        threading.Thread(target=_end_with_supervisor, daemon=True).start()
    sys.exit(0 if carry_out(RunFolder(Path(sys.argv[1]).resolve()), cluster=not supervised) else 1)
