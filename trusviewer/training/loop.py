"""The training loop: schedule, checkpoints, resuming and choosing the best epoch."""

import math
import pickle
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trusviewer.domain.errors import TrusError, about
from trusviewer.formats.atomic import replacing
from trusviewer.training.job import Job

Scores = dict[str, float | None]


@dataclass(frozen=True)
class Method:
    """What differs between training methods."""

    network: nn.Module
    rates: dict[nn.Module, float]
    """The peak learning rate of each part of the network."""
    training_cases: int
    batch_loss: Callable[[nn.Module, np.random.Generator], Tensor]
    """Draws one batch of `batch_size` cases and returns its loss."""
    validate: Callable[[nn.Module], Scores]
    merit: Callable[[Scores], list[float]]
    """Orders validation scores; the epoch with the greatest is kept."""
    data_digest: str


def warm_cosine(done: float, warmup: float) -> float:
    """The learning rate's factor: up from 0 in a line until `warmup`, then a cosine down to 0."""
    if done < warmup:
        return done / warmup
    return (1 + math.cos(math.pi * (done - warmup) / (1 - warmup))) / 2


def fit(job: Job, method: Method) -> tuple[dict[str, Tensor], Scores]:
    """Train, and return the best epoch's weights and validation scores.

    Every epoch seeds itself, so a run resumed from a checkpoint follows the same path.
    """
    settings, fabric, network = job.settings, job.fabric, method.network
    groups = [{"params": part.parameters()} for part in method.rates]
    optimizer = torch.optim.AdamW(groups, weight_decay=settings["weight_decay"])
    epochs = settings["epochs"]
    wrapped, stepper = fabric.setup(network, optimizer)
    state = _restore(job, method, optimizer)
    steps = math.ceil(method.training_cases / (settings["batch_size"] * fabric.world_size))

    for epoch in range(state["epochs_done"], epochs):
        rng = np.random.default_rng([settings["seed"], epoch, fabric.global_rank])
        torch.manual_seed(int(rng.integers(2**63)))
        progress, total = job.progress(f"Epoch {epoch + 1} of {epochs}"), 0.0
        wrapped.train()
        for step in range(steps):
            done = (epoch * steps + step + 0.5) / (epochs * steps)
            progress(done)
            for group, rate in zip(optimizer.param_groups, method.rates.values(), strict=True):
                group["lr"] = rate * warm_cosine(done, settings["warmup_share"])
            loss = method.batch_loss(wrapped, rng)
            if not loss.isfinite():
                raise TrusError(f"the loss became NaN in epoch {epoch + 1}; lower learning_rate")
            stepper.zero_grad()
            fabric.backward(loss)
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            stepper.step()
            total += loss.item() / steps

        with torch.no_grad():
            scores = method.validate(network.eval())
        if "best_scores" not in state or method.merit(scores) >= method.merit(state["best_scores"]):
            state |= {"best_scores": scores, "best_weights": deepcopy(network.state_dict())}
        state |= {"epochs_done": epoch + 1, "weights": network.state_dict()}
        if fabric.is_global_zero:
            with replacing(job.run.checkpoint) as scratch:
                torch.save(state | {"optimizer": optimizer.state_dict()}, scratch)
        job.report("epoch", epoch=epoch + 1, epochs=epochs, loss=total, validation=scores)
    return state["best_weights"], state["best_scores"]


def _restore(job: Job, method: Method, optimizer: torch.optim.Optimizer) -> dict[str, Any]:
    if not job.run.checkpoint.exists():
        return {"epochs_done": 0, "data_digest": method.data_digest}
    with about(job.run.checkpoint):
        try:
            state: dict[str, Any] = torch.load(job.run.checkpoint, "cpu", weights_only=True)
        except (RuntimeError, EOFError, pickle.UnpicklingError) as error:
            raise TrusError("the checkpoint is damaged") from error
    if state["data_digest"] != method.data_digest:
        raise TrusError("the data has changed since this run began; start a new run")
    method.network.load_state_dict(state["weights"])
    optimizer.load_state_dict(state.pop("optimizer"))
    return state
