"""Runs a whole-frame cancer model. Training prepares its frames here too."""

import math
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor

from trusviewer.domain.clinical import Clinical, Covariate
from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.inference.card import HeatmapCard
from trusviewer.inference.frame_edge import check_edge
from trusviewer.inference.frame_heatmap import FrameHeatmap
from trusviewer.inference.frame_pictures import tissue_window
from trusviewer.inference.model import Model
from trusviewer.inference.noise import check_not_noise
from trusviewer.inference.signals import spacing_of, standard_bmode
from trusviewer.inference.weights import load_network
from trusviewer.nets.heatmap import PIXELS_A_CELL, HeatmapNet

_MAX_PIXELS = 2**20


def prepare_frame(frame: Frame, pixel_mm: float, time_index: int = 0) -> Tensor:
    """A frame's B-mode on square pixels of `pixel_mm`, standardised: [1, 1, rows, columns]."""
    rows, columns = (
        max(round((side.stop - side.start) * step / pixel_mm / PIXELS_A_CELL), 1) * PIXELS_A_CELL
        for side, step in zip(tissue_window(frame), spacing_of(frame)[::-1], strict=True)
    )
    if rows * columns > _MAX_PIXELS:
        size = f"{columns * pixel_mm:.0f} x {rows * pixel_mm:.0f} mm"
        raise TrusError(f"at {size} it is too large for this model; check its spacing")
    return torch.from_numpy(standard_bmode(frame, time_index, (rows, columns)))[None, None]


def clinical_inputs(clinical: Clinical, covariates: Sequence[Covariate]) -> Tensor:
    """[1, covariates], each about 0 for a typical biopsy patient and about 1 across such men."""
    inputs = []
    for name in covariates:
        value = clinical.value(name)
        assert value is not None
        inputs.append(math.log((value + 1) / 8) / 0.6 if name == "psa" else (value - 65) / 8)
    return torch.tensor([inputs], dtype=torch.float32)


@torch.no_grad()
def probabilities(network: HeatmapNet, grey: Tensor, clinical: Tensor) -> tuple[Tensor, Tensor]:
    """The map and its features, from the mean of the frame's logits and its mirror image's."""
    device = network.device
    outputs = network(torch.cat([grey, grey.flip(3)]).to(device), clinical.to(device))
    logits, features = ((each[0] + each[1].flip(2)).float().cpu() / 2 for each in outputs)
    return logits[0].sigmoid(), features


def map_frame(
    frame: Frame, model: Model, card: HeatmapCard, device: torch.device, time_index: int
) -> FrameHeatmap:
    try:
        grey = prepare_frame(frame, card.pixel_mm, time_index)
    except TrusError as error:
        raise TrusError(f"not scored: {error}") from error
    check_not_noise(frame, time_index)
    if card.probe_edge:
        check_edge(grey[0, 0].numpy(), card.probe_edge, card.name)
    network = cast(HeatmapNet, load_network(model, device))
    covariates = card.sizes.covariates
    cells, features = probabilities(network, grey, clinical_inputs(frame.clinical, covariates))
    if not cells.isfinite().all():
        raise TrusError(f"not scored: {card.name} gave a result that is not a number")
    return FrameHeatmap(
        cells.numpy(),
        frame.shape,
        tissue_window(frame),
        spacing_of(frame),
        frame.clinical.only(covariates),
        card,
        time_index,
        features.numpy(),
    )
