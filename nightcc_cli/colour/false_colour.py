"""Lights and angles as 8-bit sRGB, for the eye."""

import numpy as np

from nightcc_cli.colour.spaces import SRGB_CURVE, Camera
from nightcc_cli.runtime.arrays import Array, channel_max, transform

MAX_DEGREES = 10
HEAT_SRGB = np.array([(10, 8, 40), (85, 20, 110), (185, 55, 85), (245, 140, 20), (252, 250, 170)])
_LIGHT_LEVEL = 0.85  # so that a white light stands out from a white page


def _by_daylight(camera_rgb: Array, camera: Camera) -> Array:
    return transform(camera_rgb / camera.daylight_rgb, camera.balanced_to()).clip(0)


def _code_values(linear_srgb: Array) -> Array:
    return (255 * SRGB_CURVE.encode(linear_srgb.clip(max=1)) + 0.5).astype(np.uint8)


def as_by_daylight(camera_rgb: Array, camera: Camera) -> Array:
    return _code_values(_by_daylight(camera_rgb, camera))


def light_as_srgb(light_rgb: Array, camera: Camera) -> Array:
    """A white surface under each light, seen at daylight balance. Black stays black."""
    linear_srgb = _by_daylight(light_rgb, camera)
    return _code_values(_LIGHT_LEVEL * linear_srgb / (channel_max(linear_srgb)[..., None] + 1e-20))


def degrees_as_srgb(degrees: Array) -> Array:
    stops = np.linspace(0, MAX_DEGREES, len(HEAT_SRGB))
    return np.stack([np.interp(degrees, stops, channel) for channel in HEAT_SRGB.T], -1).astype(np.uint8)
