"""A lens that only the maker notes name."""

import io
import logging
from contextlib import suppress

_CAMERAS_WITH_LENS_NOTES = (b"NIKON", b"CANON")


def _span(low: float, high: float) -> str:
    return f"{low:g}" if high in (0, low) else f"{low:g}-{high:g}"


def lens_from_maker_notes(data: bytes, make: bytes) -> bytes:
    """Empty if there is none. Older Nikons give only focal lengths and apertures, which make the usual name."""
    if not make.upper().startswith(_CAMERAS_WITH_LENS_NOTES):
        return b""
    import exifread

    logging.getLogger("exifread").setLevel(logging.CRITICAL)
    with suppress(Exception):  # bad metadata must not cost the photo
        tags = exifread.process_file(io.BytesIO(data), extract_thumbnail=False)
        if name := str(tags.get("MakerNote LensModel", "")).strip("\0 "):
            return name.encode()
        if numbers := tags.get("MakerNote LensMinMaxFocalMaxAperture"):
            short, long, wide, narrow = (round(float(number), 1) for number in numbers.values)
            return f"{_span(short, long)}mm f/{_span(wide, narrow)}".encode() if short else b""
        if "mm" in (name := str(tags.get("MakerNote LensType", ""))):
            return name.encode()
    return b""
