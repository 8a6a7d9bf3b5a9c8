"""Picks, masks, and one balance for a set."""

import json

import dngs
import imagecodecs
import numpy as np
import pytest
import tifffile
from conftest import QUICK, corrupted, nightcc
from dngs import DAYLIGHT, SODIUM, TUNGSTEN, degrees
from PIL import Image

from nightcc_cli import Look, NightccError, load_model, same_balance
from nightcc_cli.raw.picks_file import read_picks

GREY, PAINT, LINEAR = np.ones(3), np.array([1.2, 1, 0.85]), Look(linear=True)


def painted(seed=0, light=TUNGSTEN):
    """Warm paint, which grey-world takes for light, with a grey card at 0.25, 0.5."""
    scene = dngs.clutter(seed) * PAINT
    scene[36:60, 24:48] = 0.2
    return scene * light


def card(photo):
    return np.mean(photo[42:54, 30:42], (0, 1))


def statuses(*arguments):
    lines = nightcc("correct", *arguments, *QUICK, "--linear", "--json").stdout.splitlines()
    return "".join(row["status"][0] for row in sorted(map(json.loads, lines), key=lambda row: row["source"]))


def test_a_pick_corrects_its_own_pool_and_not_the_other(tmp_path):
    lights = np.where(np.arange(288)[:, None] < 170, SODIUM, DAYLIGHT)
    scene = dngs.clutter(0, 192, 288) * PAINT
    scene[20:36, 20:36] = 0.2
    path = dngs.write(tmp_path / "x.dng", dngs.noisy(scene * lights, np.random.default_rng(0), 2e-4))
    before = load_model(method="grey-pixels-2").correct_file(path)
    before.coarse.camera_rgb = (lights * PAINT * np.ones((192, 1, 1))).astype("f4")
    before.coarse.uncertainty = np.full((192, 288), 4, "f4")
    after = before.with_picks([(28 / 288, 28 / 192)])
    assert degrees(before.light[14, 14], SODIUM) > 5 > 1 > degrees(after.light[14, 14], SODIUM)
    assert degrees(after.light[80, 70], SODIUM) < 0.7 * degrees(before.light[80, 70], SODIUM)
    assert degrees(after.light[14, 100], before.light[14, 100]) < 0.3
    assert after.uncertainty[14, 14] < 2 < 3.9 < after.uncertainty[14, 100]


@pytest.mark.parametrize("colour", [(0.5, 0.03, 0.03), (0.05, 0.4, 0.05), (0.02, 0.05, 0.6), (0.4, 0.05, 0.4)])
def test_a_pick_on_a_bright_colour_cannot_wreck_a_photo(tmp_path, grey_world, colour):
    scene = dngs.clutter(0) * DAYLIGHT
    scene[42:54, 66:78] = dngs.seen(np.array(colour))
    before = grey_world.correct_file(dngs.write(tmp_path / "x.dng", scene))
    with pytest.warns(UserWarning, match="pick 1: the spot is too colourful"):
        after = before.with_picks([(0.5, 0.5)])
    assert degrees(after.light, before.light).mean() < 3


def test_a_changed_pick_redoes_only_its_photo(tmp_path):
    for seed, name in enumerate(("a.dng", "b.dng", "trip/c.dng")):
        dngs.write(tmp_path / "in" / name, painted(seed))
    run, picks = (tmp_path / "in", "-o", tmp_path / "out"), tmp_path / "picks.csv"
    assert statuses(*run) == "ddd"
    picks.write_text("file,x,y\nc.dng,0.25,0.5\n")
    assert "other picks" in nightcc("correct", *run, *QUICK, "--linear", "--picks", picks, status=1).stderr
    run += ("--picks", picks, "--update")
    assert statuses(*run) == "ssd"
    assert degrees(card(tifffile.imread(tmp_path / "out/trip/c.tif")), GREY) < 1
    assert degrees(tifffile.imread(tmp_path / "out/maps/trip/c.illuminant.tif")[24, 18], TUNGSTEN) < 0.5
    picks.write_bytes("\ufeffY;File;X;note\r\n50%;trip\\c.dng;0,25;card\r\n0,5;./A.DNG;0,25;\r\n".encode())
    assert statuses(*run) == "dss"
    assert statuses(tmp_path / "in/a.dng", *run[1:]) == "s"


@pytest.mark.parametrize(
    ("row", "message", "status"),
    [
        ("x/a.dng,1.2,0.5", "1.2, 0.5 is outside the frame", 1),
        ("x/a.dng,,0.5", "'' is not a number", 1),
        ("z.dng,0.5,0.5", "there is no raw named 'z.dng'", 1),
        ("a.dng,0.5,0.5", "'a.dng' is ambiguous; write x/a.dng or y/a.dng", 1),
        ("x/a.dng,0.9,0.1", "the spot is clipped", 0),
        ("x/a.dng,0.9,1", "the spot is black", 0),
    ],
)
def test_a_bad_pick_is_reported_by_line(tmp_path, row, message, status):
    scene = painted()
    scene[:20, 120:], scene[76:, 120:] = 2, 0
    for seed, folder in enumerate("xy"):
        dngs.write(tmp_path / f"in/{folder}/a.dng", dngs.noisy(scene, np.random.default_rng(seed)))
    (tmp_path / "picks.csv").write_text(f"file,x,y\ny/a.dng,0.25,0.5\n{row}\n")
    options = ("-o", tmp_path / "out", "--picks", tmp_path / "picks.csv", *QUICK)
    assert f"picks.csv, line 3: {message}" in nightcc("correct", tmp_path / "in", *options, status=status).stderr


