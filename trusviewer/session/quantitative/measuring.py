"""What the window, the API and the command line share: reading inputs, and wording a mean."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.value_map import ValueMap
from trusviewer.domain.volume import Mask
from trusviewer.formats.description import kind_of
from trusviewer.formats.masks.align import region_on
from trusviewer.formats.reading import Content, read
from trusviewer.session.loading.inputs import one_source


def as_frame(content: Content, role: str) -> Frame:
    if not isinstance(content, Frame):
        raise TrusError(f"the {role} is of the kind '{kind_of(content)}', and not RF")
    return content


def picture_mask(mask: Mask, frame: Frame, time_index: int) -> NDArray[np.bool_]:
    """A mask on a frame's grid, as [row, column] of one of its pictures."""
    plane: NDArray[np.bool_] = mask.inside_zyx[min(time_index, len(mask.inside_zyx) - 1)]
    return plane.T if frame.depth_first else plane


def read_region(path: Path, frame: Frame, time_index: int) -> NDArray[np.bool_]:
    """Everything that a mask file marks on one picture of a frame."""
    with about(path):
        mask = read(one_source(path, None))
        if not isinstance(mask, Mask):
            raise TrusError(f"it is of the kind '{kind_of(mask)}', and not a mask")
        return picture_mask(region_on(frame, mask), frame, time_index)


def mean_words(values: ValueMap, region: str, inside: NDArray[np.bool_]) -> str:
    mean, share = values.mean_in(inside)
    if not share:
        return f"Mean in the {region}: none, as the map is blank there"
    blank = f" ({1 - share:.0%} of it is blank)" if share < 0.995 else ""
    return f"Mean in the {region}: {values.text(mean)}{blank}"
