"""How noisy a frame is, measured on its flattest patches."""

from dataclasses import dataclass

import numpy as np

from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import kernel

_SIDE, _PATCHES = 7, 2000
# Most patches hold detail too, so the model runs under all but this share. Pure noise is this low at that share.
_QUANTILE, _NOISE_AT_QUANTILE = 0.15, 0.71
_CROSSOVERS = np.geomspace(1e-4, 1, 13)  # levels to try for where shot noise passes read noise
_NOISE_AND_SCENE_SLOPES = (1.2, 1.6)
_NEARLY_CLIPPED = 0.9
_BLOTCHINESS = 3.5  # how much more of a four-colour sensor's noise reaches the coarser scales


@dataclass
class Noise:
    """A site's variance is `shot` x level + `read`, with white at 1."""

    shot: float
    read: float
    channel_factors: tuple[float, ...] = (1, 1, 1)  # on that variance, where a matrix has mixed the channels


@kernel
def _patch_statistics(data: Array, pitch: tuple[int, int], pair: tuple[int, int], corners: Array) -> Array:
    """Each patch's mean, least and greatest value; then the variance of its diagonal detail, and of its steps.

    A patch is a lattice of sites `pitch` apart, each with three more of its colour at `pair` down and across.
    """
    out, count, (down, across) = np.empty((5, len(corners))), _SIDE**2, pair
    for patch in range(len(corners)):
        top, left = corners[patch, 0], corners[patch, 1]
        total, low, high, details, steps, tilt_x, tilt_y = 0.0, np.inf, 0.0, 0.0, 0.0, 0.0, 0.0
        for y in range(top, top + _SIDE * pitch[0], pitch[0]):
            for x in range(left, left + _SIDE * pitch[1], pitch[1]):
                value = float(data[y, x])
                step_x, step_y = data[y, x + across] - value, data[y + down, x] - value
                total, low, high = total + value, min(low, value), max(high, value)
                details += (data[y + down, x + across] - value - step_x - step_y) ** 2
                steps, tilt_x, tilt_y = steps + step_x**2 + step_y**2, tilt_x + step_x, tilt_y + step_y
        out[0, patch], out[1, patch], out[2, patch] = total / count, low, high
        out[3, patch], out[4, patch] = details / (4 * count), (steps - (tilt_x**2 + tilt_y**2) / count) / (4 * count)
    return out


def _lower_envelope(levels: Array, variances: Array, step_variances: Array) -> Noise:
    if not len(levels):
        return Noise(0, 0)
    shapes, rank = levels.clip(0) + _CROSSOVERS[:, None], int(_QUANTILE * len(levels))
    shots = np.partition(variances / shapes, rank)[:, rank] / _NOISE_AT_QUANTILE
    best = np.argmax(shots * np.exp(np.log(shapes).mean(1)))  # the curve that lies highest fits most tightly
    # Noise is as strong in the steps as in the finest detail, while a scene is stronger there.
    flat = variances <= shots[best] * shapes[best]
    slope = np.sort(step_variances[flat] / (variances[flat] + 1e-20))[flat.sum() // 5]
    shot = float(shots[best] * np.interp(slope, _NOISE_AND_SCENE_SLOPES, (1, 0)))
    return Noise(shot, shot * float(_CROSSOVERS[best]))


def _lattice(frame: Frame) -> tuple[tuple[int, int], tuple[int, int], Array]:
    """A patch's pitch and pair, and the sites of the pattern that it may start on."""
    if frame.pattern is None:  # a demosaic has made neighbours alike
        reach = 4 if frame.sensor == "four-colour" else 2
        return (reach, 3 * reach), (reach, 3 * reach), np.argwhere(np.ones((1, 3)))
    if frame.is_bayer:
        return (2, 2), (2, 2), np.argwhere(np.ones((2, 2)))
    green = frame.pattern == 1  # X-Trans has its greens in squares of four
    return (3, 3), (1, 1), np.argwhere(green & np.roll(green, -1, 0) & np.roll(green, -1, 1))


def measure_noise(frame: Frame) -> Noise:
    data, black, span = frame.data.reshape(len(frame.data), -1), *np.atleast_2d(frame.black, frame.span)
    pitch, pair, starts = _lattice(frame)
    room = (data.shape - (_SIDE + 1) * np.array(pitch)) // black.shape
    if room.min() < 1 or not len(starts):
        return Noise(0, 0)
    rng, count = np.random.default_rng(0), min(_PATCHES, data.size // _SIDE**2)
    sites = starts[rng.integers(len(starts), size=count)]
    corners = rng.integers(room, size=(count, 2)) * black.shape + sites
    means, lows, highs, variances, step_variances = _patch_statistics(data, pitch, pair, corners)
    black, span = black[*sites.T], span[*sites.T]
    is_whole = (highs > lows) | (lows > black)  # a blacked-out area says nothing of the sensor
    is_whole &= (highs - black) / span < _NEARLY_CLIPPED * frame.clip
    levels, variances = (means - black) / span, variances / span**2
    if frame.sensor != "four-colour":
        return _lower_envelope(levels[is_whole], variances[is_whole], (step_variances / span**2)[is_whole])
    # Each channel holds noise from all four colours, so it hardly follows the channel's own level.
    channels = [variances[is_whole & (sites[:, 1] == c)] for c in range(3)]
    reads = np.array([np.quantile(each, 2 * _QUANTILE) if len(each) else 0 for each in channels]) + 1e-12
    return Noise(0, reads[1] * _BLOTCHINESS, tuple(reads / reads[1]))
