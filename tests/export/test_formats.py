"""Each format, as other programs read it."""

import io
import json
import struct
import subprocess

import dngs
import imagecodecs
import numpy as np
import pytest
import rawpy
import tifffile
from conftest import QUICK, needs, nightcc
from dngs import PATCHES, chart, degrees, patches_of, seen
from PIL import Image, ImageCms
from PIL.TiffImagePlugin import IFDRational

from nightcc_cli.raw.decode import decode
from nightcc_cli.raw.metadata import read_metadata
from nightcc_cli.settings import COLOR_SPACES, SUFFIXES

LOCAL = ("--method", "local-grey-world")
TAGS = {
    "Make": "Test",
    "Model": "Camera",
    "LensModel": "35mm F1.4",
    "ISO": 3200,
    "ExposureTime": 0.0125,
    "FNumber": 1.4,
    "FocalLength": 35,
    "DateTimeOriginal": "2026:12:31 23:59:58",
    "Artist": "Zoë",
    "Copyright": "© 2026",
    "GPSLatitude": 48.5,
    "GPSLatitudeRef": "N",
    "GPSLongitude": 2.25,
    "GPSLongitudeRef": "W",
    "GPSAltitude": 35,
    "GPSAltitudeRef": 0,
}


def srgb_encoded(linear):
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def test_lossless_formats_hold_the_same_pixels(tmp_path):
    path = dngs.write(tmp_path / "x.dng", seen(dngs.clutter(0, 300, 198)))
    for bits in (8, 16):
        for name, options in {"plain": (), "small": ("--compress",), "png": ("--format", "png")}.items():
            nightcc("correct", path, "-o", tmp_path / f"{name}{bits}", *QUICK, "--bits", bits, *options)
        plain = tifffile.imread(tmp_path / f"plain{bits}/x.tif")
        assert plain.dtype == f"uint{bits}"
        assert np.array_equal(imagecodecs.tiff_decode((tmp_path / f"small{bits}/x.tif").read_bytes()), plain)
        assert np.array_equal(imagecodecs.png_decode((tmp_path / f"png{bits}/x.png").read_bytes()), plain)
        assert (tmp_path / f"small{bits}/x.tif").stat().st_size < plain.nbytes


