"""Baking the local part of a correction into raw values, for DNG."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nightcc_cli.colour.chroma import to_log_chroma
from nightcc_cli.develop.finish import gains_for_row
from nightcc_cli.develop.gains import gain_map
from nightcc_cli.develop.photo import BAND_ROWS, Picture, exposure_ev, gain_grid
from nightcc_cli.estimate.light import LightMap
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import kernel
from nightcc_cli.settings import Look

WHITE = 65535
# Editors hold a balance as temperature and tint, and mangle one outside their range. Log-chroma about daylight:
_WARMTH_RANGE, _TINT_RANGE = (-0.25, 1.25), (-0.25, 0.25)


@dataclass
class Baked:
    picture: Picture  # laid out as the frame's data, from `black_level` to WHITE
    neutral_rgb: Array
    baseline_ev: float


def black_level(mosaic: bool) -> int:
    """Room for noise below black, except in a linear DNG, where darktable would not subtract it."""
    return 2048 if mosaic else 0


def _editable(light_rgb: Array, daylight_rgb: Array) -> Array:
    """The nearest light that an editor's sliders reach, with green at 1."""
    u, v = to_log_chroma(light_rgb / daylight_rgb)
    warmth, tint = np.clip((u - v) / 2, *_WARMTH_RANGE), np.clip((u + v) / 2, *_TINT_RANGE)
    return np.exp([tint + warmth, 0, tint - warmth]) * daylight_rgb / daylight_rgb[1]


@kernel
def _bake_band(
    data: Array, colours: Array, offsets: Array, scales: Array, grid: Array, black: int, top: int, out: Array
) -> None:
    """`colours` is the repeating pattern of `data`: 2 x 2 for a mosaic, 1 x 3 for interleaved RGB."""
    down, across = colours.shape
    span, floor, ceiling = np.float32(WHITE - black), np.float32(black + 0.5), np.float32(WHITE)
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
                baked = min(max(value * gain[x] * span + floor, np.float32(0)), ceiling)
                target[x] = np.int32(ceiling if value >= np.float32(0.995) else baked)


def bake(frame: Frame, preview: Preview, light: LightMap, look: Look) -> Baked:
    """Relight the frame so that its dominant light falls everywhere. What was clipped stays at white."""
    local, dominant = gain_map(light, frame, look)
    neutral_rgb = _editable(1 / dominant, frame.camera.daylight_rgb)
    dominant = (dominant[1] / neutral_rgb).astype(np.float32)
    grid = gain_grid(local / dominant, frame)
    colours = np.ascontiguousarray(np.arange(3)[None] if frame.pattern is None else frame.pattern, np.int64)
    offsets, scales = (
        np.ascontiguousarray(np.atleast_2d(v), np.float32) for v in (frame.black, 1 / (frame.span * frame.clip))
    )
    data = frame.data.reshape(len(frame.data), -1)

    def bands() -> Iterator[Array]:
        for top in range(0, len(data), BAND_ROWS):
            out = np.empty_like(data[top : top + BAND_ROWS])
            _bake_band(data, colours, offsets, scales, grid, black_level(frame.pattern is not None), top, out)
            yield out.reshape(-1, *frame.data.shape[1:])

    # Converters scale their smallest gain to 1, which ours need not be.
    baseline_ev = exposure_ev(frame, preview, look) + float(np.log2(frame.clip * dominant.min()))
    return Baked(Picture(frame.data.shape, data.dtype, bands()), neutral_rgb, baseline_ev)
