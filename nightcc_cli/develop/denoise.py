"""Colour noise reduction, on a pyramid that is built and collapsed as the rows go by.

The channels become square roots, where shot noise is even, and then one luma and two chromas. At each scale the
coarser one predicts the chroma as a linear function of luma, so colour follows the picture's own edges. What the
prediction misses is kept only where its local energy stands out of the noise. Luma is never changed.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from nightcc_cli.develop.rows import BLOCK_ROWS, Stage, whole_blocks
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.noise import Noise
from nightcc_cli.runtime.arrays import Array, aligned_zeros
from nightcc_cli.runtime.kernels import inner, kernel

_SCALES = 4  # halvings, which take a block down to one row
_LAG = 60  # each scale waits for two rows of the coarser one
_RING = 4
# A fit's planes after each chroma's slope and intercept. A link is how alike a cell is to the one above or to its left.
_ENERGY, _LINK_UP, _LINK_LEFT, _PLANES = range(4, 8)
# Detail is halved at this energy, finest scale first, in units of one site's chroma variance.
_THRESHOLDS = np.array([0.65, 0.3, 0.1, 0.04])
_EDGES = np.array([0.6, 0.3, 0.15, 0.1])  # likewise, the squared step in chroma that halves a link
_FULL_COLOUR_THRESHOLD = 3.0  # the finest scale's, where no demosaic has smoothed the chroma
_SLOPE_FLOORS = np.array([4, 1.5, 0.3, 0.2])  # in sigmas: a darker level than this tells nothing of its colour
_LUMA_WEIGHTS = np.array([0.3, 0.55, 0.15])
_RED_WEIGHT = 0.5  # of red chroma against blue in the energy, each over its own noise
_LIFT_SIGMAS = 5  # keeps noise below black out of the root's steep part
_CLEAN = 1e-3**2  # a chroma variance that cannot be seen
_NEAR, _FAR = np.float32(0.38), np.float32(0.12)  # a smooth doubling
_ZERO, _QUARTER, _ONE = np.float32(0), np.float32(0.25), np.float32(1)


class _Basis(NamedTuple):
    gains: Array  # from the ring's values to balanced RGB
    lift: np.float32
    red_weight: np.float32  # in luma
    blue_weight: np.float32


class _Pyramid(NamedTuple):
    coarse: tuple[Array, ...]  # a ring for each scale
    fits: Array  # scales x _RING x _PLANES x (W / 2 + 2), with the end cells repeated
    misses: Array  # scales x _RING x 2 x W: chroma less its prediction
    scratch: Array  # 4 x (W / 2 + 2)
    slope_floors: Array
    thresholds: Array
    edges: Array
    red_share: np.float32  # of the energy: its miss is weighed against blue's by their noise


@inner
def _to_luma_chroma(row: Array, basis: _Basis) -> None:
    red, green, blue = row[0], row[1], row[2]
    red_gain, green_gain, blue_gain, lift = basis.gains[0], basis.gains[1], basis.gains[2], basis.lift
    for x in range(len(red)):
        g = np.sqrt(max(green[x] * green_gain + lift, _ZERO))
        r, b = np.sqrt(max(red[x] * red_gain + lift, _ZERO)), np.sqrt(max(blue[x] * blue_gain + lift, _ZERO))
        luma = g + basis.red_weight * (r - g) + basis.blue_weight * (b - g)
        red[x], green[x], blue[x] = r - luma, luma, b - luma


@inner
def _to_rgb(row: Array, basis: _Basis) -> None:
    red, green, blue, lift = row[0], row[1], row[2], basis.lift
    red_unit, green_unit, blue_unit = _ONE / basis.gains[0], _ONE / basis.gains[1], _ONE / basis.gains[2]
    green_weight = _ONE - basis.red_weight - basis.blue_weight
    by_red, by_blue = basis.red_weight / green_weight, basis.blue_weight / green_weight
    for x in range(len(red)):
        r, g, b = green[x] + red[x], green[x] - by_red * red[x] - by_blue * blue[x], green[x] + blue[x]
        red[x], green[x], blue[x] = (r * r - lift) * red_unit, (g * g - lift) * green_unit, (b * b - lift) * blue_unit


@inner
def _halve(upper: Array, lower: Array, out: Array) -> None:
    for c in range(3):
        a, b, target = upper[c], lower[c], out[c]
        for x in range(len(target)):
            target[x] = _QUARTER * (a[2 * x] + a[2 * x + 1] + b[2 * x] + b[2 * x + 1])


@inner
def _fit(row: Array, black: np.float32, floor: np.float32, out: Array) -> None:
    """Each chroma as a line that runs from neutral at black through the cell's own value."""
    luma, width = row[1], row.shape[1]
    for c in (0, 2):
        chroma, slopes, intercepts = row[c], out[c], out[c + 1]
        for x in range(width):
            slope = chroma[x] / (max(luma[x] - black, _ZERO) + floor)
            slopes[x + 1], intercepts[x + 1] = slope, chroma[x] - slope * luma[x]
        slopes[0], slopes[width + 1] = slopes[1], slopes[width]
        intercepts[0], intercepts[width + 1] = intercepts[1], intercepts[width]


