"""The ring of rows that all stages work on in place, so that no full-size float image ever exists."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nightcc_cli.runtime.arrays import Array, aligned_zeros, resize

BLOCK_ROWS = 16
BAND_ROWS = 8 * BLOCK_ROWS


@dataclass
class Stage:
    """`run(ring, top)` is given the next block, and hands on the block that starts `lag` rows above it.

    Row y is `ring[y % len(ring)]`, 3 x W float32. Blocks may lie partly or wholly outside the picture.
    """

    run: Callable[[Array, int], None]
    lag: int = 0


@dataclass
class Picture:
    """An image that can be read once, from the top, in bands of `BAND_ROWS` rows."""

    shape: tuple[int, ...]
    dtype: np.dtype[np.generic]
    bands: Iterator[Array]

    def whole(self) -> Array:
        pixels = np.empty(self.shape, self.dtype)
        for number, band in enumerate(self.bands):
            pixels[number * BAND_ROWS : number * BAND_ROWS + len(band)] = band
        return pixels

    def with_alpha(self, alpha: Array) -> "Picture":
        """`alpha` is from 0 to 1, at any size."""
        codes = (resize(alpha, self.shape) * np.iinfo(self.dtype.name).max + 0.5).astype(self.dtype)
        bands = (np.dstack([band, codes[n * BAND_ROWS :][: len(band)]]) for n, band in enumerate(self.bands))
        return Picture((*self.shape[:2], 4), self.dtype, bands)


def whole_blocks(count: int) -> int:
    return count + -count % BLOCK_ROWS


def finished_blocks(stages: Sequence[Stage], shape: tuple[int, ...]) -> Iterator[tuple[Array, int]]:
    """The ring and a block's first row, whenever another block has been through every stage."""
    lag = whole_blocks(sum(stage.lag for stage in stages))
    ring = aligned_zeros(lag + BLOCK_ROWS, 3, whole_blocks(shape[1]))
    for newest in range(0, shape[0] + lag, BLOCK_ROWS):
        top = newest
        for stage in stages:
            stage.run(ring, top)
            top -= stage.lag
        if newest >= lag:
            yield ring, newest - lag


def picture(
    stages: Sequence[Stage], shape: tuple[int, ...], dtype: np.dtype[np.generic], write: Callable[..., None]
) -> Picture:
    """`write(ring, top, out)` fills `out`, whose rows are flat, from a finished block."""

    def bands() -> Iterator[Array]:
        for ring, top in finished_blocks(stages, shape):
            at = top % BAND_ROWS
            if not at:
                band = np.empty((min(BAND_ROWS, shape[0] - top), *shape[1:]), dtype)
            write(ring, top, band.reshape(len(band), -1)[at : at + BLOCK_ROWS])
            if at + BLOCK_ROWS >= len(band):
                yield band

    return Picture(shape, dtype, bands())
