"""Training batches. Each is a pure function of the seed, rank and step, so a resumed run sees the same data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import xxhash
from torch import Tensor

from nightcc_cli.arrays import Array, channel_max, resize, root_mean_level
from nightcc_cli.colour.chroma import unit
from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT
from nightcc_cli.scenes.lamps import Lamps
from nightcc_cli.scenes.layouts import random_world
from nightcc_cli.scenes.relight import relight
from nightcc_cli.scenes.render import Layers, as_texture, noise_textures, render
from nightcc_cli.scenes.sensor import add_read_noise, expose
from nightcc_cli.training import augment, remix
from nightcc_cli.training.recipe import Recipe

Rng = np.random.Generator
Sample = tuple[Array, Array, Array]  # image, light, weight
_NIGHT_BATCH = 16
_RELIGHTS_A_SCENE, _SCENES_IN_PLAY, _MOST_TEXTURES, _MASKING_PAIRS = 14, 256, 10_000, 4


@dataclass
class Photo:
    """A small image in reference RGB. `light` is 1 x 1 x 3 or a map, black where unknown."""

    image: Array
    light: Array

    def filled_light(self) -> Array:
        """The light, with its mean standing in where it is unknown."""
        return np.where(channel_max(self.light)[..., None] > 0, self.light, unit(self.light.sum((0, 1))))


def to_tensor(images: Sequence[Array]) -> Tensor:
    """Stack H x W x 3 arrays as N x 3 x H x W, or H x W as N x H x W."""
    stack = torch.from_numpy(np.stack(images).astype(np.float32, copy=False))
    return stack.permute(0, 3, 1, 2).contiguous() if stack.ndim == 4 else stack


def textures_from(photos: Sequence[Photo]) -> Array:
    """White-balanced photographs, and some noise, to paste on generated scenes."""
    textures = list(noise_textures(np.random.default_rng(0)))
    for photo in photos[:: len(photos) // _MOST_TEXTURES + 1]:
        texture = resize(augment.white_balance(photo.image, photo.filled_light()), (64, 64))
        texture[texture[..., 1] == 0] = texture.mean((0, 1))
        textures.append(as_texture(texture))
    return np.stack(textures)


class Stream(torch.utils.data.Dataset[dict[str, Tensor]]):
    def __init__(
        self,
        recipe: Recipe,
        size: int,
        labelled: Sequence[Photo],
        unlabelled: Sequence[Array] = (),
        lamps: Lamps | None = None,
        rank: int = 0,
    ) -> None:
        self.recipe, self.size, self.labelled, self.unlabelled, self.rank = recipe, size, labelled, unlabelled, rank
        self.lamps = lamps or Lamps()
        self.textures = textures_from(labelled if recipe.rendered else ())
        # Processes that take steps in turn each get a lane of scenes, or every one would have to render them all.
        self.lanes = 1
        self._scenes: dict[int, Layers] = {}

    def fingerprint(self) -> str:
        digest = xxhash.xxh3_64()
        for array in (*self.unlabelled, *(a for photo in self.labelled for a in (photo.image, photo.light))):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def __getitem__(self, step: int) -> dict[str, Tensor]:
        recipe, rng = self.recipe, np.random.default_rng([self.recipe.seed, self.rank, 0, step])
        rendered = round(recipe.batch_size * recipe.rendered) if self.labelled else recipe.batch_size
        oldest = step // self.lanes * rendered // _RELIGHTS_A_SCENE * self.lanes + step % self.lanes
        self._scenes = {number: scene for number, scene in self._scenes.items() if number >= oldest}
        in_play = min(_SCENES_IN_PLAY, 1 + recipe.steps * max(rendered, 1) // 8)
        scenes = oldest + self.lanes * rng.integers(in_play, size=recipe.batch_size)
        samples = [self._finish(self._rendered(rng, number), rng, 0.02) for number in scenes[:rendered]]
        samples += [self._finish(self._real(rng, number), rng, 0.2) for number in scenes[rendered:]]
        images, lights, weights = zip(*samples, strict=True)
        batch = {"image": images, "light": lights, "weight": weights}
        if self.unlabelled and step >= recipe.night_from:
            batch |= self._night(rng)
            day = list(map(augment.white_balance, images[-_MASKING_PAIRS:], lights[-_MASKING_PAIRS:]))
            batch["day"] = tuple(image * REFERENCE_DAYLIGHT for image in day)
            batch["day_as_night"] = tuple(augment.night_augmentation(image, rng, self.lamps)[0] for image in day)
        return {name: to_tensor(arrays) for name, arrays in batch.items()}

    def _scene(self, number: int) -> Layers:
        if number not in self._scenes:
            own = np.random.default_rng([self.recipe.seed, self.rank, 1, number])
            world, aspect = random_world(own, self.lamps.swatches_srgb), own.choice([1.5, 1.5, 1.5, 1.33, 1.78, 0.7])
            self._scenes[number] = render(world, own, self.textures, (self.size, self.size), aspect)
        return self._scenes[number]

    def _rendered(self, rng: Rng, scene: int) -> Sample:
        """A scene under random lamps, with clipped pixels masked as a preview's are."""
        image, light, weight = relight(self._scene(scene), rng, self.lamps)
        image = expose(image, 10 ** rng.uniform(-1.5, -0.35))
        peak = channel_max(image)
        weight = weight * np.clip(peak / (0.05 * root_mean_level(peak) + 1e-12), 0.2, 1)
        return add_read_noise(image * (peak < 1)[..., None], rng), light, weight

    def _cropped(self, rng: Rng) -> Sample:
        photo, box = self.labelled[int(rng.integers(len(self.labelled)))], augment.random_box(rng)
        if photo.light.size == 3:
            light, weight = photo.light, np.ones((self.size, self.size), np.float32)
        else:
            known = channel_max(photo.light) > 0
            if not augment.crop(known, box, self.size).any():  # the crop missed a sparse label
                box = np.array([0.0, 0, 1, 1])
            light, weight = augment.crop(photo.filled_light(), box, self.size), augment.crop(known, box, self.size)
        return augment.crop(photo.image, box, self.size), light, weight

    def _remixed(self, balanced: Array, rng: Rng) -> Array:
        for _ in range(rng.choice([0, 0, 1, 2])):
            balanced = remix.paste(balanced, augment.white_balance(*self._cropped(rng)[:2]), rng)
        for _ in range(rng.choice([0, 0, 0, 1, 2])):
            balanced = remix.paint(balanced, self.lamps.swatches_srgb, rng)
        return remix.reshade(balanced, rng)

    def _relit(self, balanced: Array, rng: Rng, scene: int) -> tuple[Array, Array]:
        if rng.random() < 0.2:
            image, light = augment.cast_relight(balanced, rng, self.lamps, self._scene(scene).falling)
        else:
            image, light = augment.spectral_relight(balanced, rng, self.lamps, rng.choice([1, 1, 1, 1, 2, 2, 3]))
        return add_read_noise(image, rng) if rng.random() < 0.5 else image, light

    def _real(self, rng: Rng, scene: int) -> Sample:
        recipe, (image, light, weight) = self.recipe, self._cropped(rng)
        gains = augment.white_balance(np.ones(3, np.float32), light)
        balanced = self._remixed(image * gains, rng) if recipe.relit else image * gains
        draw = rng.random() * (1 - recipe.rendered)
        if draw < recipe.night_augmented:
            image, light = augment.night_augmentation(balanced, rng, self.lamps)
        elif draw < recipe.night_augmented + recipe.relit:
            if rng.random() < 0.12:
                balanced, weight = augment.patchwork(rng, self.size), np.ones_like(weight)
            image, light = self._relit(balanced, rng, scene)
        else:
            image = balanced / gains
        weight = weight * (image[..., 1] > 0)
        if rng.random() < 0.3:
            image = image * (channel_max(image) < image.max() * rng.uniform(0.5, 1))[..., None]
        return image, np.broadcast_to(light, image.shape), weight

    def _finish(self, sample: Sample, rng: Rng, turn_chance: float) -> Sample:
        image, light = augment.miscalibrate(*sample[:2], rng)
        if rng.random() < 0.15:
            augment.mask_a_patch(image, rng)
        step, turns = 1 if rng.random() < 0.5 else -1, int(rng.integers(1, 4)) if rng.random() < turn_chance else 0
        image, light, weight = (np.rot90(array[:, ::step], turns) for array in (image, light, sample[2]))
        return image, light, weight

    def _night(self, rng: Rng) -> dict[str, tuple[Array, ...]]:
        """What the teacher sees, the tint, and what the student sees: the same, tinted and noisy."""
        rows = []
        for index in rng.integers(len(self.unlabelled), size=min(_NIGHT_BATCH, self.recipe.batch_size)):
            image = augment.crop(self.unlabelled[index], augment.random_box(rng), self.size)[:, :: rng.choice([1, -1])]
            tint = augment.tint_field(rng, self.size) if self.recipe.tint else np.ones_like(image)
            rows.append((image, tint, add_read_noise(image * tint, rng)))
        return dict(zip(("night", "tint", "night_for_student"), zip(*rows, strict=True), strict=True))
