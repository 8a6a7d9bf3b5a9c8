"""Steadying the light of a time-lapse."""

from collections.abc import Sequence

import numpy as np

from nightcc_cli.colour.chroma import unit
from nightcc_cli.estimate.light import LightMap

REACH = 12  # frames on each side
_TIME_SIGMA = 6.0
_SAME_LIGHT = np.radians(1.5)


def smooth(window: Sequence[LightMap], centre: int) -> LightMap:
    """The map for `window[centre]`.

    The median over time ignores whatever passes in under `REACH` frames, yet jumps with a lasting change on the very
    frame that it happens. The frames that agree with it are then averaged, the surer ones counting more.
    """
    lights, uncertainties, skies, paper_uncertainties = (
        None if arrays[centre] is None else np.stack(arrays)
        for arrays in zip(*(frame.fields() for frame in window), strict=True)
    )
    assert lights is not None and uncertainties is not None
    distances = np.square(lights - np.median(lights, 0)).sum(3)
    tolerance = 2 * np.median(distances, 0) + _SAME_LIGHT**2
    nearness = np.exp(-0.5 * ((np.arange(len(window)) - centre) / _TIME_SIGMA) ** 2).astype(np.float32)
    weights = nearness[:, None, None] * np.exp(-distances / tolerance) / (uncertainties + 0.5) ** 2
    weights = (weights / weights.sum(0)).astype(np.float32)
    return LightMap(
        unit((weights[..., None] * lights).sum(0)),
        (weights * uncertainties).sum(0),
        None if skies is None else np.tensordot(nearness / nearness.sum(), skies, 1),
        None if paper_uncertainties is None else (weights * paper_uncertainties).sum(0),
    )
