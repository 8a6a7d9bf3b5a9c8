"""The small linear picture from which the light is estimated."""

from dataclasses import dataclass

import numpy as np

from nightcc_cli.colour.spaces import Camera
from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array, channel_max, fit_within, resize, transform
from nightcc_cli.runtime.kernels import kernel
from nightcc_cli.settings import MIN_USABLE_SHARE, NEARLY_CLIPPED

LONG_SIDE = 512


@dataclass
class Preview:
    camera_rgb: Array  # h x w x 3, white at 1; noise may dip below 0
    usable: Array  # h x w: neither clipped nor masked out
    camera: Camera

    def __post_init__(self) -> None:
        self.planes = np.moveaxis(self.camera_rgb, 2, 0).copy()  # NumPy is slow over a short last axis

    def reduced(self, shape: tuple[int, ...]) -> Array:
        """The mean of the usable pixels in each cell of `shape`; black where too few are."""
        usable = self.usable.astype(np.float32)
        share = resize(usable, shape)
        floor, is_enough = np.maximum(share, MIN_USABLE_SHARE), share > MIN_USABLE_SHARE
        return np.stack([resize(plane * usable, shape) / floor * is_enough for plane in self.planes], -1)

    def for_network(self, size: int) -> Array:
        """size x size x 3 in reference RGB, where only masked cells are black."""
        camera_rgb = self.reduced((size, size))
        return np.maximum(transform(camera_rgb, self.camera.to_reference), 1e-9) * camera_rgb.any(2, keepdims=True)


@kernel
def _bin(
    data: Array, colours: Array, levels: Array, row_edges: Array, column_edges: Array, sums: Array
) -> tuple[Array, Array]:
    """The mean camera RGB of each cell, and whether it is unclipped.

    `colours` is the pattern that `data` repeats, and `levels` has each site's black, scale and clipping level.
    `sums` is a row of scratch.
    """
    (down, across), shape = colours.shape, (len(row_edges) - 1, len(column_edges) - 1)
    means, counts = np.zeros((*shape, 3), np.float32), np.empty((shape[1], 3), np.float32)
    usable = np.ones(shape, np.bool_)
    tops = np.empty_like(data[0])
    for i in range(shape[0]):
        counts[:] = 0
        for first in range(row_edges[i], min(row_edges[i] + down, row_edges[i + 1])):
            sums[:], tops[:], rows = 0, 0, 0
            for y in range(first, row_edges[i + 1], down):
                row, rows = data[y], rows + 1
                for x in range(len(row)):
                    sums[x] += row[x]
                    tops[x] = max(tops[x], row[x])
            for site in range(across):
                c, (black, scale, limit), x = colours[first % down, site], levels[first % down, site], site
                for j in range(shape[1]):
                    total, top, count = sums.dtype.type(0), data.dtype.type(0), 0
                    while x < column_edges[j + 1]:
                        total, top, count = total + sums[np.uint64(x)], max(top, tops[np.uint64(x)]), count + rows
                        x += across
                    means[i, j, c] += (total - count * black) * scale
                    counts[j, c] += count
                    usable[i, j] &= top < limit
        for j in range(shape[1]):
            for c in range(3):
                means[i, j, c] /= max(counts[j, c], np.float32(1))
    return means, usable


def make_preview(frame: Frame, long_side: int = LONG_SIDE) -> Preview:
    """Sensor values are averaged before anything is clamped, so that noise leaves no tint in the shadows."""
    colours = np.ascontiguousarray(np.arange(3)[None] if frame.pattern is None else frame.pattern)
    tile = np.minimum(colours.shape, 3)  # the least that has every colour
    data = frame.data.reshape(len(frame.data), -1)
    tiles = (data.shape // tile).tolist()
    shape = fit_within(frame.shape, min(long_side, max(tiles)))
    cells = [min(wanted, there) for wanted, there in zip(shape, tiles, strict=True)]
    edges = [
        np.arange(count + 1) * there // count * side for count, there, side in zip(cells, tiles, tile, strict=True)
    ]
    levels = np.dstack([frame.black, 1 / frame.span, frame.black + frame.span * frame.clip * NEARLY_CLIPPED])
    sums = np.empty(data.shape[1], np.float32 if data.dtype.kind == "f" else np.uint32)
    camera_rgb, usable = _bin(data, colours, np.ascontiguousarray(levels, float), edges[0], edges[1], sums)
    usable &= channel_max(np.abs(camera_rgb)) > 0
    if tuple(cells) != shape:
        camera_rgb, usable = resize(camera_rgb, shape), resize(usable, shape) > 0.99
    if frame.alpha is not None:
        usable &= resize(frame.alpha, shape) > 0.5
    if frame.warp:
        pitch = (np.array(frame.data.shape[:2]) / shape)[:, None, None]
        sources = (frame.warp.sources((np.indices(shape) + 0.5) * pitch - 0.5) + 0.5) / pitch
        nearest = tuple(at.astype(int).clip(0, size - 1) for at, size in zip(sources, shape, strict=True))
        camera_rgb, usable = camera_rgb[nearest], usable[nearest]
    if frame.shading is not None:
        camera_rgb *= resize(frame.shading, shape)
    return Preview(camera_rgb, usable, frame.camera)
