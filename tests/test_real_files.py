"""Real cameras' files, kept outside the repository."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import rawpy
import tifffile
from conftest import QUICK, SHARED, exiftool, needs, needs_shared, nightcc, spawn
from dngs import degrees

from nightcc_cli import Look, NightccError
from nightcc_cli.runtime.arrays import resize

pytestmark = needs_shared
RAWS, AWKWARD = SHARED / "data/raws", SHARED / "data/raws-awkward"
SHAPES = {
    "bmpcc_dark_desk": (1080, 1920),
    "canon_550d_ml_chart": (1156, 1734),
    "canon_g1_night_cmyg": (1535, 2048),
    "canon_g2_chart": (1704, 2272),
    "canon_s40_box": (1704, 2272),
    "gopro7_chart_gainmap": (3000, 4000),
    "kodak_dc120_chart": (976, 1301),
    "nikon_d1": (1324, 2012),
    "sony_a7r3_concert": (3448, 5168),
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    nightcc("correct", RAWS, "-o", folder, "--linear")
    return folder


def colour_at(out, name, across, down):
    photo = tifffile.memmap(out / f"{name}.tif", mode="r")
    y, x = int(down * photo.shape[0]), int(across * photo.shape[1])
    return photo[y - 12 : y + 12, x - 12 : x + 12].mean((0, 1))


def test_every_file_has_its_size(out):
    assert {path.stem: tifffile.TiffFile(path).pages[0].shape[:2] for path in out.glob("*.tif")} == SHAPES


@pytest.mark.parametrize(
    ("name", "across", "down"),
    [
        ("canon_g2_chart", 0.28, 0.77),
        ("gopro7_chart_gainmap", 0.34, 0.76),
        ("kodak_dc120_chart", 0.85, 0.85),
    ],
)
def test_greys_are_neutral(out, name, across, down):
    assert degrees(colour_at(out, name, across, down), np.ones(3)) < 3


def test_a_lamp_lit_chart_before_a_window_loses_most_of_its_warmth(out):
    assert degrees(colour_at(out, "canon_550d_ml_chart", 0.47, 0.805), np.ones(3)) < 12


def test_the_box_stays_colourful_and_the_house_is_not_orange(out):
    box = resize(tifffile.imread(out / "canon_s40_box.tif"), (60, 80)) + 1
    assert np.median(degrees(box, np.ones(3))) > 15
    assert degrees(colour_at(out, "canon_g1_night_cmyg", 0.25, 0.45), np.ones(3)) < 10
    assert colour_at(out, "canon_g1_night_cmyg", 0.6, 0.04).argmax() == 2


@needs("exiftool")
def test_metadata_of_native_files(out):
    sony, canon = json.loads(
        subprocess.check_output(["exiftool", "-j", out / "sony_a7r3_concert.tif", out / "canon_g1_night_cmyg.tif"])
    )
    assert (sony["Model"], sony["ISO"], sony["ExposureTime"], sony["LensModel"]) == (
        "ILCE-7RM3",
        3200,
        "1/640",
        "E 55-210mm F4.5-6.3 OSS",
    )
    assert (canon["Model"], canon["ISO"], canon["DateTimeOriginal"]) == (
        "Canon PowerShot G1",
        200,
        "2007:11:25 20:27:54",
    )


def test_dng_round_trip(model, tmp_path):
    nightcc("correct", RAWS, "-o", tmp_path, "--format", "dng")
    for name in SHAPES:
        with rawpy.imread(str(tmp_path / f"{name}.dng")) as raw:
            theirs = resize(
                raw.postprocess(use_camera_wb=True, no_auto_bright=True, gamma=(1, 1), output_bps=16), (60, 90)
            )
        look = Look(linear=True, denoise=0, max_size=360)
        ours = resize(model.correct_file(next(RAWS.glob(f"{name}.*")), look).photo, (60, 90))
        assert degrees(ours + 1, theirs + 1)[ours.max(2) > 600].mean() < 1.5, name


@pytest.mark.parametrize("name", ["sony_a7c_jxl_bayer", "nikon_d500_lossy_black"])
def test_awkward_dngs_look_like_their_own_previews(grey_world, name):
    photo = grey_world.correct_file(AWKWARD / f"{name}.dng", Look(strength=0, bits=8, max_size=256)).photo
    preview = tifffile.TiffFile(AWKWARD / f"{name}.dng").pages[0].asarray()
    if "jxl" in name:
        assert np.corrcoef(photo.ravel(), np.rot90(preview).ravel())[0, 1] > 0.95
    else:  # this frame really is all but black
        assert photo.mean() == pytest.approx(preview.mean(), abs=0.5)


@pytest.mark.parametrize(
    "name", ["sony_a7r3_concert.ARW", "nikon_d1.NEF", "canon_g2_chart.CRW", "kodak_dc120_chart.KDC"]
)
@pytest.mark.parametrize("share", [0.5, 0.97])
def test_cut_files_are_refused(grey_world, tmp_path, name, share):
    data = (RAWS / name).read_bytes()
    (tmp_path / name).write_bytes(data[: int(len(data) * share)])
    with pytest.raises(NightccError, match=r"cut short|damaged"):
        grey_world.correct_file(tmp_path / name)


def test_half_written_files_are_refused_in_any_format(tmp_path):
    faults = [SHARED / "data/faults" / name for name in ("dead_pixels.RW2", "nikon_small.NEF", "sony_medium.ARW")]
    for path in (*RAWS.iterdir(), *AWKWARD.glob("*.dng"), *faults):
        data = path.read_bytes()
        (tmp_path / path.name).write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    result = nightcc("correct", tmp_path, "-o", tmp_path / "out", *QUICK, "--json", status=1)
    messages = {line["source"]: str(line["message"]) for line in map(json.loads, result.stdout.splitlines())}
    assert {name: message for name, message in messages.items() if "copy it from the card" not in message} == {}


@needs("exiftool")
def test_a_rated_raw_is_the_same_raw_and_gives_its_stars(tmp_path):
    names = ["sony_a7r3_concert.ARW", "nikon_d1.NEF", "canon_g2_chart.CRW", "gopro7_chart_gainmap.dng"]
    raws = [shutil.copyfile(RAWS / name, tmp_path / name) for name in names]
    command = "correct", *raws, "-o", tmp_path / "out", *QUICK, "--format", "jpeg", "--max-size", 64
    nightcc(*command)
    exiftool("-m", "-overwrite_original", "-XMP:Rating=3", *raws)
    assert "4 skipped" in nightcc(*command).stderr
    nightcc(*command, "--overwrite")
    assert exiftool("-s3", "-Rating", tmp_path / "out").split() == [b"3"] * 4
    assert exiftool("-s3", "-validate", tmp_path / "out").split() == [b"OK"] * 4


def test_a_lens_that_only_the_maker_notes_name():
    assert json.loads(nightcc("info", RAWS / "nikon_d1.NEF", "--json").stdout)["LensModel"] == "20mm f/2.8"


def test_a_crws_time_ignores_the_time_zone():
    process = spawn("info", RAWS / "canon_g1_night_cmyg.CRW", env=os.environ | {"TZ": "JST-9"})
    assert "DateTimeOriginal: 2007:11:25 20:27:54" in process.communicate()[0]


def test_the_cut_cr3_is_refused(grey_world):
    with pytest.raises(NightccError, match="cut short"):
        grey_world.correct_file(AWKWARD / "canon_r6_truncated.CR3")


def test_evaluate_agrees_with_the_independent_scorer(tmp_path):
    streets = SHARED / "data/streets"
    nightcc("correct", streets, "-o", tmp_path)
    scored = json.loads(
        subprocess.check_output([sys.executable, SHARED / "tools/score.py", streets, tmp_path, "--json"])
    )
    ours = json.loads(nightcc("evaluate", streets, "--method", "model", "--json").stdout)
    assert ours["nightcc"]["mean"] == pytest.approx(scored["nightcc"]["mean"], abs=0.1)
    assert scored["nightcc"]["mean"] < scored["(oracle: one true light)"]["mean"]
