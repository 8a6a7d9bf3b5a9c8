"""The Python API, which the command line also runs on."""

import os
import warnings
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from nightcc_cli.colour.chroma import unit
from nightcc_cli.colour.spaces import SRGB_CAMERA, Camera
from nightcc_cli.develop.bake import Baked, bake
from nightcc_cli.develop.exposure import auto_exposure, exposure_ev, with_exposure
from nightcc_cli.develop.gains import Gains, gains_for
from nightcc_cli.develop.mask import checked_mask, read_mask
from nightcc_cli.develop.photo import develop
from nightcc_cli.develop.rows import Picture
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.estimator import Estimator
from nightcc_cli.estimate.light import LightMap, enlarge, plausible
from nightcc_cli.estimate.picks import GreySample, sample, with_samples
from nightcc_cli.estimate.shared import Balance, balance_of, shared_balance
from nightcc_cli.raw.frame import Frame, check_size, frame_from_linear
from nightcc_cli.raw.levels import clipping_share
from nightcc_cli.raw.matrices import is_usable
from nightcc_cli.raw.picks_file import MAX_PICKS, Pick
from nightcc_cli.raw.preview import Preview, make_preview
from nightcc_cli.raw.reader import RawReader
from nightcc_cli.raw.repair import repair_and_preview
from nightcc_cli.runtime import machine
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.settings import Estimation, Look

_DEFAULT_LOOK = Look()
_MAX_TYPICAL_LEVEL = 2


@dataclass
class Correction:
    """One photo and its light. Each array is computed when first asked for."""

    frame: Frame
    preview: Preview
    coarse: LightMap
    look: Look
    samples: tuple[GreySample, ...] = ()
    balance: Balance | None = None  # a set's, in place of its own light
    mask: Array | None = None

    @cached_property
    def maps(self) -> LightMap:
        return with_samples(enlarge(self.coarse, self.preview), self.frame.camera, self.samples)

    @property
    def own_balance(self) -> Balance:
        return balance_of(self.maps, self.frame, self.samples)

    def _gains(self) -> Gains:
        if not self.balance:
            return gains_for(self.maps, self.frame, self.look, self.mask)
        frame = replace(self.frame, as_shot_rgb=plausible(self.frame.camera.from_reference @ self.balance.as_shot_rgb))
        return gains_for(self.balance.light_map(frame), frame, replace(self.look, global_light=True), self.mask)

    def picture(self, keep_alpha: bool = True) -> Picture:
        picture = develop(self.frame, self.preview, self._gains(), self.look)
        return picture if self.frame.alpha is None or not keep_alpha else picture.with_alpha(self.frame.alpha)

    def baked(self) -> Baked:
        return bake(self.frame, self.preview, self._gains(), self.look)

    def thumbnail(self, long_side: int) -> Array:
        """8-bit sRGB, quickly: it is averaged before it is developed, so stars come out fainter."""
        frame, gains = self.frame, self._gains()
        camera_rgb = make_preview(replace(frame, shading=None), long_side).camera_rgb
        small = frame_from_linear(camera_rgb, frame.camera, clip=frame.clip, shading=frame.shading)
        exposure = exposure_ev(frame, self.preview, self.look)
        if frame.gain_table and self.look.exposure != "auto":
            exposure += frame.gain_table.shadow_ev
        small.baseline_ev, small.has_curve = exposure, frame.has_curve
        return develop(small, self.preview, gains, Look(bits=8, denoise=0)).whole()

    @cached_property
    def photo(self) -> Array:
        """H x W x 3, or 4 with alpha, uint16 or uint8, in the look's colour space."""
        return self.picture().whole()

    def with_spots(self, picks: Sequence[Pick]) -> tuple[Self, list[str]]:
        """With these picks in place of any before, and a message for each that cannot be used in full."""
        if not picks or self.frame.sensor == "monochrome":
            return replace(self, samples=()) if self.samples else self, []
        light, samples, problems = enlarge(self.coarse, self.preview), [], []
        for pick in sorted(picks, key=lambda pick: (pick.x, pick.y)):
            try:
                samples.append(sample(pick, self.preview, light))
            except NightccError as error:
                problems.append(str(error))
        doubtful = (each.pick.place for each in samples if each.trusted_share < 1)
        problems += [f"{place}: the spot is too colourful to be grey, so it counts only in part" for place in doubtful]
        return replace(self, samples=tuple(samples)), problems

    def with_picks(self, spots: Iterable[tuple[float, float]]) -> Self:
        """Each (x, y) is a spot whose surface is grey, in shares of the frame. One that cannot be used warns."""
        try:
            picks = [Pick(float(x), float(y), f"pick {number}") for number, (x, y) in enumerate(spots, 1)]
        except (TypeError, ValueError) as error:
            raise NightccError(f"each pick must be a pair, x and y: {error}") from error
        if len(picks) > MAX_PICKS:
            raise NightccError(f"a photo takes at most {MAX_PICKS} picks")
        correction, problems = self.with_spots(picks)
        for problem in problems:
            warnings.warn(problem, stacklevel=2)
        return correction

    def with_mask(self, mask: ArrayLike | str | os.PathLike[str]) -> Self:
        """An image file, or H x W values of any size. The camera's balance is kept where it is white, or 1."""
        is_file = isinstance(mask, str | os.PathLike)
        return replace(self, mask=read_mask(Path(cast(str, mask))) if is_file else checked_mask(np.asarray(mask)))

    @property
    def light(self) -> Array:
        """h x w x 3 float32, unit length, in camera RGB."""
        return self.maps.camera_rgb

    @property
    def uncertainty(self) -> Array:
        """h x w float32, in degrees."""
        return self.maps.uncertainty if self.maps.paper_uncertainty is None else self.maps.paper_uncertainty

    @property
    def dominant_light(self) -> Array:
        """One unit-length colour in camera RGB."""
        return self.maps.dominant_rgb


def same_balance(corrections: Iterable[Correction]) -> list[Correction]:
    """The same photos with one balance for all, and one automatic exposure. Their maps stay their own."""
    members = list(corrections)
    if not members:
        return []
    balance = shared_balance([each.own_balance for each in members])
    auto_ev = float(np.median([auto_exposure(each.preview, each.look) for each in members]))
    return [replace(each, balance=balance, look=with_exposure(each.look, each.frame, auto_ev)) for each in members]


class Corrector:
    """Corrects photos with one model or method. Threads may share it, and other processes inherit or be sent it."""

    def __init__(self, estimation: Estimation, reader: RawReader | None = None) -> None:
        self.estimator, self.reader = Estimator(estimation), reader or RawReader(threads=machine.cores())
        weakref.finalize(self, self.reader.close)

    def close(self) -> None:
        """End the decoder processes now, and not when the Corrector is collected."""
        self.reader.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Corrector, (self.estimator.estimation,)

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
            Correction(*parts, look) for parts in zip(frames, previews, self.estimator(previews), strict=True)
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
    corrector = Corrector(
        Estimation(method, None if model is None else Path(model).absolute(), device, uncertainty, input_encoding)
    )
    if method != "model" and device not in ("auto", "cpu"):
        warnings.warn(f"device {device} has no effect with method {method}, which runs on the CPU", stacklevel=2)
    corrector.estimator.load()
    return corrector
