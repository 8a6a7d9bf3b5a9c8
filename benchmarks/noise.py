"""Noise beside darktable's and RawTherapee's, and crops to compare by eye: noise.py DATA OUT [RAW X Y]...

Each program's rendering of a noisy raw is compared with its own rendering of the clean twin.
"""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from nightcc_cli import Look, load_model
from nightcc_cli.colour.spaces import SRGB_CURVE
from nightcc_cli.raw.noise import measure_noise

CROP = 320
RAWTHERAPEE = """[Color Management]
OutputProfile=RTv4_sRGB
[White Balance]
Enabled=true
Setting=Camera
[RAW]
HotPixelFilter={on}
DeadPixelFilter={on}
[Directional Pyramid Denoising]
Enabled={on}
C2Method=AUTO
"""
# Hot pixels, and profiled denoising at its defaults. It has no profile for some files, so it gets the measured noise.
DARKTABLE = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="4" darktable:history_end="2"
 darktable:auto_presets_applied="1" darktable:iop_order_version="2"><darktable:history><rdf:Seq>{}</rdf:Seq>
</darktable:history></rdf:Description></rdf:RDF></x:xmpmeta>"""
STEP = (
    '<rdf:li darktable:num="{}" darktable:operation="{}" darktable:enabled="{:d}" darktable:modversion="{}" '
    'darktable:params="{}" darktable:multi_priority="0"/>'
)
CORRECTOR = load_model(method="grey-world")


def nightcc(raw: Path, denoise: bool, work: Path) -> np.ndarray:
    look = Look(strength=0, linear=True, denoise=float(denoise), repair=denoise)
    return CORRECTOR.correct_file(raw, look).photo / 65535


def rawtherapee(raw: Path, denoise: bool, work: Path) -> np.ndarray:
    (work / "x.pp3").write_text(RAWTHERAPEE.format(on=str(denoise).lower()))
    command = ["rawtherapee-cli", "-o", work / "x.tif", "-p", work / "x.pp3", "-t", "-b16", "-Y", "-c", raw]
    subprocess.run(command, check=True, capture_output=True)
    return SRGB_CURVE.decode(tifffile.imread(work / "x.tif") / 65535)


def darktable(raw: Path, denoise: bool, work: Path) -> np.ndarray:
    noise = measure_noise(CORRECTOR.reader.read(raw))
    defaults = struct.pack("<14fi", 1, 7, 1, 1, 0, 0, 0.1, 1, *[noise.shot] * 3, *[noise.read] * 3, 1)
    curves = struct.pack("<84f4i", *np.tile(np.linspace(0, 1, 7), 6), *[0.5] * 42, 1, 1, 1, 1)
    steps = [
        ("hotpixels", denoise, 1, struct.pack("<2f2i", 0.25, 0.05, 0, 0).hex()),
        ("denoiseprofile", denoise, 11, (defaults + curves).hex()),
    ]
    (work / "x.xmp").write_text(DARKTABLE.format("".join(STEP.format(n, *step) for n, step in enumerate(steps))))
    (work / "x.tif").unlink(missing_ok=True)
    settings = ["--core", "--configdir", work, "--conf", "plugins/imageio/format/tiff/bpp=16"]
    subprocess.run(["darktable-cli", raw, work / "x.xmp", work / "x.tif", *settings], check=True, capture_output=True)
    return SRGB_CURVE.decode(tifffile.imread(work / "x.tif") / 65535)


def errors(photo: np.ndarray, clean: np.ndarray) -> str:
    difference = np.sqrt(photo) - np.sqrt(clean)
    brightness = difference @ [0.3, 0.6, 0.1]
    rms = 100 * np.sqrt([np.square(brightness).mean(), np.square(difference - brightness[..., None]).mean()])
    return "brightness {:.2f}, colour {:.2f}".format(*rms)


def main(data: Path, out: Path, spots: list[str], work: Path) -> None:
    programs = (nightcc, rawtherapee, darktable)
    for program in programs:
        clean = program(data / "faults/noisy_sodium.twin.dng", False, work)
        off, on = (errors(program(data / "faults/noisy_sodium.dng", each, work), clean) for each in (False, True))
        print(f"{program.__name__:12} off: {off}; on: {on}")
    rows = []
    for raw, x, y in zip(map(Path, spots[::3]), map(int, spots[1::3]), map(int, spots[2::3]), strict=True):
        crops = []
        for program, denoise in ((nightcc, False), *((program, True) for program in programs)):
            try:
                crop = program(raw, denoise, work)[y : y + CROP, x : x + CROP]
                crops.append(SRGB_CURVE.encode((crop * 0.1 / (crop.mean() + 1e-9)).clip(0, 1)))
            except (subprocess.CalledProcessError, FileNotFoundError):
                print(f"{program.__name__} cannot open {raw.name}")
                crops.append(np.zeros((CROP, CROP, 3)))
        rows.append(np.hstack(crops))
    if rows:
        Image.fromarray((255 * np.vstack(rows)).astype(np.uint8)).save(out)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:], Path(scratch))
