"""The two signals that a classifier may read, RF and B-mode, and which frames its card allows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError, about
from trusviewer.domain.frame import Frame
from trusviewer.domain.geometry import HOW_TO_CALIBRATE
from trusviewer.inference.card import SIGNAL_NAMES, ClassifierCard, Signal
from trusviewer.inference.frame_pictures import grey_pictures, tissue_window

RECIPE_FOR: dict[Signal, str] = {"rf": "trusformer-compact", "bmode": "frame-heatmap"}
"""The recipe to suggest to someone who has frames of a signal, and no model for them."""
HOW_TO_TRAIN = "Train a model on your own cores"
_COARSER = 1.5
"""How many times as large as its training frames' the pixels that a model scores may be."""
_LEAST_SIDE_MM = 12
"""A B-mode picture that is smaller each way has probably had its size given in centimetres."""
_GREY_MEAN, _GREY_DEVIATION = 0.4, 0.2
"""About those of the photographs that pretrained encoders have seen, on a scale of 0 to 1."""


def signal_of(frame: Frame) -> Signal:
    return "rf" if frame.is_rf else "bmode"


def spacing_of(frame: Frame) -> tuple[float, float]:
    """The frame's pixel size in millimetres, or a refusal that says how to give it one."""
    if frame.spacing_mm is None:
        raise TrusError(f"{frame.spacing_source}; {HOW_TO_CALIBRATE}")
    return frame.spacing_mm


def check_size(frame: Frame) -> None:
    if not frame.is_rf and frame.spacing_mm and max(frame.extent) < _LEAST_SIDE_MM:
        size = "{:.3g} x {:.3g} mm".format(*frame.extent)
        raise TrusError(
            f"at {size} it is too small for a scan, as if sized in cm, and needs the right pixel "
            f"size; {HOW_TO_CALIBRATE}"
        )


def standard_bmode(frame: Frame, time_index: int, shape: Sequence[int]) -> NDArray[np.float32]:
    """The B-mode within `tissue_window`, resized, with a fixed mean and standard deviation.

    So neither the scanner's gain nor the file's number type changes a score.
    """
    from PIL import Image

    if frame.quantity:
        raise TrusError(f"it is a map of {frame.quantity}, and not an ultrasound picture")
    picture = grey_pictures(frame)[time_index].astype(np.float32)
    if not np.isfinite(picture).all():
        raise TrusError("it holds values that are not numbers")
    if picture.min() == picture.max():
        raise TrusError("it is blank")
    size = shape[1], shape[0]
    grey = np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BILINEAR))
    standard = (grey - grey.mean()) / max(grey.std(), 1e-20)
    return np.asarray(standard * _GREY_DEVIATION + _GREY_MEAN, np.float32)


def check_allowed(frame: Frame, card: ClassifierCard) -> None:
    """Refuse a frame of another signal or of less detail, or a real one after only simulation."""
    signal = signal_of(frame)
    preset = " --preset compact" if signal == "bmode" else ""
    advice = (
        f"{HOW_TO_TRAIN} with `trusviewer train {RECIPE_FOR[signal]} --data YOUR_CORES "
        f"--out RUN{preset}`, then use RUN as the model"
    )
    if signal != card.signal:
        if not frame.pixels[0].any():  # Nothing tells such RF from B-mode.
            raise TrusError("not scored: it is blank")
        raise TrusError(
            f"not scored: this frame is {SIGNAL_NAMES[signal]}, and {card.name} scores "
            f"{SIGNAL_NAMES[card.signal]} frames only. {advice}"
        )
    if card.simulated_only and not frame.simulated:
        raise TrusError(
            f"not scored: {card.name} was trained only on simulation, and this frame is not marked "
            f"as simulated. {advice}"
        )
    tissue_window(frame)
    with about("not scored"):
        check_size(frame)
    if card.coarsest_mm and (pixel_mm := max(spacing_of(frame))) > _COARSER * card.coarsest_mm:
        raise TrusError(
            f"not scored: its pixels are {pixel_mm:.3g} mm, and {card.name} learned from detail "
            f"of {card.coarsest_mm:.3g} mm"
        )
