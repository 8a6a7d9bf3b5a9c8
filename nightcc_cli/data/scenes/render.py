"""Ray-cast a world into one layer a circuit, so that it can be relit with any lamps for almost nothing."""

from dataclasses import dataclass

import numpy as np

from nightcc_cli.colour.spaces import SRGB_TO_BALANCED_REFERENCE
from nightcc_cli.data.scenes.rays import cast
from nightcc_cli.data.scenes.world import Circuit, Light, World
from nightcc_cli.runtime.arrays import Array, resize

TEXTURE_SIDE = 64
_FAR, _NOISES = 2000.0, 96


@dataclass
class Layers:
    """A scene as each circuit alone would light it with a white lamp. Colour is daylight-balanced reference RGB."""

    seen: Array  # circuits x 3 x H x W
    falling: Array  # circuits x H x W: how much of each circuit's light reaches the pixel
    sky: Array  # H x W, 0..1
    glowing: Array  # H x W, 0..1: windows and signs


def as_texture(balanced_rgb: Array) -> Array:
    return np.minimum(balanced_rgb / (balanced_rgb.mean() + 1e-12) / 4, 1).astype(np.float16)


def noise_textures(rng: np.random.Generator) -> Array:
    """Blotchy or speckled textures, N x 64 x 64 x 3. Photographs may be added after them."""

    def texture(colourfulness: float) -> Array:
        cells = [(count, count) for count in (4, 12, TEXTURE_SIDE)]
        octaves = [rng.normal(0, 1, (*shape, 1)) + rng.normal(0, colourfulness, (*shape, 3)) for shape in cells]
        return as_texture(np.exp(sum(resize(octave, cells[-1]) * rng.uniform(0, 0.65) for octave in octaves)))

    return np.stack([texture(max(0, rng.uniform(-0.3, 0.3))) for _ in range(_NOISES)])


def _floats(values: object) -> Array:
    return np.array(values, np.float32)


def _dot(a: Array, b: Array) -> Array:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _unit(vectors: Array) -> Array:
    return vectors / np.sqrt(_dot(vectors, vectors) + 1e-20)


