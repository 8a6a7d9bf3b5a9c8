"""The output contract, folders as they really are, and use from scripts."""

import json
import os
import select
import subprocess
import sys

import dngs
import numpy as np
import pytest
import tifffile
from conftest import COMMAND, QUICK, contents, nightcc, photos
from PIL import Image

from nightcc_cli.batch.job import MAP_KINDS
from nightcc_cli.settings import CLASSICAL_METHODS


def test_the_contract(raws, tmp_path):
    dngs.write(raws / "tall.dng", dngs.clutter(5, 1200, 1800) * dngs.TUNGSTEN, tags=[(274, "H", 1, 8)])
    before, out = contents(raws), tmp_path / "out"
    result = nightcc("correct", raws, "-o", out)
    assert (result.stdout, contents(raws)) == ("", before)
    assert "4 done" in result.stderr
    stems = ("a", "b", "tall", "trip/c")
    assert set(contents(out)) == {
        n for s in stems for n in (f"{s}.tif", f"maps/{s}.illuminant.tif", f"maps/{s}.uncertainty.tif")
    }
    photo, light, uncertainty = (
        tifffile.imread(out / n) for n in ("tall.tif", "maps/tall.illuminant.tif", "maps/tall.uncertainty.tif")
    )
    assert [(x.shape, x.dtype) for x in (photo, light, uncertainty)] == [
        ((1800, 1200, 3), "u2"),
        ((512, 341, 3), "f4"),
        ((512, 341), "f4"),
    ]
    assert np.linalg.norm(light, axis=2) == pytest.approx(1, abs=1e-5)
    assert dngs.degrees(light, dngs.TUNGSTEN).mean() < 3
    assert 0 < uncertainty.min() <= uncertainty.max() < 30


def test_results_depend_on_neither_neighbours_nor_jobs(raws, tmp_path):
    for seed in range(8):
        dngs.write(raws / f"more{seed}.dng", dngs.clutter(seed) * dngs.DAYLIGHT)
    nightcc("correct", raws, "-o", tmp_path / "together", "--jobs", 1, "--batch-size", 6)
    nightcc("correct", raws / "a.dng", "-o", tmp_path / "alone", "--jobs", 3)
    assert contents(tmp_path / "alone").items() <= contents(tmp_path / "together").items()


def test_maps_show_the_estimate_whatever_the_strength(raws, tmp_path):
    nightcc("correct", raws, "-o", tmp_path / "full", *QUICK)
    nightcc("correct", raws, "-o", tmp_path / "none", *QUICK, "--strength", 0, "--global")
    assert contents(tmp_path / "full/maps") == contents(tmp_path / "none/maps")


@pytest.mark.parametrize("method", CLASSICAL_METHODS)
def test_classical_methods(raws, tmp_path, method):
    scene = dngs.clutter(0)
    scene[48:] = np.random.default_rng(0).uniform(0.1, 0.4, (48, 144, 1))  # greys, for the methods that seek them
    dngs.write(raws / "a.dng", scene * dngs.TUNGSTEN, None)
    line = json.loads(nightcc("correct", raws / "a.dng", "-o", tmp_path / "out", "--method", method, "--json").stdout)
    assert dngs.degrees(np.array(line["light"]), dngs.TUNGSTEN) < 1.5


def test_a_bad_file_is_named_and_the_rest_go_on(raws, tmp_path):
    (raws / "broken.ARW").write_bytes(b"junk" * 5000)
    result = nightcc("correct", raws, "-o", tmp_path / "out", *QUICK, "--quiet", status=1)
    assert len(result.stderr.splitlines()) == 1
    assert "broken.ARW: LibRaw does not recognise it" in result.stderr
    assert photos(tmp_path / "out") == ["a.tif", "b.tif", "trip/c.tif"]


