"""Painted skies. Each takes a Canvas and returns H x W x 3 linear sRGB at any scale."""

import colorsys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nightcc_cli.colour.chroma import from_log_chroma, to_log_chroma, unit
from nightcc_cli.colour.spaces import REFERENCE_DAYLIGHT, SRGB_TO_BALANCED_REFERENCE
from nightcc_cli.runtime.arrays import Array, resize, transform

Span = tuple[float, float]
# In log-chroma, how far a sky may be left from neutral: a believable blue, but little of a city's orange.
_MAX_COOL_CHROMA, _MAX_WARM_CHROMA = 0.7, 0.35
# Land keeps up to this share of a sky's cast, once that is too far from daylight to be taken for white.
_SKYLIT_SHARE, _MILD_CHROMA, _VIVID_CHROMA = 0.6, 0.3, 0.65


@dataclass
class Canvas:
    rng: np.random.Generator
    across: Array  # 1 x W, from 0 to 1
    up: Array  # H x 1, from 0 at the horizon to 1 at the top

    def colour(self, hue: Span, saturation: Span, value: Span = (1, 1)) -> Array:
        degrees, *rest = (self.rng.uniform(*span) for span in (hue, saturation, value))
        return np.array(colorsys.hsv_to_rgb(degrees / 360 % 1, *rest), np.float32)

    def noise(self, rows: int, columns: int, octaves: int = 3) -> Array:
        """H x W, of about unit spread."""
        shape = len(self.up), self.across.shape[1]
        layers = (resize(self.rng.normal(0, 1.8**-n, (rows << n, columns << n)), shape) for n in range(octaves))
        return np.sum(list(layers), 0)

    def wave(self, cells: int, at: Array) -> Array:
        """Noise along one axis, which repeats every 1."""
        return np.interp(at, np.arange(cells) / cells, self.rng.normal(0, 1, cells), period=1)

    def ramp(self, at: Array, colours: list[Array]) -> Array:
        stops = np.linspace(0, 1, len(colours)) ** self.rng.uniform(0.8, 1.8)
        return np.stack([np.interp(at + 0 * self.across, stops, channel) for channel in np.transpose(colours)], -1)


@dataclass
class Sky:
    reference_rgb: Array  # H x W x 3, of mean brightness 1
    light_rgb: Array  # what it sheds on the land
    is_natural: bool  # as against a city's glow


def _clouded(canvas: Canvas, sky: Array, cloud_srgb: Array) -> Array:
    rng = canvas.rng
    if rng.random() < 0.35:
        return sky
    density = canvas.noise(int(rng.integers(3, 16)), int(rng.integers(1, 6))) * rng.uniform(0.3, 2)
    cover = np.clip(density + rng.uniform(-0.8, 0.6), 0, rng.uniform(0.4, 1))[..., None]
    return sky + (cloud_srgb - sky) * cover


def _starry(canvas: Canvas, sky: Array, chance: float) -> Array:
    """In a large photo's preview the stars average out, so many skies show none."""
    rng = canvas.rng
    if rng.random() > chance:
        return sky
    stars = rng.random(sky.shape[:2]) ** rng.uniform(8, 150) * np.median(sky) * 10 ** rng.uniform(-0.8, 0.9)
    return sky + stars[..., None] * np.exp(rng.normal(0, rng.uniform(0, 0.4), sky.shape))


def _radial(canvas: Canvas, height: float, spread: float) -> Array:
    """Squared distance from a random point at this height, with the horizon squeezed by `spread`."""
    return np.square((canvas.across - canvas.rng.uniform(-0.1, 1.1)) / spread) + np.square(canvas.up - height)


