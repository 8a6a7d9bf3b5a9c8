"""Every kind of raw develops to the colours that went in."""

import dngs
import imagecodecs
import numpy as np
import pytest
import tifffile
from conftest import nightcc
from dngs import DAYLIGHT, PATCHES, chart, degrees, patches_of, rationals, seen
from PIL import Image, ImageOps

from nightcc_cli import Look, NightccError

CHART = seen(chart())


def interleaved(pixels):
    return np.block([[pixels[y::2, x::2] for x in (0, 1)] for y in (0, 1)])


KINDS = {
    "RGGB": {},
    "BGGR": {"cfa": "BG GR"},
    "GRBG": {"cfa": "GR BG"},
    "GBRG": {"cfa": "GB RG"},
    "X-Trans": {"cfa": dngs.XTRANS},
    "linear": {"cfa": None},
    "big-endian": {"byteorder": ">"},
    "tiled": {"tile": (32, 48)},
    "black for each site": {"black": [[500, 900], [700, 300]]},
    "black stated as 0": {"black": 0},
    "16-bit": {"black": 4096, "white": 65535},
    "float mosaic": {"dtype": "f4", "black": 0, "white": 1},
    "half-float linear, deflated": {
        "dtype": "f2",
        "black": 0,
        "white": 1,
        "cfa": None,
        "compression": "zlib",
        "predictor": 3,
    },
    "JPEG XL": {"compression": 52546, "compressionargs": {"lossless": True}, "black": [[500, 900], [700, 300]]},
    "JPEG XL, X-Trans": {"compression": 52546, "compressionargs": {"lossless": True}, "cfa": dngs.XTRANS},
    "JPEG XL, interleaved": {
        "compression": 52546,
        "store": interleaved,
        "tags": [(50975, "H", 1, 2), (52547, "H", 1, 2)],
    },
}


@pytest.mark.parametrize("kind", KINDS)
def test_colours_survive(tmp_path, as_shot, kind):
    photo = as_shot(dngs.write(tmp_path / "x.dng", CHART, **KINDS[kind]))
    assert photo.shape == (96, 144, 3)
    assert patches_of(photo) == pytest.approx(PATCHES, abs=0.003)


def test_lossy_dng_with_its_polynomial(tmp_path, as_shot):
    tags = [dngs.opcode_list(dngs.polynomial([0, 0, 1], (96, 144)))]
    pixels = np.round(np.sqrt(CHART) * 255).astype(np.uint8)
    jpeg = imagecodecs.jpeg8_encode(pixels, 100, colorspace="RGB", outcolorspace="RGB")
    options = {"compression": "zlib", "rowsperstrip": 96}
    path = dngs.write(
        tmp_path / "x.dng", np.sqrt(CHART), None, 0, 255, tags=tags, dtype="u1", store=lambda _: iter([jpeg]), **options
    )
    dngs.patch_tag(path, 259, 34892)
    assert patches_of(as_shot(path)) == pytest.approx(PATCHES, abs=0.012)


@pytest.mark.parametrize("cfa", ["RG GB", "GB RG", dngs.XTRANS, None])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_at_odd_sizes(tmp_path, as_shot, orientation, cfa):
    stored = chart(97, 146 if orientation % 2 else 145)
    image = Image.fromarray(np.arange(stored[..., 0].size, dtype=np.int32).reshape(stored.shape[:2]))
    image.getexif()[274] = orientation
    expected = stored.reshape(-1, 3)[np.array(ImageOps.exif_transpose(image))]
    photo = as_shot(dngs.write(tmp_path / "x.dng", seen(stored), cfa, tags=[(274, "H", 1, orientation)]))
    assert photo.shape == expected.shape
    assert np.percentile(abs(photo - expected), 75) < 0.002


@pytest.mark.parametrize("cfa", ["RG GB", dngs.XTRANS, None])
@pytest.mark.parametrize("origin", [(6, 12), (5, 7)])
def test_default_crop(tmp_path, as_shot, origin, cfa):
    framed = np.pad(CHART, ((origin[1], 9), (origin[0], 10), (0, 0)), constant_values=0.6)
    photo = as_shot(
        dngs.write(tmp_path / "x.dng", framed, cfa, tags=[(50719, "H", 2, origin), (50720, "H", 2, (144, 96))])
    )
    assert photo.shape == (96, 144, 3)
    assert patches_of(photo) == pytest.approx(PATCHES, abs=0.003)


@pytest.mark.parametrize("orientation", [1, 6])
def test_non_square_pixels(tmp_path, grey_world, orientation):
    path = dngs.write(
        tmp_path / "x.dng", seen(chart(96, 72)), tags=[rationals(50718, [2, 1], "2I"), (274, "H", 1, orientation)]
    )
    result = grey_world.correct_file(path, Look(strength=0, linear=True))
    photo = np.rot90(result.photo, orientation == 6) / 65535
    assert photo.shape == (96, 144, 3)
    assert patches_of(photo) == pytest.approx(PATCHES, abs=0.003)
    assert np.divide(*result.light.shape[:2]) == pytest.approx(np.divide(*result.photo.shape[:2]), rel=0.02)