@inner
def _link(row: Array, other: Array, shift: int, red_share: np.float32, edge: np.float32, out: Array) -> None:
    red, blue, other_red, other_blue = row[0, shift:], row[2, shift:], other[0], other[2]
    for x in range(len(red)):
        u, v = red[x] - other_red[x], blue[x] - other_blue[x]
        out[x] = edge / (edge + v * v + red_share * (u * u - v * v))


@inner
def _predict(
    row: Array, near: Array, own: Array, far: Array, links: tuple[Array, Array], scratch: Array, misses: Array
) -> None:
    """From the fits of three coarse rows, smoothly doubled except across an edge in colour."""
    luma, cells, (to_near, to_far), to_left = row[1], row.shape[1] // 2, links, own[_LINK_LEFT]
    for plane in range(4):
        a, b, c_, target = near[plane], own[plane], far[plane], scratch[plane]
        for x in range(cells + 2):
            target[x] = b[x] + _NEAR * to_near[x] * (a[x] - b[x]) + _FAR * to_far[x] * (c_[x] - b[x])
    for c in (0, 2):
        chroma, s, t, miss = row[c], scratch[c], scratch[c + 1], misses[c // 2]
        for x in range(cells):
            s_left, s_right = to_left[x + 1] * (s[x] - s[x + 1]), to_left[x + 2] * (s[x + 2] - s[x + 1])
            t_left, t_right = to_left[x + 1] * (t[x] - t[x + 1]), to_left[x + 2] * (t[x + 2] - t[x + 1])
            left = (s[x + 1] + _NEAR * s_left + _FAR * s_right) * luma[2 * x] + _NEAR * t_left + _FAR * t_right
            right = (s[x + 1] + _FAR * s_left + _NEAR * s_right) * luma[2 * x + 1] + _FAR * t_left + _NEAR * t_right
            miss[2 * x], miss[2 * x + 1] = chroma[2 * x] - left - t[x + 1], chroma[2 * x + 1] - right - t[x + 1]


@inner
def _energy(upper: Array, lower: Array, red_share: np.float32, cells: int, out: Array) -> None:
    u0, u1, v0, v1 = upper[0], lower[0], upper[1], lower[1]
    for x in range(cells):
        i, j = 2 * x, 2 * x + 1
        red = u0[i] * u0[i] + u0[j] * u0[j] + u1[i] * u1[i] + u1[j] * u1[j]
        blue = v0[i] * v0[i] + v0[j] * v0[j] + v1[i] * v1[i] + v1[j] * v1[j]
        out[x + 1] = _QUARTER * (blue + red_share * (red - blue))
    out[0], out[cells + 1] = out[1], out[cells]


@inner
def _noise_share(up: Array, level: Array, down: Array, threshold: np.float32, cells: int, out: Array) -> None:
    unit = _ONE / (np.float32(16) * threshold)
    for x in range(cells):
        sides = up[x + 1] + down[x + 1] + level[x] + level[x + 2]
        energy = up[x] + up[x + 2] + down[x] + down[x + 2] + sides + sides + np.float32(4) * level[x + 1]
        out[x] = _ONE / (_ONE + (energy * unit) ** 3)


@inner
def _shrink(row: Array, misses: Array, noise_share: Array) -> None:
    for c in (0, 2):
        chroma, miss = row[c], misses[c // 2]
        for x in range(len(chroma) // 2):
            chroma[2 * x] -= noise_share[x] * miss[2 * x]
            chroma[2 * x + 1] -= noise_share[x] * miss[2 * x + 1]


@inner
def _refine(fine: Array, pyramid: _Pyramid, scale: int, newest: int, last: int, basis: _Basis) -> None:
    """Do all that one more finished coarse row makes possible. Two fine rows, two coarse rows back, are finished."""
    coarse, fits, misses, scratch = pyramid.coarse[scale], pyramid.fits[scale], pyramid.misses[scale], pyramid.scratch
    cells = coarse.shape[2]
    if 0 <= newest <= last:
        row, fit, edge = coarse[newest % len(coarse)], fits[newest % _RING], pyramid.edges[scale]
        _fit(row, np.sqrt(basis.lift), pyramid.slope_floors[scale], fit)
        _link(row, coarse[max(newest - 1, 0) % len(coarse)], 0, pyramid.red_share, edge, fit[_LINK_UP, 1:])
        _link(row, row, 1, pyramid.red_share, edge, fit[_LINK_LEFT, 2:])
    for y in range(newest - 1, newest - 3, -1):
        if not 0 <= y <= last:
            continue
        up, own, down = fits[max(y - 1, 0) % _RING], fits[y % _RING], fits[min(y + 1, last) % _RING]
        upper, lower = fine[2 * y % len(fine)], fine[(2 * y + 1) % len(fine)]
        upper_misses, lower_misses = misses[2 * y % _RING], misses[(2 * y + 1) % _RING]
        if y == newest - 1:
            _to_luma_chroma(upper, basis)
            _to_luma_chroma(lower, basis)
            _predict(upper, up, own, down, (own[_LINK_UP], down[_LINK_UP]), scratch, upper_misses)
            _predict(lower, down, own, up, (down[_LINK_UP], own[_LINK_UP]), scratch, lower_misses)
            _energy(upper_misses, lower_misses, pyramid.red_share, cells, own[_ENERGY])
        else:
            _noise_share(up[_ENERGY], own[_ENERGY], down[_ENERGY], pyramid.thresholds[scale], cells, scratch[0])
            _shrink(upper, upper_misses, scratch[0])
            _shrink(lower, lower_misses, scratch[0])
            if scale == 0:
                _to_rgb(upper, basis)
                _to_rgb(lower, basis)


@kernel
def _denoise(pyramid: _Pyramid, basis: _Basis, height: int, width: int, ring: Array, top: int) -> None:
    if top < height:
        for y in range(top, top + BLOCK_ROWS):  # the last row and column are repeated to make whole blocks
            row, source = ring[y % len(ring)], ring[min(y, height - 1) % len(ring)]
            for c in range(3):
                for x in range(0 if y >= height else width, row.shape[1]):
                    row[c, x] = source[c, min(x, width - 1)]
        fine = ring
        for scale, coarse in enumerate(pyramid.coarse):  # averaged while linear, so that noise leaves no tint
            for y in range(top >> scale + 1, top + BLOCK_ROWS >> scale + 1):
                _halve(fine[2 * y % len(fine)], fine[(2 * y + 1) % len(fine)], coarse[y % len(coarse)])
            fine = coarse
        _to_luma_chroma(fine[top // BLOCK_ROWS % len(fine)], basis)
    start, count, rows = top // BLOCK_ROWS, 1, (height - 1) // BLOCK_ROWS + 1
    for scale in range(_SCALES - 1, -1, -1):
        for newest in range(start, start + count):
            _refine(pyramid.coarse[scale - 1] if scale else ring, pyramid, scale, newest, rows - 1, basis)
        start, count, rows = 2 * (start - 2), 2 * count, 2 * rows


def denoise_stages(frame: Frame, noise: Noise, dominant_gains: Array, ring_gains: Array, amount: float) -> list[Stage]:
    """One stage, or none where there is nothing to do."""
    if not amount or frame.sensor == "monochrome":
        return []
    gains = dominant_gains / dominant_gains.min()
    amplification = gains**2 * noise.channel_factors
    lift = _LIFT_SIGMAS * np.sqrt(noise.read * amplification.max()) + 1e-6
    variances = np.maximum(noise.shot * gains, noise.read * amplification / lift) / 4
    red, blue = variances[::2] + variances[1] / 2
    if max(red, blue) * amount**2 < _CLEAN:
        return []
    weights = _LUMA_WEIGHTS / amplification
    basis = _Basis((gains / ring_gains).astype(np.float32), *map(np.float32, (lift, *weights[::2] / weights.sum())))
    thresholds = _THRESHOLDS.copy()
    if frame.pattern is None:
        thresholds[0] = _FULL_COLOUR_THRESHOLD
    red_share = _RED_WEIGHT * blue / (_RED_WEIGHT * blue + red)
    variance, width = (1 + _RED_WEIGHT) * (1 - red_share) * blue, whole_blocks(frame.data.shape[1])
    pyramid = _Pyramid(
        tuple(
            aligned_zeros(whole_blocks(_LAG + BLOCK_ROWS) >> scale, 3, width >> scale)
            for scale in range(1, _SCALES + 1)
        ),
        aligned_zeros(_SCALES, _RING, _PLANES, whole_blocks(width // 2 + 2)),
        aligned_zeros(_SCALES, _RING, 2, width),
        aligned_zeros(4, whole_blocks(width // 2 + 2)),
        (_SLOPE_FLOORS * np.sqrt(variances[1])).astype(np.float32),
        (thresholds * amount**2 * variance).astype(np.float32),
        (_EDGES * variance).astype(np.float32),
        np.float32(red_share),
    )
    return [Stage(partial(_denoise, pyramid, basis, *frame.data.shape[:2]), _LAG)]
