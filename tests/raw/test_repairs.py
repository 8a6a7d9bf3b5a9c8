"""A sensor's defects go, and stars stay."""

import dngs
import numpy as np
import pytest
import rawpy
from conftest import QUICK, nightcc
from dngs import DAYLIGHT, noisy, seen
from scipy.special import erf

from nightcc_cli import Look

MOSAICS = ["RG GB", "GB RG", dngs.XTRANS]


def scattered(rng, shape, pitch):
    """One spot in each cell of a grid."""
    cells = np.argwhere(np.ones((shape[0] // pitch, shape[1] // pitch)))
    return cells * pitch + rng.uniform(3, pitch - 4, cells.shape)


def star_field(rng, sigma, shape=(360, 480)):
    sky, spots = np.full((*shape, 3), 0.01), scattered(rng, shape, 12)
    for spot in spots:
        top, left = spot.astype(int) - 3
        down, across = (np.diff(erf((np.arange(9) - 3.5 - at % 1) / (sigma * 2**0.5))) for at in spot)
        colour = np.exp(rng.normal(0, 0.35) * np.array([1, 0, -1])) * 10 ** rng.uniform(-1.7, 0.3) / 1.6
        sky[top : top + 8, left : left + 8] += np.outer(down, across)[..., None] * colour
    return sky * DAYLIGHT, spots


@pytest.mark.parametrize("cfa", MOSAICS)
@pytest.mark.parametrize("shot", [0, 2e-4])
def test_hot_and_dead_sites_go(tmp_path, grey_world, cfa, shot):
    rng = np.random.default_rng(0)
    scene = noisy(seen(0.4 * dngs.chart(240, 360)), rng, shot, shot / 500)
    rows, columns = np.vstack([scattered(rng, scene.shape, 30).astype(int), [[0, 0], [239, 181], [77, 359]]]).T
    faulty = scene.copy()
    faulty[rows, columns] = rng.choice([0, 0.6, 1], (len(rows), 1))
    paths = [dngs.write(tmp_path / f"{n}.dng", each, cfa) for n, each in enumerate((scene, faulty))]
    clean, repaired = (grey_world.correct_file(path, Look(linear=True)) for path in paths)
    left = grey_world.correct_file(paths[1], Look(linear=True, repair=False))
    dots, remaining = (
        abs(each.photo / 65535 - clean.photo / 65535)[rows, columns].max(1) > 0.05 for each in (left, repaired)
    )
    assert dots.sum() > 75
    assert remaining.sum() <= 0.05 * dots.sum()
    assert np.array_equal(left.light, repaired.light)


@pytest.mark.parametrize("cfa", ["RG GB", dngs.XTRANS])
@pytest.mark.parametrize("sigma", [0.4, 0.7])
@pytest.mark.parametrize("shot", [1e-5, 1e-3])
def test_stars_stay(tmp_path, grey_world, cfa, sigma, shot):
    rng = np.random.default_rng(0)
    sky, spots = star_field(rng, sigma)
    path = dngs.write(tmp_path / "x.dng", noisy(sky, rng, shot, shot / 500), cfa)
    kept, whole = (grey_world.correct_file(path, Look(repair=repair)).frame.data for repair in (True, False))
    assert (kept != whole).sum() < 0.01 * len(spots)


@pytest.mark.parametrize("cfa", ["RG GB", "GB RG"])
@pytest.mark.parametrize("drift", [0, 0.04])
def test_unequal_greens_are_evened(tmp_path, as_shot, cfa, drift):
    scene = noisy(np.full((400, 600, 3), 0.18) * DAYLIGHT, np.random.default_rng(0), 1e-5, 0)
    scene[..., 1] *= 1 + np.outer(np.resize([0.5, -0.5], 400), 0.03 + drift * np.linspace(-1, 1, 600))
    path = dngs.write(tmp_path / "x.dng", scene, cfa)
    even, uneven = (as_shot(path, repair=repair)[..., 1].reshape(200, 2, 10, 30, 2) for repair in (True, False))
    assert even.mean((0, 3)).std() < 0.15 * uneven.mean((0, 3)).std()
    assert even.mean() == pytest.approx(0.18, abs=0.001)


def test_a_dng_is_repaired_unless_told_not_to(tmp_path):
    scene = np.full((96, 144, 3), 0.1) * DAYLIGHT
    scene[40, 50] = 1
    path = dngs.write(tmp_path / "x.dng", scene)
    for option, is_hot in (("--repair", False), ("--no-repair", True)):
        nightcc("correct", path, "-o", tmp_path / "out", "--format", "dng", "--update", option, *QUICK)
        assert (rawpy.imread(str(tmp_path / "out/x.dng")).raw_image.max() == 65535) == is_hot
