"""Holding photos back, and judging a network on them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from nightcc_cli.colour.chroma import unit
from nightcc_cli.data.photos import Photo
from nightcc_cli.data.scenes.lamps import Lamps
from nightcc_cli.data.scenes.materials import Scans
from nightcc_cli.data.stream import Sampling, Stream, to_tensor
from nightcc_cli.network.chroma import angular_error
from nightcc_cli.network.replay import Batch
from nightcc_cli.network.unet import UNet
from nightcc_cli.runtime.arrays import channel_max, resize
from nightcc_cli.training.losses import labelled_mean

_SEED = 2**40  # beyond any seed that a run can be given
_MAX_REAL, _PIXELS_A_PASS = 1000, 1 << 17


def hold_back[Item](items: Sequence[Item], one_in: int) -> tuple[list[Item], list[Item]]:
    """Those to learn from and those held back. Neighbours often repeat a scene, so they go in runs."""
    if len(items) < 2:
        return list(items), list(items)
    run = max(1, min(20, len(items) // (4 * one_in)))
    held = [(len(items) - 1 - index) // run % one_in == 0 for index in range(len(items))]
    return [item for item, h in zip(items, held, strict=True) if not h], [
        item for item, h in zip(items, held, strict=True) if h
    ]


def as_shot(photos: Sequence[Photo], size: int) -> Batch:
    """Whole photos under their own light."""
    photos, shape = photos[:: len(photos) // _MAX_REAL + 1], (size, size)
    images, lights = [resize(p.image, shape) for p in photos], [unit(resize(p.light, shape)) for p in photos]
    weights = [(channel_max(light) > 0) & (channel_max(image) > 0) for image, light in zip(images, lights, strict=True)]
    return {"image": to_tensor(images), "light": to_tensor(lights), "weight": to_tensor(weights)}


def generated(kind: str, photos: Sequence[Photo], size: int, lamps: Lamps, scans: Scans, count: int) -> Batch:
    """A fixed batch that no run trains on. `kind` names one of Sampling's shares."""
    empty = Sampling(seed=_SEED, batch_size=count, rendered=0, skies=0, relit=0, night_augmented=0)
    return Stream(replace(empty, **{kind: 1}), size, photos, lamps=lamps, scans=scans)[0]  # type: ignore[arg-type]


@torch.no_grad()
def maps_for(network: UNet, images: Tensor) -> tuple[Tensor, Tensor]:
    """The lights (N x 3 x H x W) and each pixel's share of sky (N x H x W)."""
    device, lights, skies = next(network.parameters()).device, [], []
    for part in images.split(max(1, _PIXELS_A_PASS // images[0, 0].numel())):
        light, error, sky_logits = network(part.to(device))
        lights.append(light.cpu())
        skies.append((0 * error if sky_logits is None else sky_logits[:, 0].sigmoid()).cpu())
    return torch.cat(lights), torch.cat(skies)


def lights_for(network: UNet, images: Tensor) -> Tensor:
    return maps_for(network, images)[0]


def errors(network: UNet, batches: dict[str, Batch]) -> dict[str, float]:
    """Mean degrees on each batch."""
    return {
        name: float(labelled_mean(angular_error(lights_for(network, batch["image"]), batch["light"]), batch["weight"]))
        for name, batch in batches.items()
    }


def judge_on(batches: dict[str, Batch]) -> Callable[[UNet], dict[str, float]]:
    return lambda network: scored(errors(network, batches))


def scored(degrees: dict[str, float]) -> dict[str, float]:
    return degrees | {"score": float(np.mean(list(degrees.values())))}
