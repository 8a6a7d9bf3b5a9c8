"""The paper's light uncertainty, and the tensor forms of the two operations that it is built from."""

import torch
from torch import Tensor

from nightcc_cli.colour.chroma import BRIGHTNESS
from nightcc_cli.estimate.unet import UNet, constant, daylight


def angular_error(a: Tensor, b: Tensor) -> Tensor:
    """Degrees between unit colours on axis 1, with a finite gradient at 0."""
    return torch.rad2deg(2 * torch.asin((((a - b).square().sum(1) + 1e-10).sqrt() / 2).clamp(max=0.999)))


def surface(image: Tensor, light: Tensor) -> Tensor:
    """The white-balanced image: input over light, at unchanged brightness."""
    brightness = (light * constant(tuple(BRIGHTNESS), light.device) / daylight(light)).sum(1, keepdim=True)
    return image * brightness / light.clamp(min=0.01)


def light_uncertainty(network: UNet, image: Tensor, light: Tensor) -> Tensor:
    """Algorithm 1, given its first pass: degrees from white of the light found in the corrected image."""
    white = daylight(image)
    return angular_error(network(surface(image, light) * white).light, white[None] / white.norm())
