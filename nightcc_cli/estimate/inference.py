"""Running a model on previews. With the files beside it, the only part of `correct` that needs torch."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nightcc_cli import machine
from nightcc_cli.arrays import Array
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.devices import choose_device
from nightcc_cli.estimate.model_file import read_model
from nightcc_cli.estimate.uncertainty import angular_error, light_uncertainty
from nightcc_cli.estimate.unet import UNet, unit


class Runner:
    def __init__(self, network: UNet, device: torch.device, most: int | None = None) -> None:
        self.network, self.device = network.to(device), device
        # A CPU gains little from a batch, and its last bits would then depend on the batch's size.
        self._most = most or (1 if device.type == "cpu" else 1024)
        # It takes photos side by side instead, on the cores that torch's own threads leave free.
        self._threads = max(1, machine.cores() // torch.get_num_threads()) if self._most == 1 else 1
        self._pool = ThreadPoolExecutor(self._threads)

    def predict(self, images: Array, twins: Array, paper_uncertainty: bool = False) -> tuple[Array, Array]:
        """From the same photos at two sizes, each N x S x S x 3 in reference RGB: the light and its degrees of doubt.

        Both results are at the size of `twins`.
        """
        parts = min(self._threads, len(images))
        each = self._pool.map if parts > 1 else map
        shares = np.array_split(images, parts), np.array_split(twins, parts), [paper_uncertainty] * parts
        both = torch.cat(list(each(self._in_batches, *shares))).permute(0, 2, 3, 1).numpy()
        if not np.isfinite(both).all():
            raise NightccError("the model gave values that are not numbers; its file may be damaged")
        return both[..., :3], both[..., 3]

    def _in_batches(self, images: Array, twins: Array, paper_uncertainty: bool) -> Tensor:
        done: list[Tensor] = []
        while (start := sum(map(len, done))) < len(images):
            image, twin = (array[start : start + self._most] for array in (images, twins))
            try:
                done.append(self._run(self._on_device(image), self._on_device(twin), paper_uncertainty))
            except torch.OutOfMemoryError:
                if len(image) == 1:
                    raise
                self._most = len(image) // 2
        return torch.cat(done)

    def _on_device(self, images: Array) -> Tensor:
        batch, cuda = torch.from_numpy(images), self.device.type == "cuda"
        batch = (batch.pin_memory() if cuda else batch).to(self.device, non_blocking=cuda)
        return batch.permute(0, 3, 1, 2).contiguous()

    @torch.inference_mode()
    def _run(self, image: Tensor, twin: Tensor, paper_uncertainty: bool) -> Tensor:
        with torch.autocast("cuda", torch.float16, self.device.type == "cuda"):
            # The mirrored twin is a second opinion: the mean is more accurate, and disagreement is a warning.
            first, second = self.network(image), self.network(twin.flip(3))
            light, error = (
                functional.interpolate(values, twin.shape[2:], mode="bilinear")
                for values in (first.light, first.error[:, None])
            )
            light, other = unit(light), second.light.flip(3)
            doubt = torch.hypot((error[:, 0] + second.error.flip(2)) / 2, angular_error(light, other) / 2)
            light = unit(light + other)
            if paper_uncertainty:
                doubt = light_uncertainty(self.network, twin, light)
        return torch.cat([light, doubt[:, None]], 1).cpu()


@lru_cache(1)
def _runner(model: Path, device: str) -> Runner:
    return Runner(read_model(model).network, choose_device(device))


def load(model: Path, device: str) -> tuple[tuple[int, int], str]:
    """Get a model ready. Returns its two input sizes and the device chosen."""
    runner = _runner(model, device)
    return runner.network.architecture.view_sizes, runner.device.type


def predict(model: Path, device: str, views: list[Array], paper_uncertainty: bool) -> tuple[Array, Array]:
    return _runner(model, device).predict(views[0], views[1], paper_uncertainty)
