"""From a DNG's values and tags to a Frame."""

from collections.abc import Sequence

import numpy as np
from PIL.ExifTags import Base

from nightcc_cli.colour.spaces import SRGB_CAMERA, Camera
from nightcc_cli.containers.tiff import CFA, Tag
from nightcc_cli.errors import NightccError
from nightcc_cli.raw import geometry, levels, matrices
from nightcc_cli.raw.dng import colour
from nightcc_cli.raw.dng.apply import apply_exactly, colour_gains, gains_at, is_smooth, lens_centre
from nightcc_cli.raw.dng.gain_table import read_gain_table
from nightcc_cli.raw.dng.opcodes import Kind, Opcode, parse_opcodes, pass_over
from nightcc_cli.raw.dng.tags import Dng, DngTag, numbers, raw_bytes
from nightcc_cli.raw.dng.values import active_area, linear_values
from nightcc_cli.raw.frame import Frame, Warp
from nightcc_cli.runtime.arrays import Array

Crop = tuple[slice, slice]
_SHADING_CELLS = 128
_MAX_BASELINE_EV = 10
_MAX_WARP = 0.5  # of the lens's radius: no correction moves a pixel further


def is_four_colour(dng: Dng) -> bool:
    return max(len(numbers(dng.image, Base.CFAPlaneColor)), dng.image.samplesperpixel) > 3


def read_opcodes(dng: Dng) -> list[list[Opcode]]:
    codes = (Base.OpcodeList1, Base.OpcodeList2, Base.OpcodeList3)
    return [parse_opcodes(raw_bytes(dng.image, code)) for code in codes]


