"""Methods with no training. Each takes h x w x 3 camera RGB, black where unusable, and returns a light or a map."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.cluster.vq import vq

from nightcc_cli.colour.chroma import angular_error, unit, von_kries_gains
from nightcc_cli.estimate.light import LightMap, plausible
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, channel_max, fit_within, resize

_LONG_SIDE = 192


def _inner(rgb: Array) -> Array:
    """Usable pixels away from masks, whose borders are not real edges."""
    usable = channel_max(rgb) > 0
    inner = ndimage.binary_erosion(usable, iterations=2)
    return inner if inner.any() else usable


def grey_world(rgb: Array) -> Array:
    return rgb.sum((0, 1))


def white_patch(rgb: Array) -> Array:
    """The 99th percentile, as one hot pixel would decide the maximum."""
    return np.percentile(rgb[channel_max(rgb) > 0], 99, axis=0)


def grey_edge(rgb: Array) -> Array:
    """First order (van de Weijer, Gevers and Gijsenij, 2007)."""
    inner = _inner(rgb)
    return np.array([ndimage.gaussian_gradient_magnitude(rgb[..., c], 1)[inner].mean() for c in range(3)])


def local_grey_world(rgb: Array) -> Array:
    return ndimage.gaussian_filter(rgb, max(rgb.shape) / 8, axes=(0, 1))


def _greyest(rgb: Array, index: Array, contrast: Array) -> Array:
    """Row and column of the 2% of pixels with the lowest index, among those with enough contrast to judge."""
    inner = _inner(rgb)
    judged = inner & (contrast > 1e-4) & (rgb[..., 1] >= np.median(rgb[inner][:, 1]))
    places = np.argwhere(judged if judged.any() else inner)
    return places[np.argsort(index[tuple(places.T)], kind="stable")[: max(index.size // 50, 1)]]


def grey_pixels(rgb: Array, lights: int) -> Array:
    """Yang, Gao and Li (2015): a grey pixel has the same local contrast in every log channel.

    With several lights, the grey pixels are clustered by place and each cluster lights its surroundings.
    """
    log_rgb = np.log(rgb + 1e-4 * rgb.mean(), dtype=float)
    mean, square = (ndimage.uniform_filter(x, 3, axes=(0, 1)) for x in (log_rgb, log_rgb**2))
    contrast = np.sqrt(np.maximum(square - mean**2, 0))
    index = ndimage.uniform_filter(contrast.std(2) / (contrast.mean(2) + 1e-3), 5)
    places = _greyest(rgb, index, contrast.mean(2))
    colours, places = rgb[tuple(places.T)], places / max(rgb.shape)
    along = places[np.argsort(places[:, np.ptp(places, axis=0).argmax()])]
    centres = np.array([part.mean(0) for part in np.array_split(along, min(lights, len(places)))])
    for _ in range(10):
        cluster = np.unique(vq(places, centres)[0], return_inverse=True)[1]
        centres = np.array([places[cluster == k].mean(0) for k in range(cluster.max() + 1)])
    grid = np.moveaxis(np.indices(index.shape), 0, -1)[:, :, None] / max(rgb.shape)
    nearness = np.exp(-np.linalg.norm(grid - centres, axis=-1) / (2 * 0.2**2))
    return nearness @ unit(np.array([colours[cluster == k].sum(0) for k in range(len(centres))]))


def grayness_index(rgb: Array) -> Array:
    """Qian et al. (2019): at a grey pixel, log(red / sum) and log(blue / sum) have no local contrast."""
    rgb = rgb + 1e-4 * rgb.mean() * (channel_max(rgb) > 0)[..., None]
    red, blue, total = (
        ndimage.laplace(ndimage.gaussian_filter(np.log(x + 1e-12), 0.5)) for x in (rgb[..., 0], rgb[..., 2], rgb.sum(2))
    )
    index = ndimage.uniform_filter(np.hypot(red - total, blue - total), 5)
    return rgb[tuple(_greyest(rgb, index, abs(total)).T)].sum(0)


METHODS: dict[str, Callable[[Array], Array]] = {
    "grey-world": grey_world,
    "white-patch": white_patch,
    "grey-edge": grey_edge,
    "local-grey-world": local_grey_world,
    "grey-pixels": partial(grey_pixels, lights=1),
    "grey-pixels-2": partial(grey_pixels, lights=2),
    "grey-pixels-3": partial(grey_pixels, lights=3),
    "grayness-index": grayness_index,
}


def _light(method: str, rgb: Array, daylight_rgb: Array) -> Array:
    found = METHODS[method](rgb) if rgb.any() else daylight_rgb
    return np.broadcast_to(plausible(found + 1e-6 * rgb.mean() * daylight_rgb), rgb.shape)


def estimate(method: str, preview: Preview) -> LightMap:
    """The uncertainty is Algorithm 1's, with the method in the network's place."""
    rgb = np.maximum(preview.reduced(fit_within(preview.usable.shape, _LONG_SIDE)), 0)
    daylight_rgb = preview.camera.daylight_rgb
    light = _light(method, rgb, daylight_rgb)
    again = _light(method, rgb * von_kries_gains(light, daylight_rgb) * daylight_rgb, daylight_rgb)
    shape = fit_within(rgb.shape, 64)
    return LightMap(unit(resize(light, shape)), resize(angular_error(again, daylight_rgb), shape))
