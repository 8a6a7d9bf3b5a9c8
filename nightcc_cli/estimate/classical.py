"""Methods with no training. Each takes a Scene, and returns one light or a map of them in camera RGB."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
from scipy import ndimage
from scipy.cluster.vq import vq

from nightcc_cli.colour.chroma import angular_error, unit, von_kries_gains
from nightcc_cli.estimate.light import LightMap, plausible
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, channel_max, fit_within, resize

_LONG_SIDE, _MAP_SIDE = 192, 64
_CLUSTER_REACH = 2 * 0.2**2  # in long sides of the frame


class Scene:
    """h x w x 3 camera RGB, black where unusable, with what several methods need of it."""

    def __init__(self, rgb: Array, daylight_rgb: Array) -> None:
        self.rgb, self.daylight_rgb = rgb, daylight_rgb
        self.planes, self.usable = np.moveaxis(rgb, 2, 0).copy(), channel_max(rgb) > 0
        self.level = rgb.mean()
        # Usable pixels away from masks, whose borders are not real edges.
        inner = ndimage.binary_erosion(self.usable, iterations=2)
        self.inner = inner if inner.any() else self.usable
        self._grey_places: Array | None = None

    def greyest(self, index: Array, contrast: Array) -> Array:
        """Row and column of the 2% of pixels with the lowest index, among those with enough contrast to judge."""
        judged = self.inner & (contrast > 1e-4) & (self.planes[1] >= np.median(self.planes[1][self.inner]))
        cells, count = np.flatnonzero(judged if judged.any() else self.inner), max(index.size // 50, 1)
        if len(cells) > count:
            cells = cells[index.flat[cells] <= np.partition(index.flat[cells], count - 1)[count - 1]]
        return np.stack(np.divmod(cells[np.argsort(index.flat[cells], kind="stable")[:count]], index.shape[1]), 1)

    def grey_places(self) -> Array:
        """Yang, Gao and Li (2015): a grey pixel has the same local contrast in every log channel."""
        if self._grey_places is None:
            log_rgb = np.log(self.planes + 1e-4 * self.level, dtype=float)
            mean, square = (ndimage.uniform_filter(x, 3, axes=(1, 2)) for x in (log_rgb, log_rgb**2))
            contrast = np.sqrt(np.maximum(square - mean**2, 0))
            index = ndimage.uniform_filter(contrast.std(0) / (contrast.mean(0) + 1e-3), 5)
            self._grey_places = self.greyest(index, contrast.mean(0))
        return self._grey_places


def grey_world(scene: Scene) -> Array:
    return scene.planes.sum((1, 2))


def white_patch(scene: Scene) -> Array:
    """The 99th percentile, as one hot pixel would decide the maximum."""
    return np.array([np.percentile(plane[scene.usable], 99) for plane in scene.planes])


def grey_edge(scene: Scene) -> Array:
    """First order (van de Weijer, Gevers and Gijsenij, 2007)."""
    (smooth_down, down), (smooth_along, along) = (
        (_gaussian(count, 1), _gaussian(count, 1, order=1)) for count in scene.usable.shape
    )
    slopes = down @ scene.planes @ smooth_along.T, smooth_down @ scene.planes @ along.T
    return np.sqrt(slopes[0] ** 2 + slopes[1] ** 2).reshape(3, -1) @ scene.inner.ravel().astype(np.float32)


@lru_cache(32)
def _gaussian(count: int, sigma: float, order: int = 0) -> Array:
    """A filter along one axis as a matrix, which at these sizes is many times as quick."""
    return ndimage.gaussian_filter1d(np.eye(count, dtype=np.float32), sigma, 0, order)


def local_grey_world(scene: Scene) -> Array:
    down, along = (_gaussian(count, max(scene.usable.shape) / 8) for count in scene.usable.shape)
    return np.moveaxis(down @ scene.planes @ along.T, 0, 2)


def grey_pixels(scene: Scene, lights: int) -> Array:
    """With several lights, the grey pixels are clustered by place and each cluster lights its surroundings."""
    places, shape = scene.grey_places(), scene.usable.shape
    colours, places = scene.rgb[tuple(places.T)], places / max(shape)
    if lights == 1:
        return colours.sum(0)
    along = places[np.argsort(places[:, np.ptp(places, axis=0).argmax()])]
    centres = np.array([part.mean(0) for part in np.array_split(along, min(lights, len(places)))])
    for _ in range(10):
        cluster = np.unique(vq(places, centres, check_finite=False)[0], return_inverse=True)[1]
        centres, before = np.array([places[cluster == k].mean(0) for k in range(cluster.max() + 1)]), centres
        if np.array_equal(centres, before):
            break
    rows, columns = (
        (np.arange(count) / max(shape) - at[:, None]).astype(np.float32) ** 2
        for count, at in zip(shape, centres.T, strict=True)
    )
    nearness = np.exp(-np.sqrt(rows[:, :, None] + columns[:, None]) / _CLUSTER_REACH)
    return np.tensordot(nearness, unit(np.array([colours[cluster == k].sum(0) for k in range(len(centres))])), (0, 0))


def grayness_index(scene: Scene) -> Array:
    """Qian et al. (2019): at a grey pixel, log(red / sum) and log(blue / sum) have no local contrast."""
    planes = scene.planes + 1e-4 * scene.level * scene.usable
    red, blue, total = (
        ndimage.laplace(ndimage.gaussian_filter(np.log(x + 1e-12), 0.5)) for x in (planes[0], planes[2], planes.sum(0))
    )
    index = ndimage.uniform_filter(np.sqrt((red - total) ** 2 + (blue - total) ** 2), 5)
    return planes[:, *scene.greyest(index, abs(total)).T].sum(1)


METHODS: dict[str, Callable[[Scene], Array]] = {
    "grey-world": grey_world,
    "white-patch": white_patch,
    "grey-edge": grey_edge,
    "local-grey-world": local_grey_world,
    "grey-pixels": partial(grey_pixels, lights=1),
    "grey-pixels-2": partial(grey_pixels, lights=2),
    "grey-pixels-3": partial(grey_pixels, lights=3),
    "grayness-index": grayness_index,
}


def scene_of(preview: Preview) -> Scene:
    rgb = np.maximum(preview.reduced(fit_within(preview.usable.shape, _LONG_SIDE)), 0)
    return Scene(rgb, preview.camera.daylight_rgb)


def _light(method: str, scene: Scene) -> Array:
    found = METHODS[method](scene) if scene.level else scene.daylight_rgb
    return plausible(unit(found) + 1e-6 * scene.daylight_rgb)


def _coarse(light: Array, scene: Scene) -> Array:
    return light[None, None] if light.ndim == 1 else unit(resize(light, fit_within(scene.rgb.shape, _MAP_SIDE)))


def coarse_light(method: str, scene: Scene) -> Array:
    """h x w x 3, or 1 x 1 x 3 from a method that finds one light."""
    return _coarse(_light(method, scene), scene)


def estimate(method: str, preview: Preview) -> LightMap:
    """The uncertainty is Algorithm 1's, with the method in the network's place."""
    scene, daylight_rgb = scene_of(preview), preview.camera.daylight_rgb
    light = _light(method, scene)
    again = _light(method, Scene(scene.rgb * von_kries_gains(light, daylight_rgb) * daylight_rgb, daylight_rgb))
    coarse = _coarse(light, scene)
    return LightMap(coarse, resize(np.atleast_2d(angular_error(again, daylight_rgb)), coarse.shape))
