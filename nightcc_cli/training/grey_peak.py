"""What a collection knows of a model's bias, and no one photo does.

White and grey things are common, and brighter than what is around them. So over many corrected photos the colours of
such pixels pile up at neutral, and if the pile is elsewhere, the model is off by that much.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from nightcc_cli.colour.chroma import to_log_chroma
from nightcc_cli.data.photos import Photo
from nightcc_cli.runtime.arrays import Array

_BINS, _PITCH, _BLUR = 81, 0.005, 0.015  # in log-chroma
_SURROUND, _MAX_CONTRAST, _DARKEST = 0.05, 2, 0.3  # of the side; of the surround's level; of the median level
_FLOOR = 3e-4  # of a photo's votes in one bin: one with no greys must not veto a bin
# A taller pile than the first means that the model already agrees with itself, and that what is left is the places'
# own colour, such as warm stone. From the second it is all but ignored.
_BROAD, _SHARP, _SHARP_SHARE = 0.8e-3, 1.3e-3, 0.15
# Where noise spreads the votes evenly there is no pile, and its top could be anywhere.
_FLAT, _FAINT = 1 / _BINS**2, 2.5e-4
_MAX_SHIFT = 0.06
_ENOUGH_PHOTOS = 24


def _histogram(photo: Photo) -> Array:
    surface = photo.image / photo.light.clip(1e-6)
    level = surface.mean(2) + 1e-12
    weight = (level / ndimage.gaussian_filter(level, _SURROUND * len(level))).clip(max=_MAX_CONTRAST) ** 4
    weight *= (photo.image.min(2) > 1e-7) & (level > _DARKEST * np.median(level))
    if photo.sky is not None:
        weight *= photo.sky < 0.3
    u, v = to_log_chroma(surface + 1e-12).reshape(-1, 2).T
    limits = [(-_BINS * _PITCH / 2, _BINS * _PITCH / 2)] * 2
    votes = np.histogram2d(u, v, _BINS, limits, weights=weight.ravel() / (weight.sum() + 1e-12))[0]
    return ndimage.gaussian_filter(votes, _BLUR / _PITCH)


def grey_peak_shift(model_labelled: Sequence[Photo]) -> Array:
    """The log-chroma to add to the model's lights."""
    histograms = np.array(list(map(_histogram, model_labelled)))
    support = np.log(histograms + _FLOOR).sum(0)
    if not histograms.any():
        return np.zeros(2)
    peak = (np.array(np.unravel_index(support.argmax(), support.shape)) - _BINS // 2) * _PITCH
    share = np.interp(histograms.mean(0).max(), (_FLAT, _FAINT, _BROAD, _SHARP), (0, 1, 1, _SHARP_SHARE))
    share *= min(len(histograms) / _ENOUGH_PHOTOS, 1) ** 2
    return share * peak * _MAX_SHIFT / max(np.hypot(*peak), _MAX_SHIFT)
