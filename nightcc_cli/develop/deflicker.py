"""Automatic exposure for a time-lapse. It cancels each step of the camera's exposure, and lets dusk still fall."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nightcc_cli.develop.exposure import auto_exposure, daylight_grey
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, resize
from nightcc_cli.settings import Look

_GRID = (16, 16)
_DARKEST, _BRIGHTEST = 2e-5, 0.5  # of white: a cell outside these is noise, or may hold clipped pixels
_SMOOTHING_FRAMES, _TREND_FRAMES = 10.0, 4
# The picture darkens half as fast as the scene at first, by at most this much in all and from frame to frame.
_MAX_DUSK_EV, _MAX_DUSK_EV_A_FRAME = 2.0, 0.05


@dataclass
class Metering:
    cells_ev: Array  # the brightness of a few parts of the frame, below white; NaN where it cannot be told
    camera_ev: float  # what the settings let in
    auto_ev: float  # what this frame would get alone


def meter(frame: Frame, preview: Preview, look: Look) -> Metering:
    cells = resize(daylight_grey(preview), _GRID)
    is_sound = (resize(preview.usable, _GRID) > 0.95) & (cells > _DARKEST) & (cells < _BRIGHTEST)
    cells_ev = np.log2(np.where(is_sound, cells, np.nan))
    return Metering(cells_ev, frame.metadata.exposure_ev, auto_exposure(preview, look))


def _step_ev(before: Metering, after: Metering) -> float:
    """The median change, which a passing car does not move. With no cell to compare, the settings tell."""
    changes = (after.cells_ev - before.cells_ev).ravel()
    changes = changes[np.isfinite(changes)]
    return float(np.median(changes)) if len(changes) else after.camera_ev - before.camera_ev


def _smoothed(values: Array) -> Array:
    reach = int(3 * _SMOOTHING_FRAMES)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / _SMOOTHING_FRAMES) ** 2)
    return np.convolve(np.pad(values, reach, "symmetric"), weights / weights.sum(), "valid")


def steady_exposures(frames: Sequence[Metering]) -> Array:
    """The exposure in EV for each frame of a sequence."""
    if len(frames) < 2:
        return np.array([frame.auto_ev for frame in frames])
    steps = np.array(list(map(_step_ev, frames, frames[1:])))
    recorded_ev = np.concatenate([[0], steps.cumsum()])
    # The scene's own change is what the settings do not explain, less any jump, as from a filter or a lamp.
    scene_steps = np.pad(steps - np.diff([frame.camera_ev for frame in frames]), _TREND_FRAMES, "symmetric")
    trend = np.median(np.lib.stride_tricks.sliding_window_view(scene_steps, 2 * _TREND_FRAMES + 1), 1)
    scene_ev = np.concatenate([[0], trend.clip(-2 * _MAX_DUSK_EV_A_FRAME, 2 * _MAX_DUSK_EV_A_FRAME).cumsum()])
    dusk_ev = _MAX_DUSK_EV * np.tanh((scene_ev - scene_ev.max()) / (2 * _MAX_DUSK_EV))
    return _smoothed(recorded_ev + [frame.auto_ev for frame in frames]) + dusk_ev - recorded_ev
