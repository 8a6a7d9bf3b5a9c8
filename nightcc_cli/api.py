"""The Python API, which the command line also runs on."""

import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nightcc_cli.colour.chroma import unit
from nightcc_cli.colour.spaces import camera_for
from nightcc_cli.develop.correction import Correction, same_balance
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.estimator import Estimator
from nightcc_cli.estimate.light import LightMap
from nightcc_cli.raw.arrays import array_frame
from nightcc_cli.raw.frame import Frame
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.raw.repair import repair_and_preview
from nightcc_cli.runtime import machine
from nightcc_cli.settings import Estimation, Look

__all__ = ["Correction", "Corrector", "load_model", "same_balance"]
_DEFAULT_LOOK = Look()
_BATCH_SIZE = 8
_Map = Callable[..., Iterator[Any]]


class Corrector:
    """Corrects photos with one model or method. Threads may share it, and other processes inherit or be sent it."""

    def __init__(self, estimator: Estimator, reader: RawReader | None = None) -> None:
        self.estimator, self.reader = estimator, reader or RawReader(threads=machine.cores())
        weakref.finalize(self, self.reader.close)

    def close(self) -> None:
        """End the decoder processes now, and not when the Corrector is collected."""
        self.reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Corrector, (self.estimator,)

    def read(self, path: Path, max_bytes: int | None = None) -> Frame:
        return self.reader.read(path, self.estimator.estimation.input_encoding, max_bytes)

    def _frame_of(self, path: str | os.PathLike[str]) -> Frame:
        try:
            return self.read(Path(path))
        except NightccError as error:
            raise NightccError(f"{path}: {error}") from error

    def correct_file(self, path: str | os.PathLike[str], look: Look = _DEFAULT_LOOK) -> Correction:
        return replace(self.correct_frames([self._frame_of(path)], look)[0], source=Path(path).absolute())

    def correct_files(
        self, paths: Iterable[str | os.PathLike[str]], look: Look = _DEFAULT_LOOK
    ) -> Iterator[Correction]:
        """In order, a batch at a time, so that any number fit in memory."""
        if isinstance(paths, str | os.PathLike):
            raise NightccError("correct_files takes several paths; correct_file takes one")
        remaining = iter(paths)
        with ThreadPoolExecutor(machine.default_jobs()) as pool:
            while batch := list(islice(remaining, _BATCH_SIZE)):
                corrections = self.correct_frames(list(pool.map(self._frame_of, batch)), look, pool.map)
                for path in batch:
                    yield replace(corrections.pop(0), source=Path(path).absolute())

    def correct_array(
        self, linear_rgb: ArrayLike, xyz_to_camera: ArrayLike | None = None, look: Look = _DEFAULT_LOOK
    ) -> Correction:
        """H x W x 3 floats with black at 0 and white at 1: camera RGB if its matrix is given, else linear sRGB."""
        return self.correct_frames([array_frame(linear_rgb, camera_for(xyz_to_camera))], look)[0]

    def correct_arrays(
        self, images: Iterable[ArrayLike], xyz_to_camera: ArrayLike | None = None, look: Look = _DEFAULT_LOOK
    ) -> list[Correction]:
        """Any number of such images from one camera, of any sizes, as one batch."""
        frames = [array_frame(image, camera_for(xyz_to_camera)) for image in images]
        with ThreadPoolExecutor(machine.cores()) as pool:
            return self.correct_frames(frames, look, pool.map)

    def correct_frames(self, frames: Sequence[Frame], look: Look, each: _Map = map) -> list[Correction]:
        """A GPU sees them as one batch. `each` is a `map` that may use threads."""
        previews = list(each(partial(repair_and_preview, keep_repairs=look.repair), frames))
        batches = [[preview] for preview in previews] if self.estimator.device == "cpu" else [previews]
        lights = chain.from_iterable(each(self.estimator, batches))
        corrections = [
            Correction(*parts, look, threads=self.reader.threads)
            for parts in zip(frames, previews, lights, strict=True)
        ]
        for correction in corrections:
            if correction.frame.sensor == "monochrome":
                correction.coarse = LightMap(unit(np.ones((1, 1, 3), np.float32)), np.zeros((1, 1), np.float32))
        return corrections


def load_model(
    model: str | os.PathLike[str] | None = None,
    *,
    device: str = "auto",
    method: str = "model",
    uncertainty: str = "learned",
    input_encoding: str = "auto",
) -> Corrector:
    """The shipped model, a model file, or a classical `method`."""
    path = None if model is None else Path(model).absolute()
    corrector = Corrector(Estimator(Estimation(method, path, device, uncertainty, input_encoding)))
    if method != "model" and device not in ("auto", "cpu"):
        warnings.warn(f"device {device} has no effect with method {method}, which runs on the CPU", stacklevel=2)
    corrector.estimator.load()
    return corrector
