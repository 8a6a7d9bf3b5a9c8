"""The small linear picture from which the light is estimated."""

from dataclasses import dataclass

import numpy as np

from nightcc_cli.colour.spaces import Camera
from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array, channel_max, fit_within, resize, transform
from nightcc_cli.runtime.kernels import kernel

LONG_SIDE = 512
_NEARLY_CLIPPED = 0.98  # sensors bend a little before they saturate
_MIN_USABLE_SHARE = 0.3  # of a cell; less is mostly the rim of a lamp


@dataclass
class Preview:
    camera_rgb: Array  # h x w x 3, white at 1; noise may dip below 0
    usable: Array  # h x w: neither clipped nor masked out
    camera: Camera

    def reduced(self, shape: tuple[int, ...]) -> Array:
        """The mean of the usable pixels in each cell of `shape`; black where too few are."""
        share = resize(self.usable, shape)[..., None]
        mean = resize(self.camera_rgb * self.usable[..., None], shape) / np.maximum(share, _MIN_USABLE_SHARE)
        return mean * (share > _MIN_USABLE_SHARE)

    def for_network(self, size: int) -> Array:
        """size x size x 3 in reference RGB, where only masked cells are black."""
        camera_rgb = self.reduced((size, size))
        return np.maximum(transform(camera_rgb, self.camera.to_reference), 1e-9) * camera_rgb.any(2, keepdims=True)


@kernel
def _bin(data: Array, down: int, across: int, row_edges: Array, column_edges: Array) -> tuple[Array, Array]:
    """The mean and peak of each site of a `down` x `across` pattern, in cells whose edges count whole patterns."""
    shape = (len(row_edges) - 1, len(column_edges) - 1, down * across)
    means, peaks = np.empty(shape, np.float32), np.empty(shape, np.float32)
    sums, tops = np.empty(data.shape[1], np.uint32), np.empty(data.shape[1], np.uint16)
    for i in range(shape[0]):
        for site_row in range(down):
            sums[:], tops[:] = 0, 0
            for y in range(row_edges[i], row_edges[i + 1]):
                row = data[y * down + site_row]
                for x in range(len(row)):
                    sums[x] += row[x]
                    tops[x] = max(tops[x], row[x])
            for j in range(shape[1]):
                count = (row_edges[i + 1] - row_edges[i]) * (column_edges[j + 1] - column_edges[j])
                for site in range(across):
                    total, top = 0, 0
                    for x in range(column_edges[j], column_edges[j + 1]):
                        total += sums[np.uint64(x * across + site)]
                        top = max(top, tops[np.uint64(x * across + site)])
                    means[i, j, site_row * across + site], peaks[i, j, site_row * across + site] = total / count, top
    return means, peaks


def make_preview(frame: Frame, long_side: int = LONG_SIDE) -> Preview:
    """Sensor values are averaged before anything is clamped, so that noise leaves no tint in the shadows."""
    down, across = (1, 3) if frame.pattern is None else (2, 2)
    data = frame.data.reshape(len(frame.data), -1)
    patterns = (data.shape[0] // down, data.shape[1] // across)
    shape = fit_within(frame.shape, min(long_side, max(patterns)))
    cells = [min(wanted, there) for wanted, there in zip(shape, patterns, strict=True)]
    edges = [np.arange(count + 1) * there // count for count, there in zip(cells, patterns, strict=True)]
    means, peaks = _bin(data, down, across, edges[0], edges[1])
    black, span = frame.black.ravel(), frame.span.ravel()
    colours = np.arange(3) if frame.pattern is None else frame.pattern.ravel()
    shares = (colours == np.arange(3)[:, None]) / np.bincount(colours)[:, None]
    camera_rgb = transform(means - black.astype(np.float32), shares / span)
    usable = channel_max(np.abs(camera_rgb)) > 0
    for site, limit in enumerate(black + span * frame.clip * _NEARLY_CLIPPED):
        usable &= peaks[..., site] < np.float32(limit)
    if tuple(cells) != shape:
        camera_rgb, usable = resize(camera_rgb, shape), resize(usable, shape) > 0.99
    if frame.shading is not None:
        camera_rgb *= resize(frame.shading, shape)
    return Preview(camera_rgb, usable, frame.camera)
