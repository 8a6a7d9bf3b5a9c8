"""Baking the local part of a correction into raw values, for DNG."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from nightcc_cli.colour.chroma import to_log_chroma
from nightcc_cli.develop.balance import gain_fields
from nightcc_cli.develop.exposure import exposure_ev
from nightcc_cli.develop.fields import Field, read_row
from nightcc_cli.develop.gains import Gains
from nightcc_cli.develop.rows import Picture, picture
from nightcc_cli.develop.sensor import sensor_stages
from nightcc_cli.develop.sky import keep_sky
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import inner, kernel
from nightcc_cli.settings import Look

WHITE = 65535
# Editors hold a balance as temperature and tint, and mangle one outside their range. Log-chroma about daylight:
_WARMTH_RANGE, _TINT_RANGE = (-0.25, 1.25), (-0.25, 0.25)
_CLIPPED = np.float32(0.995)


@dataclass
class Baked:
    picture: Picture  # a Bayer mosaic or else linear RGB, from `black_level` to WHITE
    neutral_rgb: Array
    baseline_ev: float
    white_level: int = WHITE


def black_level(mosaic: bool) -> int:
    """Room for noise below black, except in a linear DNG, where darktable would not subtract it."""
    return 2048 if mosaic else 0


def _editable(light_rgb: Array, daylight_rgb: Array) -> Array:
    """The nearest light that an editor's sliders reach, with green at 1."""
    u, v = to_log_chroma(light_rgb / daylight_rgb)
    warmth, tint = np.clip((u - v) / 2, *_WARMTH_RANGE), np.clip((u + v) / 2, *_TINT_RANGE)
    return np.exp([tint + warmth, 0, tint - warmth]) * daylight_rgb / daylight_rgb[1]


@inner
def _code(value: np.float32, gain: np.float32, black: int) -> np.int32:
    baked = min(
        max(value * gain * np.float32(WHITE - black) + np.float32(black + 0.5), np.float32(0)), np.float32(WHITE)
    )
    return np.int32(WHITE) if value >= _CLIPPED else np.int32(baked)


@kernel
def _bake_mosaic(
    data: Array,
    levels: Array,
    pattern: Array,
    black: int,
    fields: tuple[Field, Field],
    ring: Array,
    top: int,
    out: Array,
) -> None:
    """The ring only guides the sky's gains. `levels` holds the pattern's offsets and scales."""
    land, matte = fields
    for y in range(top, top + len(out)):
        read_row(land, y)
        keep_sky(matte, y, ring[y % len(ring)], land.row)
        for site in range(2):
            offset, scale, gains = levels[0, y & 1, site], levels[1, y & 1, site], land.row[pattern[y & 1, site]]
            source, target = data[y], out[y - top]
            for x in range(np.uint64(site), np.uint64(len(source)), np.uint64(2)):
                target[x] = _code((np.float32(source[x]) - offset) * scale, gains[x], black)


@kernel
def _bake_rgb(scales: Array, black: int, fields: tuple[Field, Field], ring: Array, top: int, out: Array) -> None:
    land, matte = fields
    for y in range(top, top + len(out)):
        rgb, target = ring[y % len(ring)], out[y - top]
        read_row(land, y)
        keep_sky(matte, y, rgb, land.row)
        for c in range(3):
            plane, gains, scale = rgb[c], land.row[c], scales[c]
            for x in range(len(gains)):
                target[3 * x + c] = _code(plane[x] * scale, gains[x], black)


def bake(frame: Frame, preview: Preview, gains: Gains, look: Look) -> Baked:
    """Relight the frame so that its dominant light falls everywhere. What was clipped stays at white."""
    is_mosaic = frame.is_bayer and not frame.warp
    black = black_level(is_mosaic)
    neutral_rgb = _editable(1 / gains.dominant, frame.camera.daylight_rgb)
    dominant = (gains.dominant[1] / neutral_rgb).astype(np.float32)
    stages, ring_gains = sensor_stages(frame, gains.dominant, Look.denoise if is_mosaic else look.denoise)
    # Some editors ignore BaselineExposure. So less exposure goes in the values, and more in a lower white level.
    added_ev = exposure_ev(frame, preview, look) - frame.baseline_ev
    fields = gain_fields(frame, preview, gains, ring_gains, dominant * np.float32(2 ** max(-added_ev, 0)))
    if is_mosaic:
        levels = np.array([frame.black, 1 / (frame.span * frame.clip)], np.float32)
        write = partial(_bake_mosaic, frame.data, levels, np.asarray(frame.pattern), black, fields)
        baked = picture(stages if fields[1].grid.any() else [], frame.data.shape, np.dtype(np.uint16), write)
    else:
        write = partial(_bake_rgb, 1 / (ring_gains * np.float32(frame.clip)), black, fields)
        baked = picture(stages, (*frame.data.shape[:2], 3), np.dtype(np.uint16), write)
    # Converters scale their smallest gain to 1, which ours need not be.
    baseline_ev = frame.baseline_ev + float(np.log2(frame.clip * dominant.min()))
    if frame.gain_table and look.exposure != "auto":  # all that can be passed on of it is its gain in the shadows
        baseline_ev += frame.gain_table.shadow_ev
    return Baked(baked, neutral_rgb, baseline_ev, black + round((WHITE - black) / 2 ** max(added_ev, 0)))
