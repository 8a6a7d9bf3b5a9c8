"""From previews to light maps, by a model or a classical method."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.light import LightMap, plausible
from nightcc_cli.network.model_file import read_model
from nightcc_cli.network.runners import Runner, device_for, open_runner
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, transform
from nightcc_cli.settings import Estimation

_UNKNOWN_PHOTOS = 1000


class Estimator:
    """The model is opened on first use. Threads may share it. The number of `photos` to come steers `auto`."""

    def __init__(self, estimation: Estimation, photos: int = _UNKNOWN_PHOTOS) -> None:
        self.estimation, self._photos = estimation, photos
        self._choosing, self._opening = threading.Lock(), threading.Lock()
        self._device: str | None = None
        self._runner: Runner | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Estimator, (self.estimation, self._photos)

    @property
    def device(self) -> str:
        """Fails if the model file or the device cannot be used. It exports no graph and starts no runtime."""
        with self._choosing:
            if self._device is None and (path := self.estimation.model_path):
                self._model = read_model(path)
                self._architecture = self._model.architecture
                self._device = device_for(self._architecture, self.estimation.device, self._photos)
        return self._device or "cpu"

    def load(self) -> None:
        device = self.device
        with self._opening:
            if self._runner is None and self.estimation.model_path:
                self._runner = open_runner(self._model, self.estimation.uncertainty == "paper", device)
                del self._model

    def _light_map(self, planes: Array, preview: Preview) -> LightMap:
        return LightMap(
            plausible(transform(planes[..., :3], preview.camera.from_reference)),
            planes[..., 3],
            planes[..., 4:6] if self._architecture.sky else None,
            planes[..., 6] if self.estimation.uncertainty == "paper" else None,
        )

    def __call__(self, previews: Sequence[Preview]) -> list[LightMap]:
        """Coarse maps, in each preview's camera RGB."""
        self.load()
        if not (self._runner and previews):
            from nightcc_cli.estimate import classical  # SciPy is slow to import

            return [classical.estimate(self.estimation.method, preview) for preview in previews]
        sizes = self._architecture.view_sizes
        planes = self._runner([np.stack([preview.for_network(size) for preview in previews]) for size in sizes])
        if not np.isfinite(planes).all():
            raise NightccError("the model gave values that are not numbers; its file may be damaged")
        return list(map(self._light_map, planes, previews))
