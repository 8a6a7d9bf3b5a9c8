"""Correcting a light map with spots that the user says are grey.

A pick measures the model's error at one spot. A Gaussian process spreads that over the pixels whose estimated light is
alike, the nearer ones more, so it follows the lamp's pool. Colours are log-chroma about daylight, in reference RGB.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nightcc_cli.colour.chroma import from_log_chroma, to_log_chroma, unit
from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT, Camera
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.light import LightMap, plausible
from nightcc_cli.raw.picks_file import Pick
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, resize, transform

# Each part of the error: its share of the variance, and its reach in estimated light and in long sides of the frame.
_PARTS = np.array([(0.12, 0.6, 9.0), (0.73, 0.11, 3.0), (0.15, 0.12, 0.16)], np.float32)
_PICK_VARIANCE = 0.03  # a "grey" is never quite grey, as a share of the model's error's
_ERROR_VARIANCE = 0.07**2
_MIN_SIGMAS, _MIN_LEVEL = 3, 1e-5  # of a patch's mean over its noise, and of white
# Lamps lie within this tint of daylight and this range of warmth. A spot that could show one is believed further.
_LAMP_TINT, _LAMP_WARMTH = (-0.3, 0.3), (-0.6, 1.8)
_MAX_SHIFT_AS_LAMP, _MAX_SHIFT_OTHERWISE, _OFF_LAMP = 0.6, 0.2, 0.15
_SAME_LIGHT, _SAME_FRAME = 0.14, 0.05  # how far a time-lapse's estimate at a spot may have moved
_PICKED_UNCERTAINTY = 0.5  # degrees
_MAX_SAMPLES = 200


@dataclass
class GreySample:
    pick: Pick
    estimated: Array
    measured: Array
    variance: float  # from noise

    @property
    def trusted_share(self) -> float:
        """1 unless the spot is too colourful to be grey, and then less the further off it is."""
        warmth, tint = (self.measured[0] - self.measured[1]) / 2, self.measured.mean()
        off = np.hypot(warmth - np.clip(warmth, *_LAMP_WARMTH), tint - np.clip(tint, *_LAMP_TINT))
        limit = np.interp(off, (0, _OFF_LAMP), (_MAX_SHIFT_AS_LAMP, _MAX_SHIFT_OTHERWISE))
        return float(limit / max(np.hypot(*self.measured - self.estimated), limit)) ** 2


def reference_chroma(camera_rgb: Array, camera: Camera) -> Array:
    return to_log_chroma(transform(camera_rgb, camera.to_reference / REFERENCE_DAYLIGHT[:, None]))


def cell_of(pick: Pick, shape: tuple[int, ...]) -> tuple[int, int]:
    return min(int(pick.y * shape[0]), shape[0] - 1), min(int(pick.x * shape[1]), shape[1] - 1)


def read_grey(pick: Pick, preview: Preview) -> tuple[Array, float]:
    """The spot's colour and its variance, from the cells most like it, so that neither noise nor an edge tells."""
    row, column = cell_of(pick, preview.usable.shape)
    patch = np.s_[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3]
    inner = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    cells, typical = preview.camera_rgb[patch][preview.usable[patch]], np.median(preview.camera_rgb[inner], (0, 1))
    if preview.usable[inner].mean() < 0.5:
        raise NightccError(
            f"{pick.place}: the spot is {'clipped' if typical.max() > 0 else 'black'}, so it is not used"
        )
    distances = np.square(cells - typical).sum(1)
    cells = cells[distances <= 4 * np.sort(distances)[min(4, len(cells) - 1)] + 1e-4 * np.square(typical).sum()]
    mean = cells.mean(0)
    errors = np.sqrt(np.square(cells - mean * (cells.sum(1) / (mean.sum() + 1e-20))[:, None]).sum(0)) / len(cells)
    if (mean < np.maximum(_MIN_SIGMAS * errors, _MIN_LEVEL)).any():
        fault = "black" if mean.max() < max(30 * errors.max(), 30 * _MIN_LEVEL) else "too colourful to be grey"
        raise NightccError(f"{pick.place}: the spot is {fault}, so it is not used")
    return reference_chroma(mean, preview.camera), float(np.square(errors / mean).sum())


