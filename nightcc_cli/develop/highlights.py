"""Clipped pixels: rebuilding their lost channels, and clearing the false colour that a demosaic draws around them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from nightcc_cli.develop.fields import between, dilated, has_any, nearby_mean
from nightcc_cli.develop.rows import BLOCK_ROWS, MAX_ROWS_APART, Stage
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, channel_max, fit_within, resize
from nightcc_cli.runtime.kernels import inner, kernel

_ZERO, _HALF, _ONE, _TINY = np.float32(0), np.float32(0.5), np.float32(1), np.float32(1e-6)
# From where a value may be clipped, to where it surely is. A sensor bends before it saturates, and an image does not.
_SENSOR_RAMP, _IMAGE_RAMP = (0.88, 0.98), (0.99, 0.999)
_GRID, _SIGMAS = 128, (0.8, 3, 12)
_GLOW_FROM, _TRUST = 0.15, 2e-4  # only what is this near to clipping tells a lamp's colour
# Two channels of a glow that are closer than this say little of the third; the paler the glow, the less.
_MIN_SPREAD, _PALE_SPREAD = np.float32(0.02), np.float32(0.3)
_RIM = 3  # pixels
_DARK = np.float32(0.02)
_MASK_ROWS = 2 * MAX_ROWS_APART


class Highlights(NamedTuple):
    cells: Array  # h x w: whether to look there at all
    glow_rgb: Array  # h x w x 3: the balanced colour of the brightest unclipped things nearby
    limits: Array  # where each channel clips, in the ring's units
    ramp: tuple[np.float32, np.float32]
    clipped: Array  # _MASK_ROWS x (W + 2 _RIM): 1 where two channels were
    height: int


def find_highlights(frame: Frame, preview: Preview, gains: Array, ring_gains: Array) -> Highlights:
    """`gains` are h x w x 3 at any size. Where no glow shows a lamp's colour, it is taken to be white."""
    cells, glow_rgb = ~preview.usable & (channel_max(preview.camera_rgb) > 0), np.ones((1, 1, 3), np.float32)
    cells &= frame.sensor != "monochrome"
    start, end = _IMAGE_RAMP if frame.sensor == "image" else _SENSOR_RAMP
    if cells.any():
        shape = fit_within(cells.shape, _GRID)
        camera_rgb = preview.camera_rgb
        stored = camera_rgb if frame.shading is None else camera_rgb / resize(frame.shading, cells.shape)
        weight = np.square((channel_max(stored) / frame.clip - _GLOW_FROM).clip(0)) * ~dilated(cells, 1)
        glow_rgb, weight = (
            np.dstack([resize(camera_rgb[..., c] * weight, shape) for c in range(3)]),
            resize(weight, shape),
        )
        step = max(len(gains) // shape[0], 1)
        glow_rgb = glow_rgb.clip(0) * resize(gains[step // 2 :: step, step // 2 :: step], shape)
        glow_rgb = nearby_mean(glow_rgb / (channel_max(glow_rgb)[..., None] + 1e-12), weight, _SIGMAS, 1, _TRUST)
        cells = dilated(cells, -(-_RIM * len(cells) // len(frame.data)))
    return Highlights(
        np.ascontiguousarray(cells),
        np.ascontiguousarray(glow_rgb, np.float32),
        ring_gains * np.float32(frame.clip),
        (np.float32(start), np.float32(1 / (end - start))),
        np.zeros((_MASK_ROWS, frame.data.shape[1] + 2 * _RIM), np.uint8),
        len(frame.data),
    )


@inner
def _clipped_share(value: np.float32, ramp: tuple[np.float32, np.float32]) -> np.float32:
    return min(max((value - ramp[0]) * ramp[1], _ZERO), _ONE)


@inner
def _glow(grid: Array, down: tuple[int, int, np.float32], along: tuple[int, int, np.float32], c: int) -> np.float32:
    upper = grid[down[0], along[0], c] + (grid[down[0], along[1], c] - grid[down[0], along[0], c]) * along[2]
    lower = grid[down[1], along[0], c] + (grid[down[1], along[1], c] - grid[down[1], along[0], c]) * along[2]
    return upper + (lower - upper) * down[2]


@inner
def _implied(a: np.float32, b: np.float32, glow: np.float32, glow_a: np.float32, glow_b: np.float32) -> np.float32:
    """The value that gives a pixel the glow's hue, beside its other channels `a` and `b`."""
    spread, ridge = glow_a - glow_b, _MIN_SPREAD + _PALE_SPREAD * min(glow, glow_a, glow_b) ** 2
    return _HALF * (a + b) + (a - b) * (glow - _HALF * (glow_a + glow_b)) * spread / (spread**2 + ridge**2)


@inner
def rebuild_row(highlights: Highlights, y: int, rgb: Array, gains: Array) -> None:
    """For a row that has had its `gains`. A clipped channel was at least as bright as it reads, so it only rises."""
    cells, grid, limits, ramp, clipped, height = highlights
    width, flags, mask = gains.shape[1], cells[y * len(cells) // height], clipped[y % _MASK_ROWS]
    down = between(y, height, len(grid))
    for x in range(len(mask)):
        mask[x] = 0
    for cell in range(len(flags)):
        if not flags[cell]:
            continue
        for x in range(cell * width // len(flags), (cell + 1) * width // len(flags)):
            lr, lg, lb = limits[0] * gains[0, x], limits[1] * gains[1, x], limits[2] * gains[2, x]
            r, g, b = min(rgb[0, x], lr), min(rgb[1, x], lg), min(rgb[2, x], lb)
            if r < ramp[0] * lr and g < ramp[0] * lg and b < ramp[0] * lb:
                continue
            tr, tg, tb = _clipped_share(r / lr, ramp), _clipped_share(g / lg, ramp), _clipped_share(b / lb, ramp)
            mask[x + _RIM], blown = max(min(tr, tg), min(tg, tb), min(tb, tr)) == _ONE, min(tr, tg, tb)
            white = max(r, g, b, _ONE)
            if blown < _ONE:
                along = between(x, width, grid.shape[1])
                pr, pg, pb = _glow(grid, down, along, 0), _glow(grid, down, along, 1), _glow(grid, down, along, 2)
                # Two clipped channels are both raised to the third, so that a white lamp takes no tint.
                floor = max(min(tr, tg) * b, min(tg, tb) * r, min(tb, tr) * g)
                r, g, b = (
                    r + tr * max(_implied(g, b, pr, pg, pb) - r, floor - r, _ZERO),
                    g + tg * max(_implied(r, b, pg, pr, pb) - g, floor - g, _ZERO),
                    b + tb * max(_implied(r, g, pb, pr, pg) - b, floor - b, _ZERO),
                )
                white = max(r, g, b, _ONE)
            rgb[0, x], rgb[1, x], rgb[2, x] = r + blown * (white - r), g + blown * (white - g), b + blown * (white - b)


@kernel
def _clear_rims(highlights: Highlights, ring: Array, top: int) -> None:
    """A pixel near the edge of a clipped area keeps its brightness, and takes the colour of the brightest around it."""
    cells, _, _, _, clipped, height = highlights
    width = clipped.shape[1] - 2 * _RIM
    counts = np.empty(clipped.shape[1], np.uint8)
    for y in range(max(top - _RIM, 0), min(top - _RIM + BLOCK_ROWS, height)):
        first, stop, flags = max(y - _RIM, 0), min(y + _RIM + 1, height), cells[y * len(cells) // height]
        if not has_any(flags):
            continue
        counts[:] = 0
        for row in range(first, stop):
            mask = clipped[row % _MASK_ROWS]
            for x in range(len(counts)):
                counts[x] += mask[x]
        rgb = ring[y % len(ring)]
        for cell in range(len(flags)):
            if not flags[cell]:
                continue
            for x in range(cell * width // len(flags), (cell + 1) * width // len(flags)):
                left, right = max(x - _RIM, 0), min(x + _RIM + 1, width)
                count = 0
                for column in range(2 * _RIM + 1):
                    count += counts[x + column]
                if count == 0 or count == (stop - first) * (right - left):
                    continue
                r = g = b = _TINY
                for row in range(first, stop):
                    at = np.uint64(row % len(ring))
                    for column in range(np.uint64(left), np.uint64(right)):
                        red, green, blue = ring[at, 0, column], ring[at, 1, column], ring[at, 2, column]
                        weight = (max(min(red, green, blue), _ZERO) + _DARK) ** 2  # false colour is never pale
                        r, g, b = r + weight * red, g + weight * green, b + weight * blue
                scale = max(rgb[0, x] + rgb[1, x] + rgb[2, x], _ZERO) / max(r + g + b, _TINY)
                rgb[0, x], rgb[1, x], rgb[2, x] = r * scale, g * scale, b * scale


def rim_stages(highlights: Highlights) -> list[Stage]:
    """To follow `rebuild_row`."""
    return [Stage(partial(_clear_rims, highlights), 2 * _RIM)] if highlights.cells.any() else []
