"""Flat collages: a foreground before a sky, a coloured wall that is no sky, or a view under another light.

Foregrounds are white-balanced reference RGB, H x W x 3.
"""

import numpy as np

from nightcc_cli.colour.spaces import SRGB_TO_BALANCED_REFERENCE
from nightcc_cli.data.augment import gaussian_pools, spectral_relight
from nightcc_cli.data.sample import GLOWING_KEEPS, UNLIT_WEIGHT, Sample
from nightcc_cli.data.scenes.lamps import Lamps
from nightcc_cli.data.scenes.materials import colour
from nightcc_cli.data.scenes.relight import first_lamps_share, mix, vary_surfaces
from nightcc_cli.data.scenes.skies import Sky, skylit_share, with_sky_label
from nightcc_cli.data.scenes.skylines import BEFORE_A_VIEW, BEFORE_A_WALL, skyline
from nightcc_cli.runtime.arrays import Array, resize

Rng = np.random.Generator
# Half are neutral, or any large plain surface would be taken for paint.
_WALLS = "azure azure ochre ochre paint pastel white white white white white grey"


def plain_ground(rng: Rng, size: int) -> Array:
    """One colour, mottled or not."""
    cells = int(2 ** rng.uniform(1.5, 6))
    mottle = np.exp(resize(rng.normal(0, 0.5 * rng.random() ** 2, (cells, cells, 1)), (size, size)))
    return mottle * (SRGB_TO_BALANCED_REFERENCE @ np.array(colour(rng, str(rng.choice(["land", "road"]))), np.float32))


def _reflected(rng: Rng, planes: Array, shore: int) -> tuple[Array, Array]:
    """What water shows of H x W x C `planes`, and where it is (H x W x 1): from row `shore` to the near bank."""
    height, width = planes.shape[:2]
    rows, rough = np.arange(height)[:, None], rng.random() ** 2
    ripples = rng.normal(0, 2.5 * rough, (2, height, 1)).round().astype(int)
    mirror = planes[(2 * shore - 1 - rows + ripples[0]).clip(0, shore), (np.arange(width) + ripples[1]) % width]
    bank = height * (2 if rng.random() < 0.6 else rng.uniform(0.8, 1) + resize(rng.normal(0, 0.1, (1, 5)), (1, width)))
    shine = rng.uniform(0.15, 0.9) * np.exp(rng.normal(0, 0.2 * rough, (height, 1)) - rng.random() * rows / height)
    mirror[..., :3] *= (shine[..., None] * np.exp(rng.normal(0, 0.08, 3))).astype(np.float32)
    return mirror, ((rows >= shore) & (rows < bank) & np.ones(width, bool))[..., None]


