"""The fused pass: a frame and its light become bands of output pixels."""

from dataclasses import replace
from functools import partial

import numpy as np

from nightcc_cli.colour.spaces import LINEAR, OUTPUT_SPACES
from nightcc_cli.develop.balance import balance_stages
from nightcc_cli.develop.encode import code_table, encode_floats, encode_row
from nightcc_cli.develop.exposure import exposure_ev
from nightcc_cli.develop.gains import Gains
from nightcc_cli.develop.resample import resampled
from nightcc_cli.develop.rows import Picture, picture
from nightcc_cli.develop.tone import Tone, tone_for, tone_row
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, fit_within
from nightcc_cli.runtime.kernels import kernel
from nightcc_cli.settings import Look

_MAX_HDR_PEAK = 16


@kernel
def _write_block(tone: Tone, table: Array, ring: Array, top: int, out: Array) -> None:
    indices = np.empty((3, out.shape[1] // 3), np.uint16)
    for row in range(len(out)):
        rgb = ring[(top + row) % len(ring)]
        tone_row(rgb, tone)
        encode_row(rgb, table, indices, out[row])


def develop(frame: Frame, preview: Preview, gains: Gains, look: Look, threads: int = 1) -> Picture:
    stages, space = balance_stages(frame, preview, gains, look), OUTPUT_SPACES[look.color_space]
    look = replace(look, tone="neutral") if frame.has_curve else look
    peak = min(max(frame.clip, 1), _MAX_HDR_PEAK) if frame.data.dtype.kind == "f" else 1
    tone = tone_for(frame.camera.balanced_to(space), 2 ** exposure_ev(frame, preview, look), peak, look)
    table = code_table(LINEAR if look.linear else space.curve, look.bits)
    shape = fit_within(frame.shape, look.max_size or max(frame.shape))
    if shape != frame.data.shape[:2]:
        developed = resampled(stages, tone, table, frame.data.shape[:2], shape, threads)
    else:
        developed = picture(stages, (*shape, 3), table.dtype, partial(_write_block, tone, table), threads)
    if not (len(table) or look.linear):
        developed.bands = (encode_floats(band, space.curve) for band in developed.bands)
    return developed
