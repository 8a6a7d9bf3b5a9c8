"""Shots as small training photos, decoded once into a cache."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from nightcc_cli.colour.chroma import unit
from nightcc_cli.data.sets.loading import map_shots, read_preview, read_sky_mask, read_truth
from nightcc_cli.data.sets.shot import Shot
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.runtime.arrays import Array, channel_max, resize, transform
from nightcc_cli.runtime.files import atomic

_CACHE_FORMAT = 1


@dataclass
class Photo:
    """A small image in reference RGB. `light` is 1 x 1 x 3 or a map, black where unknown."""

    image: Array
    light: Array
    sky: Array | None = None  # H x W, the share of each pixel that is sky
    source: Path = Path()

    def filled_light(self) -> Array:
        """The light, with its mean standing in where it is unknown."""
        return np.where(channel_max(self.light)[..., None] > 0, self.light, unit(self.light.sum((0, 1))))


def _cached_image(shot: Shot, reader: RawReader, size: int, cache: Path) -> tuple[Array, Array]:
    """The picture in reference RGB, and the matrix that took it there. It is larger than `size` to allow crops."""
    stat = shot.path.stat()
    key = repr((_CACHE_FORMAT, os.fsencode(shot.path.resolve()), stat.st_size, stat.st_mtime_ns, size, shot.encoding))
    path = cache / f"{xxhash.xxh3_128_hexdigest(key.encode())}.npy"
    with suppress(OSError, EOFError, ValueError), open(path, "rb") as file:
        return np.load(file), np.load(file)
    preview = read_preview(shot, reader)
    image = preview.for_network(min(size * 3 // 2, max(preview.usable.shape)))
    with atomic(path, overwrite=True) as file:
        np.save(file, image)
        np.save(file, preview.camera.to_reference)
    return image, preview.camera.to_reference


def load_photos(shots: Sequence[Shot], size: int, cache: Path, say: Callable[[str], None]) -> list[Photo]:
    """A shot that cannot be used is named and left out. An unlabelled photo's light is black."""

    def load(shot: Shot, reader: RawReader) -> Photo:
        image, to_reference = _cached_image(shot, reader, size, cache)
        if not image.any():
            raise NightccError("it is all black or all clipped")
        truth = read_truth(shot) if shot.truth else np.zeros((1, 1, 3), np.float32)
        truth = truth if truth.size == 3 else resize(truth, image.shape)
        sky = resize(read_sky_mask(shot.sky_mask), image.shape) if shot.sky_mask else None
        return Photo(image, unit(transform(truth, to_reference).clip(0)), sky, shot.path)

    photos = []
    for result in map_shots(load, shots):
        if isinstance(result, NightccError):
            say(f"left out {result}")
        else:
            photos.append(result)
    if shots and not photos:
        raise NightccError(f"none of the {len(shots)} shots could be used")
    return photos
