"""Labelled folders of each layout, through `evaluate`. Grey-world on a flat frame has a known error."""

import json

import dngs
import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
from conftest import QUICK, nightcc
from dngs import DAYLIGHT, TUNGSTEN, degrees

from nightcc_cli import NightccError, evaluate
from nightcc_cli.data.scenes.lamps import Lamps
from nightcc_cli.data.sets.labels import read_labels
from nightcc_cli.data.sets.spectra import read_measurements
from nightcc_cli.network.model_file import read_model

APART = degrees(DAYLIGHT, TUNGSTEN)
FLAT = np.full((48, 72, 3), 0.2) * TUNGSTEN
CLEAN = "file,r,g,b\na.dng,0.5,1,0.25\nsub/é.dng,0.75,1,0.5\n"


def judged(folder):
    return json.loads(nightcc("evaluate", folder, *QUICK, "--json").stdout)["grey-world"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "\t"),
        "sep=;\nFile;R;G;B\na.dng;0,5;1;0,25\n;;;\n\nsub\\é.dng;0,75;1;0,5\n",
        'My lights,,,\n\nnote,B,G,R,FILE,\nx,"0,25",1,"0,5",./a.dng,\ny,5E-1,1,.75,sub/e\u0301.dng,\n',
    ],
)
def test_spreadsheet_forms_read_alike(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    labels = [(label.file, label.camera_rgb) for label in read_labels(tmp_path / "labels.csv")]
    assert labels == [("a.dng", (0.5, 1, 0.25)), ("sub/é.dng", (0.75, 1, 0.5))]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.dng,0.5,x,1", "line 3: 'x' is not a number"),
        ("a.dng,0.5,1", "line 3: '' is not a number"),
        ("a.dng,nan,1,1", "line 3: 'nan'"),
        ("a.dng,-1,1,1", "line 3: '-1'"),
        (",1,1,1", "line 3: the file cell is empty"),
        ("a.dng,0,0,0", "line 3: a light cannot be black"),
        ("a.dng,0,5,1,0,25", "line 3: more cells"),
        ('a.dng,900,"2,048",700', "line 3: '2,048' may have a thousands separator"),
        ("a.dng,1,1,1\na.dng,1,2,1", "line 4: a.dng has a different light in"),
        ("gone.dng,1,1,1", "line 3: there is no raw named 'gone.dng'"),
    ],
)
def test_a_bad_row_is_named_by_line(raws, row, cause):
    (raws / "labels.csv").write_text(f"file,r,g,b\n\n{row}\n")
    assert cause in nightcc("evaluate", raws, *QUICK, status=1).stderr


def test_fuzzed_labels_parse_or_are_refused(tmp_path):
    rng, read = np.random.default_rng(0), 0
    for _ in range(1500):
        data = bytearray(CLEAN.encode())
        for at in rng.integers(len(data), size=rng.integers(1, 4)):
            data[at] = rng.choice(list(b',;"\n\r\0\t .e-9\xff'))
        (tmp_path / "labels.csv").write_bytes(data)
        try:
            assert all(np.isfinite(label.camera_rgb).all() for label in read_labels(tmp_path / "labels.csv"))
            read += 1
        except NightccError as error:
            assert "labels.csv" in str(error)
    assert 0 < read < 1500


def test_grey_cards_count_equally_and_a_dense_map_by_area(tmp_path, tiny_model):
    sparse, dense = np.zeros((2, 960, 1440, 3))
    sparse[100:300, 100:300], sparse[700, 900] = TUNGSTEN, DAYLIGHT
    dense[:, :900], dense[:, 1140:] = TUNGSTEN, DAYLIGHT
    for name in ("sparse", "dense"):
        dngs.write(tmp_path / name / "a.dng", FLAT)
    (tmp_path / "sparse/a.truth.png").write_bytes(imagecodecs.png_encode((sparse * 65535).astype(np.uint16)))
    tifffile.imwrite(tmp_path / "dense/a.truth.tif", dense.astype(np.float32), photometric="rgb")
    assert judged(tmp_path / "sparse")["mean"] == pytest.approx(APART / 2, abs=0.02)
    assert judged(tmp_path / "dense")["mean"] == pytest.approx(APART / 4, abs=0.05)
    folders = ("--labeled", tmp_path / "sparse", "--labeled", tmp_path / "dense")
    nightcc("train", *folders, "--init", tiny_model, "--steps", 3, "-o", tmp_path / "m.safetensors")
    assert read_model(tmp_path / "m.safetensors").record[0]["photos"]["labelled"] == 2