def _view_rays(world: World, height: int, width: int, aspect: float) -> Array:
    yaw, pitch = world.yaw, world.pitch
    forward = _floats([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
    right = _floats([np.cos(yaw), 0, -np.sin(yaw)])
    half_width = world.half_width * min(1, aspect)
    across = _floats(np.tile(np.linspace(-1, 1, width), height) * half_width)
    upward = _floats(np.repeat(np.linspace(1, -1, height), width) * half_width / aspect)
    rays = forward[:, None] + right[:, None] * across + np.cross(forward, right)[:, None] * upward
    return _unit(rays)


def _normals(offsets: Array, half_sizes: Array, rounded: Array) -> Array:
    local = offsets / half_sizes
    normals = np.where(rounded > 0, local / half_sizes, local * (np.abs(local) >= np.abs(local).max(0)))
    return _unit(normals)


def _surfaces(world: World, hit: Array, offsets: Array, normals: Array, textures: Array) -> tuple[Array, ...]:
    """Colour (3 x N), glow, gloss and bumpy normal at each hit."""
    materials = [solid.material for solid in world.solids]

    def per_pixel(name: str) -> Array:
        return _floats([getattr(material, name) for material in materials]).T.take(hit, -1)

    u = np.where(np.abs(normals[0]) > 0.7, offsets[2], offsets[0])
    v = np.where(np.abs(normals[1]) > 0.7, offsets[2], -offsets[1])
    numbers = [m.texture % (_NOISES if m.texture < 0 else len(textures)) for m in materials]
    textures = np.stack([textures[n] if m.scan is None else m.scan for n, m in zip(numbers, materials, strict=True)])
    side, size = textures.shape[1], per_pixel("texture_size")
    column, row = (
        np.abs((x / size - 0.5) * side % (2 * side) - side).astype(np.int32).clip(0, side - 1) for x in (u, v)
    )
    texels = textures.reshape(-1, 3).take((hit * side + row) * side + column, 0)
    picture = texels.T.astype(np.float32, order="C").clip(1e-3, 1)
    tilted = normals + per_pixel("bumps") * 0.5 * np.sin(picture[1] * _floats([[23], [31], [41]]))
    plain = SRGB_TO_BALANCED_REFERENCE @ per_pixel("srgb") * (4 * picture[1]) ** per_pixel("grain")
    colour = plain + (picture - plain) * per_pixel("picture")

    cell = np.stack([u, v]) / per_pixel("panel_period")
    within, frame = cell - np.floor(cell), per_pixel("panel_frame")
    beyond = within - per_pixel("panel_share")
    panel = ((within >= frame) & (beyond < -frame)).all(0)
    colour = np.where((beyond < 0).all(0), np.float32(0.55), colour)
    luck = np.abs(np.sin(np.floor(cell[0]) * 12.99 + np.floor(cell[1]) * 78.23 + hit.astype(np.float32))) * 437.58 % 1
    lit = panel & (luck < per_pixel("panels_lit"))
    colour = np.where(panel, SRGB_TO_BALANCED_REFERENCE @ per_pixel("panel_srgb"), colour)
    curtains = 1 + per_pixel("panel_variety") * np.sin(luck * 977) * _floats([[0.6], [0], [-1]])
    colour = np.where(lit, (0.3 + 0.6 * picture * per_pixel("grain")) * curtains, colour)
    glow = per_pixel("glow") + lit * (0.2 + 2 * (luck * 97 % 1) ** 2)
    return np.minimum(colour, 0.95), glow, per_pixel("gloss"), _unit(tilted)


def _glare(light: Light, eye: Array, rays: Array, solids: Array, core: float, haze: float) -> Array | float:
    """The lamp itself and its halo, if the eye can see it."""
    towards = _floats(light.position) - eye
    if not light.bulb or cast(eye, towards[:, None].copy(), solids, 0.98)[1][0] >= 0:
        return 0.0
    distance = float(np.linalg.norm(towards))
    off_axis = np.maximum(2 - 2 * (towards / distance) @ rays, 0) * (distance / light.bulb) ** 2
    return min(light.power, 40) * (np.float32(core) * (off_axis < 1) + haze / (1 + off_axis) ** 1.25)


def render(world: World, rng: np.random.Generator, textures: Array, shape: tuple[int, int], aspect: float) -> Layers:
    """Render at `shape` a view whose true width over height is `aspect`, with four rays a pixel."""
    height, width = 2 * shape[0], 2 * shape[1]
    eye, rays = _floats(world.eye), _view_rays(world, height, width, aspect)
    solids = _floats([(*solid.centre, *solid.half_size, solid.rounded) for solid in world.solids])
    reach, hit = cast(eye, rays, solids, _FAR)
    sky, hit = hit < 0, np.maximum(hit, 0)
    points, struck = eye[:, None] + rays * reach, solids.T.take(hit, 1)
    normals = _normals(points - struck[:3], struck[3:6], struck[6])
    lifted = points + 0.02 * normals
    colour, glow, gloss, normals = _surfaces(world, hit, points - struck[:3], normals, textures)
    mirrored = rays - 2 * _dot(rays, normals) * normals

    falling, direct = np.zeros((2, len(Circuit), len(hit)), np.float32)
    bounce, haze, shine = 0.002 + 0.12 * rng.random() ** 2.5, 0.12 * rng.random() ** 2, rng.uniform(8, 80)
    core = 10 ** min(0, rng.uniform(-2, 2))  # a preview leaves out the clipped part of a cell
    for light in world.lights:
        position = _floats(light.position)
        paths = lifted - position[:, None]
        squared = _dot(paths, paths)
        directions = paths / np.sqrt(squared + 1e-9)
        beam = np.maximum(_floats(light.aim) @ directions, 1e-3) ** light.focus + 0.03
        # A broad source reaches part of the way into shadows.
        shade = (cast(position, paths, solids, 1.0)[1] >= 0) * np.float32(min(1, rng.uniform(0, 5)))
        arriving = light.power * beam / (squared + 0.3) * (1 - shade)
        lambert = arriving * np.maximum(-_dot(directions, normals), 0)
        falling[light.circuit] += lambert + bounce * light.power / (squared + 4) / (1 + light.focus / 2)
        highlight = gloss * lambert * np.exp(np.maximum(shine * (-_dot(directions, mirrored) - 1), -20))
        direct[light.circuit] += highlight + _glare(light, eye, rays, solids, core, haze)

    typical = float(np.median(falling.sum(0)[~sky])) if not sky.all() else 1.0
    falling[Circuit.SKY] += world.ambient * typical * (0.65 + rng.uniform(0, 0.5) * (normals[1] - 0.3))
    falling *= ~sky
    clouds = resize(rng.normal(0, 0.3 * rng.random(), (7, 4)), (height, width)).ravel()
    direct[Circuit.SKY] += (
        sky * np.exp(clouds - rng.uniform(0, 2) * rays[1]) * world.ambient * typical * rng.uniform(0.05, 0.8)
    )
    seen = falling[:, None] * colour + direct[:, None]
    if rng.random() < 0.4:  # the sky in view need not be the colour of the whole sky
        drift = rng.normal(0, 0.5) * rays[1] + rng.normal(0, 0.15)
        seen[Circuit.SKY] *= np.exp(sky * drift * _floats([[1], [0], [-1]]))
    seen[Circuit.WINDOWS] += colour * (glow * ~sky * typical**0.5 * 0.6)

    def pixels(samples: Array) -> Array:
        grid = samples.astype(np.float32, copy=False).reshape(*samples.shape[:-1], height, width)
        rows = grid[..., ::2, :] + grid[..., 1::2, :]
        return (rows[..., ::2] + rows[..., 1::2]) / 4

    # Glare counts as light, weighed against a mid-grey surface, so that halos come out neutral.
    return Layers(pixels(seen), pixels(falling + 4 * direct), pixels(sky), pixels((glow > 0) & ~sky))
