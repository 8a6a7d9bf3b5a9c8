"""From an image's code values to linear light, by its ICC profile or a named encoding."""

from functools import partial

import imagecodecs
import numpy as np

from nightcc_cli.colour.spaces import OUTPUT_SPACES, SRGB_CAMERA, SRGB_CURVE, Camera, is_usable
from nightcc_cli.errors import NightccError
from nightcc_cli.runtime.arrays import Array

_WIDE = OUTPUT_SPACES["rec2020"]
_RAMP = np.linspace(0, 1, 4096, dtype=np.float32) ** 2
_TOLERANCE = 2e-3
_RELATIVE_COLORIMETRIC = 1
_ICC_SPACE = slice(16, 20)


def _to_wide(codes: Array, profile: bytes) -> Array:
    """Linear Rec. 2020, through Little CMS."""
    primaries = [value for x, y in _WIDE.primaries_xy for value in (x, y, 1)]
    wide = imagecodecs.cms_profile("rgb", whitepoint=(0.3127, 0.3290, 1), primaries=primaries, gamma=1.0)
    try:
        codes = np.ascontiguousarray(codes, np.float32)
        return imagecodecs.cms_transform(
            codes, profile, wide, colorspace="rgb", outcolorspace="rgb", intent=_RELATIVE_COLORIMETRIC
        )
    except imagecodecs.CmsError as error:
        raise NightccError(
            f"its ICC profile cannot be used ({error}); name its encoding with --input-encoding"
        ) from error


def _decoded(pixels: Array, curves: Array) -> Array:
    """`curves` gives each channel's linear value at `_RAMP`. Floats beyond 0..1 go on along its ends."""
    out = np.empty(pixels.shape, np.uint16 if pixels.dtype == np.uint8 else np.float32)
    for c, curve in enumerate(curves):
        plane = pixels[..., c]
        if pixels.dtype.kind == "f":
            out[..., c] = np.interp(abs(plane), _RAMP, curve) * np.sign(plane) * abs(plane).clip(1) ** 2.2
        else:
            table = np.interp(np.linspace(0, 1, np.iinfo(pixels.dtype).max + 1), _RAMP, curve)
            out[..., c] = (table * 65535 + 0.5 if pixels.dtype == np.uint8 else table).astype(out.dtype)[plane]
    return out


def linearised(pixels: Array, profile: bytes | None, is_linear: bool) -> tuple[Array, Camera, bool]:
    """H x W x 3 linear values, floats or uint16; the primaries that they are in; and whether they had a curve.

    `is_linear` speaks for an image with no profile, whose primaries are sRGB's.
    """
    camera, curves = SRGB_CAMERA, np.tile(_RAMP if is_linear else SRGB_CURVE.decode(_RAMP), (3, 1))
    if profile and profile[_ICC_SPACE] == b"RGB ":
        to_wide = partial(_to_wide, profile=profile)
        # Most profiles are three curves and a matrix, which can be measured and then applied far more quickly.
        ramps, colours = to_wide(np.eye(3)[:, None] * _RAMP[:, None]), np.random.default_rng(0).random((1, 64, 3))
        matrix = ramps[:, -1].T.astype(float)
        curves = np.einsum("cw,cnw->cn", np.linalg.pinv(matrix), ramps)
        camera = Camera(np.linalg.pinv(_WIDE.to_xyz() @ matrix))
        is_simple = abs(_decoded(colours, curves) @ matrix.T - to_wide(colours)).max() < _TOLERANCE
        if not (is_simple and is_usable(camera.xyz_to_camera)):
            white = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
            return to_wide(pixels / np.float32(white)), Camera(np.linalg.inv(_WIDE.to_xyz())), True
    if abs(curves - _RAMP).max() > _TOLERANCE:
        return _decoded(pixels, curves), camera, True
    return pixels * np.uint16(257) if pixels.dtype == np.uint8 else pixels, camera, False
