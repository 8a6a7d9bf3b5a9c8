"""DNGs of every kind, written without the product's help."""

import struct

import numpy as np
import tifffile

XYZ_TO_CAMERA = np.array([[0.664, -0.1847, -0.0503], [-0.5238, 1.301, 0.2474], [-0.0993, 0.1673, 0.6527]])
SRGB_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
SRGB_TO_CAMERA = XYZ_TO_CAMERA @ SRGB_TO_XYZ / (XYZ_TO_CAMERA @ SRGB_TO_XYZ)[1].sum()
DAYLIGHT = SRGB_TO_CAMERA.sum(1)
TUNGSTEN = np.array([0.72, 1.0, 0.36])
SODIUM = np.array([1.0, 0.85, 0.16])
XTRANS = "GGRGGB GGBGGR BRGRBG GGBGGR GGRGGB RBGBRG"
PATCHES = np.array(
    [[[0.3, 0.1, 0.06], [0.08, 0.25, 0.1], [0.2, 0.2, 0.2]], [[0.07, 0.1, 0.3], [0.4, 0.35, 0.1], [0.05] * 3]]
)


def chart(height=96, width=144):
    """Six patches in linear sRGB, different in every orientation."""
    return PATCHES[np.arange(height) * 2 // height][:, np.arange(width) * 3 // width]


def patches_of(image):
    """The mean of the middle of each of the chart's patches."""
    height, width = image.shape[:2]
    rows = [image[height * (4 * i + 1) // 8 : height * (4 * i + 3) // 8] for i in range(2)]
    return np.array(
        [[r[:, width * (4 * j + 1) // 12 : width * (4 * j + 3) // 12].mean((0, 1)) for j in range(3)] for r in rows]
    )


def seen(linear_srgb):
    return linear_srgb @ SRGB_TO_CAMERA.T


def clutter(seed, height=96, width=144):
    """Blocks of mild colours that average to grey, in white-balanced camera RGB."""
    rng = np.random.default_rng(seed)
    blocks = rng.uniform(0.03, 0.3, (12, 18, 1)) * np.exp(rng.normal(0, 0.12, (12, 18, 3)))
    return blocks[np.arange(height) * 12 // height][:, np.arange(width) * 18 // width]


def noisy(camera_rgb, rng, shot=1e-3, read=2e-6):
    return camera_rgb + rng.normal(size=camera_rgb.shape) * np.sqrt(shot * camera_rgb.clip(0) + read)


def degrees(a, b):
    cosine = (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))


def rationals(code, values, kind="2i"):
    return code, kind, np.size(values), [n for value in np.ravel(values) for n in (round(value * 10000), 10000)]


def opcode_list(*opcodes, code=51009, flags=0):
    data = struct.pack(">I", len(opcodes)) + b"".join(
        struct.pack(">4I", kind, 0x01030000, flags, len(b)) + b for kind, b in opcodes
    )
    return code, 7, len(data), data


def gain_map(gains, top, left, shape, pitch=2):
    grid = (*gains.shape, 1 / (gains.shape[0] - 1), 1 / (gains.shape[1] - 1), 0, 0, 1)
    return 9, struct.pack(">10I4dI", top, left, *shape, 0, 1, pitch, pitch, *grid) + gains.astype(">f4").tobytes()


def polynomial(coefficients, shape):
    return 8, struct.pack(f">9I{len(coefficients)}d", 0, 0, *shape, 0, 3, 1, 1, len(coefficients) - 1, *coefficients)


def write(
    path,
    values,
    cfa="RG GB",
    black=512,
    white=16383,
    neutral=DAYLIGHT,
    matrix=XYZ_TO_CAMERA,
    tags=(),
    dtype="u2",
    store=None,
    **options,
):
    """`values` is H x W x colours with white at 1. `cfa` of None writes a linear DNG. `tags` outrank the usual ones."""
    usual = [
        (271, "s", 0, "Test"),
        (272, "s", 0, "Camera"),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Test Camera"),
    ]
    rows, columns = np.indices(values.shape[:2])
    if cfa:
        pattern = np.array([["RGBE".index(letter) for letter in row] for row in cfa.split()])
        values = values[rows, columns, pattern[rows % len(pattern), columns % len(pattern)]]
        usual += [(33421, "H", 2, pattern.shape), (33422, "B", pattern.size, pattern.ravel().tolist())]
    planes = values.shape[2] if values.ndim == 3 else 1
    if np.ndim(black):
        usual += [(50713, "H", 2, (2, 2)), (50714, "H", 4, np.ravel(black).tolist())]
        pixels = values * (white - np.max(black)) + np.array(black)[rows % 2, columns % 2]
    else:
        usual += [(50714, "H", planes, (int(black),) * planes)]
        pixels = values * (white - black) + black
    usual += [(50717, "H", planes, (white,) * planes)]
    usual += [] if matrix is None else [rationals(50721, matrix), (50778, "H", 1, 21)]
    usual += [] if neutral is None else [rationals(50728, neutral, "2I")]
    pixels = (pixels if np.dtype(dtype).kind == "f" else np.round(pixels).clip(0, white)).astype(dtype)
    if planes > 1:
        options |= {"planarconfig": "contig"}
    path.parent.mkdir(parents=True, exist_ok=True)
    extra = list({tag[0]: tag for tag in (*usual, *tags)}.values())
    data = store(pixels) if store else pixels
    layout = {"photometric": 32803 if planes == 1 else "rgb", "shape": pixels.shape}
    layout |= {"dtype": dtype} if store else {}
    tifffile.imwrite(path, data, extratags=extra, subfiletype=0, metadata=None, **layout | options)
    if not cfa:
        patch_tag(path, 262, 34892)
    return path


def patch_tag(path, code, value):
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        tiff.pages[0].tags[code].overwrite(value)
