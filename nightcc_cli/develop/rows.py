"""The ring of rows that all stages work on in place, so that no full-size float image ever exists."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, repeat

import numpy as np

from nightcc_cli.runtime.arrays import Array, aligned_zeros, resize

BLOCK_ROWS = 16
BAND_ROWS = 8 * BLOCK_ROWS
_PIPELINE_ROWS, _MIN_PIPELINED_PIXELS = 2 * BLOCK_ROWS, 2_000_000  # with less, handing over costs more than it saves
MAX_ROWS_APART = 2 * _PIPELINE_ROWS  # between what one stage writes and what the next reads, lag aside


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
        codes = resize(alpha, self.shape)
        if self.dtype.kind == "u":
            codes = (codes * np.iinfo(self.dtype.name).max + 0.5).astype(self.dtype)
        bands = (np.dstack([band, codes[n * BAND_ROWS :][: len(band)]]) for n, band in enumerate(self.bands))
        return Picture((*self.shape[:2], 4), self.dtype, bands)


def whole_blocks(count: int) -> int:
    return count + -count % BLOCK_ROWS


def finished_blocks(stages: Sequence[Stage], shape: tuple[int, ...], threads: int = 1) -> Iterator[tuple[Array, int]]:
    """The ring and a block's first row, whenever another block has been through every stage.

    With threads, all stages and the caller work at once, each a step behind the one before. The result is the same.
    """
    lags = [0, *accumulate(stage.lag for stage in stages)]
    lags[-1] = whole_blocks(lags[-1])
    step = _PIPELINE_ROWS if threads > 1 and shape[0] * shape[1] > _MIN_PIPELINED_PIXELS else 0
    ring = aligned_zeros(lags[-1] + (step * (len(stages) + 1) or BLOCK_ROWS), 3, whole_blocks(shape[1]))
    end = shape[0] + lags[-1]

    def tops(number: int, newest: int) -> range:
        first = newest - number * step
        return range(max(first, 0) - lags[number], min(first + (step or 1), end) - lags[number], BLOCK_ROWS)

    def advance(number: int, newest: int) -> None:
        for top in tops(number, newest):
            stages[number].run(ring, top)

    with ThreadPoolExecutor(threads, "develop") as pool:
        for newest in range(0, end + step * len(stages), step or BLOCK_ROWS):
            done = (pool.map if step else map)(advance, range(len(stages)), repeat(newest))
            if not step:
                list(done)
            yield from ((ring, top) for top in tops(len(stages), newest) if top >= 0)
            list(done)


def picture(
    stages: Sequence[Stage],
    shape: tuple[int, ...],
    dtype: np.dtype[np.generic],
    write: Callable[..., None],
    threads: int = 1,
) -> Picture:
    """`write(ring, top, out)` fills `out`, whose rows are flat, from a finished block."""

    def bands() -> Iterator[Array]:
        for ring, top in finished_blocks(stages, shape, threads):
            at = top % BAND_ROWS
            if not at:
                band = np.empty((min(BAND_ROWS, shape[0] - top), *shape[1:]), dtype)
            write(ring, top, band.reshape(len(band), -1)[at : at + BLOCK_ROWS])
            if at + BLOCK_ROWS >= len(band):
                yield band

    return Picture(shape, dtype, bands())
