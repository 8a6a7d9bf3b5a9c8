"""Each DNG tag and opcode does what the specification says."""

import os
import struct

import dngs
import numpy as np
import pytest
import tifffile
from conftest import corrupted
from dngs import DAYLIGHT, PATCHES, SRGB_TO_XYZ, XYZ_TO_CAMERA, chart, opcode_list, patches_of, rationals, seen
from scipy import ndimage

from nightcc_cli import Look, NightccError
from nightcc_cli.raw.decode import decode

SHAPE = (96, 144)
GREY = np.full((*SHAPE, 3), 0.2) * DAYLIGHT
ROWS, COLUMNS = np.indices(SHAPE)
LIST_1, LIST_2, LIST_3 = 51008, 51009, 51022
TURNS = {1: 0, 3: 2, 6: -1, 8: 1}  # of np.rot90, by orientation


def area(plane=0, planes=1):
    return struct.pack(">8I", 0, 0, *SHAPE, plane, planes, 1, 1)


def vignette(k, centre):
    return 3, struct.pack(">7d", k, 0, 0, 0, 0, *centre)


def warp(*planes, centre=(0.5, 0.5)):
    return 1, struct.pack(f">I{6 * len(planes) + 2}d", len(planes), *np.ravel(planes), *centre)


def offsets_from(centre):
    """Each pixel's x and y in units of the farthest corner's distance, and that distance."""
    x, y = COLUMNS - centre[0] * 143, ROWS - centre[1] * 95
    return x / np.hypot(x, y).max(), y / np.hypot(x, y).max(), np.hypot(x, y).max()


@pytest.fixture
def develop(tmp_path, as_shot):
    return lambda values, *tags, **options: as_shot(dngs.write(tmp_path / "x.dng", values, tags=tags, **options))


def test_a_fractional_black(develop):
    dark = dngs.noisy(GREY / 40, np.random.default_rng(0), 0, 1e-6)
    photo = develop(dark, rationals(50714, 63.75, "2I"), black=63.75, white=1023)
    assert photo.mean((0, 1)) == pytest.approx(0.005, abs=1.5e-4)


@pytest.mark.parametrize("top_left", [(1, 1), (2, 3)])
def test_black_and_pattern_start_at_the_active_area(develop, top_left):
    def framed(pixels):
        return np.pad(pixels, [(start, 0) for start in top_left], constant_values=900)

    photo = develop(
        GREY / 20,
        (50829, "H", 4, (*top_left, *np.add(SHAPE, top_left))),
        black=[[500, 520], [540, 560]],
        store=framed,
        shape=tuple(np.add(SHAPE, top_left)),
    )
    assert photo == pytest.approx(np.full(GREY.shape, 0.01), abs=3e-4)


def test_black_by_row_and_column(develop):
    by_row, by_column = np.random.default_rng(0).integers(-40, 0, 96), np.arange(144) % 7 * -5
    tags = rationals(50716, by_row), rationals(50715, by_column)
    photo = develop(GREY, *tags, store=lambda pixels: (pixels + by_row[:, None] + by_column).astype("u2"))
    assert abs(photo - 0.2).max() < 1e-3


def test_stated_levels_win(develop):
    hazy = np.where(ROWS[..., None] < 48, 0.05, 0.3) * np.ones(3)
    photo = develop(hazy, rationals(50734, 0.8, "2I"), black=0, neutral=np.ones(3))
    assert photo[[10, 80], 70] == pytest.approx(hazy[[10, 80], 70], abs=1e-3)