def _pattern(dng: Dng) -> Array | None:
    """A mosaic's colours from the active area's corner."""
    page = dng.image
    if page.photometric != CFA:
        return None
    shape = numbers(page, Tag.CFA_REPEAT_PATTERN_DIM, (2, 2)).astype(int)
    cells = numbers(page, Tag.CFA_PATTERN).astype(np.int64)
    pattern = cells.reshape(shape) if cells.size == shape.prod() else cells[None]
    if len(pattern) % 2 == 0 and (pattern == np.tile(pattern[:2, :2], (len(pattern) // 2, shape[1] // 2))).all():
        pattern = pattern[:2, :2]
    if numbers(page, Base.CFALayout, 1)[0] != 1 or not (geometry.is_bayer(pattern) or geometry.is_xtrans(pattern)):
        name = "quad Bayer" if pattern.shape == (4, 4) else "{} x {}".format(*pattern.shape)
        raise NightccError(f"its {name} colour filter is not supported; export a linear DNG from it")
    return pattern


def _crop(dng: Dng, shape: tuple[int, ...]) -> Crop:
    """The default crop, then the user's within it. An enhanced image may be larger than the one that they describe."""
    own = dng.image if Base.DefaultCropSize in dng.image.tags else dng.main
    described = [
        len(range(size)[span]) for size, span in zip((own.imagelength, own.imagewidth), active_area(own), strict=True)
    ]
    scale = np.array(shape[:2]) / np.maximum(described, 1)
    start = numbers(own, Base.DefaultCropOrigin, (0, 0))[::-1] * scale
    size = numbers(own, Base.DefaultCropSize, described[::-1])[::-1] * scale
    user = numbers(dng.image, DngTag.DEFAULT_USER_CROP, numbers(dng.main, DngTag.DEFAULT_USER_CROP, (0, 0, 1, 1)))
    if user.size != 4 or not ((user[:2] >= 0) & (user[:2] < user[2:]) & (user[2:] <= 1)).all():
        user = np.array([0, 0, 1, 1])
    return geometry.sound_crop(np.round(start + size * user[:2]), np.round(size * (user[2:] - user[:2])), shape)


def _warp(opcode: Opcode, shape: tuple[int, ...], to_active: Array) -> Warp | None:
    """In the frame's own coordinates. None if it moves nothing."""
    coefficients = opcode.values.astype(float)[np.minimum(range(3), len(opcode.values) - 1)]
    if (coefficients == [1, 0, 0, 0, 0, 0]).all():
        return None
    radii = np.linspace(0, 1, 20)[:, None]
    moves = radii * (radii ** [0, 2, 4, 6] @ coefficients[:, :4].T - 1)
    if abs(moves).max() + 3 * abs(coefficients[:, 4:]).sum(1).max() > _MAX_WARP:
        raise ValueError("its WarpRectilinear is impossible")
    (centre, radius), turn = lens_centre(opcode, shape), to_active[:, :2].T
    return Warp(turn @ (centre - to_active[:, 2]), radius, coefficients[:, :4].copy(), coefficients[:, 4:] @ turn.T)


def _shading(
    gains: Sequence[tuple[Opcode, Array | None, bool]], frame: Frame, shape: tuple[int, ...], to_active: Array
) -> Array | None:
    """Each gain comes with the pattern that it acts on, and whether it acts before the warp."""
    if not gains:
        return None
    centres = (np.indices((_SHADING_CELLS,) * 2) + 0.5) / _SHADING_CELLS * np.reshape(
        frame.data.shape[:2], (2, 1, 1)
    ) - 0.5
    product = np.ones((_SHADING_CELLS, _SHADING_CELLS, 3), np.float32)
    for opcode, pattern, is_before in gains:
        at = frame.warp.sources(centres) if frame.warp and is_before else centres
        rows, columns = np.tensordot(to_active[:, :2], at, 1) + to_active[:, 2, None, None]
        product *= colour_gains(opcode, gains_at(opcode, rows, columns, shape), pattern)
    if not 1e-3 < product.min() <= product.max() < 1e3:
        raise ValueError("its gain maps are impossible")
    return product


def baseline_ev(dng: Dng) -> float:
    parts = (numbers(dng.first, code, 0)[0] for code in (Base.BaselineExposure, DngTag.BASELINE_EXPOSURE_OFFSET))
    return float(np.clip(sum(parts), -_MAX_BASELINE_EV, _MAX_BASELINE_EV))


def dng_frame(dng: Dng, stored: Array) -> Frame:
    pattern, lists = _pattern(dng), read_opcodes(dng)
    period, planes = 1 if pattern is None else len(pattern), stored.shape[2]
    if planes not in (1, 3) or (pattern is not None and planes > 1):
        raise ValueError(f"{planes} samples a pixel")
    warps = [opcode for opcode in lists[1] + lists[2] if opcode.kind is Kind.WarpRectilinear][:1]
    for opcode in (each for opcodes in lists for each in opcodes if each.kind is Kind.WarpRectilinear):
        if not (warps and opcode is warps[0]):
            pass_over(opcode.kind, opcode.is_optional)
    values = linear_values(dng, stored, [each for each in lists[0] if each.kind is not Kind.WarpRectilinear], period)
    shape, later, is_before = values.data.shape, list[tuple[Opcode, Array | None, bool]](), True
    for opcodes, acted_on in ((lists[1], pattern), (lists[2], None)):
        for opcode in opcodes:
            is_before &= opcode.kind is not Kind.WarpRectilinear
            later += [] if opcode.kind is Kind.WarpRectilinear else [(opcode, acted_on, is_before)]
    if not all(is_smooth(opcode, shape, 1 if acted_on is None else period) for opcode, acted_on, _ in later):
        values = values.normalised()
        for opcode, acted_on, _ in later:
            apply_exactly(values.data, [opcode], period, pattern if acted_on is None else None)
        if stored.dtype.kind != "f":
            values.data.clip(-1, 1, out=values.data)
        later = []

    crop, flip = _crop(dng, shape), geometry.flip_for(numbers(dng.first, Base.Orientation, 1)[0])
    cropped, to_active = values.data[crop], geometry.to_stored(crop, flip)
    scale = numbers(dng.image, Base.DefaultScale, (1, 1))
    aspect = geometry.upright_aspect(scale[0] / max(scale[1], 1e-9), flip)
    if pattern is None:
        data, black, span = (
            cropped.repeat(3, 2) if planes == 1 else cropped,
            np.resize(values.black, 3),
            np.resize(values.span, 3),
        )
        frame = Frame(
            geometry.upright(data, flip), black, span, SRGB_CAMERA, sensor="linear" if planes == 3 else "monochrome"
        )
    else:
        black, upright_pattern = (
            geometry.upright_pattern(geometry.shifted(each, crop[0].start, crop[1].start), cropped.shape, flip)
            for each in (values.black[..., 0], pattern)
        )
        span, sensor = np.full_like(black, values.span[0]), "Bayer" if period == 2 else "X-Trans"
        frame = Frame(geometry.upright(cropped[..., 0], flip), black, span, SRGB_CAMERA, upright_pattern, sensor=sensor)
    frame.pixel_aspect, frame.baseline_ev = aspect, baseline_ev(dng)
    frame.clip = levels.clipping_share(
        frame.data, frame.black.max(), frame.black.max() + frame.span.min(), stored.dtype.kind == "f"
    )
    frame.warp = _warp(warps[0], shape, to_active) if warps else None
    frame.shading = _shading(later, frame, shape, to_active)
    frame.gain_table = read_gain_table(dng, (to_active + np.array([0, 0, 0.5])) / np.array(shape[:2])[:, None])
    if frame.sensor == "monochrome":
        frame.shading = None if frame.shading is None else frame.shading[..., [0, 0, 0]]
        return frame
    frame.calibrations = colour.calibrations(dng.first, 3)
    frame.as_shot_rgb = colour.as_shot_light(dng.first, frame.calibrations, 3)
    frame.unique_model = raw_bytes(dng.first, Base.UniqueCameraModel).strip(b"\0 ")
    if frame.calibrations:
        frame.camera = Camera(colour.matrix_at(frame.calibrations, colour.DAYLIGHT_KELVIN))
    else:
        frame.camera = Camera(matrices.guessed_matrix([frame.as_shot_rgb], frame))
    return frame
