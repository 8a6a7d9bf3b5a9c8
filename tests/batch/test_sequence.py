"""Time-lapses."""

from datetime import datetime, timedelta

import dngs
import numpy as np
import pytest
import tifffile
from conftest import QUICK, contents, nightcc
from dngs import DAYLIGHT, TUNGSTEN, degrees

from nightcc_cli.network.onnx_runner import OnnxRunner


def shoot(folder, lights, names, headlight=()):
    rng = np.random.default_rng(0)
    for number, (light, name) in enumerate(zip(lights, names, strict=True)):
        frame = 0.3 * dngs.clutter(0) * light + rng.normal(0, 0.004, (96, 144, 3))
        if number in headlight:
            frame[50:, 20 * (number - headlight[0]) :][:, :60] *= [1.6, 2.4, 3.6]
        dngs.write(folder / f"{name}.dng", frame, tags=[(306, "s", 0, f"2026:01:01 00:{number:02}:00")])


def lights_of(out, names):
    return np.stack([tifffile.imread(out / f"maps/{name}.illuminant.tif") for name in names]).astype(float)


def test_jitter_falls_fivefold(tmp_path):
    names = range(30)
    shoot(tmp_path / "in", [TUNGSTEN] * 30, names, headlight=range(12, 17))
    nightcc("correct", tmp_path / "in", "-o", tmp_path / "single")
    nightcc("correct", tmp_path / "in", "-o", tmp_path / "steady", "--sequence")
    single, steady = (lights_of(tmp_path / out, names) for out in ("single", "steady"))
    assert degrees(steady[1:], steady[:-1]).mean() < degrees(single[1:], single[:-1]).mean() / 5
    assert len(contents(tmp_path / "steady")) == 90
    assert "30 skipped" in nightcc("correct", tmp_path / "in", "-o", tmp_path / "steady", "--sequence").stderr


def test_a_real_change_is_followed_in_capture_order(tmp_path):
    names, truth = np.random.default_rng(1).permutation(32), np.repeat([TUNGSTEN, DAYLIGHT], 16, axis=0)
    shoot(tmp_path / "in", truth, names)
    (tmp_path / "in/broken.dng").write_bytes(b"x")
    nightcc(
        "correct",
        tmp_path / "in",
        "-o",
        tmp_path / "out",
        "--sequence",
        "--method",
        "grey-world",
        "--exposure",
        "auto",
        status=1,
    )
    assert degrees(lights_of(tmp_path / "out", names).mean((1, 2)), truth).max() < 1


def expose(path, seconds_in, scene_ev=0.0, shutter_ev=0.0, light=TUNGSTEN):
    time = datetime(2026, 1, 1, 20) + timedelta(seconds=seconds_in)
    tags = [(306, "s", 0, f"{time:%Y:%m:%d %H:%M:%S}"), dngs.rationals(33434, 2.0**shutter_ev, "2I")]
    scene = dngs.clutter(0) * light * 2.0 ** (scene_ev + shutter_ev - 2)
    scene[:8, :8] = 1  # a lamp
    dngs.write(path, scene, tags=tags)


@pytest.mark.parametrize("options", [(), ("--linear",)])
def test_exposure_steps_and_a_long_frame_do_not_flicker_while_dusk_falls(tmp_path, options):
    for n in range(40):
        expose(tmp_path / f"in/{n}.dng", 5 * n, -0.06 * n, n // 15 + 2 * (n == 22))
    nightcc("correct", tmp_path / "in", "-o", tmp_path, *QUICK, "--sequence", "--exposure", "auto", *options)
    greens = np.array([np.median(tifffile.imread(tmp_path / f"{n}.tif")[..., 1]) / 65535 for n in range(40)])
    ev = np.log2(greens if options else ((greens + 0.055) / 1.055) ** 2.4)
    assert abs(np.diff(ev)).max() < 0.1
    assert np.diff(ev).max() < 0.01
    assert ev[0] - ev[-1] > 0.5


@pytest.mark.parametrize(
    ("folder", "gap", "is_one_sequence"),
    [
        ("100CANON", 5, True),
        ("101CANON", 5, True),
        ("101CANON", 3600, False),
        ("100CANON", 3600, False),
        ("x", 5, False),
    ],
)
def test_a_sequence_crosses_the_counters_wrap_but_no_long_gap(tmp_path, folder, gap, is_one_sequence):
    for n in range(10):
        expose(tmp_path / f"in/100CANON/IMG_{9990 + n}.dng", 5 * n)
    for n in range(3):  # too few to count as a lasting change, unless they stand alone
        expose(tmp_path / f"in/{folder}/IMG_000{n + 1}.dng", 45 + gap + 5 * n, light=DAYLIGHT)
    nightcc("correct", tmp_path / "in", "-o", tmp_path / "out", *QUICK, "--sequence")
    light = lights_of(tmp_path / "out", [f"{folder}/IMG_0001"])
    assert degrees(light, TUNGSTEN if is_one_sequence else DAYLIGHT).mean() < 1.5


def test_the_network_sees_each_frame_once_and_new_frames_outdate_only_their_neighbours(tmp_path, monkeypatch):
    run, seen = OnnxRunner.__call__, []
    monkeypatch.setattr(OnnxRunner, "__call__", lambda self, views: seen.extend(views[0]) or run(self, views))
    command = "correct", tmp_path / "in", "-o", tmp_path / "out", "--sequence", "--report"
    shoot(tmp_path / "in", [TUNGSTEN] * 16, range(16))
    assert "16 planned" in nightcc(*command, "--dry-run").stderr
    nightcc(*command)
    assert len(seen) == 16
    shoot(tmp_path / "in", [TUNGSTEN] * 17, range(17))
    assert "1 planned, 4 skipped, 12 failed" in nightcc(*command, "--dry-run", status=1).stderr
    assert "13 planned, 4 skipped" in nightcc(*command, "--update", "--dry-run").stderr
    assert "13 done, 4 skipped" in nightcc(*command, "--update").stderr
    nightcc(*command[:3], tmp_path / "fresh", *command[4:])
    updated, fresh = (contents(tmp_path / name) for name in ("out", "fresh"))
    assert updated.pop("report.html").split(b"<main>")[1] == fresh.pop("report.html").split(b"<main>")[1]
    assert updated == fresh
