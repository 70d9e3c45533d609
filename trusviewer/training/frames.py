"""Outlined B-mode frames, with the probe on top and on the pixels that inference uses."""

from dataclasses import dataclass
from math import prod
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray

from trusviewer.domain.errors import TrusError
from trusviewer.evaluation.frames.reading import read_outlined
from trusviewer.formats.sources import Entry
from trusviewer.inference.coarse import CPU
from trusviewer.inference.frame_outline import CoarsePicture, probe_on_top
from trusviewer.inference.frame_pictures import grey_pictures, tissue_window
from trusviewer.inference.model import DEFAULT_FRAME_MODEL, Model
from trusviewer.inference.weights import load_network
from trusviewer.nets.frame_unet import FrameUNet
from trusviewer.training.dataset import Example, digest_of
from trusviewer.training.glands import WHITE

_PROBE_VOTES = 9
"""The frames of a cine that decide together which edge the probe is on."""


@dataclass(eq=False)
class FrameExample(Example):
    """`pixels` is [2, frame, row, column] in 8 bits: the images, and each pixel's gland share."""

    began_by: str | None
    """The credit of the model whose outline was corrected into this one."""
    scale_assumed: bool

    @property
    def count(self) -> int:
        return int(self.pixels.shape[1])


def load_frame(entry: Entry, pixel_mm: float, probe: str) -> FrameExample | None:
    """The outlined frames of a still or a cine. `probe` is the edge it is on, or `find`."""
    if (case := read_outlined(entry)) is None:
        return None
    frame, inside, spacing_mm = case.frame, case.truth.inside_zyx, case.frame.spacing_mm
    assert spacing_mm is not None
    greys, window = grey_pictures(frame), tissue_window(frame)
    pictures = [greys[index] for index in range(len(greys))]
    boxes = filter(None, (CoarsePicture.of(each, spacing_mm, pixel_mm) for each in pictures))
    if (coarse := max(boxes, key=lambda box: prod(box.shape), default=None)) is None:
        raise TrusError("it is blank, or too small to show a gland")
    planes = inside.swapaxes(1, 2) if frame.depth_first else inside
    images = torch.stack([WHITE * coarse.image(picture) for picture in pictures])
    shares = torch.stack([255 * coarse.shrink(plane[window]) for plane in planes])
    if inside.any() and not shares.any():
        raise TrusError("its mask lies outside the ultrasound picture")
    on_top = frame.is_rf or probe == "top"
    if probe == "find" and not frame.is_rf:
        on_top = _probe_is_on_top(pictures, spacing_mm)
    pair = torch.stack([images, shares])
    return FrameExample(
        entry,
        frame.simulated,
        case.fingerprint,
        digest_of([np.packbits(inside).tobytes(), repr(case.times).encode()]),
        (pair if on_top else pair.flip(2)).round().byte().numpy(),
        case.truth.made_by,
        case.scale_assumed,
    )


@torch.inference_mode()
def _probe_is_on_top(pictures: list[NDArray[Any]], spacing_mm: tuple[float, float]) -> bool:
    model, votes = Model.bundled(DEFAULT_FRAME_MODEL), []
    network = cast(FrameUNet, load_network(model, CPU))
    for picture in pictures[:: len(pictures) // _PROBE_VOTES + 1]:
        if coarse := CoarsePicture.of(picture, spacing_mm, model.frame_outline_card.pixel_mm):
            votes.append(probe_on_top(network, coarse.image(picture)))
    return 2 * sum(votes) >= len(votes)
