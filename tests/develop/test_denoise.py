"""Colour noise goes, and nothing else does."""

import dngs
import numpy as np
import pytest
import rawpy
import tifffile
from conftest import QUICK, SHARED, needs_shared, nightcc
from dngs import DAYLIGHT, SODIUM, TUNGSTEN, chart, degrees, noisy, patches_of, seen
from scipy import ndimage


def errors(photo, clean):
    """Of brightness and of colour, as 100 x the RMS difference of square roots."""
    difference = np.sqrt(photo) - np.sqrt(clean)
    brightness = difference @ [0.3, 0.6, 0.1]
    return 100 * np.sqrt([np.square(brightness).mean(), np.square(difference - brightness[..., None]).mean()])


def under(light, linear_srgb):
    return seen(linear_srgb) / DAYLIGHT * light


@pytest.mark.parametrize("cfa", ["RG GB", dngs.XTRANS, None])
@pytest.mark.parametrize(
    ("light", "shot", "read"), [(SODIUM, 1e-3, 2e-6), (DAYLIGHT, 3e-3, 3e-5), (TUNGSTEN, 2e-4, 1e-7)]
)
def test_colour_noise_falls_and_grain_stays(tmp_path, as_shot, cfa, light, shot, read):
    scene = under(light, ndimage.gaussian_filter(0.3 * chart(203, 301), (1, 1, 0)))
    clean = as_shot(dngs.write(tmp_path / "a.dng", scene, cfa, neutral=light))
    path = dngs.write(tmp_path / "b.dng", noisy(scene, np.random.default_rng(0), shot, read), cfa, neutral=light)
    before, after = (errors(as_shot(path, denoise=amount), clean) for amount in (0, 1))
    assert after[1] < (0.4 if shot > 5e-4 else 0.6) * before[1]
    assert 0.6 * before[0] < after[0] < 1.05 * before[0]


@needs_shared
def test_a_real_street_under_sodium(as_shot):
    photo, clean = (as_shot(SHARED / f"data/faults/noisy_sodium{twin}.dng") for twin in ("", ".twin"))
    assert (errors(photo, clean) < [1.76, 1.4]).all()


@pytest.mark.parametrize("cfa", ["RG GB", dngs.XTRANS, None])
def test_a_clean_file_is_untouched_however_detailed(tmp_path, as_shot, cfa):
    path = dngs.write(tmp_path / "x.dng", seen(dngs.clutter(0)), cfa)
    assert np.array_equal(as_shot(path), as_shot(path, denoise=0, repair=False))


def test_colour_stays_on_its_side_of_an_edge_and_small_lights_keep_theirs(tmp_path, as_shot):
    scene = np.where(np.arange(320)[:, None] < 161, [0.2, 0.02, 0.02], 0.02) * np.ones((240, 1, 1))
    scene[60:63, 200:300], scene[150:154, 250:254] = [0.02, 0.5, 0.5], [0.05, 0.1, 0.7]
    clean = as_shot(dngs.write(tmp_path / "a.dng", seen(scene)))
    photo = as_shot(dngs.write(tmp_path / "b.dng", noisy(seen(scene), np.random.default_rng(0))))
    for part in (np.s_[:, 157:159], np.s_[:, 164:166], np.s_[61:62, 205:295], np.s_[151:153, 251:253]):
        assert degrees(photo[part].mean((0, 1)), clean[part].mean((0, 1))) < 8


def test_shadows_stay_neutral(tmp_path, as_shot):
    dark = noisy(np.full((200, 300, 3), 0.001) * SODIUM, np.random.default_rng(0), 1e-3, 4e-6)
    path = dngs.write(tmp_path / "x.dng", dark, neutral=SODIUM)
    plain, cleaned = (degrees(as_shot(path, denoise=a, exposure=4).mean((0, 1)), np.ones(3)) for a in (0, 1))
    assert cleaned < 5 < 10 < plain


def test_no_seam_between_bands(tmp_path, as_shot):
    tile = noisy(seen(chart(48, 144)), np.random.default_rng(0))
    tile[20:30, 60:70] = 3
    photo = as_shot(dngs.write(tmp_path / "x.dng", np.tile(tile, (8, 1, 1))))
    for top in range(144, 288, 48):
        assert photo[top : top + 48] == pytest.approx(photo[96:144], abs=1e-3)


@pytest.mark.parametrize(("cfa", "is_denoised"), [("RG GB", False), (dngs.XTRANS, True), (None, True)])
def test_only_a_linear_dng_is_denoised(tmp_path, cfa, is_denoised):
    path = dngs.write(tmp_path / "x.dng", noisy(seen(chart(192, 288)), np.random.default_rng(0)), cfa)
    for amount in "01":
        nightcc("correct", path, "-o", tmp_path / amount, "--format", "dng", "--denoise", amount, *QUICK)
    plain, cleaned = (rawpy.imread(str(tmp_path / amount / "x.dng")).raw_image.copy() for amount in "01")
    assert np.array_equal(plain, cleaned) != is_denoised
    assert cleaned.mean() == pytest.approx(plain.mean(), rel=0.01)


def test_the_amount_is_an_option(tmp_path):
    path = dngs.write(tmp_path / "x.dng", noisy(seen(chart(192, 288)), np.random.default_rng(0)))
    speckle = []
    for amount in ("0", "0.4", "1"):
        nightcc("correct", path, "-o", tmp_path / amount, "--denoise", amount, "--linear", "--strength", 0, *QUICK)
        photo = tifffile.imread(tmp_path / amount / "x.tif") / 65535
        assert patches_of(photo) == pytest.approx(dngs.PATCHES, abs=0.004)
        speckle.append((photo[20:70, 210:270] @ [1, 0, -1]).std())
    assert speckle[0] > 1.2 * speckle[1] > 2 * speckle[2]
    nightcc("correct", path, "-o", tmp_path, "--denoise", "nan", status=2)
