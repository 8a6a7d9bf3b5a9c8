"""The Python API, which the command line also runs on."""

import os
import warnings
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nightcc_cli.colour.chroma import unit
from nightcc_cli.colour.spaces import SRGB_CAMERA, Camera
from nightcc_cli.develop.correction import Correction, same_balance
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.estimator import Estimator
from nightcc_cli.estimate.light import LightMap
from nightcc_cli.raw.frame import Frame, check_size, frame_from_linear
from nightcc_cli.raw.levels import clipping_share
from nightcc_cli.raw.matrices import is_usable
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.raw.repair import repair_and_preview
from nightcc_cli.runtime import machine
from nightcc_cli.settings import Estimation, Look

__all__ = ["Correction", "Corrector", "load_model", "same_balance"]
_DEFAULT_LOOK = Look()
_MAX_TYPICAL_LEVEL = 2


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

    def read(self, path: Path) -> Frame:
        return self.reader.read(path, self.estimator.estimation.input_encoding)

    def correct_file(self, path: str | os.PathLike[str], look: Look = _DEFAULT_LOOK) -> Correction:
        try:
            frame = self.read(Path(path))
        except NightccError as error:
            raise NightccError(f"{path}: {error}") from error
        return self.correct_frames([frame], look)[0]

    def correct_array(
        self, linear_rgb: ArrayLike, xyz_to_camera: ArrayLike | None = None, look: Look = _DEFAULT_LOOK
    ) -> Correction:
        """H x W x 3 floats with black at 0 and white at 1: camera RGB if its matrix is given, else linear sRGB."""
        values = np.asarray(linear_rgb)
        if (
            values.ndim != 3
            or values.shape[2] != 3
            or not values.size
            or values.dtype.kind != "f"
            or not np.isfinite(values).all()
        ):
            raise NightccError("the image must be H x W x 3 finite floats, with white at 1")
        check_size(*values.shape[:2])
        if np.median(values[:: len(values) // 64 + 1]) > _MAX_TYPICAL_LEVEL:
            raise NightccError("most of the image is far above white, which is 1; divide it by its white, such as 255")
        camera = SRGB_CAMERA if xyz_to_camera is None else Camera(np.asarray(xyz_to_camera, float))
        if camera.xyz_to_camera.shape != (3, 3) or not is_usable(camera.xyz_to_camera):
            raise NightccError("xyz_to_camera must be an invertible 3 x 3 matrix that keeps daylight positive")
        frame = frame_from_linear(values, camera)
        frame.clip = clipping_share(frame.data, 0, 1, is_hdr=True)
        return self.correct_frames([frame], look)[0]

    def correct_frames(self, frames: Sequence[Frame], look: Look) -> list[Correction]:
        """The network sees them as one batch."""
        previews = [repair_and_preview(frame, look.repair) for frame in frames]
        corrections = [
            Correction(*parts, look, threads=self.reader.threads)
            for parts in zip(frames, previews, self.estimator(previews), strict=True)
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
