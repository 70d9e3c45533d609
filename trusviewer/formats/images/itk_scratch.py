"""Reads bytes with SimpleITK, which needs a file and, on Windows, a path that is all ASCII."""

import os
import tempfile
from pathlib import Path
from typing import Any


def read_with_itk(contents: bytes, name: str, image_io: str) -> Any:
    """The image that ITK makes of a file's contents. It raises RuntimeError if it cannot."""
    import SimpleITK as sitk

    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    parent = tempfile.gettempdir()
    if not parent.isascii():  # On Windows it holds the user's name.
        parent = os.environ.get("PROGRAMDATA", "C:\\ProgramData") if os.name == "nt" else "/tmp"
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        (scratch := Path(folder, name)).write_bytes(contents)
        return sitk.ReadImage(scratch, imageIO=image_io)
