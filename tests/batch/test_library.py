"""An output folder that grows over many runs. No photo is ever replaced by another."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass

import dngs
import pytest
from conftest import QUICK, RELEASED, contents, exiftool, needs, nightcc, photos

from nightcc_cli.settings import SUFFIXES, Look

FLAGS = [(), ("--update",), ("--overwrite",)]
RATERS = [pytest.param(name, marks=needs(name)) for name in ("exiftool", "exiv2")]
DATED = [(306, "s", 0, "2026:02:02 22:00:00")]


def correct(*arguments, status=0):
    """The JSON lines by source name, after checking that a dry run foretells them and writes nothing."""
    out = arguments[arguments.index("-o") + 1]
    before = contents(out)

    def run(*more):
        result = nightcc("correct", *QUICK, *arguments, "--json", *more, status=status)
        return {line["source"]: line for line in map(json.loads, result.stdout.splitlines())}

    foretold = run("--dry-run")
    assert contents(out) == before
    lines = run()
    assert {name: (line["status"].replace("planned", "done"), line["outputs"]) for name, line in foretold.items()} == {
        name: (line["status"], line["outputs"]) for name, line in lines.items()
    }
    return [lines[name] for name in sorted(lines)]


def statuses(*arguments, status=0):
    return " ".join(line["status"] for line in correct(*arguments, status=status))


def rate(program, path):
    if program == "exiftool":
        exiftool("-overwrite_original", "-XMP:Rating=4", "-XMP:Subject=night", "-EXIF:Artist=Me", path)
    else:
        changes = ("Xmp.xmp.Rating 4", "Xmp.dc.subject night", "Exif.Image.Artist Me")
        subprocess.run(["exiv2", *(f"-Mset {change}" for change in changes), path], check=True)


def edit_pixels(path):
    """In place, as a retouching script would: the length and all the metadata stay."""
    data = bytearray(path.read_bytes())
    data[len(data) * 3 // 4] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("kind", SUFFIXES)
def test_a_second_run_makes_only_what_is_missing(raws, tmp_path, kind):
    out = tmp_path / "out"
    correct(raws, "-o", out, "--format", kind)
    first = contents(out)
    (out / "maps/a.illuminant.tif").unlink()
    files = {path: path.stat().st_ino for path in out.rglob("*.*")}
    assert statuses(raws, "-o", out, "--format", kind) == "done skipped skipped"
    assert statuses(raws, "-o", out, "--format", kind, "--update") == "skipped skipped skipped"
    assert all(path.stat().st_ino == inode for path, inode in files.items())
    assert statuses(raws, "-o", out, "--format", kind, "--overwrite") == "done done done"
    assert contents(out) == first


@pytest.mark.parametrize("flag", FLAGS[1:])
@pytest.mark.parametrize(
    ("change", "words"),
    [(("--warmth", 0.2), "warmth at its default (now 0.2)"), (("--method", "model"), "method grey-world")],
)
def test_another_recipe_is_named_and_needs_update(raws, tmp_path, change, words, flag):
    out = tmp_path / "out"
    correct(raws / "a.dng", "-o", out)
    before = contents(out)
    (line,) = correct(raws / "a.dng", "-o", out, *change, status=1)
    assert (words in line["message"], "--update" in line["message"], contents(out)) == (True, True, before)
    correct(raws / "a.dng", "-o", out, *change, *flag)
    correct(raws / "a.dng", "-o", tmp_path / "fresh", *change)
    assert contents(out) == contents(tmp_path / "fresh") != before


def test_a_model_goes_by_its_content(raws, tmp_path, tiny_model):
    command = raws / "a.dng", "-o", tmp_path / "out", "--method", "model", "--model"
    correct(*command, tiny_model)
    assert statuses(*command, shutil.copy(tiny_model, tmp_path / "copy")) == "skipped"
    assert "another model" in correct(*command, RELEASED / "model-1.safetensors", status=1)[0]["message"]


def test_a_new_option_at_its_default_outdates_nothing(raws, tmp_path, monkeypatch):
    @dataclass(frozen=True)
    class LaterLook(Look):
        batch_size: int = 8  # any option that the command has

    correct(raws, "-o", tmp_path / "out")
    monkeypatch.setattr("nightcc_cli.commands.correct.Look", LaterLook)
    assert statuses(raws, "-o", tmp_path / "out") == "skipped skipped skipped"


@pytest.mark.parametrize("kind", SUFFIXES)
def test_an_edited_photo_is_kept_unless_overwritten(raws, tmp_path, kind):
    command, path = (raws / "a.dng", "-o", tmp_path / "out", "--format", kind), tmp_path / f"out/a{SUFFIXES[kind]}"
    correct(*command)
    made = path.read_bytes()
    edit_pixels(path)
    edited = path.read_bytes()
    for options in ((), ("--update",), ("--warmth", 0.2), ("--warmth", 0.2, "--update")):
        assert "has been edited" in correct(*command, *options)[0]["message"]
        assert (path.read_bytes(), photos(tmp_path / "out")) == (edited, [path.name])
    correct(*command, "--overwrite")
    assert path.read_bytes() == made


@pytest.mark.parametrize("flag", FLAGS)
def test_a_second_card_with_the_same_names(tmp_path, flag):
    out, cards = tmp_path / "out", [tmp_path / f"card{n}" for n in range(3)]
    for seed, card in enumerate(cards):
        dngs.write(card / "DCIM/IMG_0001.dng", dngs.clutter(seed))
        before = contents(out)
        assert statuses(card, "-o", out, *flag) == "done"
        assert before.items() < contents(out).items()
    everything = contents(out)
    assert len(everything) == 9
    assert all(re.fullmatch(r"DCIM/IMG_0001(\.\w{8})?\.tif", name) for name in photos(out))
    assert [statuses(card, "-o", out) for card in reversed(cards)] == ["skipped"] * 3
    assert statuses(*cards, "-o", out, "--overwrite") == "done done done"
    assert contents(out) == everything


def test_a_name_stays_when_the_photo_that_forced_it_is_gone(tmp_path):
    first, second = (dngs.write(tmp_path / f"{seed}/a.dng", dngs.clutter(seed)) for seed in range(2))
    for raw in (first, second):
        correct(raw, "-o", tmp_path / "out", "--no-maps")
    (tmp_path / "out/a.tif").unlink()
    assert statuses(second, "-o", tmp_path / "out", "--no-maps") == "skipped"


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize("name", ["a.jpg", "a.JPG"])
def test_the_cameras_own_jpeg_is_kept(raws, name, flag):
    (raws / name).write_bytes(b"\xff\xd8\xff\xd9")
    before = contents(raws)
    for _ in range(2):
        correct(raws, "-o", raws, "--format", "jpeg", *flag)
        assert before.items() < contents(raws).items()
        assert len([name for name in photos(raws) if re.fullmatch(r"a\.\w{8}\.jpg", name)]) == 1


def test_raws_are_never_replaced(raws, tmp_path):
    elsewhere, before = dngs.write(tmp_path / "card/a.dng", dngs.clutter(7)), contents(raws)
    for _ in range(2):
        correct(raws, elsewhere, "-o", raws, "--format", "dng", "--overwrite")
        assert before.items() < contents(raws).items()
        assert len(photos(raws)) == 7


def test_a_second_format_shares_the_maps(raws, tmp_path):
    correct(raws, "-o", tmp_path / "out")
    assert statuses(raws, "-o", tmp_path / "out", "--format", "jpeg", "--warmth", 0.2) == "done done done"
    assert len(contents(tmp_path / "out")) == 12


@pytest.mark.parametrize("program", RATERS)
@pytest.mark.parametrize("kind", SUFFIXES)
def test_rating_makes_neither_a_new_source_nor_a_stranger(raws, tmp_path, kind, program):
    command, path = (raws, "-o", tmp_path / "out", "--format", kind), tmp_path / f"out/b{SUFFIXES[kind]}"
    correct(*command)
    rate(program, raws / "a.dng")
    rate(program, path)
    rate(program, tmp_path / "out/maps/b.illuminant.tif")
    assert [(line["status"], line["message"]) for line in correct(*command)] == [("skipped", None)] * 3
    assert statuses(*command, "--warmth", 0.2, "--update") == "done done done"
    assert len(contents(tmp_path / "out")) == 9
    if shutil.which("exiftool"):  # stars given to the photo outlive its remaking
        assert exiftool("-s3", "-Rating", "-Subject", path).split() == [b"4", b"night"]


def test_moving_the_library_or_renaming_the_card_redoes_nothing(raws, tmp_path):
    other = dngs.write(tmp_path / "card/a.dng", dngs.clutter(7)).parent
    correct(raws, other, "-o", tmp_path / "out")
    moved = shutil.copytree(tmp_path / "out", tmp_path / "moved", copy_function=shutil.copyfile)
    for card in (raws, other):
        assert set(statuses(card.rename(card.with_suffix(".new")), "-o", moved).split()) == {"skipped"}


def test_a_raw_of_the_same_stem_added_later(raws, tmp_path):
    correct(raws, "-o", tmp_path / "out")
    dngs.write(raws / "a.NEF", dngs.clutter(7))
    assert statuses(raws, "-o", tmp_path / "out") == "done skipped skipped skipped"
    assert photos(tmp_path / "out") == ["a.NEF.tif", "a.tif", "b.tif", "trip/c.tif"]


def test_a_raw_turned_upright_since_is_the_same_raw_with_another_recipe(raws, tmp_path):
    dngs.write(raws / "a.dng", dngs.clutter(0), tags=[(274, "H", 1, 1)])
    correct(raws / "a.dng", "-o", tmp_path / "out")
    dngs.patch_tag(raws / "a.dng", 274, 6)
    assert "orientation" in correct(raws / "a.dng", "-o", tmp_path / "out", status=1)[0]["message"]
    assert statuses(raws / "a.dng", "-o", tmp_path / "out", "--update") == "done"
    assert photos(tmp_path / "out") == ["a.tif"]


def test_an_edit_is_noticed_on_a_disk_with_coarse_times(raws, tmp_path):
    correct(raws / "a.dng", "-o", tmp_path / "out")
    edit_pixels(tmp_path / "out/a.tif")
    os.utime(tmp_path / "out/a.tif", (2 * 10**9,) * 2)
    assert "has been edited" in correct(raws / "a.dng", "-o", tmp_path / "out")[0]["message"]


@pytest.fixture
def earlier(tmp_path):
    """What 0.2.0 made of two raws, in every format, with `--method grey-world --warmth 0.1`."""
    return shutil.copytree(RELEASED / "stamp-1", tmp_path / "earlier")


@pytest.mark.parametrize("flag", FLAGS[1:])
@pytest.mark.parametrize("kind", SUFFIXES)
def test_the_outputs_of_0_2_0_are_replaced_in_place(earlier, kind, flag):
    command, before = (earlier / "raws", "-o", earlier / "out", "--format", kind), contents(earlier)
    assert all("nightcc 0.2.0" in line["message"] for line in correct(*command, status=1))
    assert contents(earlier) == before
    assert statuses(*command, *flag) == "done done"
    assert statuses(*command) == "skipped skipped"
    assert contents(earlier).keys() == before.keys()


def test_every_format_of_0_2_0_can_be_updated_in_turn(earlier):
    before = contents(earlier)
    for kind in SUFFIXES:
        correct(earlier / "raws/dated.dng", "-o", earlier / "out", "--format", kind, "--update")
    assert contents(earlier).keys() == before.keys()


@needs("exiftool")
@pytest.mark.parametrize("kind", SUFFIXES)
def test_exif_tells_whose_an_output_of_0_2_0_is(earlier, tmp_path, kind):
    command, before = ("-o", earlier / "out", "--format", kind, "--overwrite"), contents(earlier / "out")
    for name in ("dated", "undated"):
        correct(dngs.write(tmp_path / f"card/{name}.dng", dngs.clutter(7), tags=DATED), *command)
    assert before.items() < contents(earlier / "out").items()
    rate("exiftool", earlier / "raws/dated.dng")  # which changes all that its stamp knows of it
    (line,) = correct(earlier / "raws/dated.dng", *command)
    assert line["outputs"]["photo"] == str(earlier / f"out/dated{SUFFIXES[kind]}")


@pytest.mark.parametrize("kind", ["tif", "png", "jpg", "dng"])
def test_outputs_with_an_xmp_stamp_stay_known(tmp_path, kind):
    shutil.copytree(RELEASED / "stamp-2", tmp_path / "out")
    names, raw = photos(tmp_path / "out"), RELEASED / "stamp-1/raws/dated.dng"
    result = nightcc("correct", raw, "-o", tmp_path / "out", "--format", kind, "--warmth", 0.1, "--update", *QUICK)
    assert ("1 done" in result.stderr, photos(tmp_path / "out")) == (True, names)
