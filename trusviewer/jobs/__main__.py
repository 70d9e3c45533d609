"""The supervisor of one queued run: `python -m trusviewer.jobs RUN`."""

import sys
from contextlib import suppress
from pathlib import Path

from trusviewer.domain.errors import TrusError
from trusviewer.jobs.process import train
from trusviewer.jobs.run import RunFolder

if __name__ == "__main__":
    with suppress(TrusError):  # The run folder records why.
        for _ in train(RunFolder(Path(sys.argv[1])), queued=True):
            pass
