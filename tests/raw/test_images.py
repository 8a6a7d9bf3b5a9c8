"""Images that are not raws."""

import json
import struct

import dngs
import imagecodecs
import numpy as np
import OpenEXR
import pytest
import tifffile
from conftest import QUICK, contents, nightcc, photos
from dngs import PATCHES, chart, degrees, patches_of, seen
from PIL import Image

from nightcc_cli import Look, NightccError, load_model
from nightcc_cli.colour.spaces import OUTPUT_SPACES, SRGB_CURVE, XYZ_TO_SRGB
from nightcc_cli.export.icc import icc_profile

WARM = dngs.clutter(0) * [1.3, 1, 0.55]


def codes(linear, bits=8, curve=SRGB_CURVE):
    return np.round(curve.encode(linear) * (2**bits - 1)).astype(f"uint{bits}", order="C")


def in_space(linear_srgb, name):
    return linear_srgb @ np.linalg.inv(XYZ_TO_SRGB @ OUTPUT_SPACES[name].to_xyz()).T


def write_exr(path, pixels):
    OpenEXR.File({}, {"RGBA"[: pixels.shape[2]]: pixels.astype("f2")}).write(str(path))


def turned_jpeg(path, linear):
    exif = Image.Exif()
    exif[274] = 6
    pixels = np.rot90(codes(in_space(linear, "adobe-rgb"), 8, OUTPUT_SPACES["adobe-rgb"].curve))
    Image.fromarray(pixels).save(
        path, quality=98, subsampling=0, exif=exif, icc_profile=icc_profile("adobe-rgb", False)
    )


WRITERS = {
    "8.png": lambda path, linear: path.write_bytes(imagecodecs.png_encode(codes(linear))),
    "16.PNG": lambda path, linear: path.write_bytes(imagecodecs.png_encode(codes(linear, 16))),
    "p3.png": lambda path, linear: Image.fromarray(codes(in_space(linear, "display-p3"))).save(
        path, icc_profile=icc_profile("display-p3", False)
    ),
    "float.tif": lambda path, linear: tifffile.imwrite(path, linear.astype("f4"), photometric="rgb"),
    "planar.tiff": lambda path, linear: tifffile.imwrite(
        path, np.moveaxis(codes(linear, 16), 2, 0), photometric="rgb", planarconfig="separate", compression="lzw"
    ),
    "linear.tif": lambda path, linear: tifffile.imwrite(
        path, (65535 * in_space(linear, "prophoto")).astype("u2"), iccprofile=icc_profile("prophoto", True)
    ),
    "turned.jpg": turned_jpeg,
    "half.exr": write_exr,
}


@pytest.mark.parametrize("name", WRITERS)
def test_colours_survive(tmp_path, as_shot, name):
    WRITERS[name](tmp_path / name, chart())
    assert patches_of(as_shot(tmp_path / name)) == pytest.approx(PATCHES, abs=0.007)


def test_a_scene_comes_out_alike_as_a_raw_and_as_images(tmp_path, model):
    raw = model.correct_file(dngs.write(tmp_path / "x.dng", seen(WARM)), Look(linear=True)).photo
    for name in ("8.png", "float.tif"):
        WRITERS[name](tmp_path / name, WARM)
        assert np.median(degrees(model.correct_file(tmp_path / name, Look(linear=True)).photo + 1.0, raw + 1.0)) < 4


def test_only_a_linear_image_gets_a_tone_curve(tmp_path, grey_world):
    for name, is_changed in (("8.png", False), ("float.tif", True)):
        WRITERS[name](tmp_path / name, chart())
        photo = grey_world.correct_file(tmp_path / name, Look(strength=0, bits=8)).photo
        assert np.array_equal(photo, codes(chart())) != is_changed