def sunset(canvas: Canvas) -> Array:
    """Also dawn and afterglow. Unlike a city's glow, its hue always turns with height."""
    rng, colour = canvas.rng, canvas.colour
    low = colour((-12, 42), (0.7, 1))
    middle = colour((-45, 45), (0.45, 0.97), (0.35, 1)) if rng.random() < 0.8 else colour((50, 200), (0.1, 0.4))
    high = colour((205, 350), (0.25, 0.92), (0.08, 0.6))
    height = np.sqrt(_radial(canvas, 0, rng.uniform(0.8, 6))) * rng.uniform(0.5, 1.4)
    sky = canvas.ramp(height, [low, middle, high])
    lit = colour((-35, 30), (0.55, 0.97), (0.4, 1.3))
    sky = _clouded(canvas, sky, lit if rng.random() < 0.5 else sky * colour((200, 330), (0, 0.4), (0.2, 0.8)))
    if rng.random() < 0.35:
        sun = 1 / (1 + _radial(canvas, rng.uniform(-0.05, 0.3), 0.6) / 10 ** rng.uniform(-3, -1.2)) ** 1.3
        sky = sky + sun[..., None] * colour((15, 50), (0.4, 0.95), (1, 6))
    return sky


def blue_hour(canvas: Canvas) -> Array:
    rng, colour = canvas.rng, canvas.colour
    high = colour((208, 252), (0.55, 0.99), (0.2, 0.75))
    low = colour((195, 270), (0.3, 0.9)) if rng.random() < 0.75 else colour((-40, 45), (0.2, 0.8))
    sky = canvas.ramp(canvas.up + rng.normal(0, 0.15) * canvas.across, [low, high * rng.uniform(1.1, 1.7), high])
    return _starry(canvas, _clouded(canvas, sky, sky * colour((0, 360), (0, 0.3), (0.4, 1.4))), 0.25)


def aurora(canvas: Canvas) -> Array:
    """Curtains with a sharp lower edge and rays that fade upwards, often into another colour."""
    rng, colour = canvas.rng, canvas.colour
    night = colour((150, 275), (0.15, 0.92), (0.01, 0.22))
    sky = night * np.exp(-rng.uniform(0, 1) * canvas.up + 0 * canvas.across)[..., None]
    green, fringe = colour((88, 160), (0.7, 1)), colour((265, 365), (0.6, 0.98), (0.1, 1))
    main = green if rng.random() < 0.8 else fringe
    for _ in range(rng.integers(1, 4)):
        sway = np.sin(canvas.across * rng.uniform(1, 12) + rng.uniform(0, 7)) + 0.4 * canvas.wave(7, canvas.across)
        edge = rng.uniform(0, 0.7) + rng.uniform(0, 0.2) * sway + rng.normal(0, 0.35) * (canvas.across - 0.5)
        above, reach = canvas.up - edge, rng.uniform(0.06, 0.5)
        curtain = np.exp(-np.maximum(above, 0) / reach - np.maximum(-above, 0) / rng.uniform(0.01, 0.15))
        slant = canvas.across + canvas.up * (rng.normal(0, 0.15) + rng.uniform(0, 0.5) * (canvas.across - 0.5))
        rays = np.exp(canvas.wave(int(rng.integers(8, 60)), slant) * rng.uniform(0, 0.6))
        curtain = curtain * rays * np.exp(canvas.wave(3, canvas.across) * rng.uniform(0, 0.9))
        upper = np.clip(above / reach * rng.uniform(-0.4, 1), 0, 1)[..., None]
        sky = sky + curtain[..., None] * (main + (fringe - main) * upper)
    if rng.random() < 0.4:
        sky = sky + np.exp(canvas.noise(3, 3, 2))[..., None] * main * rng.uniform(0.02, 0.4)
    return _starry(canvas, sky if rng.random() < 0.8 else _clouded(canvas, sky, night), 0.7)


def milky_way(canvas: Canvas) -> Array:
    rng, colour = canvas.rng, canvas.colour
    night = colour((190, 285), (0.2, 0.88)) if rng.random() < 0.8 else colour((0, 150), (0, 0.35))
    airglow = night * rng.uniform(1, 2) + colour((20, 150), (0.3, 0.9), (0, 1.5)) * (rng.random() < 0.6)
    turn = rng.uniform(0, np.pi)
    off_axis = (canvas.across - rng.uniform(0.2, 0.8)) * np.cos(turn) + (canvas.up - 0.6) * np.sin(turn) * 0.6
    width, mottle = rng.uniform(0.04, 0.2), canvas.noise(6, 6)
    band = np.exp(-np.square(off_axis / width) + rng.uniform(0.1, 0.5) * mottle)
    dust = 1 - rng.uniform(0, 0.8) * np.exp(-np.square(4 * off_axis / width + mottle))
    galaxy = (band * dust)[..., None] * colour((-70, 45), (0.1, 0.65), (0.4, 5))
    return _starry(canvas, canvas.ramp(canvas.up, [airglow, night * 1.2, night]) + galaxy, 0.9)


