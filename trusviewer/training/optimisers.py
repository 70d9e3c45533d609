"""The optimisers and learning-rate schedules that the recipes name."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.optim import Optimizer


class NovoGrad(Optimizer):
    """Momentum on gradients that are scaled by a running norm of their whole layer's.

    v = b2 v + (1 - b2) |g|^2, starting at |g|^2; m = b1 m + g / sqrt(v) + decay w; w -= rate m.
    """

    def __init__(self, groups: Any, weight_decay: float, lr: float = 1e-3) -> None:
        super().__init__(groups, {"lr": lr, "betas": (0.95, 0.98), "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            first, second = group["betas"]
            for weight in (each for each in group["params"] if each.grad is not None):
                state, power = self.state[weight], weight.grad.square().sum()
                state["power"] = second * state.get("power", power) + (1 - second) * power
                push = weight.grad / (state["power"].sqrt() + 1e-8) + group["weight_decay"] * weight
                state["momentum"] = first * state.get("momentum", 0) + push
                weight.sub_(state["momentum"], alpha=group["lr"])


OPTIMISERS: dict[str, Callable[..., Optimizer]] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "adamw": partial(torch.optim.AdamW, fused=True),
    "novograd": NovoGrad,
}


def rate_factor(schedule: str, done: float, warmup: float) -> float:
    """Up in a line until `warmup`, from 0 or for one-cycle from a tenth; then level or a cosine."""
    if done < warmup:
        start = 0.1 if schedule == "one-cycle" else 0
        return start + (1 - start) * done / warmup
    if schedule in ("plateau", "constant"):
        return 1
    return (1 + math.cos(math.pi * (done - warmup) / (1 - warmup))) / 2


def plateau_factor(losses: list[float], patience: int) -> float:
    """A tenth for each stretch of `patience` validations in which the loss set no record."""
    factor, best, waited = 1.0, math.inf, 0
    for loss in losses:
        best, waited = (loss, 0) if loss < best else (best, waited + 1)
        if waited >= patience:
            factor, waited = factor / 10, 0
    return factor
