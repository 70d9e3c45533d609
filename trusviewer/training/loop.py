"""The training loop: updates, validation, checkpoints, resuming and choosing the best epoch."""

import io
import math
import pickle
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.atomic import replacing
from trusviewer.inference.card import AnyCard
from trusviewer.inference.weights import suits_cpu_bfloat16, to_channels_last
from trusviewer.jobs.run import CHECKPOINT
from trusviewer.training.batch_random import BatchRandom
from trusviewer.training.job import Job
from trusviewer.training.optimisers import OPTIMISERS, plateau_factor, rate_factor

B = TypeVar("B")
Scores = dict[str, float | None]
_LEAST_UPDATES = 6
_NAN_CHECK_STEPS = 20  # Each check makes the processor wait for the GPU.


class Rate(NamedTuple):
    part: nn.Module
    peak: float
    warmup_share: float


@dataclass(frozen=True)
class Method(Generic[B]):
    """What differs between training methods."""

    network: nn.Module
    card: AnyCard
    draws_an_epoch: int
    draw: Callable[[BatchRandom], B]
    loss: Callable[[B], Tensor]
    """The loss of one batch. It runs in mixed precision, if the hardware and the sizes allow."""
    validate: Callable[[], Scores]
    """Scores the validation cases. `dice` or `auroc` chooses the best epoch; `loss` breaks ties."""
    rates: Sequence[Rate] = ()
    """The learning rate of each part. If empty, the whole network has the settings' rate."""
    in_evaluation: Sequence[nn.Module] = ()
    """Parts whose norms keep their running statistics."""


def merit(scores: Scores) -> list[float]:
    """Rank an epoch. AUROC is rounded, so that the loss decides between near-equal epochs."""
    return [scores.get("dice") or round(scores.get("auroc") or 0, 2), -(scores.get("loss") or 0)]


