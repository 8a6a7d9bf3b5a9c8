"""Outlines of what stands against a sky or a wall, drawn flat. Lengths are shares of the frame; y runs down."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw

from nightcc_cli.runtime.arrays import Array, resize

Rng = np.random.Generator
_OVERSAMPLING = 3


class Outline:
    def __init__(self, size: int, horizon: float) -> None:
        self._size, self._side, self.horizon = size, size * _OVERSAMPLING, horizon
        self._image = Image.new("L", (self._side, self._side))
        self._draw = ImageDraw.Draw(self._image)
        self.polygon([0, 1, 1, 0], [horizon, horizon, 2, 2])

    def polygon(self, x: Array | list[float], y: Array | list[float]) -> None:
        self._draw.polygon((np.column_stack([x, y]) * self._side).ravel().tolist(), 255)

    def upright(self, x: float, half_width: float, height: float, taper: float = 0) -> None:
        narrow, top = half_width * (1 - taper), self.horizon - height
        self.polygon([x - half_width, x - narrow, x + narrow, x + half_width], [self.horizon, top, top, self.horizon])

    def blob(self, x: float, y: float, radius: float) -> None:
        self._draw.ellipse([(x - radius) * self._side, (y - 1.5 * radius) * self._side,
                            (x + radius) * self._side, (y + 1.5 * radius) * self._side], 255)  # fmt: skip

    def line(self, start: Array, end: Array, width: float) -> None:
        self._draw.line((np.append(start, end) * self._side).tolist(), 255, max(1, round(width * self._side)))

    def open_share(self) -> Array:
        """size x size: how much of each pixel is not covered."""
        return 1 - resize(np.asarray(self._image), (self._size, self._size)) / 255


def _ridge(rng: Rng, outline: Outline) -> None:
    x, rough = np.linspace(0, 1, 64), rng.uniform(0.8, 1.5)
    heights = sum(np.interp(x, np.linspace(0, 1, n), rng.normal(0, (3 / n) ** rough, n)) for n in (3, 7, 17, 40))
    outline.polygon([0, *x, 1], [2, *(outline.horizon - np.abs(heights + 1) * 0.2 * rng.random() ** 2), 2])


def _buildings(rng: Rng, outline: Outline) -> None:
    width, height = 10 ** rng.uniform(-1.8, -0.8), rng.uniform(0.05, 0.55)
    for _ in range(rng.integers(1, int(3 + 0.7 / width))):
        taper = rng.random() * (rng.random() < 0.2)
        outline.upright(rng.random(), width * rng.uniform(0.4, 1.6), height * rng.uniform(0.2, 1.3), taper)


def _conifers(rng: Rng, outline: Outline) -> None:
    tallest = rng.uniform(0.06, 0.6)
    for height in tallest * rng.uniform(0.3, 1, rng.integers(1, 25)):
        outline.upright(rng.random(), height * rng.uniform(0.05, 0.17), height, 1)


def _crowns(rng: Rng, outline: Outline) -> None:
    for _ in range(rng.integers(1, 5)):
        x, radius = rng.random(), rng.uniform(0.03, 0.16)
        outline.upright(x, radius / 12, 2 * radius)
        for across, up in rng.normal(0, radius / 2, (rng.integers(6, 30), 2)):
            outline.blob(x + across, outline.horizon - 2 * radius + 1.3 * up, radius * rng.uniform(0.1, 0.4))


def _bare_trees(rng: Rng, outline: Outline) -> None:
    def branch(start: Array, angle: float, length: float, depth: int) -> None:
        end = start + length * np.array([0.67 * np.sin(angle), -np.cos(angle)])
        outline.line(start, end, length / 12)
        for side in (-1, 1) if depth else ():
            branch(end, angle + side * rng.uniform(0.15, 0.7), length * rng.uniform(0.6, 0.85), depth - 1)

    for _ in range(rng.integers(1, 3)):
        branch(np.array([rng.random(), outline.horizon]), rng.normal(0, 0.15), rng.uniform(0.08, 0.3), 4)


def _things(rng: Rng, outline: Outline) -> None:
    for _ in range(rng.integers(1, 5)):
        x, height = rng.random(), rng.uniform(0.1, 0.5)
        outline.upright(x, height * rng.uniform(0.1, 0.5), height, rng.uniform(-0.2, 0.4))
        if rng.random() < 0.4:  # a head
            outline.blob(x, outline.horizon - height * 1.1, height / 8)


def _subject(rng: Rng, outline: Outline) -> None:
    """One thing or person, close enough to fill much of the frame."""
    x, half_width, height = rng.uniform(0.2, 0.8), rng.uniform(0.1, 0.3), rng.uniform(0.3, 0.9)
    if rng.random() < 0.35:  # shoulders and a head
        height *= 0.5
        outline.blob(x, outline.horizon - height - 0.6 * half_width, 0.55 * half_width)
    outline.upright(x, half_width, height, rng.uniform(-0.1, 0.4))


Shapes = dict[Callable[[Rng, Outline], None], float]  # each with its chance
OUTDOORS: Shapes = {_ridge: 0.6, _buildings: 0.4, _conifers: 0.25, _crowns: 0.25, _bare_trees: 0.15, _things: 0.08}
BEFORE_A_WALL: Shapes = {_things: 0.6, _buildings: 0.15, _crowns: 0.08}
BEFORE_A_VIEW: Shapes = {_subject: 0.8, _things: 0.4, _buildings: 0.1, _crowns: 0.08}


def skyline(rng: Rng, size: int, horizon: float, shapes: Shapes) -> Array:
    """size x size: the share of each pixel in which the backdrop shows."""
    outline = Outline(size, horizon)
    for draw, chance in shapes.items():
        if rng.random() < chance:
            draw(rng, outline)
    return outline.open_share()
