"""What makers' own formats need beyond LibRaw's unpacking."""

import struct

import dngs
import numpy as np
import pytest
from conftest import SHARED, needs_shared
from dngs import chart, degrees, patches_of, seen

from nightcc_cli import Look
from nightcc_cli.raw import makers
from nightcc_cli.raw.decode import decode

FAULTS = SHARED / "data/faults"


def native(path, camera_rgb, make, model, **options):
    """A plain mosaic in a TIFF, which LibRaw takes for that maker's own."""
    dngs.write(path, camera_rgb, tags=[(271, "s", 0, make), (272, "s", 0, model), *options.pop("tags", ())], **options)
    path.write_bytes(path.read_bytes().replace(struct.pack("<2H", 50706, 1), struct.pack("<2H", 50705, 1), 1))
    return path


def test_a_black_level_of_zero_that_is_wrong(tmp_path):
    scene = seen(chart())
    scene[:12] = 0
    assert decode(
        native(tmp_path / "x.pef", scene, "Test", "Camera", black=2050, tags=[(50714, "H", 1, 0)])
    ).black == pytest.approx(2050)


def test_phase_one_goes_through_libraws_own_levels(tmp_path, grey_world, monkeypatch):
    path = native(tmp_path / "x.iiq", seen(chart()), "Test", "Camera")
    assert makers.is_phase_one(b"II*\0\0\1\0\0IIII") and not makers.is_phase_one(path.read_bytes())
    plain = decode(path)
    monkeypatch.setattr(makers, "is_phase_one", lambda _: True)
    ours, libraws = grey_world.correct_frames([plain, decode(path)], Look(strength=0, linear=True))
    assert libraws.frame.pattern is None
    assert patches_of(libraws.photo / 65535) == pytest.approx(patches_of(ours.photo / 65535), abs=0.003)


@pytest.mark.parametrize("bias", [-72, -272])
def test_fujifilms_exposure_bias(bias):
    records = struct.pack(">I2H4s2H2h", 2, 0x100, 4, b"size", 0x9650, 4, bias, 100)
    raf = b"FUJIFILMCCD-RAW ".ljust(92, b"\0") + struct.pack(">2I", 100, len(records)) + records
    assert makers.exposure_bias_ev(raf) == -bias / 100
    assert {makers.exposure_bias_ev(raf[:size]) for size in range(len(raf))} == {0}


@needs_shared
def test_small_raws_that_are_already_balanced(as_shot, grey_world):
    medium, full = (as_shot(FAULTS / f"sony_medium{twin}.ARW") for twin in ("", ".twin"))
    assert np.median(abs(medium - full)) < 0.005
    lights = [grey_world.correct_file(FAULTS / f"sony_medium{twin}.ARW").dominant_light for twin in ("", ".twin")]
    assert degrees(*lights) < 0.3
    assert degrees(as_shot(FAULTS / "nikon_small.NEF"), np.ones(3)).max() < 0.5


@needs_shared
def test_panasonics_zeroed_pixels():
    frame = decode(FAULTS / "dead_pixels.RW2")
    assert frame.data.min() > frame.black.max()