def sample(pick: Pick, preview: Preview, light: LightMap) -> GreySample:
    estimated = reference_chroma(light.camera_rgb[cell_of(pick, light.camera_rgb.shape)], preview.camera)
    return GreySample(pick, estimated, *read_grey(pick, preview))


def covariance(chroma: Array, places: Array, other_chroma: Array, other_places: Array, parts: Array = _PARTS) -> Array:
    """N x M, from N x 2 and M x 2."""
    by_light, by_place = (
        np.square(a[:, :1] - b[:, 0]) + np.square(a[:, 1:] - b[:, 1])
        for a, b in ((chroma, other_chroma), (places, other_places))
    )
    total = np.zeros_like(by_light)
    for share, light, place in parts:
        total += share * np.exp(-(by_light / light**2 + by_place / place**2).clip(max=60) / 2)
    return total


def with_samples(light: LightMap, camera: Camera, samples: Sequence[GreySample]) -> LightMap:
    """A sample may be from another frame of a time-lapse. It counts while its spot's estimate is as it was there."""
    if not samples:
        return light
    shape = light.uncertainty.shape
    chroma = reference_chroma(light.camera_rgb, camera).reshape(-1, 2)
    places = np.indices(shape, np.float32).reshape(2, -1).T / max(shape)
    cells = np.array([np.ravel_multi_index(cell_of(each.pick, shape), shape) for each in samples])
    moved = chroma[cells] - [each.estimated for each in samples]
    distances = np.hypot(*moved.T)
    chosen = [index for index in np.argsort(distances)[:_MAX_SAMPLES] if distances[index] < 1.5 * _SAME_LIGHT]
    if not chosen:
        return light
    samples, cells, moved, distances = [samples[i] for i in chosen], cells[chosen], moved[chosen], distances[chosen]
    errors = np.array([each.measured - each.estimated for each in samples])
    errors -= moved * np.exp(-np.square(distances / _SAME_FRAME))[:, None]
    trust = np.array([each.trusted_share for each in samples])
    variances = (
        np.expm1((distances / _SAME_LIGHT) ** 4) + (1 - trust) + [each.variance / _ERROR_VARIANCE for each in samples]
    )
    at_spots = chroma[cells], places[cells]
    precision = np.linalg.inv(covariance(*at_spots, *at_spots) + np.diag(_PICK_VARIANCE + variances)).astype(np.float32)
    likeness = covariance(chroma, places, *at_spots)
    shift = (likeness @ (precision @ (errors * trust[:, None]))).clip(-abs(errors).max(0), abs(errors).max(0))
    known = ((likeness @ precision) * likeness).sum(1).clip(0, 1).reshape(shape)

    # As gains, so that a light beyond the reference's gamut comes back as it was where nothing changes.
    gains = from_log_chroma(shift) / unit(np.ones(3))
    reference_rgb = transform(light.camera_rgb, camera.to_reference) * gains.reshape(*shape, 3)
    uncertainty = np.sqrt(
        (1 - known) * light.uncertainty**2 + known * light.uncertainty.clip(max=_PICKED_UNCERTAINTY) ** 2
    )
    sky = light.sky
    if sky is not None:  # a grey that is lit keeps no cast, and shows that what it lies on is no sky
        on_sky = any(sky[..., 0][cell_of(each.pick, sky.shape)] > 0.3 for each in samples)
        sky = sky * (
            1 - resize(2 * np.sqrt(known), sky.shape).clip(max=1)[..., None] * np.array([on_sky, 1], np.float32)
        )
    camera_rgb = plausible(transform(reference_rgb, camera.from_reference))
    return replace(light, camera_rgb=camera_rgb, uncertainty=uncertainty.astype(np.float32), sky=sky)