def under_sky(rng: Rng, land: Array, shown: Array, sky: Sky, bank: Lamps) -> Sample:
    """`shown` is the share of each pixel in which the sky shows. It lights the land, with or without lamps."""
    size = len(land)
    horizon = int(np.flatnonzero(shown.max(1) > 0.3).max(initial=0)) + 1
    land = land * np.float32(10 ** rng.uniform(-1.8, -0.15) / ((land[..., 1] * (1 - shown)).mean() + 1e-9))
    land *= 1.01 - shown.mean()
    if rng.random() < 0.6:  # what stands against the sky is a silhouette
        land[: horizon + rng.integers(0, 1 + size // 12)] *= 10 ** rng.uniform(-1.3, -0.2)
    count = int(rng.integers(1, 3)) if rng.random() < (0.5 if sky.is_natural else 0.85) else 0
    pools = gaussian_pools(rng, count, size, (0.1, 0.9)) * 10 ** rng.uniform(0, 1.7)
    falling = np.concatenate([np.ones((1, size, size)), pools]).astype(np.float32)
    lamps = np.concatenate([np.diag(sky.light_rgb)[None], bank.draw(rng, ["main", "other"])[:count]])
    image, light = mix(falling[:, None] * land.transpose(2, 0, 1), falling, lamps, vary_surfaces(rng))
    far_off = (np.arange(size)[:, None] < horizon + 2) & (shown < 0.05)
    glowing = far_off & (rng.random(shown.shape) < 0.2 * rng.random() ** 2 * (rng.random() < 0.2 + 0.2 * count))
    image = image + glowing[..., None] * rng.uniform(0.3, 4, (size, size, 1)) * bank.draw(rng, ["window"])[0].sum(1)
    planes = np.dstack([image + (sky.reference_rgb - image) * shown[..., None], shown])
    if rng.random() < 0.3 and (shore := horizon + int(rng.integers(0, 1 + size // 10))) < size:
        mirror, water = _reflected(rng, planes, shore)
        planes = np.where(water, mirror, planes)
    image, shown = planes[..., :3].astype(np.float32), planes[..., 3]
    skylit = first_lamps_share(falling, lamps) * skylit_share(sky.light_rgb) * sky.is_natural
    return Sample(
        image,
        with_sky_label(light, image, shown, sky.light_rgb),
        1 - (1 - UNLIT_WEIGHT) * np.maximum(shown, glowing),
        shown * sky.is_natural,
        np.maximum(skylit, GLOWING_KEEPS * glowing),
    )


def before_wall(rng: Rng, foreground: Array, texture: Array, bank: Lamps) -> Sample:
    """A wall, often in the colours that skies have, lit by the same lamps as what stands before it."""
    size = len(foreground)
    shown = skyline(rng, size, rng.uniform(0.4, 1.05), BEFORE_A_WALL)[..., None]
    for _ in range(rng.choice([0, 0, 1, 2, 3])):  # a door, a window or a poster
        top, left, height, width = (rng.random(4) * (0.7, 0.9, 0.4, 0.3) * size).astype(int)
        shown[top : top + height + 3, left : left + width + 3] = 0
    grain = (texture[..., 1:2] / (texture[..., 1].mean() + 1e-9) + 0.05) ** (0.8 * rng.random() ** 2)
    wall = grain * (SRGB_TO_BALANCED_REFERENCE @ np.array(colour(rng, _WALLS), "f4"))
    foreground = foreground * np.float32(rng.uniform(0.08, 0.5) / (foreground.mean() + 1e-9))
    image, light = spectral_relight(foreground + (wall - foreground) * shown, rng, bank, int(rng.choice([1, 1, 1, 2])))
    return Sample(image, light, np.ones((size, size), np.float32))


def before_view(rng: Rng, subject: Array, view: Array, bank: Lamps) -> tuple[Array, Array, Array]:
    """A subject under its own lamp, so that the light changes at its outline and it is often the dimmer part.

    Returns the image, the light, and the share of each pixel in which the view shows.
    """
    size = len(subject)
    shown = skyline(rng, size, rng.uniform(0.6, 1.05), BEFORE_A_VIEW)
    if rng.random() < 0.35:  # through a window or a door
        left, top, width = (rng.random(3) * (0.6, 0.3, 0.6) * size).astype(int)
        shown[:top] = shown[:, :left] = shown[:, left + width + size // 4 :] = 0
    if rng.random() < 0.4:  # out of focus
        cells = int(size / 2 ** rng.uniform(0.7, 2.5))
        view = resize(resize(view, (cells, cells)), view.shape)
    lamps = bank.draw(rng, [str(rng.choice(["main", "window"])), str(rng.choice(["other", "sky"]))])
    if rng.random() < 0.2:  # or any outline would be taken for a change of light
        lamps[1] = lamps[0]
    near, spill, far = gaussian_pools(rng, 3, size) ** rng.uniform(0, 0.5, (3, 1, 1))
    near, spill = (1 - shown) * np.stack([near, 0.5 * rng.random() ** 3 * spill])
    far = shown * far * 10 ** rng.uniform(-0.6, 1.1)
    subject, view = (image.transpose(2, 0, 1) / (image.mean() + 1e-9) for image in (subject, view))
    seen = np.array([near * subject, spill * subject + far * view], np.float32)
    return *mix(seen, np.array([near, spill + far], np.float32), lamps, vary_surfaces(rng)), shown
