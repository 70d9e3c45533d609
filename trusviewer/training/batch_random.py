"""The random numbers of one batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

T = TypeVar("T")


@dataclass(frozen=True)
class BatchRandom:
    """Each call gives one draw for each sample that this process has of the batch.

    Every process draws for the whole batch and keeps its share, so that the batches do not
    depend on the number of processes.
    """

    rng: np.random.Generator
    total: int
    device: torch.device
    mine: slice | None = None
    epoch: int = 0

    def numbers(self, low: float, high: float, *shape: int) -> NDArray[np.float64]:
        return self.rng.uniform(low, high, (self.total, *shape))[self.mine or slice(None)]

    def normal(self, *shape: int) -> NDArray[np.float64]:
        return self.rng.standard_normal((self.total, *shape))[self.mine or slice(None)]

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return self.tensor(self.numbers(low, high, *shape))

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.tensor(self.numbers(0, 1, *shape) < probability)

    def signs(self, *shape: int) -> NDArray[np.float64]:
        return np.where(self.numbers(0, 1, *shape) < 0.5, -1.0, 1.0)

    def choice(self, items: Sequence[T]) -> list[T]:
        return [items[int(place)] for place in self.numbers(0, len(items))]

    def generators(self) -> list[np.random.Generator]:
        return [np.random.default_rng(int(seed)) for seed in self.numbers(0, 2**53)]

    def tensor(self, values: NDArray[Any]) -> Tensor:
        """Send an array to the device, without waiting for the work that is queued there."""
        tensor = torch.from_numpy(values.astype(np.float32) if values.dtype == float else values)
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)
