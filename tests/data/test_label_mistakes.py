"""Labels as people make them in an editor. Under the right reading, grey-world has next to no error here."""

import json

import dngs
import numpy as np
import pytest
from conftest import QUICK, nightcc
from dngs import DAYLIGHT, TUNGSTEN
from PIL import Image, ImageCms

from nightcc_cli.colour.spaces import SRGB_CURVE

CARD = np.s_[40:60, 60:90]
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture
def folder(tmp_path):
    scene = dngs.clutter(0)
    scene[CARD] = 0.3
    dngs.write(tmp_path / "a.dng", scene * TUNGSTEN)
    return tmp_path


def paint(path, colour, where=np.s_[:], shape=(96, 144), background=0, **options):
    pixels = np.full((*shape, 3), background, float)
    pixels[where] = colour
    Image.fromarray(np.round(255 * pixels).astype("u1")).save(path, **options)


def error(folder):
    return json.loads(nightcc("evaluate", folder, *QUICK, "--json").stdout)["grey-world"]["mean"]


def refusal(folder):
    return nightcc("evaluate", folder, *QUICK, status=1).stderr


@pytest.mark.parametrize(
    ("name", "colour", "options"),
    [
        ("truth", TUNGSTEN, {}),
        ("truth", TUNGSTEN, {"icc_profile": SRGB_PROFILE}),
        ("truth", SRGB_CURVE.encode(TUNGSTEN), {"icc_profile": SRGB_PROFILE}),
        ("truth", SRGB_CURVE.encode(TUNGSTEN / np.linalg.norm(TUNGSTEN)), {}),
        ("truth", 1, {}),
        ("card", 1, {}),
    ],
    ids=["clean", "linear but tagged", "encoded and tagged", "encoded unit lights", "painted white", "card"],
)
def test_what_the_file_shows_is_read_rightly(folder, name, colour, options):
    paint(folder / f"a.{name}.png", colour, CARD, **options)
    assert error(folder) < 1


def test_no_clean_map_is_taken_for_an_encoded_one(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(30):
        light = DAYLIGHT * np.exp(rng.uniform(-0.3, 2) * np.array([1, 0, -0.8]) + rng.normal(0, 0.05, 3))
        dngs.write(tmp_path / f"{number}.dng", dngs.clutter(number, 48, 72) * light / light.max())
        paint(tmp_path / f"{number}.truth.png", light / light.max())
    assert json.loads(nightcc("evaluate", tmp_path, *QUICK, "--json").stdout)["grey-world"]["worst5"] < 2


def test_an_untagged_encoded_map_is_named(folder):
    paint(folder / "a.truth.png", SRGB_CURVE.encode(TUNGSTEN))
    assert "looks sRGB-encoded" in refusal(folder)


def test_white_over_a_coloured_map_is_named(folder):
    paint(folder / "a.truth.png", 1, CARD, background=TUNGSTEN)
    assert "is painted white" in refusal(folder)


@pytest.mark.parametrize("name", ["truth", "card"])
def test_a_rotated_map_is_named(folder, name):
    paint(folder / f"a.{name}.png", TUNGSTEN, CARD, shape=(144, 96))
    assert "is portrait and its raw is landscape" in refusal(folder)


def test_a_clipped_card_is_named(folder):
    dngs.write(folder / "a.dng", 4 * np.full((96, 144, 3), TUNGSTEN))
    paint(folder / "a.card.png", 1, CARD)
    assert "clipped" in refusal(folder)


def test_a_pick_on_the_card_is_a_label(folder):
    (folder / "picks.csv").write_text("file,x,y\na.dng,0.52,0.52\n")
    assert error(folder) < 1


def test_two_tables_may_not_disagree(folder):
    dngs.write(folder / "trip/b.dng", dngs.clutter(1))
    (folder / "labels.csv").write_text("file,r,g,b\nTRIP/B.DNG,{},{},{}".format(*DAYLIGHT))
    (folder / "trip/labels.csv").write_text("file,r,g,b\nb.dng,{},{},{}".format(*TUNGSTEN))
    assert "has a different light in" in refusal(folder)
