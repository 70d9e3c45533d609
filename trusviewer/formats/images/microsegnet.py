"""The names in MicroSegNet's public data set, whose NIfTI stacks are frames and not volumes.

The frames of a stack fan round the probe at angles that its file does not give.
"""

import re
from pathlib import Path

FRAME_WIDTH_MM = 46.08
"""The width of an ExactVu frame. It sets a model's scale where a header has none, and no more."""
_NAME = r"_(?P<case>(train|test)_\d+)\.nii(\.gz)?"
_SCAN = re.compile(f"microUS{_NAME}", re.IGNORECASE)
_ANNOTATION = re.compile(rf"(?P<reader>\w+)_annotation{_NAME}", re.IGNORECASE)


def is_scan(path: Path) -> bool:
    return bool(_SCAN.fullmatch(path.name))


def is_annotation(path: Path) -> bool:
    return bool(_ANNOTATION.fullmatch(path.name))


def scan_outlined_by_expert(path: Path) -> str | None:
    """The name of the scan that this file is the expert's outline of; None for any other file."""
    match = _ANNOTATION.fullmatch(path.name)
    return f"microUS_{match['case']}" if match and match["reader"].lower() == "expert" else None


def is_test_scan(path: Path) -> bool:
    match = _SCAN.fullmatch(path.name)
    return bool(match and match["case"].lower().startswith("test"))
