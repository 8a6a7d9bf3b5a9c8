"""From what LibRaw has unpacked to a Frame: for makers' own formats, and four-colour sensors."""

from typing import Any

import numpy as np
import rawpy
from PIL.ExifTags import Base

from nightcc_cli.colour.chroma import angular_error
from nightcc_cli.colour.spaces import SRGB_CAMERA, SRGB_TO_XYZ, Camera
from nightcc_cli.errors import NightccError
from nightcc_cli.raw import geometry, levels, makers, matrices
from nightcc_cli.raw.bad_pixels import fill_bad_pixels
from nightcc_cli.raw.frame import Frame, Metadata
from nightcc_cli.runtime.arrays import Array, transform

CONVERT = "convert it with Adobe DNG Converter or the maker's software"
_MAX_DEMOSAIC_GAIN = 4
# Four colours become sRGB that reaches from well below 0 to over three times white.
_SRGB_BLACK, _SRGB_SPAN, _SRGB_HEADROOM = 8000.0, 19000.0, 3.0
_BLOWN_FROM, _BLOWN_AT = 0.9, 0.98  # shares of the clipping level
_LINEAR_OUTPUT: dict[str, Any] = {
    "demosaic_algorithm": rawpy.DemosaicAlgorithm.PPG,
    "user_flip": 0,
    "highlight_mode": rawpy.HighlightMode.Ignore,
    "output_color": rawpy.ColorSpace.raw,
    "output_bps": 16,
    "gamma": (1, 1),
    "no_auto_bright": True,
    "adjust_maximum_thr": 0,
}


def _libraw_demosaic(raw: rawpy.RawPy, black: Array, span: Array, subtracts_black: bool) -> tuple[Array, Array, Array]:
    """LibRaw's interpolation of a rare sensor at the frame's mean colour, with its black and span.

    Black is left in if it can be, or LibRaw would clamp the noise and tint the shadows.
    """
    values, colours = raw.raw_image_visible[::3, ::3], raw.raw_colors_visible[::3, ::3]
    means = np.array([values[colours == colour].mean() for colour in range(raw.num_colors)]) - black
    gains, white = 1 / means.clip(max(means.max(), 1) / _MAX_DEMOSAIC_GAIN), int((black + span).max())
    options: dict[str, Any] = _LINEAR_OUTPUT | {"user_wb": [*gains, gains[1]][:4]}
    scale = gains / gains.max() * 65535
    if subtracts_black:
        return raw.postprocess(**options), 0 * black, scale
    data = raw.postprocess(**options, user_black=0, user_cblack=[0, 0, 0, 0], user_sat=white)
    return data, black * scale / white, span * scale / white


def _four_to_srgb(frame: Frame, matrix: Array) -> None:
    """Linear sRGB balanced for daylight. It needs room below 0 and above 1."""
    values = (frame.data - frame.black.astype("f4")) / frame.span.astype("f4")
    srgb_to_sensor = matrix @ SRGB_TO_XYZ
    daylight = srgb_to_sensor.sum(1)
    to_srgb = np.linalg.pinv(srgb_to_sensor / daylight[:, None]) * daylight.max() / daylight
    srgb = transform(values, to_srgb)
    # One clipped colour spoils all three.
    blown = np.clip((values.max(2, keepdims=True) / frame.clip - _BLOWN_FROM) / (_BLOWN_AT - _BLOWN_FROM), 0, 1)
    srgb += (_SRGB_HEADROOM - srgb) * blown**2
    frame.data = np.clip(srgb * _SRGB_SPAN + (_SRGB_BLACK + 0.5), 0, 65535).astype(np.uint16)
    frame.black, frame.span = np.full(3, _SRGB_BLACK), np.full(3, _SRGB_SPAN)
    frame.as_shot_rgb = None if frame.as_shot_rgb is None else np.maximum(to_srgb @ frame.as_shot_rgb, 0.02)
    frame.sensor, frame.clip = "four-colour", _SRGB_HEADROOM


