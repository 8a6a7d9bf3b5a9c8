"""From previews to light maps, by a model or a classical method."""

import threading
from collections.abc import Sequence

import numpy as np

from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.light import LightMap, plausible
from nightcc_cli.network.devices import choose_device
from nightcc_cli.network.model_file import read_model
from nightcc_cli.network.runners import Runner, open_runner
from nightcc_cli.raw.preview import Preview
from nightcc_cli.runtime.arrays import Array, transform
from nightcc_cli.settings import Estimation


class Estimator:
    """The model is opened on first use. Threads may share it."""

    def __init__(self, estimation: Estimation) -> None:
        self.estimation, self._lock = estimation, threading.Lock()
        self._runner: Runner | None = None

    def check(self) -> None:
        """Fail as `load` would, but with no graph exported or runtime started."""
        if path := self.estimation.model_path:
            read_model(path)
            choose_device("cpu" if self.estimation.device == "auto" else self.estimation.device)

    def load(self) -> str:
        """Fail now if the model or device cannot be used. Returns the device."""
        if self._runner is None and (path := self.estimation.model_path):
            with self._lock:
                if self._runner is None:
                    model = read_model(path)
                    self._architecture = model.architecture
                    self._runner = open_runner(model, self.estimation.uncertainty == "paper", self.estimation.device)
        return self._runner.device if self._runner else "cpu"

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
