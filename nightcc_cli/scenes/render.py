"""Ray-cast a world into one layer a circuit, so that it can be relit with any lamps for almost nothing."""

from dataclasses import dataclass

import numpy as np

from nightcc_cli.arrays import Array, resize
from nightcc_cli.colour.spaces import REFERENCE
from nightcc_cli.scenes.rays import cast
from nightcc_cli.scenes.world import Circuit, Light, World

_SRGB_TO_BALANCED = np.linalg.inv(REFERENCE.balanced_to()).astype(np.float32)
_FAR = 2000.0


@dataclass
class Layers:
    """A scene as each circuit alone would light it with a white lamp. Colour is daylight-balanced reference RGB."""

    seen: Array  # circuits x 3 x H x W
    falling: Array  # circuits x H x W: how much of each circuit's light reaches the pixel
    sky: Array  # H x W, 0..1
    glowing: Array  # H x W, 0..1: windows and signs


def noise_textures(rng: np.random.Generator, count: int = 32) -> Array:
    """Blotchy stand-ins for photographs, count x 64 x 64 x 3."""

    def octave(cells: int) -> Array:
        return resize(rng.normal(0, 0.4, (cells, cells, 1)) + rng.normal(0, 0.08, (cells, cells, 3)), (64, 64))

    return np.stack([np.exp(octave(4) + octave(12) + octave(64) - 1.5) for _ in range(count)])


def _floats(values: object) -> Array:
    return np.array(values, np.float32)


