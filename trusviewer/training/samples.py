"""The picture of a sample prediction that the Train workspace shows after each validation."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from trusviewer.domain.errors import TrusError
from trusviewer.formats.atomic import replacing
from trusviewer.training.job import Job

_SIZE = (360, 280)
_TRUTH, _PREDICTED = (240, 228, 66), (86, 180, 233)
"""The colours that Analyse gives them."""
_TINT = (255, 176, 0)


def _save(job: Job, picture: NDArray[np.uint8], caption: str) -> None:
    image = Image.fromarray(np.pad(picture, ((20, 0), (0, 0), (0, 0))))
    ImageDraw.Draw(image).text((4, 3), caption, font_size=12)
    # Windows cannot replace a file that the window is reading, and a picture is not worth a run.
    with suppress(TrusError), replacing(job.run.sample) as scratch:
        image.save(scratch)


def _enlarged(values: NDArray[np.floating], shape: tuple[float, float]) -> NDArray[np.float32]:
    """Resize `values` to fill the sample picture, with the aspect ratio of `shape`."""
    scale = min(_SIZE[1] / shape[0], _SIZE[0] / shape[1])
    size = (round(shape[1] * scale), round(shape[0] * scale))
    return np.asarray(
        Image.fromarray(values.astype(np.float32)).resize(size, Image.Resampling.BILINEAR)
    )


def _grey(values: NDArray[np.float32]) -> NDArray[np.uint8]:
    low, high = np.percentile(values, [1, 99.5])
    return (
        (255 * ((values - low) / (high - low or 1)).clip(0, 1))
        .astype(np.uint8)[..., None]
        .repeat(3, 2)
    )


def show_outline(
    job: Job, stack: NDArray[np.uint8], truth: NDArray[np.bool_], logits: NDArray[np.float32]
) -> None:
    """Draw the slice with the most gland, with the true outline solid and the predicted dashed."""
    index, shape = int(truth.sum(axis=(1, 2)).argmax()), (stack.shape[1], stack.shape[2])
    picture = _grey(_enlarged(stack[index].astype(float), shape))
    dashes = np.indices(picture.shape[:2]).sum(axis=0) % 8 < 5
    for field, colour, shown in (
        (truth[index] - 0.5, _TRUTH, True),
        (logits[index], _PREDICTED, dashes),
    ):
        inside = _enlarged(field, shape) > 0
        picture[inside & ~ndimage.binary_erosion(inside, iterations=2) & shown] = colour
    _save(job, picture, "Truth yellow; prediction dashed blue")


def show_core(
    job: Job, bmode: NDArray[np.floating], cells: NDArray[np.floating], caption: str
) -> None:
    """Draw a needle's surroundings, tinted by a value from 0 to 1 for each millimetre cell."""
    shape = cells.shape[0], cells.shape[1]
    tint = 0.6 * _enlarged(np.nan_to_num(cells), shape)[..., None]
    picture = _grey(_enlarged(bmode, shape)) * (1 - tint) + tint * _TINT
    _save(job, picture.astype(np.uint8), caption)
