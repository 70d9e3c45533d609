"""Keeps only an image's scan area, since the rest of a scanner's screen may name the patient."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.screen import ScreenLayout
from trusviewer.domain.volume import Mask, Volume
from trusviewer.export import approvals
from trusviewer.export.approvals import Approval
from trusviewer.export.blanking import Image, blanked, window, without_identity
from trusviewer.export.scan_area import Pictures, ScanArea, find_scan_area, has_text

HOW_TO_APPROVE = (
    "look at it in File > Preview what an export holds, or with `trusviewer study layouts` and "
    "`study approve`"
)


class HeldBackError(TrusError):
    """An image whose scan area cannot be found safely, and that nobody has looked at."""


@dataclass(frozen=True, eq=False)
class Examined:
    """An image's scan area, before any approval is applied."""

    layout: str
    scanner: str
    found: ScanArea
    picture: NDArray[Any]
    """The picture that stands for the image in a preview."""
    axis_zyx: int = 0
    """The axis along which a volume's pictures are stacked."""


def examine(image: Frame | Volume) -> Examined | None:
    """Find an image's scan area and layout. Return None for RF, which is not a screen capture."""
    if isinstance(image, Volume) and image.sweep:  # Text is found where it is still text.
        image = image.sweep.cine
    if isinstance(image, Frame):
        if image.is_rf:
            return None
        first, found = image.pixels[0], find_scan_area(image.pixels, image.layout)
        return Examined(
            approvals.layout_name(first, image.layout), image.layout.scanner, found, first
        )
    axis = _stacking_axis(image)
    slices = np.moveaxis(image.voxels_zyx, axis, 0)
    header = image.layout if axis == 0 else ScreenLayout(image.layout.scanner)
    middle = slices[len(slices) // 2]
    found = find_scan_area(slices, header, volume=True)
    return Examined(
        approvals.layout_name(middle, header),
        header.scanner,
        found,
        _shown(slices, middle, found),
        axis,
    )


def _shown(pictures: Pictures, typical: NDArray[Any], found: ScanArea) -> NDArray[Any]:
    """Return `typical` or, if there is a concern, the pictures' maximum, which shows any text."""
    if found.concern is None:
        return typical
    return reduce(np.maximum, (pictures[index] for index in range(len(pictures))))


def _stacking_axis(volume: Volume) -> int:
    """Return the [z, y, x] axis along which screen captures are stacked, judged by their text."""
    voxels = volume.voxels_zyx
    if volume.layout.tissue:
        return 0
    showing_text = (axis for axis in (1, 2) if _shows_text(voxels, axis))
    other = next(showing_text, 0)
    return 0 if other and _shows_text(voxels, 0) else other


def _shows_text(voxels: NDArray[Any], axis: int) -> bool:
    return has_text(voxels.max(axis=axis)) or has_text(voxels.min(axis=axis))


def scan_area_only(image: Image) -> Image:
    """Blank all but the scan area, or raise `HeldBackError`. A cine has one area throughout."""
    if (examined := examine(image)) is None:
        return image
    approval = approvals.recall(examined.layout) or Approval()
    if doubt := approval.open_doubt(examined.found.concern):
        raise HeldBackError(f"held back, as {doubt} (layout {examined.layout}); {HOW_TO_APPROVE}")
    return blanked(image, approval.kept(examined.found), examined.axis_zyx)


def for_file(image: Frame | Volume | Mask) -> Frame | Volume | Mask:
    """What `convert`, `reconstruct` and `api.save` write, unless they are to keep identity.

    A sweep whose frames show text keeps only its scan area, since nothing finds it once rebuilt.
    """
    if not (isinstance(image, Volume) and (sweep := image.sweep)):
        return without_identity(image)
    frames = (sweep.picture(n)[window(sweep.geometry.box)] for n in (0, len(sweep) // 2, -1))
    if not any(map(has_text, frames)):
        return image
    try:
        return scan_area_only(image)
    except HeldBackError as error:
        raise TrusError(
            f"its frames show text, and it is {error}. Or write it with that text, which may "
            "name the patient, by --keep-identity"
        ) from error


def for_figure(image: Image) -> Image:
    """Blank all but the scan area without ever refusing, since a person sees the figure."""
    if (examined := examine(image)) is None:
        return image
    approval = approvals.recall(examined.layout) or Approval()
    return blanked(image, approval.kept(examined.found), examined.axis_zyx)
