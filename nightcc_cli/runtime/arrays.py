"""Small helpers for images held as HxW or HxWxC arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Array = NDArray[Any]
_CACHE_LINE = 64


def aligned_zeros(*shape: int) -> Array:
    """float32 that starts on a cache line. NumPy's own would split every wide vector load across two."""
    memory = np.zeros(math.prod(shape) + _CACHE_LINE // 4, np.float32)
    return memory[-memory.ctypes.data % _CACHE_LINE // 4 :][: math.prod(shape)].reshape(shape)


def resize(image: Array, shape: tuple[int, ...]) -> Array:
    """Resample to `shape` as float32: by area to shrink, bilinearly to grow."""
    if image.ndim == 3:
        return np.stack([resize(image[..., c], shape) for c in range(image.shape[2])], -1)
    if image.shape == shape[:2]:
        return image.astype(np.float32, order="C")
    shrinks = image.shape[0] >= shape[0] and image.shape[1] >= shape[1]
    method = Image.Resampling.BOX if shrinks else Image.Resampling.BILINEAR
    plane = Image.fromarray(np.ascontiguousarray(image, np.float32))
    return np.array(plane.resize((shape[1], shape[0]), method))


def fit_within(shape: tuple[int, ...], long_side: int) -> tuple[int, int]:
    """The height and width of `shape`, shrunk if needed so that neither passes `long_side`."""
    scale = min(1, long_side / max(shape[:2]))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def channel_max(rgb: Array) -> Array:
    """`rgb.max(-1)`, which NumPy computes ten times slower."""
    return np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2])


def root_mean_level(values: Array) -> float:
    """The square of the mean root: a typical level that lamps hardly move."""
    return float(np.sqrt(values).mean()) ** 2


def transform(rgb: Array, matrix: Array) -> Array:
    """Apply a matrix for column vectors to every pixel, as float32."""
    pixels = rgb.reshape(-1, rgb.shape[-1]).astype(np.float32, copy=False)
    return (pixels @ matrix.T.astype(np.float32)).reshape(*rgb.shape[:-1], len(matrix))