def city_glow(canvas: Canvas) -> Array:
    """Street light thrown back by haze or cloud: one hue, brightest low down."""
    rng, colour = canvas.rng, canvas.colour
    glow = colour((10, 45), (0.22, 0.99))
    level = np.exp(-rng.uniform(0, 2.5) * np.sqrt(_radial(canvas, 0, rng.uniform(1, 10))))[..., None]
    sky = glow * level + colour((190, 300), (0, 0.3), (0, 0.05)) * (rng.random() < 0.4)
    return _clouded(canvas, sky, sky * rng.uniform(0.5, 2))


_KINDS: dict[Callable[[Canvas], Array], float] = {
    sunset: 0.26,
    blue_hour: 0.17,
    aurora: 0.23,
    milky_way: 0.12,
    city_glow: 0.22,
}


def sky_from(reference_rgb: Array, shown: Array, rng: np.random.Generator, is_natural: bool = True) -> Sky:
    """The sky out of view lights the land too, and is usually bluer."""
    mean_rgb = shown.ravel() @ reference_rgb.reshape(-1, 3) / (shown.sum() + 1e-6) + 1e-9
    level = (mean_rgb / REFERENCE_DAYLIGHT).mean()
    unseen = REFERENCE_DAYLIGHT * np.exp(rng.uniform(0, 0.5) * np.array([-1, 0, 1]))
    light_rgb = mean_rgb / level + (unseen - mean_rgb / level) * 0.7 * rng.random() ** 3 * is_natural
    return Sky((reference_rgb / level).astype(np.float32), light_rgb.astype(np.float32), is_natural)


def random_sky(rng: np.random.Generator, shown: Array) -> Sky:
    """A sky for the H x W mask `shown`, whose lowest row is about the horizon."""
    height, width = shown.shape
    horizon = max(np.flatnonzero(shown.max(1) > 0.3).max(initial=0) * rng.uniform(1, 1.15), 0.2 * height)
    canvas = Canvas(rng, np.linspace(0, 1, width)[None], np.maximum(1 - np.arange(height) / horizon, 0)[:, None])
    kind = list(_KINDS)[rng.choice(len(_KINDS), p=list(_KINDS.values()))]
    balanced = transform(kind(canvas), SRGB_TO_BALANCED_REFERENCE).clip(1e-5)
    return sky_from(balanced * REFERENCE_DAYLIGHT, shown, rng, kind is not city_glow)


def with_sky_label(light: Array, image: Array, sky: Array, sky_rgb: Array) -> Array:
    """No light falls on the sky. Its label follows the ground's, but only so far that the sky stays believable."""
    ground = 1 - sky
    sky_uv, falling = to_log_chroma(sky_rgb), (ground * np.sqrt(image[..., 1])).ravel() @ light.reshape(-1, 3)
    gap = to_log_chroma(falling + 1e-6 * sky_rgb) - sky_uv
    limit = _MAX_COOL_CHROMA if gap[0] > gap[1] else _MAX_WARM_CHROMA
    sky_light = from_log_chroma(sky_uv + gap * min(1, limit / (np.hypot(*gap) + 1e-6)))
    return unit(light * ground[..., None] + sky_light.astype(np.float32) * sky[..., None])


def skylit_share(light_rgb: Array) -> float:
    """How much of its cast land should keep where this light from a natural sky is all that falls on it."""
    chroma = np.hypot(*to_log_chroma(light_rgb / REFERENCE_DAYLIGHT))
    return float(np.interp(chroma, (_MILD_CHROMA, _VIVID_CHROMA), (0, _SKYLIT_SHARE)))
