"""Running a step as a CUDA graph. Launching a small network's kernels one by one takes longer than running them."""

from collections.abc import Callable

import torch
from torch import Tensor

Batch = dict[str, Tensor]
_WARM_UP_CALLS = 3


class Replayed:
    """`function` must keep to tensors of fixed shape on the GPU, and never read one back."""

    def __init__(self, function: Callable[[Batch], Tensor]) -> None:
        self._function, self._inputs, self._calls = function, Batch(), 0
        self._stream = torch.cuda.Stream()

    @property
    def is_captured(self) -> bool:
        return self._calls > _WARM_UP_CALLS

    def __call__(self, batch: Batch) -> Tensor:
        if batch.keys() != self._inputs.keys():
            self._inputs, self._calls = {name: torch.empty_like(tensor) for name, tensor in batch.items()}, 0
        for name, tensor in batch.items():
            self._inputs[name].copy_(tensor)
        self._calls += 1
        if self._calls <= _WARM_UP_CALLS:  # optimisers and cuDNN set themselves up on first use
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                output = self._function(self._inputs)
            torch.cuda.synchronize()
            return output
        if self._calls == _WARM_UP_CALLS + 1:
            self._graph = torch.cuda.CUDAGraph()
            # The loader's thread goes on pinning memory meanwhile.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._output = self._function(self._inputs)
        self._graph.replay()
        return self._output.clone()
