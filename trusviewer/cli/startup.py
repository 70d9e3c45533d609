"""Importing torch, which is most of a model command's time."""

import gc
import sys
from importlib import import_module


def import_torch() -> None:
    """Its objects live to the end, so looking for garbage among them wastes about a second."""
    if "torch" not in sys.modules:
        gc.disable()
        try:
            import_module("torch")
        finally:
            gc.freeze()
            gc.enable()
