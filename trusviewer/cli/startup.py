"""Speeds up importing and unloading torch, which take most of a model command's time."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
_SLOW_TO_INFLATE = 2**22


def share_cores() -> None:
    """Shorten the busy wait of torch's threads, here and in children. Call before importing it.

    By default, torch's threads spin for milliseconds while they wait for each other. If the window
    or a training job has one of their cores, that makes a model several times slower.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")


@contextmanager
def importing_torch() -> Iterator[None]:
    """Pause garbage collection while torch is imported, which saves about a second."""
    if "torch" in sys.modules:
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def beside_torch(path: Path, read: Callable[[], T]) -> T:
    """Call `read`, importing torch meanwhile if `path` is a large compressed NIfTI file."""
    if not path.name.lower().endswith(".nii.gz") or path.stat().st_size < _SLOW_TO_INFLATE:
        return read()
    from concurrent.futures import ThreadPoolExecutor

    import_module("trusviewer.formats.images.nifti")  # Two threads must not import at once.
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(read)
        import_module("torch")
        return done.result()


@contextmanager
def leaving_quickly() -> Iterator[None]:
    """Make the process exit, after a success, without the slow unloading of torch.

    Threads are still joined, and exit handlers that were registered inside still run.
    """

    def leave() -> None:
        if succeeded and "torch" in sys.modules:
            sys.stdout.flush()
            os._exit(0)

    succeeded = False
    atexit.register(leave)
    try:
        yield
    except SystemExit as ending:
        succeeded = not ending.code
        raise


def device_name(device: str | None) -> str:
    """Return the name of the device that `--device`, or else the settings, selects."""
    from trusviewer.api import device_setting
    from trusviewer.inference.device import choose_device

    return str(choose_device(device_setting(device)))
