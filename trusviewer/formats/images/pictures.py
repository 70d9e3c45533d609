"""PNG, JPEG and TIFF. Their dots per inch are for printing, and never count as a calibration."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngInfo
from PIL.TiffImagePlugin import TiffImageFile

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame, LazyPictures
from trusviewer.domain.geometry import SpacingSource
from trusviewer.formats.images.raster import NOTES_KEY, HeaderNotes, Raster, flat_raster, usable
from trusviewer.formats.limits import BoundedFile, check_size
from trusviewer.formats.unsupported import unreadable

warnings.filterwarnings("ignore", module="PIL")


def read_picture(path: Path) -> Raster | Frame:
    """Read a PNG, JPEG or TIFF file. A TIFF of several pages is read as a cine."""
    with _opened(path) as image:
        first, notes = _pixels(image), HeaderNotes.parse(image.info.get(NOTES_KEY))
        pages = _pages(image)
    if len(pages) == 1:
        return flat_raster(first, notes)

    def page(index: int) -> NDArray[Any]:
        with about(path), _opened(path) as image:
            image.seek(pages[index])
            pixels = usable(_pixels(image))
            if pixels.shape != first.shape:
                raise TrusError(f"page {index + 1} is not the size of the first")
            return pixels

    return Frame(LazyPictures(len(pages), page), None, SpacingSource.MISSING)


def _pages(image: Image.Image) -> Sequence[int]:
    """List the pictures in a file, without a TIFF's thumbnails."""
    if image.format != "TIFF":
        return range(getattr(image, "n_frames", 1) if image.format == "PNG" else 1)
    width = image.width
    return [n for n, page in enumerate(ImageSequence.Iterator(image)) if page.width > width / 2]


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with BoundedFile(path) as file, Image.open(file, formats=("PNG", "JPEG", "TIFF")) as image:
            yield image
    except Image.DecompressionBombError as error:
        raise TrusError("its header claims more than 178 million pixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError, KeyError) as error:
        if _has_rare_pixel_type(path):
            raise TrusError(
                "its pixel type, such as 64-bit or 12-bit, is not supported; save it as PNG or NRRD"
            ) from error
        raise unreadable(
            path, "not a PNG, JPEG or TIFF picture, or one that is damaged or cut short"
        ) from error


def _has_rare_pixel_type(path: Path) -> bool:
    """Whether Pillow failed on a TIFF's or JPEG's pixel type, which `Image.open` does not say."""
    for reader in (TiffImageFile, JpegImageFile):
        try:
            reader(path).close()
        except (OSError, ValueError, SyntaxError, TypeError) as error:
            if re.match("unknown (pixel mode|data organization)|cannot handle", str(error)):
                return True
    return False


def _pixels(image: Image.Image) -> NDArray[Any]:
    check_size(image.size, 4)
    upright = ImageOps.exif_transpose(image)
    if upright.mode in ("1", "L", "I", "F") or upright.mode.startswith("I;16"):
        return np.asarray(upright)
    if upright.mode == "P" and np.asarray(upright).max() < 16:  # A label map, coloured for viewing.
        colours = np.asarray(upright.convert("RGB"))
        if not colours[np.asarray(upright) == 0].any():
            return np.asarray(upright)
    colours = np.asarray(upright.convert("RGB"))
    if upright.mode in ("RGBA", "LA") and (colours == colours[0, 0]).all():
        opacity = np.asarray(upright.getchannel("A"))
        return opacity if np.ptp(opacity) else colours  # A mask may be drawn by opacity alone.
    return colours


def write_png(path: Path, raster: Raster) -> None:
    values, grid = raster.values, raster.grid
    if values.shape[1] > 1 or (len(values) > 1 and not raster.colour):
        raise TrusError("a PNG holds one picture; choose one with --frame, or write NIfTI or NRRD")
    picture = np.moveaxis(values[:, 0], 0, -1) if raster.colour else values[0, 0]
    if raster.notes.kind == "mask" and not raster.notes.segments:
        picture = picture * np.uint8(255)
    depth = np.uint8 if picture.max() <= 255 else np.uint16
    if not np.array_equal(picture, picture.clip(0, 65535).astype(depth)):
        raise TrusError("a PNG holds whole numbers from 0 to 65,535 only; write NIfTI or NRRD")
    info = PngInfo()
    spacing = grid.spacing_mm and grid.spacing_mm[:2]
    update = {"spacing_mm": spacing, "orientation": None}
    info.add_text(NOTES_KEY, raster.notes.model_copy(update=update).text())
    Image.fromarray(picture.astype(depth)).save(path, "PNG", pnginfo=info, compress_level=3)
