"""Keeping a natural sky's colour.

The network says roughly where the sky is. Near its outline each pixel is compared with the colour of the sky beside
it, which gives the share of its light that is the sky's. So the gains change exactly at a roof or a twig.
"""

import numpy as np

from nightcc_cli.develop.fields import Field, blurred, dilated, has_any, nearby_mean, read_row
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, fit_within, resize
from nightcc_cli.runtime.kernels import inner, kernel

# A matte's planes: the sky's chromaticity and level, what a unit of difference in each costs, bounds, and its gains.
_RED, _BLUE, _LEVEL, _CHROMA_COST, _LEVEL_COST, _LEAST, _MOST, _GAINS = range(8)
NO_SKY = np.zeros((1, 1, _GAINS + 3), np.float32)
_GRID = 128
_SURE = (0.3, 0.7)  # the network's share counts as no sky below these, and as all sky above
_CORE_CELLS, _REACH_CELLS, _FADE_CELLS = 4, 4, 1.5
_SIGMAS, _TRUST = (1.5, 5, 16), 0.01
_MAX_OVER_SKY = 6  # in brightness, or one lamp would stand for all the land around it
_MIN_CONTRAST = 0.12  # of chromaticity, below which brightness must help to tell land from sky
_MIN_STEP = 0.6  # likewise of brightness, as difference over sum
# The network misses narrow gaps, so the sky spreads through cells of its own colour: this far, or to such an edge.
_GROWTH_CELLS, _EDGE_CONTRAST, _EDGE_STEP = 60, 0.08, 0.3
_ZERO, _ONE, _TINY = np.float32(0), np.float32(1), np.float32(1e-9)
_DEAD_ZONE = np.float32(0.25)  # of the way from the sky's colour to the land's, at each end


def _share(chance: Array) -> Array:
    return ((chance - _SURE[0]) / (_SURE[1] - _SURE[0])).clip(0, 1)


def sky_share(sky: Array) -> Array:
    """From a LightMap's `sky`: h x w in 0..1."""
    return _share(sky[..., 0])


def _differences(a_rgb: Array, b_rgb: Array) -> tuple[Array, Array]:
    """The distance in chromaticity, and the step in brightness from 0 to 1."""
    a, b = (rgb[..., 0] + rgb[..., 1] + rgb[..., 2] + _TINY for rgb in (a_rgb, b_rgb))
    red, blue = (a_rgb[..., c] / a - b_rgb[..., c] / b for c in (0, 2))
    return np.hypot(red, blue), abs(a - b) / (a + b)


def _sky_and_land(rgb: Array, chance: Array) -> tuple[Array, Array]:
    """The colour of each, nearby. What looks like the sky beside it may well be sky, so it hardly counts as land."""

    def nearby(weight: Array) -> Array:
        return nearby_mean(rgb, weight, _SIGMAS, np.average(rgb, (0, 1), weight + _TINY), _TRUST)

    sky_rgb = nearby((1 - dilated(1 - chance, 1)) ** 4)
    contrast, step = _differences(rgb, sky_rgb)
    unlike = (np.square(contrast / _MIN_CONTRAST) + (step / _MIN_STEP) ** 4).clip(0.02, 1)
    return sky_rgb, nearby((1 - dilated(chance, 1)) ** 4 * unlike)


@kernel
def _spread(reach: Array, down_costs: Array, along_costs: Array) -> None:
    """Each cell takes its neighbours' `reach` less the cost of the step, if that is more."""
    height, width = reach.shape
    for sweep in range(4):
        for i in range(height * width):
            y, x = divmod(height * width - 1 - i if sweep & 1 else i, width)
            if y:
                upper, lower, cost = reach[y - 1, x], reach[y, x], down_costs[y - 1, x]
                reach[y - 1, x], reach[y, x] = max(upper, lower - cost), max(lower, upper - cost)
            if x:
                left, right, cost = reach[y, x - 1], reach[y, x], along_costs[y, x - 1]
                reach[y, x - 1], reach[y, x] = max(left, right - cost), max(right, left - cost)


