"""Baking the local part of a correction into raw values, for DNG."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nightcc_cli.arrays import Array
from nightcc_cli.develop.finish import gains_for_row
from nightcc_cli.develop.gains import gain_map
from nightcc_cli.develop.photo import BAND_ROWS, Picture, exposure_ev, gain_grid
from nightcc_cli.estimate.light import LightMap
from nightcc_cli.kernels import kernel
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.preview import Preview
from nightcc_cli.settings import Look

BLACK, WHITE = 2048, 65535
_SPAN, _FLOOR, _CEILING = np.float32(WHITE - BLACK), np.float32(BLACK + 0.5), np.float32(WHITE)


@dataclass
class Baked:
    picture: Picture  # laid out as the frame's data, from BLACK to WHITE
    neutral_rgb: Array
    baseline_ev: float


@kernel
def _bake_band(data: Array, colours: Array, offsets: Array, scales: Array, grid: Array, top: int, out: Array) -> None:
    """`colours` is the repeating pattern of `data`: 2 x 2 for a mosaic, 1 x 3 for interleaved RGB."""
    down, across = colours.shape
    width = data.shape[1] // 3 if across == 3 else data.shape[1]
    gains, wide, held = np.empty((3, width), np.float32), np.empty((2, 3, width), np.float32), np.full(2, -1)
    for y in range(top, top + len(out)):
        gains_for_row(grid, y, len(data), wide, held, gains)
        for site in range(across):
            offset, scale, gain = offsets[y % down, site], scales[y % down, site], gains[colours[y % down, site]]
            source, target = data[y, site::across], out[y - top, site::across]
            gain = gain[::1] if across == 3 else gain[site::2]
            for x in range(len(source)):
                value = (np.float32(source[x]) - offset) * scale
                baked = min(max(value * gain[x] * _SPAN + _FLOOR, np.float32(0)), _CEILING)
                target[x] = np.int32(_CEILING if value >= np.float32(0.995) else baked)


def bake(frame: Frame, preview: Preview, light: LightMap, look: Look) -> Baked:
    """Relight the frame so that its dominant light falls everywhere. What was clipped stays at white."""
    local, dominant = gain_map(light, frame, look)
    grid = gain_grid(local / dominant, frame)
    colours = np.ascontiguousarray(np.arange(3)[None] if frame.pattern is None else frame.pattern, np.int64)
    offsets, scales = (
        np.ascontiguousarray(np.atleast_2d(v), np.float32) for v in (frame.black, 1 / (frame.span * frame.clip))
    )
    data = frame.data.reshape(len(frame.data), -1)

    def bands() -> Iterator[Array]:
        for top in range(0, len(data), BAND_ROWS):
            out = np.empty_like(data[top : top + BAND_ROWS])
            _bake_band(data, colours, offsets, scales, grid, top, out)
            yield out.reshape(-1, *frame.data.shape[1:])

    # Converters scale their smallest gain to 1, which ours need not be.
    baseline_ev = exposure_ev(frame, preview, look) + float(np.log2(frame.clip * dominant.min()))
    return Baked(Picture(frame.data.shape, data.dtype, bands()), dominant[1] / dominant, baseline_ev)