class _Step(nn.Module):
    """Makes a whole loss one `forward`, which is what Fabric wraps for precision and processes."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, loss: Callable[[], Tensor]) -> Tensor:
        return loss()


def fit(job: Job, method: Method[B]) -> Scores:
    """Train, leave the best epoch's weights in the network, and return its validation scores.

    Every epoch seeds itself, so a run resumed from a checkpoint follows the same path.
    """
    if not suits_cpu_bfloat16(method.card):
        in_float32 = torch.autocast("cpu", enabled=False)
        method = replace(method, loss=in_float32(method.loss), validate=in_float32(method.validate))
    loop = _Loop(job, method)
    settings, state = job.settings, loop.state
    epochs, patience = settings.epochs, settings.patience
    while (epoch := state["epochs_done"] + 1) <= epochs and not (
        patience and state.get("best_epoch", epochs) + patience < epoch
    ):
        loss = loop.train_epoch(epoch - 1)
        due = epoch % settings.validate_every == 0 or epoch == epochs
        scores = loop.validate(epoch) if due else {}
        state["epochs_done"] = epoch
        loop.save()
        job.report("epoch", part=job.part, epoch=epoch, epochs=epochs, loss=loss, validation=scores)
    if "best_weights" not in state:  # Resumed with fewer epochs than it had between validations.
        loop.validate(state["epochs_done"])
    method.network.load_state_dict(state["best_weights"])
    method.network.eval()
    return dict(state["best_scores"])


class _Loop(Generic[B]):
    def __init__(self, job: Job, method: Method[B]) -> None:
        settings, fabric, network = job.settings, job.fabric, method.network
        self._job, self._method = job, method
        self._rates = method.rates or [Rate(network, settings.learning_rate, settings.warmup_share)]
        step: nn.Module = _Step(to_channels_last(network, fabric.device))
        if fabric.world_size > 1 and fabric.device.type == "cuda":
            step = nn.SyncBatchNorm.convert_sync_batchnorm(step)
        groups = [{"params": rate.part.parameters()} for rate in self._rates]
        kind = OPTIMISERS[settings.optimizer]
        self._optimizer = kind(groups, weight_decay=settings.weight_decay)
        self._step, self._stepper = fabric.setup(step, self._optimizer)
        self.state = self._restored()

        self._share = math.ceil(settings.batch_size / fabric.world_size)
        batch = self._share * fabric.world_size
        self._steps = math.ceil(method.draws_an_epoch / batch)
        wanted = round(settings.accumulate * settings.batch_size / batch)
        self._accumulate = max(min(wanted, self._steps // _LEAST_UPDATES), 1)
        begun_at = self.state["epochs_done"] / settings.epochs
        self._progress = job.progress("Training", min(begun_at, 1), timed=True)

    def train_epoch(self, epoch: int) -> float:
        settings, fabric, method = self._job.settings, self._job.fabric, self._method
        rng, rank = np.random.default_rng([settings.seed, epoch]), fabric.global_rank
        torch.manual_seed(int(rng.integers(2**62)) + rank)
        mine = slice(rank * self._share, (rank + 1) * self._share)
        draws = BatchRandom(rng, self._share * fabric.world_size, fabric.device, mine, epoch)
        self._step.train()
        for part in method.in_evaluation:
            part.eval()
        total = torch.zeros((), device=fabric.device)
        torch.backends.cudnn.benchmark = True
        for first in range(0, self._steps, self._accumulate):
            count = min(self._accumulate, self._steps - first)
            for number in range(count):
                self._progress((epoch + (first + number) / self._steps) / settings.epochs)
                with fabric.no_backward_sync(self._step, enabled=number < count - 1):
                    loss = self._step(partial(method.loss, method.draw(draws)))
                    fabric.backward(loss / count)
                total += loss.detach()
            self._update((epoch + (first + count / 2) / self._steps) / settings.epochs)
            if first % _NAN_CHECK_STEPS < count and not total.isfinite():
                break
        torch.backends.cudnn.benchmark = False  # Validation has too many sizes to tune for each.
        if not all(each.isfinite().all() for each in (total, *method.network.parameters())):
            raise TrusError(f"the loss became NaN in epoch {epoch + 1}; lower learning_rate")
        return float(torch.as_tensor(fabric.all_reduce(total))) / self._steps

    def _update(self, done: float) -> None:
        settings = self._job.settings
        schedule, lowered = settings.schedule, self.state.get("plateau_factor", 1)
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate.peak * lowered * rate_factor(schedule, done, rate.warmup_share)
        if settings.clip_norm:
            nn.utils.clip_grad_norm_(self._method.network.parameters(), settings.clip_norm)
        self._stepper.step()
        self._stepper.zero_grad()

    def validate(self, epoch: int) -> Scores:
        """Validate and keep the best weights. One process scores, so all agree on when to stop."""
        settings, fabric, state = self._job.settings, self._job.fabric, self.state
        self._step.eval()
        with torch.no_grad(), fabric.autocast():
            scores = fabric.broadcast(self._method.validate() if fabric.is_global_zero else {})
        if "best_scores" not in state or merit(scores) >= merit(state["best_scores"]):
            weights = deepcopy(self._method.network.state_dict())
            state |= {"best_scores": scores, "best_weights": weights, "best_epoch": epoch}
        if settings.schedule == "plateau" and scores.get("loss") is not None:
            state["losses"] = [*state.get("losses", []), scores["loss"]]
            patience = math.ceil(settings.plateau_epochs / settings.validate_every)
            state["plateau_factor"] = plateau_factor(state["losses"], patience)
        return scores

    def save(self) -> None:
        if self._job.fabric.is_global_zero:
            now = {
                "weights": self._method.network.state_dict(),
                "optimizer": self._optimizer.state_dict(),
            }
            torch.save(self.state | now, packed := io.BytesIO())  # Its writer hides a full disk.
            with replacing(self._job.folder / CHECKPOINT) as scratch:
                scratch.write_bytes(packed.getbuffer())

    def _restored(self) -> dict[str, Any]:
        path = self._job.folder / CHECKPOINT
        if not path.exists():
            return {"epochs_done": 0}
        with about(path):
            try:
                state: dict[str, Any] = torch.load(path, "cpu", weights_only=True)
                self._method.network.load_state_dict(state.pop("weights"))
                self._optimizer.load_state_dict(state.pop("optimizer"))
            except (RuntimeError, EOFError, KeyError, pickle.UnpicklingError) as error:
                raise TrusError("the checkpoint is damaged") from error
        return state
