"""The fused pass: a frame and its light become bands of output pixels, with no full-size float image between."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nightcc_cli.colour.spaces import LINEAR, OUTPUT_SPACES
from nightcc_cli.develop.demosaic import LAG, MARGIN, PLANES, RING, advance, finish_row, take_row
from nightcc_cli.develop.finish import balance_row, encode_row, gains_for_row
from nightcc_cli.develop.gains import gain_map
from nightcc_cli.develop.resample import resample
from nightcc_cli.develop.tone import auto_exposure, tone_table
from nightcc_cli.estimate.light import LightMap
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, fit_within, resize
from nightcc_cli.runtime.kernels import kernel
from nightcc_cli.settings import Look

BAND_ROWS = 128


@dataclass
class Picture:
    """An image that can be read once, from the top, in bands of `BAND_ROWS` rows."""

    shape: tuple[int, ...]
    dtype: np.dtype[np.generic]
    bands: Iterator[Array]

    def whole(self) -> Array:
        pixels = np.empty(self.shape, self.dtype)
        for number, band in enumerate(self.bands):
            pixels[number * BAND_ROWS : number * BAND_ROWS + len(band)] = band
        return pixels


@kernel
def _develop_band(
    data: Array,
    pattern: Array,
    offsets: Array,
    scales: Array,
    to_clip: Array,
    grid: Array,
    matrix: Array,
    table: Array,
    top: int,
    out: Array,
) -> None:
    """`data` is a mosaic, or rows of interleaved RGB if `pattern` is empty."""
    height, width, is_mosaic = len(data), out.shape[1] // 3, len(pattern) > 0
    rings = np.zeros((PLANES, RING, width + 2 * MARGIN), np.float32)
    rgb, gains, indices = (
        np.empty((3, width), np.float32),
        np.empty((3, width), np.float32),
        np.empty((3, width), np.uint16),
    )
    wide, held = np.empty((2, 3, width), np.float32), np.full(2, -1)
    for y in range(top - 2 * LAG * is_mosaic, top + len(out)):
        if is_mosaic:
            ahead, green_at = y + LAG, int(pattern[y & 1, 1] == 1)
            source = abs(ahead) if ahead < height else 2 * height - 2 - ahead
            take_row(rings, ahead, data[source], offsets[y & 1], scales[y & 1])
            advance(rings, ahead, green_at)
            if y < top:
                continue
            own = pattern[y & 1, 1 - green_at]
            finish_row(rings, y, green_at, rgb[own], rgb[1], rgb[2 - own])
        else:
            for c in range(3):
                row, plane, offset, scale = data[y, c:], rgb[c], offsets[0, c], scales[0, c]
                for x in range(width):
                    plane[x] = (np.float32(row[3 * x]) - offset) * scale
        gains_for_row(grid, y, height, wide, held, gains)
        balance_row(rgb, to_clip, gains)
        encode_row(rgb, matrix, table, indices, out[y - top])


def gain_grid(gains: Array, frame: Frame) -> Array:
    """3 x h x w for the kernels, with the lens's shading folded in."""
    if frame.shading is not None:
        shape = max(gains.shape, frame.shading.shape, key=lambda s: s[0] * s[1])
        gains = resize(gains, shape) * resize(frame.shading, shape)
    return np.ascontiguousarray(np.moveaxis(gains, 2, 0), np.float32)


def exposure_ev(frame: Frame, preview: Preview, look: Look) -> float:
    return auto_exposure(preview) if isinstance(look.exposure, str) else frame.baseline_ev + look.exposure


def develop(frame: Frame, preview: Preview, light: LightMap, look: Look) -> Picture:
    local, dominant = gain_map(light, frame, look)
    space, exposure = OUTPUT_SPACES[look.color_space], 2 ** exposure_ev(frame, preview, look)
    white = 1.0 if look.linear else max(exposure, 1.0)
    table = tone_table(LINEAR if look.linear else space.curve, white, look.bits)
    matrix = (frame.camera.balanced_to(space) * exposure / white).astype(np.float32)
    # Interpolation assumes that the channels rise and fall alike, but a large gain would spread its channel's noise.
    rough_balance = np.clip(dominant / dominant[1], 0.4, 3)
    pattern = np.empty((0, 2), np.int64) if frame.pattern is None else np.ascontiguousarray(frame.pattern)
    scales = (rough_balance if frame.pattern is None else rough_balance[pattern]) / frame.span
    offsets, scales = (np.ascontiguousarray(np.atleast_2d(values), np.float32) for values in (frame.black, scales))
    to_clip = (1 / (rough_balance * frame.clip)).astype(np.float32)
    grid = gain_grid(local * np.float32(frame.clip), frame)
    height, width = frame.data.shape[:2]
    data = frame.data.reshape(height, -1)

    def bands() -> Iterator[Array]:
        for top in range(0, height, BAND_ROWS):
            out = np.empty((min(BAND_ROWS, height - top), width * 3), table.dtype)
            _develop_band(data, pattern, offsets, scales, to_clip, grid, matrix, table, top, out)
            yield out.reshape(-1, width, 3)

    shape = fit_within(frame.shape, look.max_size or max(frame.shape))
    if shape == (height, width):
        return Picture((*shape, 3), table.dtype, bands())
    pixels = resample(bands(), (height, width), shape)
    return Picture(pixels.shape, pixels.dtype, (pixels[top : top + BAND_ROWS] for top in range(0, shape[0], BAND_ROWS)))
