"""A photo with its light, and the ways in which a user can put that right."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike

from nightcc_cli.develop.bake import Baked, bake
from nightcc_cli.develop.exposure import auto_exposure, exposure_ev, with_exposure
from nightcc_cli.develop.gains import Gains, gains_for
from nightcc_cli.develop.mask import checked_mask, read_mask
from nightcc_cli.develop.photo import develop
from nightcc_cli.develop.rows import Picture
from nightcc_cli.errors import NightccError
from nightcc_cli.estimate.light import LightMap, enlarge, plausible
from nightcc_cli.estimate.picks import GreySample, sample, with_samples
from nightcc_cli.estimate.shared import Balance, balance_of, shared_balance
from nightcc_cli.raw.frame import Frame, frame_from_linear
from nightcc_cli.raw.picks_file import MAX_PICKS, Pick
from nightcc_cli.raw.preview import Preview, make_preview
from nightcc_cli.runtime.arrays import Array
from nightcc_cli.settings import Look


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
    source: Path | None = None
    threads: int = 1  # that developing may use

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
        picture = develop(self.frame, self.preview, self._gains(), self.look, self.threads)
        return picture if self.frame.alpha is None or not keep_alpha else picture.with_alpha(self.frame.alpha)

    def baked(self) -> Baked:
        return bake(self.frame, self.preview, self._gains(), self.look)

    def sketch(self, long_side: int) -> Self:
        """A copy that develops quickly. It is averaged first, so stars come out fainter."""
        frame = self.frame
        camera_rgb = make_preview(replace(frame, shading=None), long_side).camera_rgb
        small = frame_from_linear(camera_rgb, frame.camera, clip=frame.clip, shading=frame.shading)
        exposure = exposure_ev(frame, self.preview, self.look)
        if frame.gain_table and self.look.exposure != "auto":
            exposure += frame.gain_table.shadow_ev
        small.baseline_ev, small.has_curve, small.as_shot_rgb = exposure, frame.has_curve, frame.as_shot_rgb
        sketch = replace(self, frame=small, look=replace(self.look, exposure=0, denoise=0))
        sketch.maps = self.maps
        return sketch

    @cached_property
    def photo(self) -> Array:
        """H x W x 3, or 4 with alpha, uint16, uint8 or float32, in the look's colour space."""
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
