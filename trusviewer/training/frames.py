"""Outlined B-mode frames, with the probe on top and on the pixels that inference uses."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.formats.reading import read, read_outline
from trusviewer.formats.sources import Entry
from trusviewer.inference.coarse import CPU
from trusviewer.inference.frame_outline import CoarsePicture, probe_on_top
from trusviewer.inference.model import DEFAULT_FRAME_MODEL, Model
from trusviewer.inference.patients import fingerprint
from trusviewer.inference.weights import load_network
from trusviewer.nets.frame_unet import FrameUNet
from trusviewer.rf.bmode import bmode_picture
from trusviewer.training.dataset import Example, digest_of
from trusviewer.training.glands import WHITE

LAYOUT = "calibrated frames in frames/, with masks of the same names in labels/"


@dataclass(eq=False)
class FrameExample(Example):
    """`pixels` is [2, frame, row, column] in 8 bits: the images, and each pixel's gland share."""


def load_frame(entry: Entry, pixel_mm: float, probe: str) -> FrameExample | None:
    frame = read(entry.source) if entry.source else None
    if not isinstance(frame, Frame):
        return None
    if entry.outline is None:
        raise TrusError("it has no mask of the same name in labels/")
    if frame.spacing_mm is None:
        raise TrusError("it has no pixel size; give it one with `trusviewer calibrate`")
    inside = read_outline(entry.outline, frame).inside_zyx[0]
    picture = (bmode_picture(frame) if frame.is_rf else frame).pixels[0]
    pair = upright_pair(
        picture,
        inside.T if frame.depth_first else inside,
        frame.spacing_mm,
        pixel_mm,
        "top" if frame.is_rf else probe,
    )
    label = digest_of([np.packbits(inside).tobytes()])
    return FrameExample(entry, frame.simulated, fingerprint(frame), label, pair[:, None])


def upright_pair(
    picture: NDArray[Any],
    inside: NDArray[np.bool_],
    spacing_mm: tuple[float, float],
    pixel_mm: float,
    probe: str,
) -> NDArray[np.uint8]:
    """[2, row, column]: a grey picture and its gland as a network sees them, the probe on top."""
    coarse = CoarsePicture.of(picture, spacing_mm, pixel_mm)
    if coarse is None:
        raise TrusError("it is blank, or too small to show a gland")
    pair = torch.stack([WHITE * coarse.image(picture), 255 * coarse.shrink(inside)])
    on_top = _probe_is_on_top(picture, spacing_mm) if probe == "find" else probe == "top"
    return (pair if on_top else pair.flip(1)).round().byte().numpy()


def _probe_is_on_top(picture: NDArray[Any], spacing_mm: tuple[float, float]) -> bool:
    model = Model.bundled(DEFAULT_FRAME_MODEL)
    coarse = CoarsePicture.of(picture, spacing_mm, model.frame_outline_card.pixel_mm)
    assert coarse is not None
    return probe_on_top(cast(FrameUNet, load_network(model, CPU)), coarse.image(picture))
