"""What a sensor does to an image: exposure, noise and clipping."""

import numpy as np

from nightcc_cli.runtime.arrays import Array, root_mean_level


def tukey_lambda(probability: Array, shape: float) -> Array:
    """The quantile function of the Tukey-lambda distribution with scale 1 (equation 3)."""
    if abs(shape) < 1e-3:
        return np.log(probability / (1 - probability))
    return (probability**shape - (1 - probability) ** shape) / shape


def read_noise(rng: np.random.Generator, size: tuple[int, ...], scale: float) -> Array:
    """Heavy-tailed noise at each pixel, plus an offset for each row (banding)."""
    pixels = tukey_lambda(rng.random(size, np.float32).clip(1e-5, 1 - 1e-5), rng.uniform(-0.2, 0.15))
    rows = rng.standard_normal((size[0],) + (1,) * (len(size) - 1), np.float32) * rng.uniform(0, 0.4)
    return scale * (pixels + rows)


def add_read_noise(image: Array, rng: np.random.Generator, decades: tuple[float, float] = (-3.5, -1.4)) -> Array:
    """Read noise, on a scale within these powers of ten of the typical level. Masked (black) pixels stay masked."""
    scale = root_mean_level(image) * 10 ** rng.uniform(*decades)
    return np.maximum(image + read_noise(rng, image.shape, scale), 1e-7) * (image[..., 1:2] > 0)


def expose(image: Array, level: float) -> Array:
    """Scale so that nine pixels in ten are darker than `level`."""
    return image * (level / max(float(np.quantile(image[::2, ::2, 1], 0.9, method="lower")), 1e-12))
