"""What LibRaw knows of some makers' files and rawpy does not pass on."""

import struct
from contextlib import suppress

from nightcc_cli.containers.tiff import PANASONIC_MAGIC

_PHASE_ONE_MAGICS = (b"IIII", b"MMMM")
_RAF_RECORDS, _RAW_EXPOSURE_BIAS, _MAX_RECORDS = 92, 0x9650, 256
_MAX_BIAS_EV = 5


def balances_small_raws(make: bytes) -> bool:
    """Sony's M and S sizes and Nikon's small NEF hold balanced values. Canon's sRAW does not."""
    return make.upper().startswith((b"SONY", b"NIKON"))


def marks_bad_pixels_zero(data: bytes) -> bool:
    return data.startswith(PANASONIC_MAGIC)


def is_phase_one(data: bytes) -> bool:
    """Its black level and sensor corrections exist only within LibRaw's own developing."""
    return any(magic in data[:32] for magic in _PHASE_ONE_MAGICS)


def exposure_bias_ev(data: bytes) -> float:
    """How far a Fujifilm raw is underexposed to spare its highlights: by 2.7 EV at DR400."""
    if not data.startswith(b"FUJIFILM"):
        return 0.0
    with suppress(struct.error, ZeroDivisionError):
        (position,) = struct.unpack_from(">I", data, _RAF_RECORDS)
        (count,), position = struct.unpack_from(">I", data, position), position + 4
        for _ in range(min(count, _MAX_RECORDS)):
            tag, size = struct.unpack_from(">2H", data, position)
            if tag == _RAW_EXPOSURE_BIAS:
                numerator, denominator = struct.unpack_from(">2h", data, position + 4)
                return -numerator / denominator if abs(numerator / denominator) < _MAX_BIAS_EV else 0.0
            position += 4 + size
    return 0.0
