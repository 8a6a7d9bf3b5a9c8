"""Training examples made from labelled photographs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from nightcc_cli.data import augment, backdrops, remix
from nightcc_cli.data.photos import Photo
from nightcc_cli.data.sample import Sample
from nightcc_cli.data.scenes.lamps import Lamps
from nightcc_cli.data.scenes.materials import Scans, scan_for
from nightcc_cli.data.scenes.sensor import add_read_noise
from nightcc_cli.data.scenes.skies import random_sky, sky_from
from nightcc_cli.data.scenes.skylines import OUTDOORS, skyline
from nightcc_cli.runtime.arrays import Array, channel_max

Rng = np.random.Generator
_OPEN_SKY = 0.12  # the share of a photo that makes its sky worth borrowing
_BACKLIT_CHANCE = 0.25


def _surely_land(balanced: Array) -> Array:
    """For a photo with no sky mask: all but what is high in the frame, bright and not warm."""
    is_high = np.linspace(0, 1, len(balanced))[:, None] < 0.65
    is_bright = balanced[..., 2] > np.median(balanced[..., 2])
    return 1 - (is_high & is_bright & (balanced[..., 2] > 0.95 * balanced[..., 0])).astype(np.float32)


class PhotoSampler:
    def __init__(self, photos: Sequence[Photo], size: int, lamps: Lamps, scans: Scans, remixes: bool) -> None:
        self._photos, self._size, self._lamps, self._scans, self._remixes = photos, size, lamps, scans, remixes
        self._with_sky = [photo for photo in photos if photo.sky is not None and photo.sky.mean() > _OPEN_SKY]

    def _balanced(self, rng: Rng, among: Sequence[Photo] = ()) -> Sample:
        """A random crop, white-balanced. Its sky labels count only if the photo has a mask."""
        photos, size, box = among or self._photos, self._size, augment.random_box(rng)
        photo = photos[int(rng.integers(len(photos)))]
        if photo.light.size == 3:
            light, weight = photo.light, np.ones((size, size), np.float32)
        else:
            known = channel_max(photo.light) > 0
            if not augment.crop(known, box, size).any():  # the crop missed a sparse label
                box = np.array([0.0, 0, 1, 1])
            light, weight = augment.crop(photo.filled_light(), box, size), augment.crop(known, box, size)
        balanced = augment.white_balance(augment.crop(photo.image, box, size), light)
        if photo.sky is None:
            return Sample(balanced, light, weight, sky_weight=0.0)
        return Sample(balanced, light, weight, augment.crop(photo.sky, box, size))

    def _remixed(self, rng: Rng) -> Sample:
        sample = self._balanced(rng)
        balanced = sample.image
        if self._remixes and not np.any(sample.sky):
            if self._scans and rng.random() < 0.15:
                balanced = remix.repave(balanced, scan_for(rng, self._scans, "land pavement road floor"), rng)
            for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
                balanced = remix.paste(balanced, self._balanced(rng).image, rng)
            for _ in range(rng.choice([0, 0, 0, 0, 1, 2])):
                balanced = remix.paint(balanced, self._lamps.swatches_srgb, rng)
            if rng.random() < 0.07:
                balanced = remix.on_dark_cloth(balanced, rng)
        balanced = remix.reshade(balanced, rng) if self._remixes else balanced
        return replace(sample, image=balanced, sky_weight=sample.sky_weight or _surely_land(balanced))

    def as_shot(self, rng: Rng) -> Sample:
        sample = self._remixed(rng)
        return replace(sample, image=sample.image / augment.white_balance(np.ones(3, np.float32), sample.light))

    def _under(self, sample: Sample, image: Array, light: Array) -> Sample:
        """A sky that has been relit like a wall is neither the one nor the other."""
        return Sample(image, light, sample.weight, sky_weight=sample.sky_weight * (1 - sample.sky))

    def night_augmented(self, rng: Rng) -> Sample:
        sample = self._remixed(rng)
        return self._under(sample, *augment.night_augmentation(sample.image, rng, self._lamps))

    def relit(self, rng: Rng, cast_light: Callable[[], Array]) -> Sample:
        """Under pools of light, under those of a rendered scene, which `cast_light` gives, or before another photo."""
        sample = self._remixed(rng)
        if rng.random() < 0.1:
            sample = Sample(augment.patchwork(rng, self._size), sample.light, np.ones_like(sample.weight))
        if rng.random() < _BACKLIT_CHANCE:
            view = self._balanced(rng)
            image, light, shown = backdrops.before_view(rng, sample.image, view.image, self._lamps)
            weight = sample.weight + (view.weight - sample.weight) * shown
            sample = replace(sample, weight=weight, sky_weight=sample.sky_weight * (1 - shown))
        elif rng.random() < 0.2:
            image, light = augment.cast_relight(sample.image, rng, self._lamps, cast_light())
        else:
            count = int(rng.choice([1, 1, 1, 1, 2, 2, 3]))
            image, light = augment.spectral_relight(sample.image, rng, self._lamps, count)
        return self._under(sample, add_read_noise(image, rng) if rng.random() < 0.5 else image, light)

    def _foreground(self, rng: Rng) -> Array:
        draw = rng.random()
        if draw < 0.25 and self._scans:
            return remix.as_ground(scan_for(rng, self._scans, "land pavement"), rng, self._size)
        if draw < 0.5:
            return backdrops.plain_ground(rng, self._size)
        balanced = augment.patchwork(rng, self._size) if draw < 0.57 else self._balanced(rng).image
        return np.where(balanced[..., 1:2] > 0, balanced, balanced.mean((0, 1)) + 1e-6)

    def _outdoors(self, rng: Rng) -> Sample:
        """A real skyline, under its own sky or a painted one; or a drawn skyline under a painted sky."""
        if self._with_sky and rng.random() < 0.3:
            real = self._balanced(rng, self._with_sky)
            land, shown = real.image, np.asarray(real.sky)
            if rng.random() < 0.4 and shown.mean() > _OPEN_SKY:  # as it is, or deepened towards dusk
                own = land / augment.white_balance(np.ones(3, np.float32), real.light)
                dusk = np.exp(max(0, rng.uniform(-0.4, 0.7)) * np.array([-1, 0, 1]))
                return backdrops.under_sky(rng, land, shown, sky_from(own * dusk, shown, rng), self._lamps)
        else:
            land, shown = self._foreground(rng), skyline(rng, self._size, rng.uniform(0.35, 1.08), OUTDOORS)
        return backdrops.under_sky(rng, land, shown, random_sky(rng, shown), self._lamps)

    def collage(self, rng: Rng) -> Sample:
        if rng.random() < 0.22:
            texture = scan_for(rng, self._scans, "wall facade") if self._scans else self._foreground(rng)
            texture = augment.crop(texture, augment.random_box(rng), self._size)
            sample = backdrops.before_wall(rng, self._foreground(rng), texture, self._lamps)
        else:
            sample = self._outdoors(rng)
        return replace(sample, image=add_read_noise(sample.image, rng))