def test_the_encoding_can_be_named(tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", (65535 * chart()).astype("u2"))
    result = load_model(method="grey-world", input_encoding="linear").correct_file(
        tmp_path / "x.tif", Look(strength=0, linear=True)
    )
    assert patches_of(result.photo / 65535) == pytest.approx(PATCHES, abs=0.001)


@pytest.mark.parametrize("name", ["16.PNG", "half.exr"])
@pytest.mark.parametrize("kind", ["png", "tif", "jpg"])
def test_alpha_survives_and_what_it_hides_is_ignored(tmp_path, name, kind):
    alpha = np.interp(np.arange(144), (60, 100), (1, 0)) * np.ones((96, 1))
    scene = np.where(alpha[..., None] > 0, 0.2 * np.array([1.3, 1, 0.55]), [0, 0.9, 0])
    if name == "half.exr":
        write_exr(tmp_path / name, np.dstack([scene * alpha[..., None], alpha]))
    else:
        (tmp_path / name).write_bytes(
            imagecodecs.png_encode(np.dstack([codes(scene, 16), (65535 * alpha).astype("u2")]))
        )
    nightcc("correct", tmp_path / name, "-o", tmp_path / "out", "--format", kind, "--report", *QUICK)
    photo = imagecodecs.imread(next((tmp_path / "out").glob(f"*.{kind}"))).astype(float)
    assert degrees(photo[48, :90, :3], np.ones(3)).max() < 0.7
    assert photo.shape[2] == 3 if kind == "jpg" else photo[..., 3] / 65535 == pytest.approx(alpha, abs=1e-3)


def test_a_grey_image_passes_through(tmp_path, model):
    grey = np.resize(np.arange(256, dtype="u1"), (32, 48))
    Image.fromarray(grey).save(tmp_path / "x.png")
    assert np.array_equal(model.correct_file(tmp_path / "x.png", Look(bits=8)).photo, np.dstack([grey] * 3))


def test_folders_give_images_only_when_asked_and_never_our_own(tmp_path):
    dngs.write(tmp_path / "x.dng", seen(WARM))
    Image.fromarray(codes(WARM)).save(tmp_path / "x.jpg")
    before = contents(tmp_path)
    nightcc("correct", tmp_path, "-o", tmp_path, *QUICK)
    assert photos(tmp_path) == ["x.dng", "x.jpg", "x.tif"]
    for inputs in ([tmp_path, "--images"], [tmp_path, "--images"], tmp_path.glob("x*")):
        nightcc("correct", *inputs, "-o", tmp_path, *QUICK)
        assert photos(tmp_path) == ["x.dng", "x.jpg", "x.jpg.tif", "x.tif"]
    assert before.items() <= contents(tmp_path).items()


def test_a_bad_image_costs_only_itself(tmp_path):
    for name in ("8.png", "turned.jpg", "half.exr", "float.tif"):
        WRITERS[name](tmp_path / name, WARM)
        data = (tmp_path / name).read_bytes()
        (tmp_path / f"cut-{name}").write_bytes(data[: len(data) // 2])
    huge = (
        (tmp_path / "turned.jpg")
        .read_bytes()
        .replace(struct.pack(">B2H", 8, 144, 96), struct.pack(">B2H", 8, 60000, 60000))
    )
    (tmp_path / "huge.jpg").write_bytes(huge)
    Image.new("CMYK", (32, 32)).save(tmp_path / "cmyk.jpg")
    result = nightcc("correct", tmp_path, "--images", "-o", tmp_path / "out", *QUICK, status=1)
    assert all(part in result.stderr for part in ("4 done, 6 failed", "over the limit of 250 MP", "save it as RGB"))


def test_evaluate_takes_images(tmp_path):
    WRITERS["8.png"](tmp_path / "x.png", WARM)
    (tmp_path / "labels.csv").write_text("file,r,g,b\nx.png,1.3,1,0.55\n")
    assert json.loads(nightcc("evaluate", tmp_path, *QUICK, "--json").stdout)["grey-world"]["mean"] < 1


def test_arrays_keep_hdr_and_very_small_values(grey_world):
    look, hdr = Look(strength=0, linear=True), chart().copy()
    dark = grey_world.correct_array(chart() * 1e-3, look=Look(strength=0, linear=True, exposure=10)).photo
    assert patches_of(dark / 65535) == pytest.approx(PATCHES * 1.024, abs=1e-3)
    assert degrees(grey_world.correct_array(WARM * 1e-7).dominant_light, np.array([1.3, 1, 0.55])) < 1
    hdr[:20, :20] = [6, 3, 1.5]
    assert grey_world.correct_array(hdr, look=Look(strength=0, linear=True, exposure=-3)).photo[
        10, 10
    ] / 65535 == pytest.approx([0.75, 0.375, 0.1875], abs=0.002)
    with pytest.raises(NightccError, match="divide it by its white"):
        grey_world.correct_array(chart() * 255, look=look)
