"""Running a model in batches with torch, for GPUs."""

import threading

import torch
from torch import Tensor

from nightcc_cli.network.ensemble import MirrorEnsemble
from nightcc_cli.network.model_file import ModelFile
from nightcc_cli.network.weights import build_network
from nightcc_cli.runtime.arrays import Array

_MAX_BATCH = 1024


class TorchRunner:
    def __init__(self, model: ModelFile, paper_uncertainty: bool, device: str) -> None:
        self.device, self._max_batch, self._lock = device, _MAX_BATCH, threading.Lock()
        self.ensemble = MirrorEnsemble(build_network(model), paper_uncertainty).to(device)

    def __call__(self, views: list[Array]) -> Array:
        """As `MirrorEnsemble.forward`. A batch that does not fit in memory is halved."""
        done: list[Tensor] = []
        with self._lock:
            while (start := sum(map(len, done))) < len(views[0]):
                batch = [view[start : start + self._max_batch] for view in views]
                try:
                    done.append(self._run(batch))
                except torch.OutOfMemoryError:
                    if len(batch[0]) == 1:
                        raise
                    self._max_batch = len(batch[0]) // 2
        return torch.cat(done).numpy()

    @torch.inference_mode()
    def _run(self, views: list[Array]) -> Tensor:
        cuda = self.device == "cuda"
        tensors = (torch.from_numpy(view).pin_memory() if cuda else torch.from_numpy(view) for view in views)
        with torch.autocast("cuda", torch.float16, cuda):
            return self.ensemble(*(tensor.to(self.device, non_blocking=cuda) for tensor in tensors)).cpu()
