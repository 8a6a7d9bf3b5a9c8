"""How bright the photo is made."""

from dataclasses import replace

import numpy as np

from nightcc_cli.colour.chroma import BRIGHTNESS
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, root_mean_level
from nightcc_cli.settings import MAX_EXPOSURE_EV, Look

# For each tone, the most that the typical level and the brightest fiftieth may reach before the curve.
_AUTO_LIMITS = {"camera": (0.055, 0.8), "neutral": (0.15, 1.2)}
_AUTO_RANGE_EV = (-1, 7)


def daylight_grey(preview: Preview) -> Array:
    """h x w: linear brightness under daylight balance, with white at about 1."""
    return preview.camera_rgb @ (BRIGHTNESS / preview.camera.daylight_rgb)


def auto_exposure(preview: Preview, look: Look) -> float:
    """In EV."""
    grey = np.maximum(daylight_grey(preview), 0)
    levels = np.array([root_mean_level(grey), np.percentile(grey, 98)]) + 1e-9
    return float(np.clip(np.log2(_AUTO_LIMITS[look.tone] / levels).min(), *_AUTO_RANGE_EV))


def with_exposure(look: Look, frame: Frame, auto_ev: float | None) -> Look:
    """With an automatic exposure that was worked out over several frames."""
    if look.exposure != "auto" or auto_ev is None:
        return look
    return replace(look, exposure=float(np.clip(auto_ev - frame.baseline_ev, -MAX_EXPOSURE_EV, MAX_EXPOSURE_EV)))


def exposure_ev(frame: Frame, preview: Preview, look: Look) -> float:
    return auto_exposure(preview, look) if isinstance(look.exposure, str) else frame.baseline_ev + look.exposure
