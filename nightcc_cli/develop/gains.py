"""From a light map and the user's look to gains in camera RGB."""

import numpy as np

from nightcc_cli.colour.chroma import BRIGHTNESS
from nightcc_cli.colour.spaces import SRGB_TO_XYZ
from nightcc_cli.estimate.light import LightMap
from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array, channel_max, transform
from nightcc_cli.settings import Look

# Under near-monochrome light the weakest channel holds noise, not colour. Sodium still leaves much to recover,
# while undoing a blue LED as far turns faces green.
_MAX_RATIO_WARM, _MAX_RATIO_COLD = 14.0, 3.0
_UNSURE_DEGREES = 14.0
_LOG_GAIN_A_WARMTH = np.array([0.35, 0, -0.45], np.float32)


def _lean_to_dominant(light: LightMap) -> Array:
    unsure = np.square(light.uncertainty / _UNSURE_DEGREES)
    return light.camera_rgb + (light.dominant_rgb - light.camera_rgb) * (unsure / (1 + unsure))[..., None]


def _gains(light_rgb: Array, frame: Frame, look: Look) -> Array:
    """They undo the light, bounded, blended with the camera's balance by strength, and shifted by warmth."""
    daylight_rgb = frame.camera.daylight_rgb
    as_shot_rgb = daylight_rgb if frame.as_shot_rgb is None else frame.as_shot_rgb.astype(np.float32)
    balanced = light_rgb / daylight_rgb
    strongest = channel_max(balanced)
    ratio = strongest / -channel_max(-balanced)
    if ratio.max() > _MAX_RATIO_COLD:  # paled as a whole, so that what is left of the cast keeps its hue
        max_ratio = _MAX_RATIO_COLD + (_MAX_RATIO_WARM - _MAX_RATIO_COLD) * balanced[..., 0] / strongest
        light_rgb = balanced ** (np.log(max_ratio) / np.log(np.maximum(ratio, max_ratio)))[..., None] * daylight_rgb
    if look.strength < 1:
        light_rgb = light_rgb**look.strength * as_shot_rgb ** (1 - look.strength)
    if look.warmth:
        light_rgb = light_rgb * np.exp(-look.warmth * _LOG_GAIN_A_WARMTH)
    # A grey keeps its luminance as shot. Deep blue has almost none, and would come out black on that rule alone.
    measures = np.stack([SRGB_TO_XYZ[1] @ frame.camera.balanced_to(), BRIGHTNESS]) * as_shot_rgb.max() / as_shot_rgb
    levels = transform(light_rgb, measures)
    return np.maximum(levels[..., :1], levels[..., 1:]) / light_rgb


def gain_map(light: LightMap, frame: Frame, look: Look) -> tuple[Array, Array]:
    """Gains for each cell (h x w x 3), and those for the dominant light alone."""
    dominant = _gains(light.dominant_rgb[None, None], frame, look)
    return dominant if look.global_light else _gains(_lean_to_dominant(light), frame, look), dominant[0, 0]