def _grown(rgb: Array, chance: Array) -> Array:
    contrast, step = _differences(*_sky_and_land(rgb, chance))
    alike = (1 - np.maximum(contrast / _MIN_CONTRAST, step / _MIN_STEP)).clip(0)
    costs = []
    for before, after in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        contrast, step = _differences(rgb[before], rgb[after])
        edge = np.square(np.square(contrast / _EDGE_CONTRAST) + np.square(step / _EDGE_STEP))
        costs.append(np.ascontiguousarray(1 / _GROWTH_CELLS + edge + alike[after], np.float32))
    reach = np.ascontiguousarray(1 - dilated(1 - _share(chance), 2), np.float32)
    _spread(reach, *costs)
    return np.maximum(chance, (3 * reach).clip(max=1))


def sky_matte(sky: Array, preview: Preview, sky_gains: Array, to_ring: Array) -> Array:
    """h x w x 10, for `keep_sky`. The gains, and those from the preview to the ring, are h x w x 3 at any size."""
    if sky_share(sky).max() < 0.5:
        return NO_SKY
    shape = fit_within(preview.usable.shape, _GRID)
    rgb, chance = resize(preview.camera_rgb, shape).clip(0) * resize(to_ring, shape), resize(sky[..., 0], shape)
    level = rgb.sum(2, keepdims=True) + _TINY
    rgb *= np.minimum(1, _MAX_OVER_SKY * np.median(level[chance >= chance.max() / 2]) / level)
    chance = _grown(rgb, chance)
    (sky_rgb, land_rgb), share = _sky_and_land(rgb, chance), _share(chance)
    (contrast, step), sky_level = _differences(sky_rgb, land_rgb), sky_rgb.sum(2) + _TINY
    alike = (1 - np.square(contrast / _MIN_CONTRAST)).clip(0)
    costs = contrast.clip(_MIN_CONTRAST) ** -2, alike / step.clip(_MIN_STEP) ** 4
    least, most = np.moveaxis(
        blurred(np.dstack([1 - dilated(1 - share, _CORE_CELLS), dilated(share, _REACH_CELLS)]), _FADE_CELLS), 2, 0
    )
    return np.dstack(
        [sky_rgb[..., ::2] / sky_level[..., None], sky_level, *costs, least, most, resize(sky_gains, shape)]
    )


@inner
def keep_sky(matte: Field, y: int, rgb: Array, gains: Array) -> None:
    """Move row `y`'s `gains` to the sky's, by each pixel's share of sky."""
    if not has_any(matte.grid[_MOST, y * matte.grid.shape[1] // matte.height]):
        return
    read_row(matte, y)
    row, red, green, blue = matte.row, rgb[0], rgb[1], rgb[2]
    sky_red, sky_blue, sky_level, share = row[_RED], row[_BLUE], row[_LEVEL], row[_MOST]
    chroma_cost, level_cost, least = row[_CHROMA_COST], row[_LEVEL_COST], row[_LEAST]
    for x in range(len(share)):
        level = max(red[x] + green[x] + blue[x], _TINY)
        r, b = red[x] / level - sky_red[x], blue[x] / level - sky_blue[x]
        step = (level - sky_level[x]) / (level + sky_level[x])
        distance = np.sqrt(chroma_cost[x] * (r * r + b * b) + level_cost[x] * (step * step) ** 2)
        like = (_ONE - _DEAD_ZONE - distance) / (_ONE - _DEAD_ZONE - _DEAD_ZONE)
        share[x] = max(min(max(like, _ZERO), _ONE) * share[x], least[x])
    for c in range(3):
        land, own = gains[c], row[_GAINS + c]
        for x in range(len(share)):  # it is the lights that mix, and gains are their inverses
            land[x] = land[x] * own[x] / (own[x] + (land[x] - own[x]) * share[x])
