"""Tells a frame of noise from one of tissue, since a classifier gives noise a score too."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.inference.frame_pictures import grey_pictures

IS_NOISE = "not scored: it is noise"
_CELLS, _FAR = 32, 6
_MOST_GRAININESS = 0.75
_LINES, _PIECE = 32, 64
_LEAST_PULSE = 2.0
"""The power at RF's strongest frequency, over that at its weakest."""


def check_not_noise(frame: Frame, time_index: int) -> None:
    """Refuse RF that has no pulse's spectrum, and B-mode with no structure beyond its grain."""
    if frame.is_rf:
        if _is_white(frame.pixels[time_index]):
            raise TrusError(f"{IS_NOISE}, with no echoes of a pulse")
    elif is_only_grain(grey_pictures(frame)[time_index]):
        raise TrusError(f"{IS_NOISE} or even speckle, and shows no anatomy")


def is_only_grain(picture: NDArray[Any]) -> bool:
    """Whether a grey picture is noise or even speckle, with no anatomy."""
    return graininess(picture) > _MOST_GRAININESS


def graininess(picture: NDArray[Any]) -> float:
    """The mean squared difference of neighbouring patches, over that of distant ones.

    It is about 1 for noise, and far less for anatomy. Patches at the picture's edge, or beside a
    blank one, are left out. It is 0 where too few remain to tell.
    """
    from scipy import ndimage

    down, across = (max(side // _CELLS, 2) for side in picture.shape)
    rows, columns = picture.shape[0] // down, picture.shape[1] // across
    patches = picture[: rows * down, : columns * across].reshape(rows, down, columns, across)
    flat = patches.min(axis=(1, 3)) == patches.max(axis=(1, 3))
    blank = ndimage.maximum_filter(flat, 3, mode="constant", cval=True)
    means = np.where(blank, np.nan, patches.mean(axis=(1, 3), dtype=float))
    near, far = (
        np.concatenate([(each[lag:] - each[:-lag]).ravel() for each in (means, means.T)]) ** 2
        for lag in (1, _FAR)
    )
    return float(np.nanmean(near) / np.nanmean(far)) if (far > 0).sum() >= _CELLS * _FAR else 0.0


def _is_white(rf: NDArray[Any]) -> bool:
    lines = rf[: len(rf) // _PIECE * _PIECE, :: max(rf.shape[1] // _LINES, 1)]
    pieces = lines.T.reshape(-1, _PIECE).astype(float)
    power = (np.abs(np.fft.rfft(pieces)[:, 1:]) ** 2).sum(axis=0)
    return bool(power.max() < _LEAST_PULSE * power.min())
