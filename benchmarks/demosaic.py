"""Our demosaic beside LibRaw's AHD, as PSNR in sRGB on real pictures made into mosaics: demosaic.py DATA"""

import sys
import tempfile
from pathlib import Path

import imagecodecs
import numpy as np
import rawpy

from nightcc_cli import Look, load_model
from nightcc_cli.colour.spaces import REFERENCE, SRGB_CURVE
from nightcc_cli.data.scenes.sensor import expose
from nightcc_cli.data.scenes.shoot import write_raw
from nightcc_cli.runtime.arrays import transform

corrector, gains = load_model(method="grey-world"), []
with tempfile.TemporaryDirectory() as scratch:
    mosaic = Path(scratch) / "mosaic.dng"
    for path in sorted((Path(sys.argv[1]) / "panoramas").rglob("*.jxl")):
        srgb = expose(imagecodecs.jpegxl_decode(path.read_bytes()), 0.3).clip(0, 0.65)
        write_raw(mosaic, transform(srgb, np.linalg.inv(REFERENCE.balanced_to())) * REFERENCE.daylight_rgb, REFERENCE)
        ours = corrector.correct_file(mosaic, Look(strength=0, linear=True, denoise=0, repair=False)).photo
        with rawpy.imread(str(mosaic)) as raw:
            ahd = raw.postprocess(
                use_camera_wb=True, no_auto_bright=True, gamma=(1, 1), output_bps=16, adjust_maximum_thr=0
            )
        errors = (SRGB_CURVE.encode(x / 65535) - SRGB_CURVE.encode(srgb) for x in (ours, ahd))
        gains.append([-10 * np.log10(np.square(error[8:-8, 8:-8]).mean()) for error in errors])
ours, ahd = np.transpose(gains)
print(f"{len(ours)} pictures: ours {ours.mean():.1f} dB, AHD {ahd.mean():.1f} dB; ours better on {(ours > ahd).sum()}")
