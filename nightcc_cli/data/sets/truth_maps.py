"""X.truth.png, and the mistakes that people make in it."""

from pathlib import Path

import numpy as np

from nightcc_cli.colour.chroma import angular_error, unit
from nightcc_cli.colour.spaces import SRGB_CURVE
from nightcc_cli.data.sets.grey_cards import check_upright, truth_from_cards
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.picks import reference_chroma
from nightcc_cli.raw.images import read_stored
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, channel_max, resize

_SAMPLED_PIXELS = 4096
_UNIT_TOLERANCE = 0.01  # of a light's length, which 8 bits round by less
_NEUTRAL_DEGREES, _FAR_FROM_WHITE_DEGREES = 0.5, 5
_MAX_CARD_SHARE, _MIN_PAINTED_SHARE = 0.5, 5e-4  # of the frame
# The sRGB curve takes a lamp's colour towards white, which in camera RGB is magenta: this far off in log-chroma.
_ENCODED_TINT, _LAMP_TINT = 0.2, 0.12


def _painted_white(path: Path, values: Array, lights: Array, preview: Preview) -> bool:
    """Whether the map only marks grey cards. A raw sensor sees no lamp as equal R, G and B."""
    white = np.ones(3, np.float32)
    if angular_error(preview.camera.daylight_rgb, white) < _FAR_FROM_WHITE_DEGREES:
        return False
    is_neutral = angular_error(lights, white).max() < _NEUTRAL_DEGREES
    if is_neutral and (channel_max(values) > 0).mean() < _MAX_CARD_SHARE:
        return True
    if is_neutral or (channel_max(abs(values - 1)) == 0).mean() > _MIN_PAINTED_SHARE:
        raise NightccError(
            f"{path} is painted white, but must hold the light's colour in camera RGB; to have that read from a grey "
            "card, paint the card white and all else black"
        )
    return False


def _is_srgb_encoded(path: Path, lights: Array, is_tagged: bool, preview: Preview) -> bool:
    """Editors tag linear values as sRGB too, so a tag is believed only where the colours bear it out."""
    readings = lights, SRGB_CURVE.decode(lights.clip(max=1))
    is_unit = [np.median(abs(np.linalg.norm(rgb, axis=1) - 1)) < _UNIT_TOLERANCE for rgb in readings]
    if is_unit[0]:
        return False
    scene_rgb = np.sqrt(preview.camera_rgb[::4, ::4][preview.usable[::4, ::4]].clip(0)).sum(0) ** 2
    tint, decoded_tint = (np.median(reference_chroma(rgb, preview.camera).mean(1)) for rgb in readings)
    off_scene, decoded_off_scene = (angular_error(unit(rgb).mean(0), scene_rgb) for rgb in readings)
    if is_unit[1] and decoded_off_scene < off_scene and np.median(channel_max(lights)) < 1 - _UNIT_TOLERANCE:
        return True  # a deep colour with its peak at 1 would decode to nearly unit length by chance
    if is_tagged and (abs(decoded_tint) < abs(tint)) == (decoded_off_scene < off_scene):
        return bool(decoded_off_scene < off_scene)
    if is_tagged or (tint > _ENCODED_TINT and abs(decoded_tint) < _LAMP_TINT and 2 * decoded_off_scene < off_scene):
        raise NightccError(
            f"{path} {'is tagged as' if is_tagged else 'looks'} sRGB-encoded, but must be linear; "
            "save it with no curve and no profile, or as a float TIFF"
        )
    return False


def read_truth_map(path: Path, preview: Preview) -> Array:
    """h x w x 3 linear camera RGB, black where unlabelled."""
    try:
        stored = read_stored(path.read_bytes())
    except Exception as error:  # each codec has its own kinds
        raise NightccError(f"{path} cannot be read as an image: {error}") from error
    pixels, is_float = stored.upright(), stored.pixels.dtype.kind == "f"
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0).clip(0) / (1 if is_float else stored.white)
    if values.shape[2] in (2, 4):
        values = values[..., :-1] * (values[..., -1:] > 0)
    values = np.broadcast_to(values, (*values.shape[:2], 3))
    cells = np.flatnonzero(channel_max(values))
    if not len(cells):
        raise NightccError(f"{path} is all black")
    check_upright(path, values.shape, preview)
    lights = values[np.divmod(cells[:: len(cells) // _SAMPLED_PIXELS + 1], values.shape[1])]
    if _painted_white(path, values, lights, preview):
        return truth_from_cards(path, resize(values[..., 1] / values.max(), preview.usable.shape), preview)
    if pixels.shape[2] < 3:
        raise NightccError(f"{path} must be an RGB image of the light's colour")
    if not (is_float or stored.is_linear) and _is_srgb_encoded(path, lights, stored.is_tagged_with_curve, preview):
        return SRGB_CURVE.decode(values)
    return values