def test_four_colour_sensor(tmp_path, as_shot):
    matrix = np.vstack([dngs.XYZ_TO_CAMERA, [-0.45, 0.9, 0.55]])
    to_sensor = matrix @ dngs.SRGB_TO_XYZ / (matrix @ dngs.SRGB_TO_XYZ).sum(1).max()
    tags = [(50710, "B", 4, (0, 1, 2, 3))]
    path = dngs.write(
        tmp_path / "x.dng", chart() @ to_sensor.T, "RG EB", matrix=matrix, neutral=to_sensor.sum(1), tags=tags
    )
    assert patches_of(as_shot(path)) == pytest.approx(PATCHES, abs=0.005)
    nightcc("correct", path, "-o", tmp_path)
    assert "linear sRGB" in tifffile.TiffFile(tmp_path / "maps/x.illuminant.tif").pages[0].description


def test_monochrome_is_passed_through_and_said(tmp_path):
    path = dngs.write(tmp_path / "x.dng", chart()[..., 1], None, matrix=None, neutral=None)
    assert "monochrome" in nightcc("correct", path, "-o", tmp_path, "--linear").stderr
    assert patches_of(tifffile.imread(tmp_path / "x.tif") / 65535) == pytest.approx(PATCHES[..., [1, 1, 1]], abs=0.001)


@pytest.mark.parametrize("missing", [{"matrix": None}, {"neutral": None}, {"matrix": None, "neutral": None}])
def test_missing_matrix_or_balance(tmp_path, model, missing):
    photo = model.correct_file(
        dngs.write(tmp_path / "x.dng", dngs.clutter(0) * DAYLIGHT, **missing), Look(linear=True)
    ).photo
    assert degrees(photo.mean((0, 1)), np.ones(3)) < 5


@pytest.mark.parametrize("cfa", ["RG GB", dngs.XTRANS])
def test_noise_below_black_leaves_no_tint(tmp_path, grey_world, cfa):
    noisy = 0.002 * dngs.TUNGSTEN + np.random.default_rng(0).normal(0, 0.003, (1536, 2304, 3))
    assert (
        degrees(grey_world.correct_file(dngs.write(tmp_path / "x.dng", noisy, cfa)).dominant_light, dngs.TUNGSTEN) < 1
    )


@pytest.mark.parametrize("orientation", [1, 2, 6])
def test_gain_map_is_applied_before_estimating(tmp_path, grey_world, orientation):
    corner_gains = {(0, 0): 2.0, (0, 1): 1.3, (1, 0): 1.3, (1, 1): 1.0}
    across = np.linspace(0, 1, 144)[None, :, None]
    shaded = np.full((96, 144, 3), 0.3) * DAYLIGHT / (1 + across * [1.0, 0.3, 0])
    maps = [dngs.gain_map(np.array([[1, gain], [1, gain]]), *site, (96, 144)) for site, gain in corner_gains.items()]
    path = dngs.write(tmp_path / "x.dng", shaded, tags=[dngs.opcode_list(*maps), (274, "H", 1, orientation)])
    result = grey_world.correct_file(path, Look(linear=True))
    assert degrees(result.dominant_light, DAYLIGHT) < 0.2
    assert result.photo[4:-4, 4:-4] / 65535 == pytest.approx(0.3, abs=0.006)


def test_baseline_exposure(tmp_path, as_shot):
    path = dngs.write(tmp_path / "x.dng", CHART / 2, tags=[rationals(50730, 1)])
    assert patches_of(as_shot(path)) == pytest.approx(PATCHES, abs=0.003)


@pytest.mark.parametrize("colour", [(0, 0, 0), (1, 1, 1), (0.4, 0, 0), (0, 0, 0.4), (0.2, 0.3, 0.1)])
@pytest.mark.parametrize("cfa", ["RG GB", None])
def test_one_colour_frames(tmp_path, model, grey_world, colour, cfa):
    for corrector in (model, grey_world):
        result = corrector.correct_file(dngs.write(tmp_path / "x.dng", np.full((48, 64, 3), colour), cfa))
        assert np.linalg.norm(result.light, axis=2) == pytest.approx(1, abs=1e-4)
        assert np.isfinite(result.uncertainty).all()
        if colour in ((0, 0, 0), (1, 1, 1)):
            assert (result.photo == 65535 * colour[0]).all()
        else:
            assert result.photo.max(2).min() > 10000


def test_an_absurd_size_is_refused_by_name(tmp_path, grey_world):
    path = dngs.write(tmp_path / "x.dng", CHART)
    dngs.patch_tag(path, 256, 60000)
    dngs.patch_tag(path, 257, 60000)
    with pytest.raises(NightccError, match=r"x\.dng: it claims 60000 x 60000 pixels, over the limit of 250 MP"):
        grey_world.correct_file(path)


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("x.dng", lambda data: data[:-10], "cut short"),
        ("x.dng", lambda data: data[: len(data) // 2], "cut short"),
        ("x.dng", lambda data: data[:9000].ljust(len(data), b"\0"), "interrupted copy"),
        ("x.dng", lambda data: b"", "empty"),
        ("x.nef", lambda data: b"not a raw" * 999, "High Efficiency"),
        ("x.gpr", lambda data: data, "gpr_tools"),
    ],
)
def test_unreadable_files_are_refused_with_the_cause(tmp_path, grey_world, name, spoil, cause):
    path = dngs.write(tmp_path / name, CHART)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(NightccError, match=cause):
        grey_world.correct_file(path)
