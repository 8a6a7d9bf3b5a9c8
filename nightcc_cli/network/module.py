"""A model as a plain torch module that takes camera RGB, for use in other people's code."""

import os
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional

from nightcc_cli.colour.spaces import camera_for
from nightcc_cli.errors import NightccError
from nightcc_cli.network.chroma import unit
from nightcc_cli.network.model_file import read_model
from nightcc_cli.network.unet import Prediction, UNet
from nightcc_cli.network.weights import build_network
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.settings import MIN_USABLE_SHARE, NEARLY_CLIPPED, shipped_model


def _transformed(image: Tensor, matrix: Array) -> Tensor:
    return torch.einsum("dc,nchw->ndhw", image.new_tensor(np.ascontiguousarray(matrix)), image)


class LightEstimator(nn.Module):
    """`unet` with the steps before and after it. Gradients reach both its weights and the image."""

    def __init__(self, unet: UNet) -> None:
        super().__init__()
        self.unet = unet

    def preprocess(self, camera_rgb: Tensor, xyz_to_camera: ArrayLike | None = None) -> Tensor:
        """From N x 3 x H x W with white at 1, the network's small square input. Clipped and black pixels are masked."""
        if camera_rgb.ndim != 4 or camera_rgb.shape[1] != 3 or not camera_rgb.is_floating_point():
            raise NightccError("the images must be N x 3 x H x W floats, with white at 1")
        peak, size = camera_rgb.abs().amax(1, keepdim=True), self.unet.architecture.size
        usable = ((peak > 0) & (peak < NEARLY_CLIPPED)).to(camera_rgb.dtype)
        share, total = (functional.adaptive_avg_pool2d(x, size) for x in (usable, camera_rgb * usable))
        reference_rgb = _transformed(total / share.clamp(min=MIN_USABLE_SHARE), camera_for(xyz_to_camera).to_reference)
        # Unlike a product, this stops the infinite slopes that the network's roots have at black.
        return torch.where(share > MIN_USABLE_SHARE, reference_rgb.clamp(min=1e-9), 0)

    def forward(self, camera_rgb: Tensor, xyz_to_camera: ArrayLike | None = None) -> Prediction:
        """At the network's size, with the light in camera RGB."""
        light, error, sky_logits = self.unet(self.preprocess(camera_rgb, xyz_to_camera))
        return Prediction(unit(_transformed(light, camera_for(xyz_to_camera).from_reference)), error, sky_logits)


def load_module(model: str | os.PathLike[str] | None = None) -> LightEstimator:
    """The shipped model or a model file, on the CPU and in evaluation mode."""
    return LightEstimator(build_network(read_model(shipped_model() if model is None else Path(model)))).eval()
