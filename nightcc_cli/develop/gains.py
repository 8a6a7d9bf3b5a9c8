"""From a light map and the user's look to gains in camera RGB."""

from dataclasses import dataclass, replace

import numpy as np

from nightcc_cli.colour.chroma import BRIGHTNESS
from nightcc_cli.colour.spaces import SRGB_TO_XYZ
from nightcc_cli.develop.sky import sky_share
from nightcc_cli.estimate.light import LightMap
from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array, channel_max, fit_within, resize, transform
from nightcc_cli.settings import Look

# Under near-monochrome light the weakest channel holds noise, not colour. Sodium still leaves much to recover,
# while undoing a blue LED as far turns faces green.
_MAX_RATIO_WARM, _MAX_RATIO_COLD = 14.0, 3.0
_UNSURE_DEGREES = 14.0
_LOG_GAIN_A_WARMTH = np.array([0.35, 0, -0.45], np.float32)
_MIN_KEPT_CAST = 0.15  # the network's uncertainty must not tint land that lamps light


@dataclass
class Gains:
    local: Array  # h x w x 3
    dominant: Array  # for the dominant light alone
    for_sky: Array  # likewise, at any size: a sky is its own light, and is shown as by day
    sky: Array | None = None  # the light map's, if the sky is to be kept


def _lean_to_dominant(light: LightMap) -> Array:
    unsure = np.square(light.uncertainty / _UNSURE_DEGREES)
    return light.camera_rgb + (light.dominant_rgb - light.camera_rgb) * (unsure / (1 + unsure))[..., None]


def _power(rgb: Array, exponents: Array) -> Array:
    """Several times as fast as NumPy's own, which few processors can vectorise."""
    return np.exp(np.log(rgb) * exponents[..., None])


def _gains(light_rgb: Array, frame: Frame, look: Look) -> Array:
    """They undo the light, bounded, blended with the camera's balance by strength, and shifted by warmth."""
    daylight_rgb = frame.camera.daylight_rgb
    as_shot_rgb = daylight_rgb if frame.as_shot_rgb is None else frame.as_shot_rgb.astype(np.float32)
    balanced = light_rgb / daylight_rgb
    strongest = channel_max(balanced)
    ratio = strongest / -channel_max(-balanced)
    if ratio.max() > _MAX_RATIO_COLD:  # paled as a whole, so that what is left of the cast keeps its hue
        max_ratio = _MAX_RATIO_COLD + (_MAX_RATIO_WARM - _MAX_RATIO_COLD) * balanced[..., 0] / strongest
        light_rgb = _power(balanced, np.log(max_ratio) / np.log(np.maximum(ratio, max_ratio))) * daylight_rgb
    if look.strength < 1:
        light_rgb = light_rgb**look.strength * as_shot_rgb ** (1 - look.strength)
    if look.warmth:
        light_rgb = light_rgb * np.exp(-look.warmth * _LOG_GAIN_A_WARMTH)
    # A grey keeps its luminance as shot. Deep blue has almost none, and would come out black on that rule alone.
    measures = np.stack([SRGB_TO_XYZ[1] @ frame.camera.balanced_to(), BRIGHTNESS]) * as_shot_rgb.max() / as_shot_rgb
    levels = transform(light_rgb, measures)
    return np.maximum(levels[..., :1], levels[..., 1:]) / light_rgb


def _towards(light_rgb: Array, daylight_rgb: Array, share: Array) -> Array:
    return light_rgb * _power(daylight_rgb / light_rgb, share) if share.any() else light_rgb


def gains_for(light: LightMap, frame: Frame, look: Look, mask: Array | None = None) -> Gains:
    daylight_rgb, dominant_rgb = frame.camera.daylight_rgb[None, None], light.dominant_rgb[None, None]
    local_rgb = dominant_rgb if look.global_light else _lean_to_dominant(light)
    sky = light.sky if look.sky == "keep" and look.strength else None
    if sky is not None:
        kept = (sky[..., 1] + (sky[..., 1] - 2 * _MIN_KEPT_CAST).clip(max=0)).clip(0)
        overall = np.maximum(kept, sky_share(sky)).mean(keepdims=True)
        if look.global_light:  # one balance for all: the sky has its way once it fills half of the frame
            local_rgb = dominant_rgb = _towards(dominant_rgb, daylight_rgb, (2 * overall).clip(max=1))
            sky = None
        else:
            local_rgb = _towards(local_rgb, daylight_rgb, resize(kept, local_rgb.shape))
            dominant_rgb = _towards(dominant_rgb, daylight_rgb, overall)
    local, dominant, for_sky = (_gains(rgb, frame, look) for rgb in (local_rgb, dominant_rgb, daylight_rgb))
    if mask is not None:
        as_shot = _gains(daylight_rgb, frame, replace(look, strength=0, warmth=0))
        kept = resize(mask, max(fit_within(frame.shape, max(mask.shape)), local.shape[:2]))[..., None]
        local, for_sky = (1 / ((1 - kept) / resize(gains, kept.shape) + kept / as_shot) for gains in (local, for_sky))
    return Gains(local, dominant[0, 0], for_sky, sky)
