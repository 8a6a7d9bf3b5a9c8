"""One image's errors, by the paper's protocol: the mean in each mask, then over its masks."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from nightcc_cli.colour.chroma import angular_error
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, channel_max, resize

_ALWAYS_SPARSE, _NEVER_SPARSE, _ONE_COLOUR_DEGREES = 0.1, 0.5, 0.5
_SAME_LIGHT = 1e-4  # in each channel of a unit light
_SAMPLED_PIXELS = 256


@dataclass
class Score:
    """In degrees."""

    error: float
    reproduction_error: float
    samples: Array | None = None  # 2 x N: a model's uncertainty and its error, at pixels drawn by their weights


def mask_weights(truth: Array) -> Array:
    """Each pixel's share of the image's error. Separate grey cards count equally; a dense map is one mask.

    So are the patches of one light, as no two cards ever measure exactly alike.
    """
    known = channel_max(truth) > 0
    if known.mean() < _NEVER_SPARSE and np.ptp(truth[known], axis=0).max() > _SAME_LIGHT:
        masks, count = ndimage.label(known, np.ones((3, 3)))
        sums = np.stack([np.bincount(masks.ravel(), truth[..., c].ravel()) for c in range(3)], -1)
        if known.mean() < _ALWAYS_SPARSE or angular_error(sums[masks[known]], truth[known]).max() < _ONE_COLOUR_DEGREES:
            return known / np.bincount(masks.ravel())[masks] / count
    return known / known.sum()


def _degrees(a: Array, b: Array) -> Array:
    """`angular_error` for 3 x N planes of any length, in a fifth of its time."""
    across = sum(np.square(a[i] * b[j] - a[j] * b[i]) for i, j in ((0, 1), (1, 2), (2, 0)))
    return np.degrees(np.arctan2(np.sqrt(across), a[0] * b[0] + a[1] * b[1] + a[2] * b[2]))


class Target:
    """An image's labelled pixels. `truth` is 1 x 1 x 3, which holds wherever the picture shows, or a map."""

    def __init__(self, truth: Array, preview: Preview) -> None:
        if truth.size == 3:
            shown = channel_max(np.abs(preview.camera_rgb)) > 0
            self.weights = (shown | ~shown.any()) / (shown.sum() or shown.size)
        else:
            self.weights = mask_weights(truth)
        self.truth, self._cells = truth, np.flatnonzero(self.weights)
        self._shares = self.weights.ravel()[self._cells]
        self._true_rgb = self._labelled(truth)

    def _labelled(self, values: Array) -> Array:
        """From h x w x C at any size, C x N; or C x 1 if it is one pixel."""
        planes = np.moveaxis(values, 2, 0)
        if planes[0].size == 1:
            return planes[:, 0]
        return np.stack([resize(plane, self.weights.shape).take(self._cells) for plane in planes])

    def _mean(self, degrees: Array) -> float:
        return float(degrees[0] if len(degrees) == 1 else degrees @ self._shares)

    def score(self, light_rgb: Array, uncertainty: Array | None = None) -> Score:
        """The reproduction error is how far from white a white surface comes out (Finlayson and Zakizadeh, 2014)."""
        estimated_rgb = self._labelled(light_rgb)
        errors = _degrees(estimated_rgb, self._true_rgb)
        score = Score(self._mean(errors), self._mean(_degrees(self._true_rgb / estimated_rgb, np.ones(3, np.float32))))
        if uncertainty is not None:
            drawn = self._shares.cumsum().searchsorted((np.arange(_SAMPLED_PIXELS) + 0.5) / _SAMPLED_PIXELS)
            pair = self._labelled(uncertainty[..., None])[0], errors
            score.samples = np.stack([values.take(drawn, mode="clip") for values in pair])
        return score
