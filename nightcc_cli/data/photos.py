"""Shots as small training photos, decoded once into a cache."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from nightcc_cli.colour.chroma import unit
from nightcc_cli.data.sets.loading import map_shots, read_preview, read_sky_mask, read_truth
from nightcc_cli.data.sets.shot import Shot, stat_key
from nightcc_cli.errors import NightccError
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.runtime.arrays import Array, channel_max, resize, transform
from nightcc_cli.runtime.files import atomic

_CACHE_FORMAT = 2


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


def _decode(shot: Shot, reader: RawReader, size: int) -> list[Array]:
    """The picture and its light in reference RGB. They are larger than `size` to allow crops."""
    preview = read_preview(shot, reader)
    image = preview.for_network(min(size * 3 // 2, max(preview.usable.shape)))
    if not image.any():
        raise NightccError("it is all black or all clipped")
    truth = read_truth(shot, preview) if shot.truth else np.zeros((1, 1, 3), np.float32)
    truth = truth if truth.size == 3 else resize(truth, image.shape)
    return [image, unit(transform(truth, preview.camera.to_reference).clip(0))]


def _cached(shot: Shot, reader: RawReader, size: int, cache: Path) -> list[Array]:
    key = repr((_CACHE_FORMAT, stat_key(shot.path), shot.truth and shot.truth.key, size, shot.encoding))
    path = cache / f"{xxhash.xxh3_128_hexdigest(key.encode())}.npy"
    with suppress(OSError, EOFError, ValueError), open(path, "rb") as file:
        return [np.load(file), np.load(file)]
    arrays = _decode(shot, reader, size)
    with atomic(path, overwrite=True) as file:
        for array in arrays:
            np.save(file, array)
    return arrays


def load_photos(shots: Sequence[Shot], size: int, cache: Path, say: Callable[[str], None]) -> list[Photo]:
    """A shot that cannot be used is named and left out. An unlabelled photo's light is black."""

    def load(shot: Shot, reader: RawReader) -> Photo:
        image, light = _cached(shot, reader, size, cache)
        sky = resize(read_sky_mask(shot.sky_mask), image.shape) if shot.sky_mask else None
        return Photo(image, light, sky, shot.path)

    photos = []
    for result in map_shots(load, shots):
        if isinstance(result, NightccError):
            say(f"left out {result}")
        else:
            photos.append(result)
    if shots and not photos:
        raise NightccError(f"none of the {len(shots)} shots could be used")
    return photos
