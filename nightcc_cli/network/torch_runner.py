"""Running a model in batches with torch, for GPUs."""

import threading

import numpy as np
import torch
from torch import Tensor

from nightcc_cli.network.ensemble import MirrorEnsemble
from nightcc_cli.network.model_file import ModelFile
from nightcc_cli.network.replay import Batch, Replayed
from nightcc_cli.network.weights import build_network
from nightcc_cli.runtime.arrays import Array

_BATCH = 8


class TorchRunner:
    """On CUDA every batch is padded to one shape, which cuDNN plans for once and a graph replays."""

    def __init__(self, model: ModelFile, paper_uncertainty: bool, device: str) -> None:
        self.device, self._lock, self._is_cuda = device, threading.Lock(), device == "cuda"
        self.ensemble = MirrorEnsemble(build_network(model), paper_uncertainty).to(device)
        self._sides = dict(zip(("first_view", "second_view"), model.architecture.view_sizes, strict=True))
        self._use_batches_of(_BATCH)
        if self._is_cuda:  # cuDNN's plans belong to a thread, so one thread does all that comes before the graph
            while not self._replayed.is_captured:
                self([view[:1].numpy() for view in self._staged.values()])

    def _use_batches_of(self, size: int) -> None:
        self._size = size
        self._staged = {
            name: torch.ones(size, side, side, 3, pin_memory=self._is_cuda) for name, side in self._sides.items()
        }
        if self._is_cuda:
            self._replayed = Replayed(self._forward)

    def __call__(self, views: list[Array]) -> Array:
        """As `MirrorEnsemble.forward`. A batch that does not fit in memory is halved."""
        done: list[Array] = []
        with self._lock:
            while (start := sum(map(len, done))) < len(views[0]):
                batch = [view[start : start + self._size] for view in views]
                try:
                    done.append(self._run(batch))
                except torch.OutOfMemoryError:
                    if self._size == 1:
                        raise
                    self._use_batches_of(self._size // 2)
        return done[0] if len(done) == 1 else np.concatenate(done)

    def _forward(self, views: Batch) -> Tensor:
        with torch.autocast("cuda", torch.float16, self._is_cuda, cache_enabled=False):
            return self.ensemble(*views.values()).contiguous()

    @torch.no_grad()
    def _run(self, views: list[Array]) -> Array:
        count = len(views[0])
        for staged, view in zip(self._staged.values(), views, strict=True):
            staged.numpy()[:count] = view
        if not self._is_cuda:
            return self._forward({name: v[:count].to(self.device) for name, v in self._staged.items()}).cpu().numpy()
        planes = self._replayed({name: view.cuda(non_blocking=True) for name, view in self._staged.items()})[:count]
        return torch.empty(planes.shape, pin_memory=True).copy_(planes).numpy()