@pytest.mark.parametrize("cfa", ["RG GB", None])
def test_floats_keep_their_highlights_and_shadows(tmp_path, as_shot, cfa):
    levels = np.array([1e-5, 0.5, 6])[COLUMNS // 48, None]
    path = dngs.write(tmp_path / "x.dng", levels * DAYLIGHT, cfa, 0, 1, dtype="f4")
    assert as_shot(path, exposure=-3)[48, 120] == pytest.approx(0.75, rel=0.01)
    assert as_shot(path, exposure=10)[48, 20] == pytest.approx(0.01024, rel=0.01)


def test_white_xy_between_two_illuminants_with_calibration(develop):
    under_a, calibration, analog = (
        XYZ_TO_CAMERA * [[1.15], [1], [0.9]],
        np.diag([1.04, 1, 0.97]),
        np.array([1.2, 1, 1.1]),
    )
    x, y, share = 0.3805, 0.3768, (1 / 4000 - 1 / 2850) / (1 / 6504 - 1 / 2850)  # 4000 K
    light = analog * (calibration @ (under_a + (XYZ_TO_CAMERA - under_a) * share) @ [x, y, 1 - x - y])
    tags = [rationals(50722, XYZ_TO_CAMERA), (50778, "H", 1, 17), (50779, "H", 1, 21), rationals(50729, (x, y), "2I")]
    tags += [rationals(50723, calibration), rationals(50724, calibration), rationals(50727, analog, "2I")]
    to_camera = XYZ_TO_CAMERA @ SRGB_TO_XYZ
    scene = chart() @ (to_camera / to_camera.sum(1, keepdims=True)).T * light / light.max()
    assert patches_of(develop(scene, *tags, neutral=None, matrix=under_a)) == pytest.approx(PATCHES, abs=0.003)


@pytest.mark.parametrize("cfa", ["RG GB", None])
def test_a_gain_map_of_three_planes(develop, cfa):
    gains = np.array([[[1, 1, 1], [2, 1.5, 1.2]], [[1, 1, 1], [2, 1.5, 1.2]]])
    body = area(0, 3) + struct.pack(">2I4dI", 2, 2, 1, 1, 0, 0, 3) + gains.astype(">f4").tobytes()
    shaded = GREY / (1 + (gains[0, 1] - 1) * (COLUMNS[..., None] + 0.5) / 144)
    assert abs(develop(shaded, opcode_list((9, body), code=LIST_3), cfa=cfa) - 0.2)[2:-2, 2:-2].max() < 0.003


@pytest.mark.parametrize("orientation", TURNS)
@pytest.mark.parametrize("cfa", ["RG GB", None])
@pytest.mark.parametrize("planes", [1, 3])
def test_vignette_and_then_warp(develop, orientation, cfa, planes):
    centre, (x, y, radius) = (0.45, 0.6), offsets_from((0.45, 0.6))
    lenses = np.array([[0.97 + 0.01 * c * (planes > 1), -0.08, 0.01, 0, 0.01, -0.006] for c in range(3)])
    scene = ndimage.gaussian_filter(seen(chart()), (4, 4, 0))
    expected, squared = np.empty_like(scene), x * x + y * y
    for c, (k0, k1, k2, _, t0, t1) in enumerate(lenses):
        scale = k0 + k1 * squared + k2 * squared**2
        across = scale * x + 2 * t0 * x * y + t1 * (squared + 2 * x * x)
        down = scale * y + 2 * t1 * x * y + t0 * (squared + 2 * y * y)
        expected[..., c] = ndimage.map_coordinates(
            scene[..., c], [down * radius + 57, across * radius + 64.35], mode="nearest"
        )
    opcodes = opcode_list(vignette(1.5, centre), warp(*lenses[:planes], centre=centre), code=LIST_3)
    photo = develop(scene / (1 + 1.5 * squared[..., None]), opcodes, (274, "H", 1, orientation), cfa=cfa)
    assert abs(seen(photo) - np.rot90(expected, TURNS[orientation]))[3:-3, 3:-3].max() < (0.006 if cfa else 0.004)


@pytest.mark.parametrize("cfa", ["RG GB", dngs.XTRANS])
def test_bad_pixels(develop, cfa):
    marked, listed = GREY.copy(), GREY.copy()
    marked[[0, 40, 41, 40], [0, 50, 50, 52]] = -1
    listed[30, 31], listed[:, 70:73] = 1, 0.9
    constant, spots = (4, struct.pack(">2I", 0, 0)), (5, struct.pack(">9I", 0, 1, 1, 30, 31, 0, 70, 96, 73))
    for scene, opcode in ((marked, constant), (listed, spots)):
        assert abs(develop(scene, opcode_list(opcode, code=LIST_1), cfa=cfa) - 0.2).max() < 1e-3


def test_opcodes_act_in_their_order(develop):
    by_row, by_column = np.linspace(1, 2, 96), np.linspace(0, 0.05, 144)
    scale = 12, area() + struct.pack(">I", 96) + by_row.astype(">f4").tobytes()
    delta = 11, area() + struct.pack(">I", 144) + by_column.astype(">f4").tobytes()
    halve_blue = 8, area(2) + struct.pack(">I2d", 1, 0, 0.5)
    scene = (GREY * [1, 1, 2] - by_column[:, None]) / by_row[:, None, None]
    assert abs(develop(scene, opcode_list(scale, delta), opcode_list(halve_blue, code=LIST_3)) - 0.2).max() < 1e-3


@pytest.mark.parametrize(("kind", "name"), [(2, "WarpFisheye"), (99, "number 99")])
def test_an_opcode_that_cannot_be_applied(develop, kind, name):
    assert abs(develop(GREY, opcode_list((kind, bytes(52)), flags=1)) - 0.2).max() < 1e-3
    with pytest.raises(NightccError, match=f"needs the DNG opcode {name}"):
        develop(GREY, opcode_list((kind, bytes(52))))


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("version", [1, 2])
def test_the_gain_table_is_part_of_the_rendering(tmp_path, grey_world, as_shot, orientation, version):
    gains = np.array([[[4, 2, 2, 2], [1, 1, 1, 1]]] * 2)  # on the left it lifts shadows most
    table = struct.pack("<2I4dI5f", 2, 2, 1, 1, 0, 0, 4, 1 / 3, 1 / 3, 1 / 3, 0, 0)
    table += (
        gains.astype("<f4").tobytes()
        if version == 1
        else struct.pack("<I3f", 0, 1, 1, 4) + (85 * (gains - 1)).astype("u1").tobytes()
    )
    tags = [(52525 if version == 1 else 52544, 7, len(table), table), (274, "H", 1, orientation)]
    path = dngs.write(tmp_path / "x.dng", GREY / 4, None, tags=tags)
    photo = grey_world.correct_file(path, Look(tone="neutral")).photo / 65535
    row = ((np.rot90(photo, -TURNS[orientation])[48, :, 1] + 0.055) / 1.055) ** 2.4
    assert row == pytest.approx(0.05 * np.linspace(3.6, 1, 144), rel=0.02)
    assert as_shot(path).mean() == pytest.approx(0.05, abs=1e-3)


def test_exposure_offset_user_crop_and_an_invalid_orientation(develop):
    tags = rationals(50730, -0.5), rationals(51109, 1.5), rationals(51125, (0, 1 / 3, 0.5, 1), "2I"), (274, "H", 1, 0)
    photo = develop(seen(chart()) / 2, *tags)
    assert photo.shape == (48, 96, 3)
    assert photo[24, [24, 72]] == pytest.approx(PATCHES[0, 1:], abs=0.003)


def test_interleaved_rows(develop):
    photo = develop(seen(chart()), (50975, "H", 1, 2), store=lambda pixels: np.vstack([pixels[::2], pixels[1::2]]))
    assert patches_of(photo) == pytest.approx(PATCHES, abs=0.003)


def test_an_enhanced_image_of_twice_the_size(tmp_path, as_shot):
    path = dngs.write(tmp_path / "x.dng", GREY, tags=[(50719, "H", 2, (6, 4)), (50720, "H", 2, (132, 88))])
    tifffile.imwrite(
        path,
        (65535 * seen(chart(192, 288))).astype("u2"),
        append=True,
        photometric="rgb",
        metadata=None,
        subfiletype=0,
        extratags=[],
    )
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        tiff.pages[1].tags[262].overwrite(34892)
        tiff.pages[1].tags[254].overwrite(16)
    photo = as_shot(path)
    assert photo.shape == (176, 264, 3)
    assert patches_of(photo) == pytest.approx(PATCHES, abs=0.003)


def test_quad_bayer_is_refused_by_name(develop):
    with pytest.raises(NightccError, match="quad Bayer"):
        develop(GREY, cfa="RRGG RRGG GGBB GGBB")


def test_damaged_tags_and_opcodes_give_a_photo_or_a_message(tmp_path, grey_world):
    table = struct.pack("<2I4dI5f8f", 2, 2, 1, 1, 0, 0, 2, *[0.2] * 5, *[2] * 8)
    tags = [
        opcode_list((4, bytes(8)), (5, struct.pack(">9I", 0, 1, 1, 3, 3, 0, 7, 9, 8)), code=LIST_1),
        opcode_list(dngs.gain_map(np.full((2, 2), 1.5), 0, 1, SHAPE)),
        opcode_list(vignette(1, (0.5, 0.5)), warp([1, -0.05, 0, 0, 0, 0]), code=LIST_3),
        (52525, 7, len(table), table),
        rationals(50716, np.zeros(96)),
    ]
    path, rng, outcomes = dngs.write(tmp_path / "x.dng", GREY, tags=tags), np.random.default_rng(0), set()
    data, header = path.read_bytes(), tifffile.TiffFile(path).pages[0].dataoffsets[0]
    for _ in range(int(os.environ.get("CORRUPTIONS", 60))):
        path.write_bytes(corrupted(data, rng, header))
        try:
            frame = decode(path)
        except NightccError:
            outcomes.add("refused")
        else:
            assert grey_world.correct_frames([frame], Look())[0].photo.shape == (*frame.shape, 3)
            outcomes.add("developed")
    assert outcomes == {"refused", "developed"}
