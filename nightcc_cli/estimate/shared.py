"""One balance for a set of photos, as a panorama or a bracket needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nightcc_cli.colour.chroma import unit
from nightcc_cli.estimate.light import LightMap, plausible
from nightcc_cli.estimate.picks import GreySample, cell_of
from nightcc_cli.raw.frame import Frame
from nightcc_cli.runtime.arrays import Array


@dataclass
class Balance:
    """In reference RGB, so that a set may mix cameras."""

    light_rgb: Array
    as_shot_rgb: Array
    sky: Array  # the means of a light map's two sky planes
    uncertainty: float
    is_picked: bool = False

    def light_map(self, frame: Frame) -> LightMap:
        light_rgb = plausible(frame.camera.from_reference @ self.light_rgb)
        return LightMap(light_rgb[None, None], np.zeros((1, 1), np.float32), self.sky[None, None])


def balance_of(light: LightMap, frame: Frame, samples: Sequence[GreySample]) -> Balance:
    as_shot_rgb = frame.camera.daylight_rgb if frame.as_shot_rgb is None else frame.as_shot_rgb
    picked = [light.camera_rgb[cell_of(each.pick, light.camera_rgb.shape)] for each in samples]
    light_rgb = np.mean(picked, 0) if picked else light.dominant_rgb
    light_rgb, as_shot_rgb = (unit(frame.camera.to_reference @ rgb) for rgb in (light_rgb, as_shot_rgb))
    sky = np.zeros(2, np.float32) if light.sky is None or picked else light.sky.mean((0, 1))
    return Balance(light_rgb, as_shot_rgb, sky, float(light.uncertainty.mean()), bool(picked))


def shared_balance(balances: Sequence[Balance]) -> Balance:
    """The mean, with sure photos counting more. Photos with picks decide it alone."""
    deciding = [each for each in balances if each.is_picked] or balances
    weights = [1 / (0.5 + each.uncertainty) ** 2 for each in deciding]
    light_rgb, as_shot_rgb, sky = (
        np.average([getattr(each, name) for each in deciding], 0, weights).astype(np.float32)
        for name in ("light_rgb", "as_shot_rgb", "sky")
    )
    return Balance(light_rgb, as_shot_rgb, sky, 0)
