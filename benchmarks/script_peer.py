"""The usual script around a raw library, with AHD and one file a core: script_peer.py LIBRARY FORMAT OUT FILE..."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

library, kind, out, *files = sys.argv[1:]
bits, cores = 8 if kind in ("jpeg", "half") else 16, os.cpu_count() or 1


def by_rawpy(file: str):
    import rawpy

    with rawpy.imread(file) as raw:
        return raw.postprocess(
            use_camera_wb=True, no_auto_bright=True, gamma=(2.4, 12.92), output_bps=bits, half_size=kind == "half"
        )


def by_flashraw(file: str):
    import flashraw

    return flashraw.imread(file, "rgb16" if bits == 16 else "rgba8", threads=max(1, cores // len(files)))


def convert(file: str) -> None:
    rgb, stem = globals()[f"by_{library}"](file), Path(out) / Path(file).stem
    if kind in ("tiff", "compressed"):
        import tifffile

        deflate = {"compression": "zlib", "compressionargs": {"level": 1}, "predictor": True, "maxworkers": 1}
        tifffile.imwrite(f"{stem}.tif", rgb, **(deflate if kind == "compressed" else {}))
    else:
        import cv2

        suffix, options = ("png", []) if kind == "png" else ("jpg", [cv2.IMWRITE_JPEG_QUALITY, 92])
        cv2.imwrite(f"{stem}.{suffix}", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)


with ThreadPoolExecutor(cores) as pool:
    list(pool.map(convert, files))
