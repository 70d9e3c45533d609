"""The supervisor of one queued run: `python -m trusviewer.jobs RUN`."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.faults import watch
from trusviewer.jobs.process import train
from trusviewer.jobs.run import RunFolder

if __name__ == "__main__":
    watch()
    if sys.platform != "win32":
        os.nice(5)  # Training takes every core, and the window comes first.
    with suppress(TrusError):  # The run folder records why.
        for _ in train(RunFolder(Path(sys.argv[1])), queued=True):
            pass
