"""From a raw file to a Frame. It runs in a child process, since a damaged file can crash a decoder."""

import io
from pathlib import Path

import rawpy
from PIL import Image
from PIL.ExifTags import Base

from nightcc_cli.containers.layout import read_layout
from nightcc_cli.errors import NightccError
from nightcc_cli.raw import integrity
from nightcc_cli.raw.dng.frame import baseline_ev, dng_frame, is_four_colour, read_opcodes
from nightcc_cli.raw.dng.opcodes import pass_over
from nightcc_cli.raw.dng.tags import Dng, numbers, open_dng
from nightcc_cli.raw.dng.values import stored_samples
from nightcc_cli.raw.find import IMAGE_SUFFIXES
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.identity import check_file
from nightcc_cli.raw.images import image_frame
from nightcc_cli.raw.limits import MAX_PIXELS, check_size, memory_limit
from nightcc_cli.raw.makers import is_phase_one
from nightcc_cli.raw.metadata import read_metadata
from nightcc_cli.raw.native import CONVERT, native_frame
from nightcc_cli.runtime.arrays import Array

Image.MAX_IMAGE_PIXELS = None  # in this process, our own limit holds
_SITE_BYTES = 2
_UNREADABLE = {
    ".nef": f"it is damaged, or has Nikon's High Efficiency compression, which LibRaw lacks; {CONVERT}",
    ".gpr": "GoPro's GPR compression is not supported; convert it to DNG with gpr_tools or Adobe DNG Converter",
    ".x3f": "Foveon colour is not supported; export a DNG from Sigma Photo Pro",
}


def _unpack(raw: rawpy.RawPy, data: bytes) -> None:
    raw.open_buffer(io.BytesIO(data))
    check_size(raw.sizes.raw_height, raw.sizes.raw_width, _SITE_BYTES)
    raw.unpack()


def _sensor_values(data: bytes) -> Array:
    if (dng := open_dng(data)) and not is_four_colour(dng):
        return stored_samples(dng)
    with rawpy.RawPy() as raw:
        _unpack(raw, data)
        return raw.raw_image.copy()


def _decode_dng(dng: Dng) -> Frame:
    stored = stored_samples(dng)
    integrity.check_written(dng.data, stored, numbers(dng.image, Base.BlackLevel, 0).min(), _sensor_values)
    frame = dng_frame(dng, stored)
    frame.metadata = read_metadata(dng.data)
    return frame


def _decode(data: bytes) -> Frame:
    dng = open_dng(data)
    if dng and not is_four_colour(dng):
        return _decode_dng(dng)
    for opcodes in read_opcodes(dng) if dng else ():
        for opcode in opcodes:
            pass_over(opcode.kind, opcode.is_optional)
    with rawpy.RawPy() as raw:
        _unpack(raw, data)
        integrity.check_written(data, raw.raw_image, min(raw.black_level_per_channel), _sensor_values)
        if not dng:
            integrity.check_complete(data, raw.raw_image, _sensor_values)
        frame = native_frame(raw, data, read_metadata(data, raw), bool(dng))
    frame.baseline_ev += baseline_ev(dng) if dng else 0
    return frame


def decode(path: Path, encoding: str = "auto", max_bytes: int | None = None) -> Frame:
    memory_limit.set(max_bytes)
    suffix, data = path.suffix.lower(), b""
    if suffix in (".gpr", ".x3f"):
        raise NightccError(_UNREADABLE[suffix])
    try:
        check_file(path)
        data = path.read_bytes()
        is_image = suffix in IMAGE_SUFFIXES and not read_layout(data).is_raw and not is_phase_one(data)
        return image_frame(data, encoding) if is_image else _decode(data)
    except NightccError:
        raise
    except rawpy.LibRawFileUnsupportedError as error:
        reason = f"LibRaw does not recognise it as a raw; if it is not damaged, {CONVERT}"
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
        raise NightccError(
            f"it cannot be read: {error.strerror}" if error.errno else f"it is damaged ({error})"
        ) from error
    except Exception as error:  # LibRaw, tifffile and each codec have their own kinds
        detail = error.args[0].decode() if error.args and isinstance(error.args[0], bytes) else error
        advice = "save it again" if suffix in IMAGE_SUFFIXES else f"copy it from the card again, or {CONVERT}"
        raise NightccError(f"it is damaged ({detail}); {advice}") from error
