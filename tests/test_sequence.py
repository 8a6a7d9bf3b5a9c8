"""Time-lapses."""

import dngs
import numpy as np
import tifffile
from conftest import contents, nightcc
from dngs import DAYLIGHT, TUNGSTEN, degrees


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
