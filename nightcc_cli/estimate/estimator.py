"""From previews to light maps, by a model or a classical method."""

import pkgutil
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from nightcc_cli.arrays import transform
from nightcc_cli.estimate.light import LightMap, plausible
from nightcc_cli.isolation import Child
from nightcc_cli.raw.preview import Preview
from nightcc_cli.settings import Estimation, shipped_model


class Estimator:
    """Given a `child`, the network runs there and this process never pays for importing torch."""

    def __init__(self, estimation: Estimation, child: Child | None = None) -> None:
        self.estimation, self._child = estimation, child
        self._model = (estimation.model or shipped_model()).absolute()

    def _call(self, function: str, *arguments: object) -> Any:
        name, arguments = (
            f"nightcc_cli.estimate.inference:{function}",
            (self._model, self.estimation.device, *arguments),
        )
        return self._child.call(name, *arguments) if self._child else pkgutil.resolve_name(name)(*arguments)

    @cached_property
    def _loaded(self) -> tuple[tuple[int, ...], str]:
        return self._call("load") if self.estimation.method == "model" else ((), "cpu")

    def load(self) -> str:
        """Fail now if the model or device cannot be used. Returns the device."""
        return self._loaded[1]

    def __call__(self, previews: Sequence[Preview]) -> list[LightMap]:
        """Coarse maps, in each preview's camera RGB."""
        if self.estimation.method != "model" or not previews:
            from nightcc_cli.estimate import classical  # SciPy is slow to import

            return [classical.estimate(self.estimation.method, preview) for preview in previews]
        views = [np.stack([preview.for_network(size) for preview in previews]) for size in self._loaded[0]]
        lights, doubts = self._call("predict", views, self.estimation.uncertainty == "paper")
        return [
            LightMap(plausible(transform(light, preview.camera.from_reference)), doubt)
            for light, doubt, preview in zip(lights, doubts, previews, strict=True)
        ]
