"""The models and classical methods of one evaluation."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from nightcc_cli.estimate import classical
from nightcc_cli.estimate.estimator import Estimator
from nightcc_cli.estimate.light import Enlarger
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.settings import CLASSICAL_METHODS, Estimation

SHIPPED = "nightcc"


class Contenders:
    def __init__(self, models: Sequence[str | os.PathLike[str]], methods: list[str], device: str, photos: int) -> None:
        paths: dict[str, Path | None] = {str(path): Path(path) for path in models}
        methods = [Estimation(name).method for name in methods]
        if not paths and (not methods or "model" in methods):
            paths[SHIPPED] = None
        self.models = {name: Estimator(Estimation(model=path, device=device), photos) for name, path in paths.items()}
        self.methods = [name for name in CLASSICAL_METHODS if not methods or name in methods]
        self.names = [*self.models, *self.methods]
        for estimator in self.models.values():
            estimator.load()

    def lights(self, preview: Preview) -> Iterator[tuple[str, tuple[Array, Array | None]]]:
        """Each one's light as `correct` would write it, or 1 x 1 x 3; and a model's uncertainty."""
        enlarger = Enlarger(preview)
        for name, estimator in self.models.items():
            light = enlarger.light_map(estimator([preview])[0])
            yield name, (light.camera_rgb, light.uncertainty)
        if self.methods:
            scene = classical.scene_of(preview)
        for name in self.methods:
            rgb = classical.coarse_light(name, scene)
            yield name, (rgb if rgb.size == 3 else np.moveaxis(enlarger.planes(np.moveaxis(rgb, 2, 0)), 0, 2), None)
