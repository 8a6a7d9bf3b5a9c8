"""From a light map and the user's look to gains in camera RGB."""

import numpy as np

from nightcc_cli.arrays import Array, channel_max
from nightcc_cli.colour.chroma import von_kries_gains
from nightcc_cli.estimate.light import LightMap
from nightcc_cli.raw.frame import Frame
from nightcc_cli.settings import Look

# Under near-monochrome light the weakest channel holds noise, not colour.
MOST_GAIN_RATIO = 14.0
_UNSURE_DEGREES = 14.0
_LOG_GAIN_A_WARMTH = np.array([0.35, 0, -0.45], np.float32)


def _lean_to_dominant(light: LightMap) -> Array:
    doubt = np.square(light.uncertainty / _UNSURE_DEGREES)
    return light.camera_rgb + (light.dominant_rgb - light.camera_rgb) * (doubt / (1 + doubt))[..., None]


def light_to_remove(light_rgb: Array, frame: Frame, look: Look) -> Array:
    """The estimate, bounded, blended with the camera's balance by strength, and shifted by warmth."""
    daylight_rgb = frame.camera.daylight_rgb
    balanced = light_rgb / daylight_rgb
    light_rgb = np.maximum(balanced, channel_max(balanced)[..., None] / MOST_GAIN_RATIO) * daylight_rgb
    if look.strength < 1:
        as_shot_rgb = daylight_rgb if frame.as_shot_rgb is None else frame.as_shot_rgb.astype(np.float32)
        light_rgb = light_rgb**look.strength * as_shot_rgb ** (1 - look.strength)
    return light_rgb * np.exp(-look.warmth * _LOG_GAIN_A_WARMTH) if look.warmth else light_rgb


def gain_map(light: LightMap, frame: Frame, look: Look) -> tuple[Array, Array]:
    """Gains for each cell (h x w x 3), and those for the dominant light alone."""
    dominant_rgb = light.dominant_rgb[None, None]
    local_rgb = dominant_rgb if look.global_light else _lean_to_dominant(light)
    local, dominant = (
        von_kries_gains(light_to_remove(rgb, frame, look), frame.camera.daylight_rgb)
        for rgb in (local_rgb, dominant_rgb)
    )
    return local, dominant[0, 0]
