"""Saves a map of values on its frame's grid, so that other programs can lay it over the frame."""

from dataclasses import replace
from pathlib import Path

from trusviewer.domain.frame import Frame
from trusviewer.domain.value_map import ValueMap
from trusviewer.formats.writing import VOLUME_ENDINGS, check_name, write


def write_map(path: Path, values: ValueMap, frame: Frame) -> None:
    """One 32-bit float for each pixel of one picture, and NaN where the map is blank."""
    check_name(path, VOLUME_ENDINGS)
    pixels = values.on_frame(frame.shape)[None]
    write(path, replace(frame, pixels=pixels, is_rf=False, needle=None, quantity=values.label))