def test_a_damaged_picks_file_is_read_or_named(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "picks.csv"
    for _ in range(300):
        path.write_bytes(corrupted(b'file,x,y\n"a.dng",0.25,0.5\nb.dng,1e-1,1\n', rng, 99))
        try:
            assert all(0 <= pick.x <= 1 and 0 <= pick.y <= 1 for pick in read_picks(path))
        except NightccError as error:
            assert "picks.csv" in str(error)


def test_in_a_sequence_a_pick_carries_to_the_frames_under_its_light(tmp_path):
    for number in range(32):
        light = TUNGSTEN if number < 16 else DAYLIGHT
        dngs.write(tmp_path / f"in/{number:02}.dng", painted(0, light) * (1 + number / 100))
    (tmp_path / "picks.csv").write_text("file,x,y\n01.dng,0.25,0.5\n")
    statuses(tmp_path / "in", "-o", tmp_path / "out", "--sequence", "--picks", tmp_path / "picks.csv")
    (tmp_path / "out/15.tif").unlink()  # alone, it must still find the pick
    statuses(tmp_path / "in", "-o", tmp_path / "out", "--sequence", "--picks", tmp_path / "picks.csv")
    errors = [degrees(card(tifffile.imread(tmp_path / f"out/{number:02}.tif")), GREY) for number in range(32)]
    assert max(errors[:16]) < 1 < 8 < min(errors[16:])


@pytest.mark.parametrize("kind", ["L", "16-bit", "RGBA", "P", "JPEG", "turned"])
def test_a_mask_keeps_the_cameras_balance_where_it_is_white(tmp_path, grey_world, kind):
    path = dngs.write(tmp_path / "x.dng", np.full((96, 144, 3), 0.2) * TUNGSTEN)
    values = np.interp(np.arange(50), (20, 30), (255, 0)).astype(np.uint8) * np.ones((37, 1), np.uint8)
    mask, exif = tmp_path / ("mask.jpg" if kind == "JPEG" else "mask.png"), Image.Exif()
    exif[274] = 6
    if kind == "16-bit":
        mask.write_bytes(imagecodecs.png_encode(values * np.uint16(257)))
    elif kind == "RGBA":
        Image.fromarray(np.dstack([np.full((37, 50, 3), 255, np.uint8), values])).save(mask)
    elif kind == "turned":
        Image.fromarray(np.rot90(values)).save(mask, exif=exif)
    else:
        Image.fromarray(values).convert("P" if kind == "P" else "L").save(mask)
    statuses(path, "-o", tmp_path, "--mask", mask)
    row = tifffile.imread(tmp_path / "x.tif")[48].astype(float)
    assert row[10] == pytest.approx(
        grey_world.correct_file(path, Look(linear=True, strength=0)).photo[48, 10], rel=0.01
    )
    casts = degrees(row, GREY)
    assert casts[130] < 0.3 < 0.3 * casts[10] < casts[72] < 0.8 * casts[10]
    assert row == pytest.approx(grey_world.correct_file(path, LINEAR).with_mask(values / 255).photo[48], rel=0.03)


def test_a_folder_of_masks(raws, tmp_path):
    run = raws, "-o", tmp_path / "out", "--mask", tmp_path / "masks", "--update"
    (tmp_path / "masks/trip").mkdir(parents=True)
    assert "has no mask" in nightcc("correct", *run, status=1).stderr
    for white, expected in ((255, "ddd"), (200, "ssd")):
        Image.new("L", (3, 2), white).save(tmp_path / "masks/trip/C.PNG")
        assert statuses(*run) == expected
    (tmp_path / "masks/a.png").write_text("not an image")
    assert "a.png cannot be read" in nightcc("correct", *run, *QUICK, "--linear", status=1).stderr


def test_one_balance_and_exposure_for_a_set(tmp_path, grey_world):
    for number, (tint, neutral) in enumerate([(PAINT, DAYLIGHT), (1 / PAINT**2, TUNGSTEN), (0.5, SODIUM)]):
        scene = painted(number) * tint
        scene[36:60, 24:48] = 0.2 * TUNGSTEN
        dngs.write(tmp_path / f"in/{number}.dng", scene, neutral=neutral)
    run = tmp_path / "in", "-o", tmp_path / "out", "--same-balance", "--exposure", "auto", "--update"
    assert [statuses(*run), statuses(*run)] == ["ddd", "sss"]
    cards = np.array([card(tifffile.imread(tmp_path / f"out/{number}.tif")) for number in range(3)])
    assert cards == pytest.approx(cards[[0, 0, 0]], rel=0.002)
    look = Look(linear=True, exposure="auto")
    results = same_balance(grey_world.correct_file(tmp_path / f"in/{number}.dng", look) for number in range(3))
    assert np.array([card(result.photo) for result in results]) == pytest.approx(cards, rel=0.002)

    (tmp_path / "picks.csv").write_text("file,x,y\n0.dng,0.25,0.5\n")
    assert statuses(*run, "--picks", tmp_path / "picks.csv") == "ddd"
    assert degrees(card(tifffile.imread(tmp_path / "out/2.tif")), GREY) < 1
