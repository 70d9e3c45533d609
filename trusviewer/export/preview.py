"""Draws a picture with what an export would blank marked in red."""

import numpy as np
from numpy.typing import NDArray

from trusviewer.export.approvals import Approval
from trusviewer.export.deidentify import Examined
from trusviewer.export.scan_area import as_bytes

_RED = np.array([96, 16, 24], np.uint8)


def preview(examined: Examined, approval: Approval, show_blanked: bool) -> NDArray[np.uint8]:
    """Return RGB with the blanked part in red, solid unless `show_blanked` lets it show through."""
    picture = as_bytes(examined.picture, examined.picture)
    rgb = np.repeat(picture[..., None], 3, axis=2) if picture.ndim == 2 else picture
    blanked = rgb // 2 + _RED if show_blanked else _RED
    return np.where(approval.kept(examined.found)[..., None], rgb, blanked)
