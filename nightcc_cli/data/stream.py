"""Training batches. Each is a pure function of the seed, rank and step, so a resumed run sees the same data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
import xxhash
from torch import Tensor

from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT
from nightcc_cli.data import augment, camera
from nightcc_cli.data.photo_samples import PhotoSampler
from nightcc_cli.data.photos import Photo
from nightcc_cli.data.sample import Sample
from nightcc_cli.data.scenes.lamps import Lamps
from nightcc_cli.data.scenes.layouts import random_world
from nightcc_cli.data.scenes.materials import Scans
from nightcc_cli.data.scenes.relight import relight
from nightcc_cli.data.scenes.render import TEXTURE_SIDE, Layers, as_texture, noise_textures, render
from nightcc_cli.data.scenes.sensor import add_read_noise, expose
from nightcc_cli.runtime.arrays import Array, channel_max, resize, root_mean_level

Rng = np.random.Generator
_NIGHT_BATCH = 16
_RELIGHTS_A_SCENE, _SCENES_IN_PLAY, _MAX_TEXTURES, _MASKING_PAIRS = 14, 256, 10_000, 4
_PAINTED_SKY_CHANCE = 0.3


@dataclass(frozen=True)
class Sampling:
    """What the batches of a run hold."""

    steps: int = 4000
    batch_size: int = 32
    seed: int = 0
    # Shares of the labelled batch. The rest is real photographs under their own light.
    rendered: float = 0.35
    skies: float = 0.16  # collages before a sky or a coloured wall
    relit: float = 0.27
    night_augmented: float = 0.01
    # The unlabelled batch.
    night_from: int = 0  # the first step that has one
    tint: bool = True


def to_tensor(images: Sequence[Array]) -> Tensor:
    """Stack H x W x C arrays as N x C x H x W, or H x W as N x H x W."""
    planes = [image.transpose(2, 0, 1) if image.ndim == 3 else image for image in images]
    return torch.from_numpy(np.stack(planes, out=np.empty((len(planes), *planes[0].shape), np.float32)))


def fingerprint(arrays: Iterable[Array]) -> str:
    digest = xxhash.xxh3_64()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()


def textures_from(photos: Sequence[Photo]) -> Array:
    """White-balanced photographs, and some noise, to paste on generated scenes."""
    textures = list(noise_textures(np.random.default_rng(0)))
    for photo in photos[:: len(photos) // _MAX_TEXTURES + 1]:
        texture = resize(augment.white_balance(photo.image, photo.filled_light()), (TEXTURE_SIDE, TEXTURE_SIDE))
        texture[texture[..., 1] == 0] = texture.mean((0, 1))
        textures.append(as_texture(texture))
    return np.stack(textures)


class Stream(torch.utils.data.Dataset[dict[str, Tensor]]):
    def __init__(
        self,
        sampling: Sampling,
        size: int,
        labelled: Sequence[Photo],
        unlabelled: Sequence[Array] = (),
        lamps: Lamps | None = None,
        scans: Scans | None = None,
        rank: int = 0,
    ) -> None:
        self.sampling, self.size, self.labelled, self.unlabelled, self.rank = sampling, size, labelled, unlabelled, rank
        self.lamps, self.scans = lamps or Lamps(), scans or {}
        self.textures = textures_from(labelled if sampling.rendered else ())
        self._photos = PhotoSampler(labelled, size, self.lamps, self.scans, remixes=bool(sampling.relit))
        # Processes that take steps in turn each get a lane of scenes, or every one would have to render them all.
        self.lanes = 1
        self._scenes: dict[int, Layers] = {}

    def fingerprints(self) -> dict[str, str]:
        """What a resumed run must find unchanged."""
        return {
            "data": fingerprint(
                [*self.unlabelled, *(a for photo in self.labelled for a in (photo.image, photo.light))]
            ),
            "sky masks": fingerprint(photo.sky for photo in self.labelled if photo.sky is not None),
            "spectra": fingerprint(array for kind in vars(self.lamps.measured).values() for array in kind),
            "materials": fingerprint(array for kind in self.scans.values() for array in kind),
        }

    def __getitem__(self, step: int) -> dict[str, Tensor]:
        sampling, rng = self.sampling, np.random.default_rng([self.sampling.seed, self.rank, 0, step])
        rendered = round(sampling.batch_size * sampling.rendered) if self.labelled else sampling.batch_size
        oldest = step // self.lanes * rendered // _RELIGHTS_A_SCENE * self.lanes + step % self.lanes
        self._scenes = {number: scene for number, scene in self._scenes.items() if number >= oldest}
        in_play = min(_SCENES_IN_PLAY, 1 + sampling.steps * max(rendered, 1) // 8)
        scenes = oldest + self.lanes * rng.integers(in_play, size=sampling.batch_size)
        samples = [self._finish(self._rendered(rng, number), rng, 0.02) for number in scenes[:rendered]]
        samples += [self._from_photos(rng, number) for number in scenes[rendered:]]
        batch = {name: [sample[name] for sample in samples] for name in samples[0]}
        if self.unlabelled and step >= sampling.night_from:
            batch |= self._night(rng)
            day = list(map(augment.white_balance, batch["image"][-_MASKING_PAIRS:], batch["light"][-_MASKING_PAIRS:]))
            batch["day"] = [image * REFERENCE_DAYLIGHT for image in day]
            batch["day_as_night"] = [augment.night_augmentation(image, rng, self.lamps)[0] for image in day]
        return {name: to_tensor(arrays) for name, arrays in batch.items()}

    def _scene(self, number: int) -> Layers:
        if number not in self._scenes:
            own = np.random.default_rng([self.sampling.seed, self.rank, 1, number])
            world = random_world(own, self.lamps.swatches_srgb, self.scans)
            aspect = float(own.choice([1.5, 1.5, 1.5, 1.33, 1.78, 0.7]))
            self._scenes[number] = render(world, own, self.textures, (self.size, self.size), aspect)
        return self._scenes[number]

    def _rendered(self, rng: Rng, scene: int) -> Sample:
        """A scene under random lamps, with clipped pixels masked as a preview's are."""
        sample = relight(self._scene(scene), rng, self.lamps, _PAINTED_SKY_CHANCE * bool(self.sampling.skies))
        image = expose(sample.image, 10 ** rng.uniform(-1.5, -0.35))
        peak = channel_max(image)
        weight = sample.weight * np.clip(peak / (0.05 * root_mean_level(peak) + 1e-12), 0.2, 1)
        return replace(sample, image=add_read_noise(image * (peak < 1)[..., None], rng), weight=weight)

    def _from_photos(self, rng: Rng, scene: int) -> dict[str, Array]:
        sampling, draw = self.sampling, rng.random() * (1 - self.sampling.rendered)
        if (draw := draw - sampling.skies) < 0:
            return self._finish(self._photos.collage(rng), rng, 0.02)
        if (draw := draw - sampling.night_augmented) < 0:
            sample = self._photos.night_augmented(rng)
        elif draw < sampling.relit:
            sample = self._photos.relit(rng, lambda: self._scene(scene).falling)
        else:
            sample = self._photos.as_shot(rng)
        image, weight = sample.image, sample.weight * (sample.image[..., 1] > 0)
        if rng.random() < 0.3:
            image = image * (channel_max(image) < image.max() * rng.uniform(0.5, 1))[..., None]
        return self._finish(replace(sample, image=image, weight=weight), rng, 0.15)

    def _finish(self, sample: Sample, rng: Rng, turn_chance: float) -> dict[str, Array]:
        image, light = camera.miscalibrate(sample.image, sample.light, rng)
        image = camera.degrade(image, rng) if self.sampling.relit else image
        if rng.random() < 0.15:
            camera.mask_a_patch(image, rng)
        step, turns = 1 if rng.random() < 0.5 else -1, int(rng.integers(1, 4)) if rng.random() < turn_chance else 0
        planes = replace(sample, image=image, light=light).planes()
        return {name: np.rot90(array[:, ::step], turns) for name, array in planes.items()}

    def _night(self, rng: Rng) -> dict[str, list[Array]]:
        """What the teacher sees, the tint, and what the student sees: the same, tinted and noisy."""
        rows = []
        for index in rng.integers(len(self.unlabelled), size=min(_NIGHT_BATCH, self.sampling.batch_size)):
            image = augment.crop(self.unlabelled[index], augment.random_box(rng), self.size)[:, :: rng.choice([1, -1])]
            tint = augment.tint_field(rng, self.size) if self.sampling.tint else np.ones_like(image)
            rows.append((image, tint, add_read_noise(image * tint, rng)))
        return dict(zip(("night", "tint", "night_for_student"), map(list, zip(*rows, strict=True)), strict=True))
