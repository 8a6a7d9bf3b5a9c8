"""TIFF photos and maps."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
import tifffile
from isal import isal_zlib

from nightcc_cli.containers.blob import FileBytes
from nightcc_cli.containers.layout import new_digest
from nightcc_cli.containers.tiff import Tag, directories
from nightcc_cli.develop.rows import BAND_ROWS, Picture
from nightcc_cli.export.exif import TiffTag, append_directories, sub_directories, tiff_tags
from nightcc_cli.export.header import UNKNOWN_DIGEST, Header
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.settings import SOFTWARE


def _deflated(band: Array) -> list[bytes]:
    if band.dtype.kind == "f":
        return [isal_zlib.compress(band.data.cast("B"), 1)]
    differences = band.copy()
    np.subtract(band[:, 1:], band[:, :-1], out=differences[:, 1:])
    return [isal_zlib.compress(differences.data.cast("B"), 1)]


def write_bands(
    file: BinaryIO,
    picture: Picture,
    header: Header,
    encode: Callable[[Array], Iterable[bytes]] | None = None,
    tags: list[TiffTag] | None = None,
    **options: Any,
) -> None:
    """Stream a picture into a TIFF. `encode` compresses a band to a strip or tiles, and `options` go to tifffile."""
    digest, exif = new_digest(), sub_directories(header.metadata, header.is_srgb)
    tags = [*(tags or ()), *tiff_tags(header.metadata, exif)]
    if header.xmp:
        tags.append((Tag.XMP, "B", len(packet := header.xmp(UNKNOWN_DIGEST)), packet, True))
    options |= {"shape": picture.shape, "dtype": picture.dtype, "rowsperstrip": BAND_ROWS, "byteorder": "<"}
    options |= {"extratags": tags, "iccprofile": header.icc_profile, "software": SOFTWARE, "metadata": None}

    def strips() -> Iterator[Any]:
        for band in picture.bands:
            for strip in encode(band) if encode else [band.data.cast("B")]:
                digest.update(strip)
                yield strip

    if encode:
        tifffile.imwrite(file, strips(), compression="zlib", **options)
    else:
        place = tifffile.imwrite(file, None, returnoffset=True, **options)
        assert place
        file.seek(place[0])
        file.writelines(strips())
    append_directories(file, exif)
    if header.xmp:
        file.seek(int.from_bytes(directories(FileBytes(file))[0].entries[Tag.XMP][2], "little"))
        file.write(header.xmp(digest.hexdigest()))


def write_tiff(file: BinaryIO, picture: Picture, header: Header, compress: bool) -> None:
    options: dict[str, Any] = {"extrasamples": ["unassalpha"] * (picture.shape[2] - 3), "predictor": None}
    if compress and picture.dtype.kind == "u":
        options["predictor"] = True
    write_bands(file, picture, header, _deflated if compress else None, photometric="rgb", **options)


def write_map(file: BinaryIO, values: Array, header: Header, description: str) -> None:
    picture = Picture(values.shape, np.dtype(np.float32), iter([np.ascontiguousarray(values, np.float32)]))
    write_bands(file, picture, header, photometric="rgb" if values.ndim == 3 else "minisblack", description=description)