def _dot(a: Array, b: Array) -> Array:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _view_rays(world: World, height: int, width: int, aspect: float) -> Array:
    yaw, pitch = world.yaw, world.pitch
    forward = _floats([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
    right = _floats([np.cos(yaw), 0, -np.sin(yaw)])
    half_width = world.half_width * min(1, aspect)
    across = _floats(np.tile(np.linspace(-1, 1, width), height) * half_width)
    upward = _floats(np.repeat(np.linspace(1, -1, height), width) * half_width / aspect)
    rays = forward[:, None] + right[:, None] * across + np.cross(forward, right)[:, None] * upward
    return rays / np.sqrt(_dot(rays, rays))


def _normals(offsets: Array, half_sizes: Array, rounded: Array) -> Array:
    local = offsets / half_sizes
    normals = np.where(rounded > 0, local / half_sizes, local * (np.abs(local) >= np.abs(local).max(0)))
    return normals / np.sqrt(_dot(normals, normals) + 1e-20)


def _surfaces(world: World, hit: Array, offsets: Array, normals: Array, textures: Array) -> tuple[Array, Array, Array]:
    """Colour (3 x N), glow and gloss at each hit."""
    materials = [solid.material for solid in world.solids]

    def per_pixel(name: str) -> Array:
        return _floats([getattr(material, name) for material in materials]).T.take(hit, -1)

    u = np.where(np.abs(normals[0]) > 0.7, offsets[2], offsets[0])
    v = np.where(np.abs(normals[1]) > 0.7, offsets[2], -offsets[1])
    pictures = textures[[material.texture % len(textures) for material in materials]].astype(np.float32) + 1e-3
    pictures *= 0.25 / pictures.mean((1, 2, 3), keepdims=True)
    side, size = pictures.shape[1], per_pixel("texture_size")
    column, row = (
        np.abs((x / size - 0.5) * side % (2 * side) - side).astype(np.int32).clip(0, side - 1) for x in (u, v)
    )
    picture = np.minimum(pictures.reshape(-1, 3).take((hit * side + row) * side + column, 0).T, 1)
    plain = _SRGB_TO_BALANCED @ per_pixel("srgb") * (4 * picture[1]) ** per_pixel("grain")
    colour = plain + (picture - plain) * per_pixel("picture")

    cell = np.stack([u, v]) / per_pixel("panel_period")
    within, frame = cell - np.floor(cell), per_pixel("panel_frame")
    beyond = within - per_pixel("panel_share")
    panel = ((within >= frame) & (beyond < -frame)).all(0)
    colour = np.where((beyond < 0).all(0), np.float32(0.55), colour)
    luck = np.abs(np.sin(np.floor(cell[0]) * 12.99 + np.floor(cell[1]) * 78.23 + hit.astype(np.float32))) * 437.58 % 1
    lit = panel & (luck < per_pixel("panels_lit"))
    colour = np.where(panel, _SRGB_TO_BALANCED @ per_pixel("panel_srgb"), colour)
    colour = np.where(lit, 0.3 + 0.6 * picture, colour)
    return np.minimum(colour, 0.95), per_pixel("glow") + lit * (0.2 + 2 * (luck * 97 % 1) ** 2), per_pixel("gloss")


def _glare(light: Light, eye: Array, rays: Array, solids: Array, haze: float) -> Array | float:
    """The lamp itself and its halo, if the eye can see it."""
    towards = _floats(light.position) - eye
    if not light.bulb or cast(eye, towards[:, None].copy(), solids, 0.98)[1][0] >= 0:
        return 0.0
    distance = float(np.linalg.norm(towards))
    off_axis = np.maximum(2 - 2 * (towards / distance) @ rays, 0) * (distance / light.bulb) ** 2
    return min(light.power, 40) * ((off_axis < 1) + haze / (1 + off_axis) ** 1.25)


def render(world: World, rng: np.random.Generator, textures: Array, shape: tuple[int, int], aspect: float) -> Layers:
    """Render at `shape` a view whose true width over height is `aspect`, with four rays a pixel."""
    height, width = 2 * shape[0], 2 * shape[1]
    eye, rays = _floats(world.eye), _view_rays(world, height, width, aspect)
    solids = _floats([(*solid.centre, *solid.half_size, solid.rounded) for solid in world.solids])
    reach, hit = cast(eye, rays, solids, _FAR)
    sky, hit = hit < 0, np.maximum(hit, 0)
    points, struck = eye[:, None] + rays * reach, solids.T.take(hit, 1)
    normals = _normals(points - struck[:3], struck[3:6], struck[6])
    colour, glow, gloss = _surfaces(world, hit, points - struck[:3], normals, textures)
    mirrored = rays - 2 * _dot(rays, normals) * normals

    falling, direct = np.zeros((2, len(Circuit), len(hit)), np.float32)
    bounce, haze, shine = 0.01 + 0.1 * rng.random() ** 2, 0.12 * rng.random() ** 2, rng.uniform(8, 80)
    for light in world.lights:
        position = _floats(light.position)
        paths = points + 0.02 * normals - position[:, None]
        squared = _dot(paths, paths)
        directions = paths / np.sqrt(squared + 1e-9)
        beam = np.maximum(_floats(light.aim) @ directions, 1e-3) ** light.focus + 0.03
        arriving = light.power * beam / (squared + 0.3) * (cast(position, paths, solids, 1.0)[1] < 0)
        lambert = arriving * np.maximum(-_dot(directions, normals), 0)
        falling[light.circuit] += lambert + bounce * light.power / (squared + 4) / (1 + light.focus / 2)
        highlight = gloss * lambert * np.exp(np.maximum(shine * (-_dot(directions, mirrored) - 1), -20))
        direct[light.circuit] += highlight + _glare(light, eye, rays, solids, haze)

    typical = float(np.median(falling.sum(0)[~sky])) if not sky.all() else 1.0
    falling[Circuit.SKY] += world.ambient * typical * (0.65 + 0.35 * normals[1])
    falling *= ~sky
    clouds = resize(rng.normal(0, 0.3 * rng.random(), (7, 4)), (height, width)).ravel()
    direct[Circuit.SKY] += (
        sky * np.exp(clouds - rng.uniform(0, 2) * rays[1]) * world.ambient * typical * rng.uniform(0.1, 0.8)
    )
    seen = falling[:, None] * colour + direct[:, None]
    seen[Circuit.WINDOWS] += colour * (glow * ~sky * typical**0.5 * 0.6)

    def pixels(samples: Array) -> Array:
        grid = samples.astype(np.float32, copy=False).reshape(*samples.shape[:-1], height, width)
        rows = grid[..., ::2, :] + grid[..., 1::2, :]
        return (rows[..., ::2] + rows[..., 1::2]) / 4

    # Glare counts as light, weighed against a mid-grey surface, so that halos come out neutral.
    return Layers(pixels(seen), pixels(falling + 4 * direct), pixels(sky), pixels((glow > 0) & ~sky))
