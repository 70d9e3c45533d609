"""Prepares a command to run torch: its threads, its import and its device."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def share_cores() -> None:
    """Shorten the busy wait of torch's threads, here and in children. Call before importing it.

    By default, torch's threads spin for milliseconds while they wait for each other. If the window
    or a training job has one of their cores, that makes a model several times slower.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")


@contextmanager
def importing_torch() -> Iterator[None]:
    """Pause garbage collection while torch is imported, and exempt its objects from then on.

    Otherwise the collector walks them again and again, and once more when the process exits.
    """
    if "torch" in sys.modules:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def device_name(device: str | None) -> str:
    """Return the name of the device that `--device`, or else the settings, selects."""
    from trusviewer.api import device_setting
    from trusviewer.inference.device import choose_device

    return str(choose_device(device_setting(device)))
