"""Running a model on previews. With the files beside it, the only part of `correct` that needs torch."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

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

    def predict(self, images: Array, paper_uncertainty: bool = False) -> tuple[Array, Array]:
        """From N x S x S x 3 in reference RGB: the light in that shape and space, and N x S x S degrees."""
        done: list[Tensor] = []
        while (start := sum(map(len, done))) < len(images):
            batch = torch.from_numpy(images[start : start + self._most])
            try:
                done.append(self._run(batch, paper_uncertainty))
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self._most = len(batch) // 2
        both = torch.cat(done).permute(0, 2, 3, 1).numpy()
        if not np.isfinite(both).all():
            raise NightccError("the model gave values that are not numbers; its file may be damaged")
        return both[..., :3], both[..., 3]

    @torch.inference_mode()
    def _run(self, batch: Tensor, paper_uncertainty: bool) -> Tensor:
        cuda = self.device.type == "cuda"
        image = (
            (batch.pin_memory() if cuda else batch).to(self.device, non_blocking=cuda).permute(0, 3, 1, 2).contiguous()
        )
        with torch.autocast("cuda", torch.float16, cuda):
            # The mirror image is a second opinion: the mean is more accurate, and disagreement is a warning.
            both = self.network(torch.cat([image, image.flip(3)]))
            (light, mirrored), (error, mirrored_error) = both.light.chunk(2), both.error.chunk(2)
            doubt = torch.hypot((error + mirrored_error.flip(2)) / 2, angular_error(light, mirrored.flip(3)) / 2)
            light = unit(light + mirrored.flip(3))
            if paper_uncertainty:
                doubt = light_uncertainty(self.network, image, light)
        return torch.cat([light, doubt[:, None]], 1).cpu()


@lru_cache(1)
def _runner(model: Path, device: str) -> Runner:
    return Runner(read_model(model).network, choose_device(device))


def load(model: Path, device: str) -> tuple[int, str]:
    """Get a model ready. Returns its input size and the device chosen."""
    runner = _runner(model, device)
    return runner.network.architecture.size, runner.device.type


def predict(model: Path, device: str, images: list[Array], paper_uncertainty: bool) -> tuple[Array, Array]:
    return _runner(model, device).predict(np.stack(images), paper_uncertainty)
