"""An estimate of the light, and its enlargement along the picture's own edges."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nightcc_cli.colour.chroma import unit
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, resize, root_mean_level
from nightcc_cli.runtime.kernels import kernel

_RADIUS = 2
_SPACE_SIGMA, _COLOUR_SIGMA, _BRIGHTNESS_SIGMA = 0.8, 0.2, 0.9


@dataclass
class LightMap:
    camera_rgb: Array  # h x w x 3, unit length
    uncertainty: Array  # h x w, degrees
    # h x w x 2 in 0..1: the share that is a natural sky or its reflection, and how much of its cast the land keeps.
    sky: Array | None = None
    paper_uncertainty: Array | None = None  # h x w, degrees; only ever shown, and in place of `uncertainty`

    def fields(self) -> tuple[Array | None, ...]:
        return self.camera_rgb, self.uncertainty, self.sky, self.paper_uncertainty

    @cached_property
    def dominant_rgb(self) -> Array:
        """The one colour that best stands for the map: its mean, trusting sure pixels more and the sky hardly."""
        weight = 1 / (0.5 + self.uncertainty)
        if self.sky is not None:
            weight *= 1.02 - resize(self.sky[..., 0], weight.shape)
        return unit(weight.ravel() @ self.camera_rgb.reshape(-1, 3))


def plausible(light_rgb: Array) -> Array:
    """Unit length, with no channel at or below zero."""
    return unit(np.maximum(unit(light_rgb), 0.01)).astype(np.float32)


def _guide(balanced_planes: Array, floor: float) -> Array:
    """3 x h x w: log-chroma and log brightness, each in units of the step that counts as an edge."""
    red, green, blue = np.log(np.maximum(balanced_planes, 0) + np.float32(floor))
    return np.stack([(red - green) / _COLOUR_SIGMA, (blue - green) / _COLOUR_SIGMA, green / _BRIGHTNESS_SIGMA])


@kernel
def _joint_bilateral(coarse: Array, fine_guide: Array, rows: Array, row_weights: Array, column_weights: Array) -> Array:
    """`coarse` is taps x planes x coarse rows x fine columns: three planes of guide, then those of values."""
    height, width = fine_guide.shape[1:]
    out, total, weight = (
        np.zeros((coarse.shape[1] - 3, height, width), np.float32),
        np.empty(width, np.float32),
        np.empty(width, np.float32),
    )
    for y in range(height):
        u, v, level = fine_guide[0, y], fine_guide[1, y], fine_guide[2, y]
        total[:] = 0
        for i in range(len(rows)):
            for j in range(len(column_weights)):
                row, near, scale = rows[i, y], column_weights[j], row_weights[i, y]
                coarse_u, coarse_v, coarse_level = coarse[j, 0, row], coarse[j, 1, row], coarse[j, 2, row]
                for x in range(width):
                    du, dv, dl = u[x] - coarse_u[x], v[x] - coarse_v[x], level[x] - coarse_level[x]
                    unlike = np.float32(1) + du * du + dv * dv + dl * dl
                    weight[x] = scale * near[x] / (unlike * np.sqrt(unlike))
                    total[x] += weight[x]
                for plane in range(len(out)):
                    values, sums = coarse[j, 3 + plane, row], out[plane, y]
                    for x in range(width):
                        sums[x] += weight[x] * values[x]
        for plane in range(len(out)):
            sums = out[plane, y]
            for x in range(width):
                sums[x] /= total[x]
    return out


def _taps(coarse: int, fine: int) -> tuple[Array, Array]:
    """For each fine position, the nearest coarse cells and their weights, which fade to 0 so that no blocks show."""
    at = (np.arange(fine) + 0.5) * coarse / fine - 0.5
    cells = np.floor(at) + np.arange(1 - _RADIUS, _RADIUS + 1)[:, None]
    weights = np.exp(-0.5 * ((cells - at) / _SPACE_SIGMA) ** 2) - np.exp(-0.5 * (_RADIUS / _SPACE_SIGMA) ** 2)
    return cells.clip(0, coarse - 1).astype(np.int64), weights.astype(np.float32)


class Enlarger:
    """Takes maps to a preview's size. Each pixel follows the nearby cells that look like it, so none overshoots."""

    def __init__(self, preview: Preview) -> None:
        self._preview, self._shape = preview, preview.usable.shape
        self._guides: dict[tuple[int, ...], tuple[Array, Array]] = {}

    def _guides_for(self, coarse_shape: tuple[int, ...]) -> tuple[Array, Array]:
        if coarse_shape not in self._guides:
            balanced = self._preview.planes / self._preview.camera.daylight_rgb[:, None, None]
            small = np.stack([resize(plane, coarse_shape) for plane in balanced])
            floor = 0.15 * root_mean_level(np.maximum(small, 0)) + 1e-9  # keeps noise from counting as edges
            self._guides[coarse_shape] = _guide(small, floor), _guide(balanced, floor)
        return self._guides[coarse_shape]

    def planes(self, coarse: Array) -> Array:
        """C x h x w."""
        shape = coarse.shape[1:]
        if shape == (1, 1) or (self._shape[0] <= shape[0] and self._shape[1] <= shape[1]):
            return np.stack([resize(plane, self._shape) for plane in coarse])
        coarse_guide, fine_guide = self._guides_for(shape)
        planes = np.concatenate([coarse_guide, coarse], dtype=np.float32)
        (rows, row_weights), (columns, column_weights) = map(_taps, shape, self._shape)
        taps = np.stack([planes.take(tap, 2) for tap in columns])
        return _joint_bilateral(taps, fine_guide, rows, row_weights, column_weights)

    def light_map(self, light: LightMap) -> LightMap:
        """Its sky stays coarse, since developing finds that outline pixel by pixel."""
        paper = [] if light.paper_uncertainty is None else [light.paper_uncertainty]
        fine = self.planes(np.stack([*np.moveaxis(light.camera_rgb, 2, 0), light.uncertainty, *paper]))
        return LightMap(np.stack([*fine[:3] / np.sqrt(np.square(fine[:3]).sum(0))], -1), fine[3], light.sky, *fine[4:])


def enlarge(light: LightMap, preview: Preview) -> LightMap:
    return Enlarger(preview).light_map(light)
