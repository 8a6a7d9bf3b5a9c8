"""The stages that take a frame to white-balanced camera RGB."""

from functools import partial

import numpy as np

from nightcc_cli.develop.fields import Field, field, read_row
from nightcc_cli.develop.gain_table import gain_table_stages
from nightcc_cli.develop.gains import Gains
from nightcc_cli.develop.highlights import Highlights, find_highlights, rebuild_row, rim_stages
from nightcc_cli.develop.rows import BLOCK_ROWS, Stage
from nightcc_cli.develop.sensor import sensor_stages
from nightcc_cli.develop.sky import NO_SKY, keep_sky, sky_matte
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, resize
from nightcc_cli.runtime.kernels import kernel
from nightcc_cli.settings import Look


def gain_fields(frame: Frame, preview: Preview, gains: Gains, ring_gains: Array, unit: Array) -> tuple[Field, Field]:
    """The land's gains and the sky's matte. Gains are divided by `unit`, and take in the lens's shading."""

    def shaded(grid: Array) -> Array:
        if frame.shading is None:
            return grid / unit
        shape = max(grid.shape, frame.shading.shape, key=lambda s: s[0] * s[1])
        return resize(grid, shape) * resize(frame.shading, shape) / unit

    to_ring = ring_gains / (np.ones((1, 1, 3), np.float32) if frame.shading is None else frame.shading)
    matte = NO_SKY if gains.sky is None else sky_matte(gains.sky, preview, shaded(gains.for_sky), to_ring)
    return field(shaded(gains.local), frame.data.shape), field(matte, frame.data.shape)


@kernel
def _balance(land: Field, matte: Field, highlights: Highlights, ring: Array, top: int) -> None:
    for y in range(max(top, 0), min(top + BLOCK_ROWS, land.height)):
        rgb = ring[y % len(ring)]
        read_row(land, y)
        keep_sky(matte, y, rgb, land.row)
        for c in range(3):
            plane, gains = rgb[c], land.row[c]
            for x in range(len(gains)):
                plane[x] *= gains[x]
        rebuild_row(highlights, y, rgb, land.row)


def balance_stages(frame: Frame, preview: Preview, gains: Gains, look: Look) -> list[Stage]:
    stages, ring_gains = sensor_stages(frame, gains.dominant, look.denoise)
    highlights = find_highlights(frame, preview, gains.local, ring_gains)
    fields = gain_fields(frame, preview, gains, ring_gains, ring_gains.astype(np.float32))
    return [
        *stages,
        Stage(partial(_balance, *fields, highlights)),
        *([] if frame.sensor == "image" else rim_stages(highlights)),
        *gain_table_stages(frame, look),
    ]
