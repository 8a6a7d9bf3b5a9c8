"""The first stages: from any sensor's values to rows of roughly balanced camera RGB, with the colour noise out."""

from functools import partial

import numpy as np

from nightcc_cli.develop.bayer import bayer_stage
from nightcc_cli.develop.denoise import denoise_stages
from nightcc_cli.develop.rows import BLOCK_ROWS, Stage
from nightcc_cli.develop.warp import warp_stages
from nightcc_cli.develop.xtrans import xtrans_stage
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.noise import measure_noise
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.runtime.kernels import kernel

# Interpolation assumes that the channels rise and fall alike, but a large gain would spread its channel's noise.
_MIN_ROUGH_GAIN, _MAX_ROUGH_GAINS, _CLEAN_AND_NOISY_SHOT = 0.4, (8, 3), (2e-5, 2e-4)


@kernel
def _take_rgb(data: Array, offsets: Array, scales: Array, ring: Array, top: int) -> None:
    for y in range(top, min(top + BLOCK_ROWS, len(data))):
        for c in range(3):
            row, plane, offset, scale = data[y, c:], ring[y % len(ring), c], offsets[c], scales[c]
            for x in range(data.shape[1] // 3):
                plane[x] = (np.float32(row[3 * x]) - offset) * scale


def sensor_stages(frame: Frame, dominant_gains: Array, denoise: float) -> tuple[list[Stage], Array]:
    """The stages, and the gains by which their rows differ from camera RGB."""
    noise = measure_noise(frame)
    if frame.shading is not None:
        dominant_gains = dominant_gains * frame.shading.mean((0, 1))
    max_gain = np.interp(noise.shot, _CLEAN_AND_NOISY_SHOT, _MAX_ROUGH_GAINS)
    rough = np.clip(dominant_gains / dominant_gains[1], _MIN_ROUGH_GAIN, max_gain).astype(np.float32)
    scales = (rough if frame.pattern is None else rough[frame.pattern]) / frame.span
    offsets, scales = (np.ascontiguousarray(values, np.float32) for values in (frame.black, scales))
    if frame.pattern is None:
        source = Stage(partial(_take_rgb, frame.data.reshape(len(frame.data), -1), offsets, scales))
    else:
        source = (bayer_stage if frame.is_bayer else xtrans_stage)(frame.data, frame.pattern, offsets, scales)
    return [source, *denoise_stages(frame, noise, dominant_gains, rough, denoise), *warp_stages(frame)], rough
