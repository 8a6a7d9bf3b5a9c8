"""Colour maths on tensors. Images are N x 3 x H x W in linear reference RGB, unless a function says otherwise."""

from functools import cache

import torch
from torch import Tensor

from nightcc_cli.colour.chroma import BRIGHTNESS
from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT

_MAX_LOG_CHROMA = 5.0


def _new_constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=torch.float32, device=device).view(-1, 1, 1)


_cached_constant = cache(_new_constant)


def constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    """N x 1 x 1. On a GPU it is made once, as a CUDA graph cannot hold a copy from the host."""
    return (_new_constant if device.type == "cpu" else _cached_constant)(values, device)


def daylight(like: Tensor) -> Tensor:
    return constant(tuple(REFERENCE_DAYLIGHT), like.device)


def unit(rgb: Tensor) -> Tensor:
    """Scale each pixel to length 1."""
    return rgb * (rgb.square().sum(1, keepdim=True) + 1e-20).rsqrt()


def from_log_chroma(uv: Tensor) -> Tensor:
    """Log-chroma about daylight (N x 2 x H x W) to unit reference RGB."""
    red, blue = uv.clamp(-_MAX_LOG_CHROMA, _MAX_LOG_CHROMA).exp().unbind(1)
    return unit(torch.stack([red, torch.ones_like(red), blue], 1) * daylight(uv))


def typical_level(image: Tensor) -> Tensor:
    """Each image's brightness (N x 1 x 1 x 1), little moved by lamps and not at all by masked pixels."""
    grey = image.mean(1, keepdim=True)
    shown = (grey > 0).to(grey.dtype).sum((2, 3), keepdim=True)
    return (grey.sqrt().sum((2, 3), keepdim=True) / shown.clamp(min=1.0)).square() + 1e-20


def angular_error(a: Tensor, b: Tensor) -> Tensor:
    """N x H x W degrees between unit colours, with a finite gradient at 0."""
    return 2 * torch.asin((((a - b).square().sum(1) + 1e-10).sqrt() / 2).clamp(max=0.999)) * (180 / torch.pi)


def surface(image: Tensor, light: Tensor) -> Tensor:
    """The white-balanced image: input over light, at unchanged brightness."""
    brightness = (light * constant(tuple(BRIGHTNESS), light.device) / daylight(light)).sum(1, keepdim=True)
    return image * brightness / light.clamp(min=0.01)
