"""The paper's light uncertainty."""

from torch import Tensor

from nightcc_cli.network.chroma import angular_error, daylight, surface, unit
from nightcc_cli.network.unet import UNet


def light_uncertainty(network: UNet, image: Tensor, light: Tensor) -> Tensor:
    """Algorithm 1, given its first pass: N x H x W degrees from white of the light found in the corrected image."""
    white = daylight(image)
    return angular_error(network(surface(image, light) * white).light, unit(white[None]))