@pytest.mark.parametrize(
    ("kind", "space", "linear"),
    [*(("tiff", s, ()) for s in COLOR_SPACES), ("png", "prophoto", ("--linear",)), ("jpeg", "display-p3", ())],
)
def test_the_profile_describes_the_pixels(tmp_path, kind, space, linear):
    path = dngs.write(tmp_path / "x.dng", seen(chart()))
    nightcc(
        "correct",
        path,
        "-o",
        tmp_path,
        *QUICK,
        "--strength",
        0,
        "--bits",
        8,
        "--format",
        kind,
        "--color-space",
        space,
        *(linear or ("--tone", "neutral")),
    )
    image = Image.open(tmp_path / f"x{SUFFIXES[kind]}")
    shown = ImageCms.profileToProfile(image, io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB"))
    assert patches_of(np.array(shown)) == pytest.approx(255 * srgb_encoded(PATCHES), abs=3)


def test_jpeg_quality(raws, tmp_path):
    for quality in (30, 95):
        nightcc("correct", raws, "-o", tmp_path / str(quality), *QUICK, "--format", "jpeg", "--quality", quality)
    assert (tmp_path / "30/a.jpg").stat().st_size < 0.6 * (tmp_path / "95/a.jpg").stat().st_size


@needs("exiftool")
@pytest.mark.parametrize("kind", SUFFIXES)
def test_metadata_as_exiftool_reads_it(tmp_path, kind):
    path = dngs.write(tmp_path / "x.dng", dngs.clutter(0), tags=[(274, "H", 1, 6)])
    subprocess.run(
        ["exiftool", "-q", "-n", "-overwrite_original", *(f"-EXIF:{k}={v}" for k, v in TAGS.items()), path], check=True
    )

    def read(folder, *options):
        nightcc("correct", path, "-o", tmp_path / folder, *QUICK, "--format", kind, *options)
        command = [
            "exiftool",
            "-j",
            "-n",
            "-EXIF:all",
            "-ProfileDescription",
            "-Warning",
            tmp_path / folder / f"x{SUFFIXES[kind]}",
        ]
        return json.loads(subprocess.check_output(command))[0]

    kept, stripped = read("kept"), read("stripped", "--strip-metadata")
    assert {name: kept.get(name) for name in (*TAGS, "Orientation", "Warning")} == TAGS | {
        "Orientation": 1,
        "Warning": None,
    }
    assert not set(TAGS) & set(stripped)
    assert stripped.get("ProfileDescription") == (None if kind == "dng" else "sRGB")


@pytest.mark.parametrize("container", ["CR3", "RAF", "ORF"])
def test_metadata_in_other_containers(tmp_path, container):
    def block(values):
        exif = Image.Exif()
        exif.update(values)
        return exif.tobytes()

    exposure = {0x829D: IFDRational(28, 10)}
    whole = block({271: "Maker", 0x8769: exposure})
    boxes = [(b"CMT1", block({271: "Maker"})[6:]), (b"CMT2", block(exposure)[6:])]
    data = {
        "CR3": b"\0\0\0\x18ftypcrx "
        + b"".join(struct.pack(">I4s", len(body) + 8, name) + body for name, body in boxes),
        "RAF": b"FUJIFILMCCD-RAW ".ljust(160, b"\0") + whole,
        "ORF": whole[6:8] + b"OR" + whole[10:],
    }[container]
    metadata = read_metadata(data, rawpy.imread(str(dngs.write(tmp_path / "x.dng", dngs.clutter(0)))))
    assert (metadata.main[271], metadata.exif[0x829D]) == (b"Maker", 2.8)


def two_lights(tmp_path, cfa="RG GB", wash=(1, 1, 1)):
    mixture = np.linspace(0, 1, 432)[:, None]
    scene = dngs.clutter(0, 288, 432) * (mixture * dngs.TUNGSTEN + (1 - mixture) * dngs.DAYLIGHT) * wash
    scene[:20, :20] = 1
    path = dngs.write(tmp_path / "in/x.dng", scene, cfa)
    nightcc("correct", path, "-o", tmp_path, *LOCAL, "--linear")
    nightcc("correct", path, "-o", tmp_path, *LOCAL, "--format", "dng")
    return tmp_path / "x.dng", tifffile.imread(tmp_path / "x.tif").astype(float)


@pytest.mark.parametrize("cfa", ["RG GB", "GB RG", dngs.XTRANS, None])
def test_the_dng_opens_corrected_in_libraw(tmp_path, cfa):
    path, ours = two_lights(tmp_path, cfa)
    with rawpy.imread(str(path)) as raw:
        assert (raw.raw_image[4:14, 4:14].reshape(10, 10, -1)[..., :3] == raw.white_level).all()
        assert (
            1
            < degrees(1 / np.array(raw.camera_whitebalance[:3]), dngs.DAYLIGHT)
            < degrees(dngs.TUNGSTEN, dngs.DAYLIGHT)
        )
        theirs = raw.postprocess(use_camera_wb=True, no_auto_bright=True, gamma=(1, 1), output_bps=16).astype(float)
    assert degrees(ours, theirs)[12::24, 12::24].max() < 0.5


def test_the_dng_keeps_its_brightness(tmp_path, as_shot):
    path, ours = two_lights(tmp_path)
    assert decode(path).baseline_ev != 0
    assert as_shot(path)[36::24, 12::24] == pytest.approx(ours[36::24, 12::24] / 65535, rel=0.15)


@pytest.mark.parametrize(
    "editor", [pytest.param(name, marks=needs(name)) for name in ("darktable-cli", "rawtherapee-cli")]
)
@pytest.mark.parametrize(("cfa", "wash"), [("RG GB", (1, 1, 1)), (None, (1, 1, 1)), ("RG GB", (0.2, 0.5, 2))])
def test_the_dng_opens_corrected_in_editors(tmp_path, monkeypatch, editor, cfa, wash):
    path, ours = two_lights(tmp_path, cfa, wash)
    monkeypatch.setenv("HOME", str(tmp_path))
    rendered = tmp_path / "theirs.tif"
    subprocess.run(
        [editor, path, rendered] if "dark" in editor else [editor, "-o", rendered, "-t", "-c", path], check=True
    )
    theirs = tifffile.imread(rendered).astype(float)
    assert degrees(patches_of(theirs), patches_of(srgb_encoded(ours / 65535))).max() < 2


def opened_in(editor, path):
    """Linear sRGB."""
    if editor == "LibRaw":
        options = {"use_camera_wb": True, "no_auto_bright": True, "gamma": (1, 1), "adjust_maximum_thr": 0}
        return rawpy.imread(str(path)).postprocess(**options, output_bps=16) / 65535
    rendered, settings = path.with_suffix(".tif"), ["--core", "--conf", "plugins/darkroom/workflow=none"]
    command = [editor, path, rendered, *settings] if "dark" in editor else [editor, "-o", rendered, "-t", "-c", path]
    subprocess.run(command, check=True)
    pixels = tifffile.imread(rendered)
    return ((pixels / np.iinfo(pixels.dtype).max + 0.055) / 1.055) ** 2.4


@pytest.mark.parametrize("cfa", ["RG GB", None])
@pytest.mark.parametrize(
    "editor", ["LibRaw", *(pytest.param(e, marks=needs(e)) for e in ("darktable-cli", "rawtherapee-cli"))]
)
def test_a_compressed_dng_shows_its_exposure(tmp_path, monkeypatch, editor, cfa):
    monkeypatch.setenv("HOME", str(tmp_path))
    scene = dngs.noisy(seen(chart(302, 455)) / 2, np.random.default_rng(0), 1e-5, 0)  # RawTherapee refuses a tiny file
    path, greys = dngs.write(tmp_path / "x.dng", scene, cfa), []
    for ev in ("-1", "1"):
        nightcc(
            "correct",
            path,
            "-o",
            tmp_path / ev,
            "--format",
            "dng",
            "--compress",
            "--strength",
            0,
            "--exposure",
            ev,
            *QUICK,
        )
        patches = patches_of(opened_in(editor, tmp_path / ev / "x.dng"))
        assert degrees(patches, PATCHES).max() < 4
        greys.append(patches[0, 2, 1])
    assert greys == pytest.approx([0.05, 0.2], rel=0.1)


@pytest.mark.parametrize("cfa", ["RG GB", None])
def test_a_dng_has_a_preview_and_its_sources_matrices(tmp_path, cfa):
    tags = [dngs.rationals(50722, dngs.XYZ_TO_CAMERA * [[1.1], [1], [0.9]]), (50779, "H", 1, 17)]
    path = dngs.write(tmp_path / "x.dng", seen(chart(301, 455)), cfa, tags=tags)
    for name, options in {"plain": (), "small": ("--compress",)}.items():
        nightcc("correct", path, "-o", tmp_path / name, "--format", "dng", "--strength", 0, *options, *QUICK)
    source, plain, small = (decode(each / "x.dng") for each in (tmp_path, tmp_path / "plain", tmp_path / "small"))
    assert np.array_equal(plain.data, small.data)
    assert (tmp_path / "small/x.dng").stat().st_size < plain.data.nbytes / 2
    assert small.unique_model == b"Test Camera"
    for (light, matrix), (own_light, own) in zip(small.calibrations, source.calibrations, strict=True):
        assert (light, matrix / matrix[1, 1]) == (own_light, pytest.approx(own / own[1, 1], abs=1e-4))
    preview = imagecodecs.jpeg8_decode(rawpy.imread(str(tmp_path / "small/x.dng")).extract_thumb().data)
    nightcc("correct", path, "-o", tmp_path, "--bits", 8, "--strength", 0, *QUICK)
    assert patches_of(preview) == pytest.approx(patches_of(tifffile.imread(tmp_path / "x.tif")), abs=3)
