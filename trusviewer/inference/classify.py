"""Scores the needle region of a frame by its ROIs. Call from one thread at a time."""

from functools import lru_cache, partial
from typing import cast

import torch
from torch import Tensor

from trusviewer.domain.errors import TrusError
from trusviewer.domain.frame import Frame
from trusviewer.domain.progress import Progress, unwatched
from trusviewer.inference.bags import NO_SIGNAL, Bag, scorable_bag
from trusviewer.inference.bmode_rois import roi_samples
from trusviewer.inference.card import CoreCard, DiscriminantSizes, Signal
from trusviewer.inference.device import batch_size
from trusviewer.inference.graphs import Replayed
from trusviewer.inference.model import Model
from trusviewer.inference.noise import check_not_noise
from trusviewer.inference.qus_lda import roi_echoes, score_echoes
from trusviewer.inference.resize import resize_planes
from trusviewer.inference.score import CoreScore
from trusviewer.inference.weights import load_network
from trusviewer.nets.core import CANCER, CoreNetwork
from trusviewer.nets.discriminant import QusDiscriminant
from trusviewer.nets.trusformer import TRUSformer

_CACHED_PIXELS = 2**17
"""How many ROI pixels one thread takes at a time, so that they stay in the CPU's cache."""


def prepare_rois(rois: Tensor, shape: tuple[int, int], signal: Signal = "rf") -> Tensor:
    """[n, rows, columns] of RF to [n, 1, *shape] in 0 to 1.

    Each ROI is resized, standardised, clipped to 4 deviations and stretched from its own minimum
    to its own maximum. A flat ROI becomes all 0. B-mode is only resized: its frame has been
    standardised, and how dark an ROI is beside the rest is evidence.
    """
    with torch.autocast(rois.device.type, enabled=False):  # Validation calls this in bfloat16.
        if signal == "bmode":
            return resize_planes(rois, shape)[:, None]
        resized = resize_planes(rois - rois.mean(dim=(1, 2), keepdim=True), shape).flatten(1)
    resized -= resized.mean(dim=1, keepdim=True)
    limit = 4 * resized.norm(dim=1, keepdim=True) / (resized.shape[1] - 1) ** 0.5
    low = resized.amin(dim=1, keepdim=True).maximum(-limit)
    high = resized.amax(dim=1, keepdim=True).minimum(limit)
    return resized.sub_(low).div_((high - low).clamp(min=1e-20)).clamp_(0, 1).view(-1, 1, *shape)


def classify(
    frame: Frame,
    model: Model,
    device: torch.device,
    progress: Progress = unwatched,
    time_index: int = 0,
) -> CoreScore:
    card = model.core_card
    bag = scorable_bag(frame, card)
    rois = torch.from_numpy(bag.grid.cut(roi_samples(frame, time_index), bag.positions))
    spans = rois.amax(dim=(1, 2)) - rois.amin(dim=(1, 2))
    empty = ~spans.isfinite()
    if frame.is_rf or not spans.any():  # A shadow can leave part of a B-mode needle black.
        empty |= spans == 0
    if flat := int(empty.sum()):
        raise TrusError(f"not scored: {flat} of the needle's {len(rois)} {NO_SIGNAL}")
    check_not_noise(frame, time_index)
    if isinstance(card.sizes, DiscriminantSizes):
        discriminant = cast(QusDiscriminant, load_network(model, device))
        echoes = roi_echoes(rois.numpy(), bag, card.sizes.window_samples)
        return score_echoes(echoes, bag, card, discriminant, time_index)
    network = cast(CoreNetwork, load_network(model, device))
    features = _bag_features(network, rois, bag, card, progress)
    positions = torch.from_numpy(bag.table_positions).to(device)
    outputs = (each.cpu() for each in _judge(network)(features, positions))
    logs, benign, cancer, pooled, *relevancy = outputs
    if not logs.isfinite().all():
        raise TrusError(f"not scored: {card.name} gave a result that is not a number")
    probability = float(logs[CANCER].exp())
    return CoreScore(
        probability,
        bag,
        benign.numpy(),
        cancer.numpy(),
        card,
        time_index,
        pooled.numpy(),
        relevancy=torch.stack(relevancy).numpy() if relevancy else None,
    )


@lru_cache(maxsize=2)
def _last_bag(
    network: CoreNetwork, shape: tuple[int, int], signal: Signal
) -> dict[tuple[int, int], tuple[Tensor, Tensor]]:
    """By position, the samples and features of each ROI that this network scored last time."""
    return {}


def _bag_features(
    network: CoreNetwork, rois: Tensor, bag: Bag, card: CoreCard, progress: Progress
) -> Tensor:
    """Encodes only the ROIs that the last bag lacked: a needle that moved a little keeps most.

    An ROI is known by its samples, so that no frame can be given another's features.
    """
    progress(0)
    last = _last_bag(network, card.roi_shape, card.signal)
    places = [(row, column) for row, column in bag.positions.tolist()]
    features = {
        number: last[place][1]
        for number, place in enumerate(places)
        if place in last and torch.equal(last[place][0], rois[number])
    }
    if new := [number for number in range(len(places)) if number not in features]:
        unknown = rois[new] if features else rois
        encoded = roi_features(network, unknown, card.roi_shape, progress, card.signal)
        features.update(zip(new, encoded, strict=True))
    last.clear()
    last.update({place: (rois[number], features[number]) for number, place in enumerate(places)})
    return torch.stack([features[number] for number in range(len(places))])


def judged(network: CoreNetwork, features: Tensor, positions: Tensor) -> tuple[Tensor, ...]:
    """A core's log probabilities, its benign and cancer maps, and its pooled features.

    TRUSformer's benign and cancer relevancy follow those.
    """
    with torch.enable_grad():
        reading = network.read(features.detach().requires_grad_(), positions)
        maps = network.roi_maps(reading)
    relevancy: tuple[Tensor, ...] = ()
    if isinstance(network, TRUSformer):
        maps, relevancy = network.roi_probabilities(features, positions), maps
    outputs = reading.log_probabilities, *maps, reading.pooled, *relevancy
    return tuple(each.detach().float() for each in outputs)


@lru_cache(maxsize=2)
def _judge(network: CoreNetwork) -> Replayed:
    return Replayed(partial(judged, network))


@torch.no_grad()
def roi_features(
    network: CoreNetwork,
    rois: Tensor,
    shape: tuple[int, int],
    progress: Progress = unwatched,
    signal: Signal = "rf",
) -> Tensor:
    """The backbone's features for raw ROIs, on the network's device."""
    backbone, pixels = network.backbone, shape[0] * shape[1]
    like = next(backbone.parameters())
    # The early layers' maps must fit a CPU's cache. The late layers' weights are the larger, and
    # are read once a batch.
    many = batch_size(like.device, pixels / 4 if like.is_cpu else pixels)
    few = max(_CACHED_PIXELS // pixels, 1) * torch.get_num_threads() if like.is_cpu else many
    batches, features = rois.split(many), []
    for number, batch in enumerate(batches):
        progress(number / len(batches))
        parts = batch.to(like.device).split(few)
        maps = [backbone.early(prepare_rois(part, shape, signal).to(like)) for part in parts]
        features.append(backbone.late(torch.cat(maps)))
    return torch.cat(features).float()
