"""Resizing a picture as its rows go by, for --max-size and non-square pixels. It averages the display's light."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nightcc_cli.develop.encode import encode_row
from nightcc_cli.develop.rows import BAND_ROWS, BLOCK_ROWS, Picture, Stage, finished_blocks
from nightcc_cli.develop.tone import Tone, tone_row
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import inner, kernel


class _Windows(NamedTuple):
    """Each target pixel is the sum of `weights` times the source pixels from `first` on."""

    first: Array
    weights: Array


def _windows(source: int, target: int) -> _Windows:
    """By area, but never narrower than one source pixel, so that stretching interpolates."""
    width = max(source / target, 1)
    taps = min(int(np.ceil(width)) + 1, source)
    starts = (np.arange(target) + 0.5) * source / target - width / 2
    first = np.floor(starts).clip(0, source - taps).astype(np.int64)
    weights = np.diff((first[:, None] + np.arange(taps + 1) - starts[:, None]).clip(0, width))
    return _Windows(first, (weights / weights.sum(1, keepdims=True)).astype(np.float32))


@inner
def _narrow(sums: Array, across: _Windows, out: Array) -> None:
    first, weights = across
    for x in range(len(first)):
        r = g = b = np.float32(0)
        for tap in range(weights.shape[1]):
            at, weight = np.uint64(first[x] + tap), weights[x, tap]
            r, g, b = r + weight * sums[0, at], g + weight * sums[1, at], b + weight * sums[2, at]
        out[0, x], out[1, x], out[2, x] = r, g, b


@kernel
def _add_block(
    ring: Array,
    top: int,
    tone: Tone,
    down: _Windows,
    across: _Windows,
    sums: Array,
    done: int,
    table: Array,
    out: Array,
) -> int:
    """`sums` is a ring of the target rows that are under way. Returns how many are done."""
    (first, weights), narrow = down, np.empty((3, len(across.first)), np.float32)
    indices = np.empty(narrow.shape, np.uint16)
    for y in range(top, min(top + BLOCK_ROWS, first[-1] + weights.shape[1])):
        rgb = ring[y % len(ring)]
        tone_row(rgb, tone)
        for target in range(done, len(out)):
            if first[target] > y:
                break
            weight, total = weights[target, y - first[target]], sums[target % len(sums)]
            for c in range(3):
                plane, plane_total = rgb[c], total[c]
                for x in range(len(plane_total)):
                    plane_total[x] += weight * plane[x]
            if y - first[target] == weights.shape[1] - 1:
                _narrow(total, across, narrow)
                encode_row(narrow, table, indices, out[target])
                total[:] = 0
                done += 1
    return done


def resampled(
    stages: Sequence[Stage], tone: Tone, table: Array, source: tuple[int, ...], target: tuple[int, int], threads: int
) -> Picture:
    down, across = map(_windows, source, target)
    under_way = (np.searchsorted(down.first, down.first + down.weights.shape[1]) - np.arange(target[0])).max()
    sums, done = np.zeros((under_way, 3, source[1]), np.float32), 0
    pixels = np.empty((*target, 3), table.dtype)
    for ring, top in finished_blocks(stages, source, threads):
        done = _add_block(ring, top, tone, down, across, sums, done, table, pixels.reshape(len(pixels), -1))
    return Picture(
        pixels.shape, pixels.dtype, (pixels[top : top + BAND_ROWS] for top in range(0, target[0], BAND_ROWS))
    )