def _undo_balance(frame: Frame, raw: rawpy.RawPy) -> None:
    """Some files hold balanced values. They clip as stored, so the light goes back on as shading does."""
    make, daylight_rgb = frame.metadata.main.get(Base.Make, b""), frame.camera.daylight_rgb
    if frame.sensor == "linear" and makers.balances_small_raws(make):
        is_balanced = True
    else:  # as a multiple exposure, which then says that it needs no balance
        needs_none = len(set(raw.camera_whitebalance[:3])) == 1 and raw.camera_whitebalance[0] > 0
        is_balanced = (
            needs_none and np.diff(angular_error(np.stack([np.ones(3), daylight_rgb]), frame.mean_rgb()))[0] > 0
        )
    if is_balanced:
        light_rgb = daylight_rgb if frame.as_shot_rgb is None else frame.as_shot_rgb
        frame.shading = np.array(light_rgb / light_rgb.max(), np.float32, ndmin=3)


def native_frame(raw: rawpy.RawPy, data: bytes, metadata: Metadata, is_dng: bool) -> Frame:
    sizes, visible, colour_count = raw.sizes, raw.raw_image_visible, raw.num_colors
    rows, columns = crop = geometry.crop_slices(sizes)
    if makers.marks_bad_pixels_zero(data) and visible.ndim == 2:
        fill_bad_pixels(visible[..., None], visible == 0, 2)
    cropped, aspect = visible[crop][..., :colour_count] if visible.ndim == 3 else visible[crop], sizes.pixel_aspect
    black = levels.black_levels(raw, cropped)
    white = levels.white_levels(raw, black)
    if (white <= black.max() + 1).any() or colour_count == 2:
        raise ValueError("its levels are impossible")
    matrix, indices = matrices.xyz_to_sensor(raw, is_dng), raw.raw_pattern
    if indices is not None:
        indices = geometry.shifted(indices, sizes.top_margin + rows.start, sizes.left_margin + columns.start)
    colours = np.zeros((1, 1)) if indices is None else np.where(indices == 3, 1, indices)
    is_ours = colour_count == 3 and (geometry.is_bayer(colours) or geometry.is_xtrans(colours))
    span = white - black.max()
    frame = Frame(cropped, black[:colour_count], span[:colour_count], SRGB_CAMERA, sensor="linear", metadata=metadata)
    frame.clip = levels.clipping_share(cropped, black.max(), white.min())
    frame.as_shot_rgb = matrices.as_shot_light(raw, is_dng)

    if colour_count == 1:
        frame.data, frame.sensor = cropped.reshape(*cropped.shape[:2], 1).repeat(3, 2), "monochrome"
        frame.black, frame.span, frame.as_shot_rgb = np.full(3, black[0]), np.full(3, white[0] - black[0]), None
    elif is_ours and visible.shape == (sizes.height, sizes.width) and not makers.is_phase_one(data):
        sites = geometry.upright_pattern(np.asarray(indices), cropped.shape, sizes.flip)
        frame.black, frame.span = black[sites], np.full(sites.shape, span.min())
        frame.pattern = np.where(sites == 3, 1, sites).astype(np.int64)
        frame.sensor = "Bayer" if len(sites) == 2 else "X-Trans"
    elif indices is not None:
        frame.data, frame.black, frame.span = _libraw_demosaic(raw, frame.black, frame.span, makers.is_phase_one(data))
        frame.sensor = "other mosaic"
        if frame.data.shape[:2] == (sizes.height, sizes.width):
            frame.data = frame.data[crop]
        else:  # LibRaw has stretched it, or turned a diagonal sensor
            aspect = 1
    if colour_count == 4:
        if matrix is None:
            raise NightccError(f"its four-colour sensor has no colour matrix; {CONVERT}")
        _four_to_srgb(frame, matrix)

    frame.data = np.require(geometry.upright(frame.data, sizes.flip), requirements="O")  # LibRaw's dies with `raw`
    frame.pixel_aspect = geometry.upright_aspect(aspect, sizes.flip)
    frame.baseline_ev = makers.exposure_bias_ev(data)
    if colour_count == 3:
        frame.camera = Camera(matrices.guessed_matrix(matrices.stated_whites(raw), frame) if matrix is None else matrix)
        _undo_balance(frame, raw)
    return frame
