"""Night landscapes for the sky's tests. They share no code with the scenes that the model learned from."""

import dngs
import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

HEIGHT, WIDTH = 320, 480
DOWN, ACROSS = np.indices((HEIGHT, WIDTH)) / np.array([HEIGHT, WIDTH])[:, None, None]
LAMP_SRGB = np.array([1.0, 0.48, 0.13])


def clouds(rng, sigma):
    field = ndimage.gaussian_filter(rng.normal(size=(HEIGHT, WIDTH)), sigma)
    return field / field.std()


def gradient(*colours, at=DOWN):
    return np.dstack([np.interp(at, np.linspace(0, 0.6, len(colours)), c) for c in np.transpose(colours)])


def stars(rng):
    return ndimage.gaussian_filter(rng.random((HEIGHT, WIDTH)) ** 900 * rng.random((HEIGHT, WIDTH)), 0.7)[..., None]


def aurora(rng):
    arc = DOWN - 0.2 - rng.uniform(0.3, 1) * (ACROSS - rng.uniform(0.2, 0.8)) ** 2 + 0.02 * clouds(rng, 30)
    glow = np.exp(-((arc / 0.13) ** 2) + 0.3 * clouds(rng, (60, 4)))[..., None]
    return [0.004, 0.012, 0.02] + glow * [0.015, 0.14, 0.035] + 0.3 * stars(rng)


def red_aurora(rng):
    rays = np.exp(0.35 * clouds(rng, (90, 6)))[..., None]
    return gradient([0.03, 0.005, 0.03], [0.11, 0.012, 0.04], [0.08, 0.02, 0.03], [0.02, 0.1, 0.03]) * rays


def sunset(rng):
    sky = gradient([0.1, 0.08, 0.2], [0.36, 0.12, 0.14], [0.65, 0.22, 0.04], at=DOWN + 0.02 * clouds(rng, 40))
    return sky * (1 - 0.3 * clouds(rng, (4, 35)).clip(0, 1.5))[..., None]


def afterglow(rng):
    return gradient([0.01, 0.02, 0.09], [0.04, 0.04, 0.13], [0.17, 0.06, 0.12], [0.3, 0.08, 0.04]) * rng.uniform(0.5, 1)


def blue_hour(rng):
    return gradient([0.008, 0.025, 0.13], [0.04, 0.09, 0.27]) * np.exp(0.06 * clouds(rng, (12, 50)))[..., None]


def milky_way(rng):
    band = np.exp(-(((ACROSS - 0.3 - 0.7 * DOWN) / 0.1) ** 2) + 0.35 * clouds(rng, 6))[..., None]
    return [0.012, 0.018, 0.045] + band * [0.04, 0.028, 0.03] + 0.4 * stars(rng)


def city_glow(rng):
    return gradient(0.04 * LAMP_SRGB, 0.12 * LAMP_SRGB) * np.exp(0.15 * clouds(rng, (12, 40)))[..., None]


NATURAL_SKIES = (aurora, red_aurora, sunset, afterglow, blue_hour, milky_way)


def _branch(pen, rng, x, y, angle, length):
    tip = x + length * np.sin(angle), y - length * np.cos(angle)
    pen.line([x, y, *tip], 1, max(round(length / 9), 1))
    for turn in (-0.45, 0.45) if length > 14 else ():
        _branch(pen, rng, *tip, angle + turn + rng.normal(0, 0.2), length * rng.uniform(0.62, 0.8))


def landscape(sky_srgb, rng):
    """Linear sRGB of grey houses, a bare tree and a lamp-lit road before the sky; and each pixel's share of land."""
    outline = Image.new("F", (3 * WIDTH, 3 * HEIGHT))
    pen, ground = ImageDraw.Draw(outline), int(0.68 * HEIGHT)
    pen.rectangle([0, 3 * ground, 3 * WIDTH, 3 * HEIGHT], 1)
    albedo = np.exp(0.12 * clouds(rng, 1) + 0.1 * clouds(rng, (2, 12))) * np.where(DOWN > 0.68, 0.35, 0.2)
    for left in range(0, WIDTH - 150, 85):
        top, right = ground - rng.integers(35, 80), left + rng.integers(55, 85)
        pen.polygon([3 * v for v in (left, ground, left, top, left + 30, top - 18, right, top, right, ground)], 1)
        albedo[top:ground, left:right] *= rng.uniform(2, 4)
        for x in range(left + 8, right - 10, 18):
            albedo[top + 8 : top + 22, x : x + 8] *= 0.15
    _branch(pen, rng, 3 * (WIDTH - 80), 3 * ground, 0, 150)
    land = np.array(outline.reduce(3))[..., None]
    pool = 0.1 + 0.4 * np.exp(-(((ACROSS - rng.uniform(0.3, 0.6)) / 0.4) ** 2) - ((DOWN - 0.75) / 0.3) ** 2)
    return land * (albedo * pool)[..., None] * LAMP_SRGB + (1 - land) * sky_srgb, land[..., 0]


def room(paint_srgb, rng):
    """A painted wall with a door and pictures, over a grey floor, under one lamp."""
    albedo = np.where(DOWN[..., None] < 0.72, paint_srgb, 0.3) * np.exp(0.05 * clouds(rng, 1))[..., None]
    albedo[220:230] = 0.8
    albedo[70:230, 330:410], albedo[76:230, 336:404] = 0.8, 0.55
    for left in (50, 160):
        albedo[80:150, left : left + 70] = 0.75
        albedo[86:144, left + 6 : left + 64] = dngs.clutter(int(rng.integers(99)), 58, 58) * 2
    falloff = 0.15 + 0.35 * np.exp(-((ACROSS - 0.4) ** 2 + (DOWN - 0.3) ** 2) / 0.15)
    return albedo * falloff[..., None] * [1, 0.7, 0.4]


def shoot(path, linear_srgb, rng, **options):
    camera_rgb = dngs.seen(ndimage.gaussian_filter(linear_srgb, (0.6, 0.6, 0)))
    return dngs.write(path, dngs.noisy(camera_rgb, rng, 4e-5, 1e-7), **options)
