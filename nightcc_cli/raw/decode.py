"""From a raw file to a Frame. This is the only code that runs LibRaw on a user's file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import rawpy

from nightcc_cli.colour.spaces import SRGB_CAMERA, SRGB_TO_XYZ, Camera
from nightcc_cli.errors import NightccError
from nightcc_cli.raw import geometry, integrity, levels, matrices
from nightcc_cli.raw.dng import Dng, read_dng
from nightcc_cli.raw.frame import MAX_PIXELS, Frame, check_size
from nightcc_cli.raw.identity import check_file
from nightcc_cli.raw.metadata import read_metadata
from nightcc_cli.raw.opcodes import shading_map
from nightcc_cli.runtime.arrays import Array, transform

_CONVERT = "convert it with Adobe DNG Converter or the maker's software"
_UNREADABLE = {
    ".nef": f"it is damaged, or has Nikon's High Efficiency compression, which LibRaw lacks; {_CONVERT}",
    ".gpr": "GoPro's GPR compression is not supported; convert it to DNG with gpr_tools or Adobe DNG Converter",
    ".x3f": "Foveon colour is not supported; export a DNG from Sigma Photo Pro",
}
_SHADING_CELLS = 64
_MAX_DEMOSAIC_GAIN = 4
_MAX_PIXEL_ASPECT = 4  # the Nikon D1X's is 2
# Four colours become sRGB that reaches from well below 0 to over three times white.
_SRGB_BLACK, _SRGB_SPAN, _SRGB_HEADROOM = 8000.0, 19000.0, 3.0
_BLOWN_FROM, _BLOWN_AT = 0.9, 0.98  # shares of the clipping level


@contextmanager
def _unpacked(data: bytes) -> Iterator[tuple[rawpy.RawPy, Dng | None]]:
    dng = read_dng(data)
    with rawpy.RawPy() as raw:
        raw.open_buffer(io.BytesIO(dng.for_libraw if dng else data))
        check_size(raw.sizes.raw_height, raw.sizes.raw_width)
        raw.unpack()
        yield raw, dng


def _sensor_values(data: bytes) -> Array:
    with _unpacked(data) as (raw, _):
        return raw.raw_image.copy()


def _decode(data: bytes) -> Frame:
    with _unpacked(data) as (raw, dng):
        black = dng.black if dng else min(raw.black_level_per_channel)
        integrity.check_written(data, raw.raw_image, black, _sensor_values)
        if not dng:
            integrity.check_complete(data, raw.raw_image, _sensor_values)
        frame = _frame(raw, dng)
        frame.metadata = read_metadata(data, raw)
        return frame


def decode(path: Path) -> Frame:
    suffix, data = path.suffix.lower(), b""
    if suffix in (".gpr", ".x3f"):
        raise NightccError(_UNREADABLE[suffix])
    try:
        check_file(path)
        data = path.read_bytes()
        return _decode(data)
    except NightccError:
        raise
    except rawpy.LibRawFileUnsupportedError as error:
        reason = f"LibRaw does not recognise it as a raw; if it is not damaged, {_CONVERT}"
        raise NightccError(
            integrity.BLANK if integrity.blank_tail(data) else _UNREADABLE.get(suffix, reason)
        ) from error
    except rawpy.LibRawIOError as error:
        raise NightccError(integrity.TRUNCATED) from error
    except rawpy.LibRawTooBigError as error:
        raise NightccError(f"it claims a size over the limit of {MAX_PIXELS // 10**6} MP") from error
    except MemoryError as error:
        raise NightccError("there is not enough memory to decode it; try fewer --jobs") from error
    except OSError as error:
        raise NightccError(f"it cannot be read: {error.strerror or error}") from error
    except Exception as error:  # LibRaw, tifffile and each codec have their own kinds
        detail = error.args[0].decode() if error.args and isinstance(error.args[0], bytes) else error
        raise NightccError(f"it is damaged ({detail}); copy it from the card again, or {_CONVERT}") from error


def _frame(raw: rawpy.RawPy, dng: Dng | None) -> Frame:
    sizes, visible = raw.sizes, raw.raw_image_visible
    rows, columns = crop = geometry.crop_slices(sizes, dng.crop if dng else None)
    cropped, aspect = visible[crop], sizes.pixel_aspect
    if cropped.ndim == 3:
        cropped = cropped[..., : raw.num_colors]
    black = levels.black_levels(raw, cropped)
    white = levels.white_levels(raw, black)
    if (
        (white <= black.max() + 1).any()
        or not 1 / _MAX_PIXEL_ASPECT <= aspect <= _MAX_PIXEL_ASPECT
        or raw.num_colors == 2
    ):
        raise ValueError("its levels or pixel shape are impossible")
    matrix, as_shot = matrices.xyz_to_sensor(raw, bool(dng)), matrices.as_shot_light(raw, bool(dng))
    fields: dict[str, Any] = {"clip": levels.clipping_share(cropped, black.max(), white.min()), "as_shot_rgb": as_shot}
    indices = raw.raw_pattern
    if indices is not None:
        indices = geometry.shifted(indices, sizes.top_margin + rows.start, sizes.left_margin + columns.start)
    colours = None if indices is None else np.where(indices == 3, 1, indices)

    if raw.num_colors == 1:
        data = cropped.reshape(*cropped.shape[:2], 1).repeat(3, 2)
        black, span, matrix = np.full(3, black[0]), np.full(3, white[0] - black[0]), SRGB_CAMERA.xyz_to_camera
        fields |= {"sensor": "monochrome", "as_shot_rgb": None}
    elif (
        raw.num_colors == 3
        and (_is_bayer(colours) or _is_xtrans(colours))
        and visible.shape == (sizes.height, sizes.width)
    ):
        sites = geometry.upright_pattern(np.asarray(indices), cropped.shape, sizes.flip)
        data, black, span = cropped, black[sites], np.full_like(black[sites], white.min() - black.max())
        fields["pattern"] = np.where(sites == 3, 1, sites).astype(np.int64)
        fields["sensor"] = "Bayer" if len(sites) == 2 else "X-Trans"
    else:
        data, black, span = cropped, black[: raw.num_colors], (white - black.max())[: raw.num_colors]
        fields["sensor"] = "linear" if indices is None else "other mosaic"
        if indices is not None:
            data, scale = _libraw_demosaic(raw, black, white.max())
            black, span = black * scale, span * scale
            if data.shape[:2] == (sizes.height, sizes.width):
                data = data[crop]
            else:  # LibRaw has stretched it, or turned a diagonal sensor
                aspect = 1
        if raw.num_colors == 4:
            if matrix is None:
                raise NightccError(f"its four-colour sensor has no colour matrix; {_CONVERT}")
            data, black, span, more = _four_to_srgb(
                (data - black.astype("f4")) / span.astype("f4"), matrix, as_shot, fields["clip"]
            )
            matrix, fields = SRGB_CAMERA.xyz_to_camera, fields | more

    data = geometry.upright(data, sizes.flip)
    if matrix is None:
        matrix = matrices.guessed_matrix(raw, _mean_rgb(data, black, span, fields.get("pattern")))
    if dng:
        fields |= {"baseline_ev": dng.baseline_ev, "shading": _shading(dng, sizes, crop, colours)}
    return Frame(data, black, span, Camera(matrix), pixel_aspect=1 / aspect if sizes.flip & 4 else aspect, **fields)


def _is_bayer(colours: Array | None) -> bool:
    return colours is not None and colours.ravel().tolist() in ([0, 1, 1, 2], [2, 1, 1, 0], [1, 0, 2, 1], [1, 2, 0, 1])


def _is_xtrans(colours: Array | None) -> bool:
    return colours is not None and colours.shape == (6, 6) and np.bincount(colours.ravel()).tolist() == [8, 20, 8]


def _mean_rgb(data: Array, black: Array, span: Array, pattern: Array | None) -> Array:
    if pattern is None:
        return (data.mean((0, 1)) - black) / span
    period = len(pattern)
    sites = (
        np.reshape([data[y::period, x::period].mean() for y, x in np.ndindex(pattern.shape)], pattern.shape) - black
    ) / span
    return np.array([sites[pattern == colour].mean() for colour in range(3)])


def _libraw_demosaic(raw: rawpy.RawPy, black: Array, white: float) -> tuple[Array, Array]:
    """LibRaw's interpolation of a rare sensor at the frame's mean colour, and each channel's scale.

    Black is left in, or LibRaw would clamp the noise and tint the shadows.
    """
    values, colours = raw.raw_image_visible[::3, ::3], raw.raw_colors_visible[::3, ::3]
    levels = np.array([values[colours == colour].mean() for colour in range(raw.num_colors)]) - black
    gains = 1 / levels.clip(max(levels.max(), 1) / _MAX_DEMOSAIC_GAIN)
    data = raw.postprocess(
        demosaic_algorithm=rawpy.DemosaicAlgorithm.PPG,
        user_wb=[*gains, gains[1]][:4],
        user_black=0,
        user_cblack=[0, 0, 0, 0],
        user_sat=int(white),
        user_flip=0,
        highlight_mode=rawpy.HighlightMode.Ignore,
        output_color=rawpy.ColorSpace.raw,
        output_bps=16,
        gamma=(1, 1),
        no_auto_bright=True,
        adjust_maximum_thr=0,
    )
    return data, gains / gains.max() * 65535 / int(white)


def _four_to_srgb(
    values: Array, matrix: Array, as_shot: Array | None, clip: float
) -> tuple[Array, Array, Array, dict[str, Any]]:
    """Linear sRGB balanced for daylight, with its black and span. It needs room below 0 and above 1."""
    srgb_to_sensor = matrix @ SRGB_TO_XYZ
    daylight = srgb_to_sensor.sum(1)
    to_srgb = np.linalg.pinv(srgb_to_sensor / daylight[:, None]) * daylight.max() / daylight
    srgb = transform(values, to_srgb)
    # One clipped colour spoils all three.
    blown = np.clip((values.max(2, keepdims=True) / clip - _BLOWN_FROM) / (_BLOWN_AT - _BLOWN_FROM), 0, 1)
    srgb += (_SRGB_HEADROOM - srgb) * blown**2
    data = np.clip(srgb * _SRGB_SPAN + (_SRGB_BLACK + 0.5), 0, 65535).astype(np.uint16)
    as_shot_srgb = None if as_shot is None else np.maximum(to_srgb @ as_shot, 0.02)
    return (
        data,
        np.full(3, _SRGB_BLACK),
        np.full(3, _SRGB_SPAN),
        {"sensor": "four-colour", "clip": _SRGB_HEADROOM, "as_shot_rgb": as_shot_srgb},
    )


def _shading(dng: Dng, sizes: rawpy.ImageSizes, crop: tuple[slice, slice], colours: Array | None) -> Array | None:
    starts = [sizes.top_margin + crop[0].start - dng.active[0], sizes.left_margin + crop[1].start - dng.active[1]]
    centres = (np.arange(_SHADING_CELLS) + 0.5) / _SHADING_CELLS
    down, across = (
        (starts[axis] + centres * (crop[axis].stop - crop[axis].start)) / (dng.active[2 + axis] - dng.active[axis])
        for axis in (0, 1)
    )
    gains = shading_map(
        dng.opcodes, down, across, None if colours is None else geometry.shifted(colours, -starts[0], -starts[1])
    )
    return None if gains is None else geometry.upright(gains, sizes.flip)