def test_companions_links_and_own_output_are_passed_over(raws):
    for name in ("a.JPG", "a.xmp", "a.dng.pp3", "._a.dng", ".Trashes/old.dng"):
        (raws / name).parent.mkdir(exist_ok=True)
        (raws / name).write_bytes(b"x")
    (raws / "trip/loop").symlink_to(raws)
    (raws / "alias").symlink_to(raws / "trip")
    (raws / "up").symlink_to(raws.parent)
    for _ in range(2):
        nightcc("correct", raws, raws / "a.dng", raws / "a.xmp", "-o", raws / "out", *QUICK, "--format", "dng")
        assert photos(raws / "out") == ["a.dng", "b.dng", "trip/c.dng"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid some of these names")
def test_odd_names(tmp_path):
    stems = [
        "two words",
        "nuit d'été",
        "[bold red]x[1]",
        "esc\x1b[31m\nline",
        os.fsdecode(b"caf\xe9"),
        "-dash",
        "v1.2",
        "n" * 230,
    ]
    for stem in stems:
        dngs.write(tmp_path / "in" / f"{stem}.dng", dngs.clutter(0))
    result = nightcc("correct", tmp_path / "in", "-o", tmp_path / "out", *QUICK, "--json", "--report")
    assert photos(tmp_path / "out") == sorted(["report.html", *(f"{stem}.tif" for stem in stems)])
    assert "\x1b" not in result.stderr
    assert "[bold red]x[1]" in result.stderr
    assert all(os.path.exists(json.loads(line)["outputs"]["photo"]) for line in result.stdout.splitlines())


def test_shared_stems_all_come_out_under_stable_names(tmp_path):
    names = ["one/a.NEF", "one/a.dng", "one/IMG.dng", "two/img.dng", "one/x.dng", "one/maps/x.illuminant.dng"]
    for seed, name in enumerate(names):
        dngs.write(tmp_path / name, dngs.clutter(seed))
    nightcc("correct", tmp_path / "one", tmp_path / "two", "-o", tmp_path / "out", *QUICK)
    written = contents(tmp_path / "out")
    assert len({name.lower() for name in written}) == 18
    assert {"a.NEF.tif", "a.dng.tif"} <= set(written)
    assert "6 skipped" in nightcc("correct", tmp_path / "two", tmp_path / "one", "-o", tmp_path / "out", *QUICK).stderr
    assert "1 skipped" in nightcc("correct", tmp_path / "one/a.dng", "-o", tmp_path / "out", *QUICK).stderr


def test_a_folder_with_no_raws_fails(tmp_path):
    assert "no raw files" in nightcc("correct", tmp_path, "-o", tmp_path / "out", status=1).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "wrong",
    [
        "--strength 2",
        "--strength nan",
        "--exposure bright",
        "--quality 80",
        "--format jpeg --bits 16",
        "--format dng --linear",
        "--jobs 0",
        "gone",
    ],
)
def test_wrong_usage(raws, tmp_path, wrong):
    nightcc("correct", raws, "-o", tmp_path / "out", *wrong.split(), status=2)
    assert not (tmp_path / "out").exists()


def test_json_and_dry_run(raws, tmp_path):
    def run(*more):
        result = nightcc("correct", raws / "a.dng", "-o", tmp_path / "out", *QUICK, "--json", "--no-maps", *more)
        return json.loads(result.stdout)

    assert run("--dry-run")["status"] == "planned"
    assert not (tmp_path / "out").exists()
    done = run()
    assert (done["status"], done["outputs"]) == ("done", {"photo": str(tmp_path / "out/a.tif")})
    assert list(contents(tmp_path / "out")) == ["a.tif"]
    assert run() == run("--dry-run") == done | {"status": "skipped"}


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\0"])
def test_list_from_stdin(raws, tmp_path, separator):
    listed = separator.join([str(raws / "a.dng"), "", str(raws / "trip"), str(raws / "gone.dng"), ""])
    assert (
        "gone.dng: no such file"
        in nightcc("correct", "-", "-o", tmp_path / "out", *QUICK, input=listed, status=1).stderr
    )
    assert photos(tmp_path / "out") == ["a.tif", "c.tif"]


def test_variables_and_completion(raws, tmp_path):
    variables = {
        "NIGHTCC_CORRECT_FORMAT": "png",
        "NIGHTCC_CORRECT_OUTPUT": str(tmp_path / "out"),
        "NIGHTCC_CORRECT_JSON": "1",
    }
    assert json.loads(nightcc("correct", raws / "a.dng", *QUICK, env=variables).stdout)["outputs"]["photo"].endswith(
        "a.png"
    )
    completing = {"_NIGHTCC_COMPLETE": "bash_complete", "COMP_WORDS": "nightcc correct --seq", "COMP_CWORD": "2"}
    assert b"--sequence" in subprocess.check_output(COMMAND, env=os.environ | completing)


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ("--method grey-edge --uncertainty learned", "--uncertainty has no effect with --method grey-edge"),
        ("--method grey-edge --device cuda", "--device has no effect with --method grey-edge"),
        ("--strength 0 --global", "--global has no effect with --strength 0"),
        ("--update --overwrite", "--update has no effect beside --overwrite"),
    ],
)
def test_an_option_that_cannot_take_effect_is_named(raws, tmp_path, options, note):
    assert note in nightcc("correct", raws, "-o", tmp_path / "out", "--dry-run", *options.split()).stderr


