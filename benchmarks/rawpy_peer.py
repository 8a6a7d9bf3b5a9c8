"""The usual rawpy script, with AHD and one file a core: rawpy_peer.py FORMAT OUT FILE..."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rawpy

kind, out, *files = sys.argv[1:]


def convert(file: str) -> None:
    with rawpy.imread(file) as raw:
        rgb = raw.postprocess(
            use_camera_wb=True, no_auto_bright=True, gamma=(2.4, 12.92), output_bps=8 if kind == "jpeg" else 16
        )
    stem = Path(out) / Path(file).stem
    if kind in ("png", "jpeg"):
        import cv2

        cv2.imwrite(f"{stem}.{kind}", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92] if kind == "jpeg" else [])
    else:
        import tifffile

        deflate = {"compression": "zlib", "compressionargs": {"level": 1}, "predictor": True, "maxworkers": 1}
        tifffile.imwrite(f"{stem}.tif", rgb, **(deflate if kind == "compressed" else {}))


with ThreadPoolExecutor(os.cpu_count()) as pool:
    list(pool.map(convert, files))
