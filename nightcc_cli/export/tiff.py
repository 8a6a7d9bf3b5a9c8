"""TIFF photos and maps."""

from typing import Any, BinaryIO

import numpy as np
import tifffile
from isal import isal_zlib

from nightcc_cli.arrays import Array
from nightcc_cli.develop.photo import BAND_ROWS, Picture
from nightcc_cli.export.exif import append_directories, tiff_tags
from nightcc_cli.raw.frame import Metadata


def _deflated(band: Array) -> bytes:
    differences = band.copy()
    np.subtract(band[:, 1:], band[:, :-1], out=differences[:, 1:])
    return isal_zlib.compress(differences.data.cast("B"), 1)


def write_bands(
    file: BinaryIO, picture: Picture, metadata: Metadata | None, compress: bool = False, **options: Any
) -> None:
    """Stream a picture into a TIFF container. `options` go to tifffile."""
    layout: dict[str, Any] = {
        "shape": picture.shape,
        "dtype": picture.dtype,
        "rowsperstrip": BAND_ROWS,
        "byteorder": "<",
        "metadata": None,
    }
    if compress:
        strips = map(_deflated, picture.bands)
        tifffile.imwrite(file, strips, compression="zlib", predictor=True, **layout | options)
    else:
        place = tifffile.imwrite(file, None, returnoffset=True, **layout | options)
        assert place
        file.seek(place[0])
        for band in picture.bands:
            file.write(band.data)
    append_directories(file, metadata)


def write_tiff(file: BinaryIO, picture: Picture, profile: bytes, metadata: Metadata | None, compress: bool) -> None:
    write_bands(
        file,
        picture,
        metadata,
        compress,
        photometric="rgb",
        iccprofile=profile,
        software=False,
        extratags=tiff_tags(metadata),
    )


def write_map(file: BinaryIO, values: Array, description: str) -> None:
    photometric = "rgb" if values.ndim == 3 else "minisblack"
    tifffile.imwrite(file, values.astype(np.float32), photometric=photometric, description=description, metadata=None)