@pytest.mark.parametrize(("alias", "suffix"), [("jpg", ".jpg"), ("tif", ".tif")])
def test_formats_by_their_suffix(raws, tmp_path, alias, suffix):
    nightcc("correct", raws / "a.dng", "-o", tmp_path / "out", *QUICK, "--format", alias)
    assert photos(tmp_path / "out") == [f"a{suffix}"]


def test_a_named_file_is_corrected_or_reported(raws, tmp_path):
    (raws / "a.dng").rename(raws / "FILE0001.CHK")
    (raws / "notes.txt").write_text("not a photo")
    (raws / "loop.dng").symlink_to("loop.dng")
    (raws / "trip/loop.dng").symlink_to("loop.dng")
    result = nightcc("correct", *raws.iterdir(), "-o", tmp_path / "out", *QUICK, "--quiet", status=1)
    assert photos(tmp_path / "out") == ["FILE0001.tif", "b.tif", "c.tif"]
    assert (result.stderr.count("loop.dng: it is a broken link"), result.stderr.count("txt: not a raw")) == (2, 1)


def test_an_unreadable_file_costs_only_itself(raws, tmp_path, monkeypatch):
    real_open = open

    def as_another_user(path, *rest, **options):
        if str(path).endswith("a.dng"):
            raise PermissionError(13, "Permission denied", str(path))
        return real_open(path, *rest, **options)

    monkeypatch.setattr("builtins.open", as_another_user)  # file modes do not stop root
    assert "Permission denied" in nightcc("correct", raws, "-o", tmp_path / "out", *QUICK, status=1).stderr
    assert photos(tmp_path / "out") == ["b.tif", "trip/c.tif"]


def test_a_walk_passes_over_our_dngs_wherever_they_lie(raws, tmp_path):
    nightcc("correct", raws, "-o", raws / "earlier", *QUICK, "--format", "dng")
    nightcc("correct", raws, "-o", tmp_path / "out", *QUICK)
    assert photos(tmp_path / "out") == ["a.tif", "b.tif", "trip/c.tif"]


def test_help_imports_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "correct", "--help"], capture_output=True, text=True
    )
    assert "--strength" in imports.stdout
    assert not any(name in imports.stderr for name in ("numpy", "torch", "rich"))


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar(raws, tmp_path):
    ours, theirs = os.openpty()
    subprocess.run(
        [*COMMAND, "correct", raws, "-o", tmp_path / "out", *QUICK],
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    shown = ""
    while select.select([ours], [], [], 0.2)[0]:  # a terminal hands over 4 KB at a time
        shown += os.read(ours, 1 << 16).decode(errors="replace")
    assert all(part in shown for part in ("correcting", "left", "3 done"))


def test_info(raws, tiny_model):
    raw = json.loads(nightcc("info", raws / "a.dng", "--json").stdout)
    assert (raw["width"], raw["sensor"], raw["white"], raw["Model"]) == (144, "Bayer", 16383, "Camera")
    assert "widths: (8, 16)" in nightcc("info", tiny_model).stdout
    assert "cpu" in json.loads(nightcc("info", "--json").stdout)["devices"]


def test_maps_can_be_viewed(raws, tmp_path):
    nightcc("correct", raws / "a.dng", "-o", tmp_path, "--view-maps")
    light, uncertainty = (np.asarray(Image.open(tmp_path / f"maps/a.{kind}.png")) for kind in MAP_KINDS)
    red, green, blue = light[170, 256].astype(int)
    assert red > green > blue
    assert light.shape == uncertainty.shape
    assert len(light) > 341  # the map's own height, without the scale
    assert "1 skipped" in nightcc("correct", raws / "a.dng", "-o", tmp_path, "--view-maps").stderr
