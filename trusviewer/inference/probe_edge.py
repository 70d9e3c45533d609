"""Checks that a fan was rebuilt with the probe at the right edge of its frames."""

from typing import cast

import numpy as np
import torch

from trusviewer.domain.errors import TrusError
from trusviewer.domain.sweep import Sweep
from trusviewer.inference.frame_outline import CoarsePicture, probe_on_top
from trusviewer.inference.frame_pictures import grey_pictures
from trusviewer.inference.model import DEFAULT_FRAME_MODEL, Model
from trusviewer.inference.weights import load_network
from trusviewer.nets.frame_unet import FrameUNet

_FRAMES, _LEAST_ON_TOP = 9, 7


@torch.inference_mode()
def check_probe_edge(sweep: Sweep, device: torch.device) -> None:
    """Refuse a fan whose probe was assumed to be at the bottom, if its frames show it on top.

    Rebuilt the wrong way up, a gland can still be outlined, and is then half as large again.
    """
    if not sweep.probe_edge_assumed:
        return
    model, pictures = Model.bundled(DEFAULT_FRAME_MODEL), grey_pictures(sweep.cine)
    network, on_top = cast(FrameUNet, load_network(model, device)), 0
    for frame in (np.linspace(0.3, 0.7, _FRAMES) * len(sweep)).astype(int):
        picture = pictures[sweep.geometry.pictures[frame]]
        spacing_mm, pixel_mm = sweep.geometry.spacing_mm, model.frame_outline_card.pixel_mm
        if coarse := CoarsePicture.of(picture, spacing_mm, pixel_mm):
            on_top += probe_on_top(network, coarse.image(picture))
    if on_top >= _LEAST_ON_TOP:
        raise TrusError(
            "the probe seems to be at the top of its frames, and the fan was rebuilt with it at "
            "the bottom; say which, in Image > Sweep or with --probe-at top or bottom"
        )