def test_the_patches_of_one_light_count_by_area(tmp_path):
    scene, truth = FLAT.copy(), np.zeros((48, 72, 3), np.float32)
    scene[:, 36:] = 0.2 * DAYLIGHT
    truth[10:30, 2:12] = truth[20, 70] = TUNGSTEN
    dngs.write(tmp_path / "a.dng", scene)
    tifffile.imwrite(tmp_path / "a.truth.tif", truth, photometric="rgb")
    assert evaluate(tmp_path, methods="local-grey-world").summary["local-grey-world"]["mean"] < APART / 10


def test_nus8_layout(tmp_path):
    (tmp_path / "SonyA57/PNG").mkdir(parents=True)
    for number, light in ((1, TUNGSTEN), (2, DAYLIGHT)):
        pixels = np.full((48, 72, 3), 128 + 1000 * light)
        pixels[4:20, 30:60], pixels[40:, :8] = (3000, 200, 200), 4093  # the chart, and a clipped corner
        (tmp_path / f"SonyA57/PNG/SonyA57_000{number}.PNG").write_bytes(
            imagecodecs.png_encode(pixels.round().astype(np.uint16))
        )
    facts = {"groundtruth_illuminants": [DAYLIGHT, TUNGSTEN], "darkness_level": 128, "saturation_level": 4093}
    facts |= {
        "CC_coords": [[5, 20, 31, 60]] * 2,
        "all_image_names": np.array([["SonyA57_0002"], ["SonyA57_0001"]], object),
    }
    scipy.io.savemat(tmp_path / "SonyA57_gt.mat", facts)
    for folder in (tmp_path, tmp_path / "SonyA57"):
        assert (judged(folder)["images"], judged(folder)["worst25"]) == (2, pytest.approx(0, abs=0.05))


def test_lsmi_layout(tmp_path, tiny_model):
    root = tmp_path / "galaxy_512"
    for place, split in enumerate(("train", "train", "train", "val", "test")):
        (root / split).mkdir(parents=True, exist_ok=True)
        light = np.where(np.arange(64)[:, None] < 32, TUNGSTEN, DAYLIGHT) * np.ones((64, 1, 1))
        balanced, mask = np.full((64, 64, 3), 600.0), np.ones((64, 64), np.uint8)
        mask[:16, 24:40] = 0
        for name, pixels in (("", balanced * light), ("_gt", balanced)):
            tifffile.imwrite(
                root / split / f"Place{place}_12{name}.tiff", pixels.round().astype(np.uint16), compression="lzw"
            )
        np.save(root / split / f"Place{place}_12_illum.npy", light)
        (root / split / f"Place{place}_mask.png").write_bytes(imagecodecs.png_encode(mask))
    assert (judged(root)["images"], judged(root)["mean"]) == (1, pytest.approx(APART / 2, abs=0.05))
    command = "train", "--labeled", root, "--init", tiny_model, "--steps", 1, "-o", tmp_path / "m.safetensors"
    (root / "test/Place4_12.tiff").write_bytes(b"never read")
    assert "left out" not in (said := nightcc(*command, "--validation", root).stderr)
    assert "1 validation" in said
    assert read_model(tmp_path / "m.safetensors").record[0]["photos"]["labelled"] == 3


def test_measured_lights_are_drawn(tmp_path):
    (tmp_path / "lights.csv").write_text("x,y,z\n0.3,0.6,0.1\n")
    lights = Lamps(read_measurements(tmp_path)).draw(np.random.default_rng(0), ["main"] * 100).sum(2)
    assert 10 < (degrees(lights, np.array([0.101, 0.625, 0.155])) < 0.1).sum() < 45
    (tmp_path / "lamps.csv").write_text("lamp,380\nshort,1\n")
    with pytest.raises(
        NightccError, match=r"lamps\.csv needs a header, then comma-separated rows that end in 81 numbers"
    ):
        read_measurements(tmp_path)


def test_measured_reflectances_colour_the_scenes(tmp_path):
    rows = [",".join(["name", *["nm"] * 81]), *[",".join(["grey card", *["0.18"] * 81])] * 300]
    (tmp_path / "reflectances.csv").write_text("\n".join(rows))
    lamps = Lamps(read_measurements(tmp_path))
    assert lamps.swatches_srgb[:300] == pytest.approx(0.18, abs=1e-3)
    drawn = lamps.draw(np.random.default_rng(0), ["main", "accent", "sky"] * 100)
    assert drawn.sum(2).min() > 0
    assert np.abs(drawn).max() < 50
