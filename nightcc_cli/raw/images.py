"""From a TIFF, PNG, JPEG or EXR to a Frame. Its own linear RGB stands for camera RGB."""

import io
import re
import struct
from dataclasses import dataclass

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile

from nightcc_cli.containers.layout import PNG_SIGNATURE
from nightcc_cli.errors import NightccError
from nightcc_cli.raw import geometry
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.integrity import TRUNCATED, ends_early
from nightcc_cli.raw.levels import clipping_share
from nightcc_cli.raw.limits import check_size
from nightcc_cli.raw.metadata import read_metadata
from nightcc_cli.raw.profiles import linearised
from nightcc_cli.runtime.arrays import Array

_EXR_MAGIC, _JPEG_MAGIC = b"v/1\x01", b"\xff\xd8"
_EXR_WINDOW = re.compile(rb"dataWindow\0box2i\0\x10\0\0\0(.{16})", re.DOTALL)
_NOT_RGB = "its colours are not RGB or grey; save it as RGB"
_SHORT_RGB_BYTES, _FLOAT_RGB_BYTES = 6, 12
_MAX_TYPICAL_FLOAT = 16  # times white


@dataclass
class Stored:
    pixels: Array  # grey or RGB, perhaps with alpha
    profile: bytes | None = None
    orientation: int = 1
    is_premultiplied: bool = False
    is_linear: bool = False  # though it holds integers and no profile
    is_srgb: bool = False  # by a PNG's own mark

    @property
    def white(self) -> int:
        return 1 if self.pixels.dtype.kind in "fb" else np.iinfo(self.pixels.dtype).max

    @property
    def is_tagged_with_curve(self) -> bool:
        return linearised(np.zeros((1, 1, 3), np.uint8), self.profile, not self.is_srgb)[2]

    def upright(self) -> Array:
        return geometry.upright(np.atleast_3d(self.pixels), geometry.flip_for(self.orientation))


def _tiff(data: bytes) -> Stored:
    page = tifffile.TiffFile(io.BytesIO(data)).pages.first
    check_size(page.imagelength, page.imagewidth, _FLOAT_RGB_BYTES if page.bitspersample > 8 else _SHORT_RGB_BYTES)
    check_size(page.tilelength, page.tilewidth)
    if ends_early(page, len(data)):
        raise NightccError(TRUNCATED)
    kinds = tifffile.PHOTOMETRIC
    is_jpeg = page.photometric == kinds.YCBCR and page.compression == tifffile.COMPRESSION.JPEG
    if not (is_jpeg or page.photometric in (kinds.MINISBLACK, kinds.RGB)) or page.samplesperpixel * page.imagedepth > 4:
        raise NightccError(_NOT_RGB)
    pixels = np.moveaxis(page.asarray(squeeze=False, maxworkers=1)[:, 0], 0, -1).reshape(
        page.imagelength, page.imagewidth, -1
    )
    if pixels.dtype.kind == "u" and page.bitspersample not in (8, 16):
        pixels = np.round(pixels * (65535 / (2**page.bitspersample - 1))).astype(np.uint16)
    orientation = page.tags.valueof(Base.Orientation, 1)
    return Stored(pixels, page.iccprofile, orientation, tifffile.EXTRASAMPLE.ASSOCALPHA in page.extrasamples)


def _png_or_jpeg(data: bytes) -> Stored:
    opener = PngImageFile if data.startswith(PNG_SIGNATURE) else JpegImageFile
    with opener(io.BytesIO(data)) as image:
        check_size(image.height, image.width, _FLOAT_RGB_BYTES if image.format == "PNG" else _SHORT_RGB_BYTES)
        if image.mode == "CMYK":
            raise NightccError(_NOT_RGB)
        # Pillow would cut a 16-bit PNG to 8 bits.
        pixels = imagecodecs.png_decode(data) if image.format == "PNG" else np.asarray(image)
        orientation = Image.Image.getexif(image).get(Base.Orientation, 1)
        profile, is_linear, is_srgb = image.info.get("icc_profile"), image.info.get("gamma") == 1, "srgb" in image.info
        return Stored(pixels, profile, orientation, is_linear=is_linear, is_srgb=is_srgb)


def _exr(data: bytes) -> Stored:
    import OpenEXR

    for window in _EXR_WINDOW.findall(data):
        left, top, right, bottom = struct.unpack("<4i", window)
        check_size(bottom - top + 1, right - left + 1, _FLOAT_RGB_BYTES)
    with OpenEXR.File(io.BytesIO(data)) as file:
        channels = file.channels()
        if not (
            name := next((name for name in ("RGBA", "RGB", "Y") if name in channels and "RY" not in channels), None)
        ):
            raise NightccError(_NOT_RGB)
        return Stored(np.array(channels[name].pixels), is_premultiplied=True)


def read_stored(data: bytes) -> Stored:
    if data.startswith(_EXR_MAGIC):
        return _exr(data)
    return (_png_or_jpeg if data.startswith((PNG_SIGNATURE, _JPEG_MAGIC)) else _tiff)(data)


def image_frame(data: bytes, encoding: str) -> Frame:
    """`encoding` is one of INPUT_ENCODINGS."""
    stored = read_stored(data)
    pixels = stored.upright()
    is_float, alpha = pixels.dtype.kind == "f", None
    if not is_float and pixels.dtype not in (np.uint8, np.uint16):
        raise NightccError(f"its {pixels.dtype} values have no known white; save it with 8 or 16 bits, or as floats")
    if is_float:
        pixels = np.nan_to_num(pixels.astype(np.float32, copy=False), copy=False, posinf=65504, neginf=0)
    if pixels.shape[2] in (2, 4):
        pixels, alpha = (
            pixels[..., :-1],
            (pixels[..., -1] / np.float32(stored.white)).clip(0, 1),
        )
        if stored.is_premultiplied:
            straight = pixels / np.where(alpha > 0, alpha, 1)[..., None]
            pixels = straight if is_float else (straight + 0.5).clip(max=stored.white).astype(pixels.dtype)
    is_grey = pixels.shape[2] == 1 or (not np.ptp(pixels[::7, ::7], axis=2).any() and not np.ptp(pixels, axis=2).any())
    is_linear = encoding == "linear" or (encoding == "auto" and (is_float or stored.is_linear))
    rgb = np.ascontiguousarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
    if is_float and np.median(rgb[:: len(rgb) // 64 + 1]) > _MAX_TYPICAL_FLOAT:
        rgb = rgb / rgb.max()  # counts or radiances, with no white of their own
    linear, camera, has_curve = linearised(rgb, stored.profile if encoding == "auto" else None, is_linear)
    span = np.full(3, 1.0 if linear.dtype.kind == "f" else 65535.0)
    frame = Frame(
        linear, np.zeros(3), span, camera, sensor="monochrome" if is_grey else "image", metadata=read_metadata(data)
    )
    frame.clip = clipping_share(linear, 0, 1, is_hdr=True) if is_float else 1.0
    frame.has_curve, frame.alpha = has_curve or is_grey, alpha
    return frame
