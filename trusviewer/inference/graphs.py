"""Replays many small GPU operations as one CUDA graph, which saves launching each."""

from collections.abc import Callable

import torch
from torch import Tensor

Work = Callable[..., tuple[Tensor, ...]]
_GRAPHS_KEPT = 4


class Replayed:
    """Calls `work`. On CUDA, input sizes that come twice running are recorded for replay."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._last_sizes: object = None
        self._graphs: dict[
            object, tuple[torch.cuda.CUDAGraph, list[Tensor], tuple[Tensor, ...]]
        ] = {}

    def __call__(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        sizes = tuple(each.shape for each in inputs)
        again, self._last_sizes = sizes == self._last_sizes, sizes
        if inputs[0].is_cuda and again and sizes not in self._graphs:
            self._record(sizes, [each.clone() for each in inputs])
        if sizes not in self._graphs:
            return self._work(*inputs)
        graph, slots, outputs = self._graphs[sizes]
        for slot, each in zip(slots, inputs, strict=True):
            slot.copy_(each)
        graph.replay()
        return tuple(each.clone() for each in outputs)

    def _record(self, sizes: object, slots: list[Tensor]) -> None:
        with torch.cuda.device(slots[0].device):
            graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):  # Libraries set themselves up once for each stream.
                self._work(*slots)
            with torch.cuda.graph(graph, stream=stream):
                outputs = self._work(*slots)
        self._graphs = dict([*self._graphs.items()][1 - _GRAPHS_KEPT :]) | {
            sizes: (graph, slots, outputs)
        }
