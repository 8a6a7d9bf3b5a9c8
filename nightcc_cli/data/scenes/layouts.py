"""Random streets, open places, rooms, stages, close-ups, still lifes and portraits."""

import numpy as np

from nightcc_cli.data.scenes.materials import Scans, facade, marked, material, restyle
from nightcc_cli.data.scenes.world import Circuit, Light, Vector, World
from nightcc_cli.runtime.arrays import Array

Rng = np.random.Generator


def _spread(rng: Rng, low: float, high: float) -> float:
    """Uniform on a log scale."""
    return float(low * (high / low) ** rng.random())


def _side(rng: Rng) -> int:
    return 1 if rng.random() < 0.5 else -1


def _circuit(rng: Rng) -> Circuit:
    return (Circuit.SECOND, Circuit.THIRD, Circuit.ACCENT, Circuit.SECOND_ACCENT)[rng.integers(4)]


def _towards(start: Vector, end: Vector) -> Vector:
    x, y, z = np.subtract(end, start) / np.linalg.norm(np.subtract(end, start))
    return x, y, z


def _tree(rng: Rng, world: World, x: float, z: float) -> None:
    crown, trunk, leaves = rng.uniform(2, 7), rng.uniform(0, 3.5), material(rng, "tree", 3)
    world.stand(x, z, (0.3, trunk + 1, 0.3), material(rng, "earth dark"))
    for _ in range(rng.integers(1, 3)):
        size = (crown, crown * rng.uniform(0.6, 1.5), crown)
        world.stand(x + rng.normal(0, crown / 6), z + rng.normal(0, crown / 6), size, leaves, trunk, rounded=True)


def _person(rng: Rng, world: World, x: float, z: float) -> None:
    world.stand(x, z, (0.55, 1.6, 0.4), material(rng, "thing", 0.7, 0.2), rounded=True)
    world.stand(x, z, (0.22, 0.28, 0.24), material(rng, "skin"), 1.5, rounded=True)


def _street_furniture(rng: Rng, world: World, x: float, z: float) -> None:
    paint, choice = material(rng, "thing", 1.5, 0.25), rng.random()
    if choice < 0.45:  # a car
        paint.gloss, rounded = rng.random(), rng.random() < 0.3
        world.stand(x, z, (1.8, 0.8, 4.2), paint, 0.2, rounded)
        world.stand(x, z, (1.55, 0.6, 2.2), material(rng, "dark dark grey"), 0.9, rounded)
    elif choice < 0.65:
        _person(rng, world, x, z)
    else:
        world.stand(x, z, (rng.uniform(0.3, 2), rng.uniform(0.5, 2.5), rng.uniform(0.3, 2)), paint)


def _lamp_post(rng: Rng, world: World, at: Vector, circuit: Circuit, focus: float) -> None:
    x, height, z = at
    world.stand(x + 0.3, z + 0.3, (0.14, height, 0.14), material(rng, "dark grey"))
    world.lights.append(
        Light(at, circuit, height**2 * _spread(rng, 0.6, 1.6), focus=focus, bulb=rng.uniform(0.1, 0.35))
    )


def _wall_light(rng: Rng, world: World, on_wall: Vector, outward: Vector) -> None:
    """A shop window or sign that spills light, a floodlight aimed at the wall, or a bare lamp."""
    (x, y, z), choice = on_wall, rng.random()
    gap = rng.uniform(0.5, 3) if choice > 0.4 else rng.uniform(0.3, 1.5)
    at = (x + outward[0] * gap, y, z + outward[2] * gap)
    if choice < 0.4:
        sign, length = material(rng, "white", 2, 0.7), rng.uniform(1, 5)
        sign.glow = _spread(rng, 0.5, 5)
        world.stand(
            x, z, (0.2 if outward[0] else length, rng.uniform(0.6, 2.4), length if outward[0] else 0.2), sign, y - 1
        )
        circuit = Circuit.WINDOWS if rng.random() < 0.6 else _circuit(rng)
        world.lights.append(Light(at, circuit, _spread(rng, 4, 90), outward, max(0, rng.uniform(-0.7, 1.2))))
    elif choice < 0.65:
        at = (at[0], 0.4, at[2])
        aim = _towards(at, (x, rng.uniform(2, 9), z))
        world.lights.append(Light(at, _circuit(rng), _spread(rng, 15, 250), aim, rng.uniform(0.5, 4)))
    else:
        world.lights.append(Light(at, _circuit(rng), _spread(rng, 3, 80), bulb=max(0, rng.uniform(-0.15, 0.3))))


def _frontage(rng: Rng, world: World, x: float, z: float, height: float, length: float) -> None:
    """Relief on a wall that runs along z: a ground floor of its own, an awning, a door, or ledges."""
    choice = rng.random()
    if choice < 0.35:
        world.stand(x, z, (0.3, rng.uniform(0.6, 3.5), length), facade(rng))
    elif choice < 0.55:
        size = (rng.uniform(1.5, 4), 0.4, rng.uniform(0.2, 0.8) * length)
        world.stand(x, z, size, material(rng, "thing", 2, 0.2), rng.uniform(2.3, 3))
    elif choice < 0.75:
        world.stand(x, z, (0.2, 2.3, rng.uniform(1, 3)), material(rng, "thing", 1.5, 0.3))
    else:
        trim, jut = material(rng, "white stone grey dark"), rng.uniform(0.3, 2)
        for level in np.linspace(3, height, rng.integers(1, 4)):
            world.stand(x, z, (jut, 0.4, length), trim, level)


def street(rng: Rng) -> World:
    kerb, length = rng.uniform(2, 9), rng.uniform(25, 110)
    built, setback, ornate = rng.uniform(0.6, 1.2), 4 * rng.random() ** 3, rng.uniform(-0.5, 1)
    frontage, storeys = rng.uniform(0.5, 1.2), rng.uniform(10, 30)
    front = kerb + rng.uniform(1, 6)
    eye = (rng.uniform(-kerb, kerb), _spread(rng, 1, 3) if rng.random() < 0.9 else rng.uniform(4, 15), 0)
    yaw = rng.normal(0, rng.uniform(0.15, 0.65))
    world = World(eye, yaw, rng.normal(0.03, 0.11), rng.uniform(0.35, 1), _spread(rng, 0.01, 0.8))
    road, pavement = material(rng, "road", 4), material(rng, "pavement", 3)
    world.stand(0, 0, (900, 1, 900), marked(rng, road, "white " * 9 + "cream", 4) if rng.random() < 0.7 else road, -1)
    for side in (-1, 1):
        world.stand(side * (kerb + 40), 0, (80, 0.12, 400), pavement)
        z = rng.uniform(-8, 2)
        while z < length:
            depth = (rng.uniform(7, 20) + z / 4) * frontage
            if rng.random() < built:
                size, wall = (12, _spread(rng, 4, storeys), depth), front + setback * rng.random()
                world.stand(side * (wall + 6), z + depth / 2, size, facade(rng))
                if z < 30 and rng.random() < ornate:
                    _frontage(rng, world, side * wall, z + depth / 2, size[1], depth)
            else:
                _tree(rng, world, side * (front + rng.uniform(0, 5)), z + depth / 2)
            z += depth + 5 * rng.random() ** 3
    if rng.random() < 0.8:
        world.stand(rng.normal(0, 8), length + 5, (rng.uniform(20, 80), _spread(rng, 6, 35), 10), facade(rng))
    height, focus, z, mixed = rng.uniform(3.5, 9), rng.uniform(0, 1.8), rng.uniform(-8, 8), rng.uniform(0.05, 0.8)
    spacing = rng.uniform(6, 22)
    for _ in range(rng.integers(1, 9)):
        circuit = Circuit(int(rng.choice([2, 2, 2, 3, 3, 4]))) if rng.random() < mixed else Circuit.MAIN
        _lamp_post(rng, world, (_side(rng) * kerb * rng.uniform(0.7, 1.05), height, z), circuit, focus)
        z += spacing * rng.uniform(0.5, 1.3)
    for _ in range(rng.integers(0, 6)):
        side = _side(rng)
        _wall_light(rng, world, (side * front, rng.uniform(1.3, 4), _spread(rng, 4, 35)), (-side, 0, 0))
    for _ in range(rng.integers(0, 6)):
        _street_furniture(rng, world, _side(rng) * rng.uniform(0.5 * kerb, front - 0.5), _spread(rng, 4.5, 40))
    for _ in range(rng.integers(0, 4)):
        _tree(rng, world, _side(rng) * rng.uniform(kerb, front), rng.uniform(8, 50))
    if rng.random() < 0.2:  # headlights
        at = (rng.uniform(-kerb, kerb), 0.7, rng.uniform(-3, 30))
        world.lights.append(Light(at, _circuit(rng), _spread(rng, 30, 300), (0, -0.1, _side(rng)), 8, 0.1))
    return world


def open_place(rng: Rng) -> World:
    """A park, square or floodlit monument."""
    eye = (0, _spread(rng, 0.8, 3), 0)
    world = World(eye, rng.normal(0, 0.4), rng.normal(0, 0.11), rng.uniform(0.35, 1), _spread(rng, 0.01, 1))
    world.stand(0, 0, (900, 1, 900), material(rng, "land", 3, 0.1), -1)
    if rng.random() < 0.6:
        world.stand(rng.normal(0, 4), 0, (rng.uniform(2, 9), 0.03, 200), material(rng, "pavement"))
    for _ in range(rng.integers(0, 5)):
        z, width, height = _spread(rng, 7, 55), rng.uniform(8, 35), _spread(rng, 4, 22)
        x, wall = rng.normal(0, z / 2), facade(rng)
        world.stand(x, z + 5, (width, height, 10), wall)
        if rng.random() < 0.35:
            stone = material(rng, "white white stone")
            for offset in np.linspace(-width / 2, width / 2, rng.integers(3, 8)):
                world.stand(x + offset, z - 0.8, (0.8, height, 0.8), stone)
        for _ in range(rng.integers(0, 3)):
            _wall_light(rng, world, (x + rng.uniform(-0.5, 0.5) * width, rng.uniform(1.3, 4), z - 1), (0, 0, -1))
    for _ in range(rng.integers(2, 11)):
        z = _spread(rng, 7, 70)
        _tree(rng, world, rng.normal(0, 0.7 * z), z)
    for _ in range(rng.integers(0, 4)):
        _street_furniture(rng, world, rng.normal(0, 5), _spread(rng, 3.5, 25))
    for number in range(rng.integers(1, 6)):
        at = (rng.normal(0, 10), rng.uniform(3, 12), rng.uniform(-8, 40))
        _lamp_post(rng, world, at, _circuit(rng) if number and rng.random() < 0.5 else Circuit.MAIN, rng.random())
    return world


def room(rng: Rng) -> World:
    scale = _spread(rng, 1, 3)
    half, depth, height = scale * rng.uniform(1.5, 3), scale * rng.uniform(2.5, 6), rng.uniform(2.4, 3) * scale**0.6
    eye = (rng.uniform(-0.6, 0.6) * half, rng.uniform(0.9, 1.8), 0)
    world = World(eye, rng.normal(0, 0.5), rng.normal(-0.12, 0.17), rng.uniform(0.3, 0.9), _spread(rng, 0.01, 0.3))
    floor, wall = material(rng, "floor", 2, 0.1), material(rng, "wall", 3, 0.2)
    world.stand(0, 0, (99, 1, 99), marked(rng, floor, "floor", 0.6) if rng.random() < 0.3 else floor, -1)
    world.stand(0, 0, (99, 1, 99), material(rng, "white white white cream"), height)
    size: Vector
    for x, z, size in ((-half - 0.5, 0, (1, 20, 99)), (half + 0.5, 0, (1, 20, 99)), (0, depth + 0.5, (99, 20, 1))):
        world.stand(x, z, size, wall if rng.random() < 0.7 else material(rng, "wall", 3, 0.5))
    world.stand(0, -3, (99, 20, 1), wall)

    def somewhere() -> tuple[float, float]:
        return rng.uniform(-0.9, 0.9) * half, rng.uniform(0.4, 0.95) * depth

    for _ in range(rng.integers(2, 9)):
        (x, z), size = somewhere(), (_spread(rng, 0.3, 1.8), _spread(rng, 0.3, 1.8), _spread(rng, 0.3, 1.2))
        world.stand(
            x, z, size, material(rng, "thing" if rng.random() < 0.5 else "floor", 1, 0.35), 0, rng.random() < 0.2
        )
        world.stand(
            x, z, (0.25, rng.uniform(0.1, 0.5), 0.25), material(rng, "thing", 0.3, 0.3), size[1], rng.random() < 0.5
        )
    for _ in range(rng.integers(0, 3)):
        size = (rng.uniform(0.4, 2), rng.uniform(0.4, 1.3), 0.06)
        world.stand(somewhere()[0], depth, size, material(rng, "thing", 0.6, 0.9), rng.uniform(0.7, 1.5))
    if rng.random() < 0.3:
        _person(rng, world, *somewhere())
    for _ in range(rng.integers(1, 4)):
        at = (somewhere()[0], height - rng.uniform(0.2, 0.7), rng.uniform(-0.2, 0.9) * depth)
        world.lights.append(Light(at, Circuit.MAIN, height**2, focus=rng.random() ** 2, bulb=0.08))
    for _ in range(rng.integers(0, 3)):
        x, z = somewhere()
        world.lights.append(Light((x, rng.uniform(0.6, 2), z), _circuit(rng), _spread(rng, 1, 10) * scale, bulb=0.06))
    if rng.random() < 0.6:  # a window
        side, z, pane = _side(rng), rng.uniform(0, 0.8) * depth, material(rng, "white", 1.5, 0.6)
        pane.glow = _spread(rng, 1, 10)
        world.stand(side * half, z, (0.05, 1.3, 1.4), pane, 0.9)
        world.lights.append(
            Light((side * (half - 0.3), 1.6, z), Circuit.SKY, _spread(rng, 5, 50) * scale, (-side, 0, 0), 0.6)
        )
    return world


def stage(rng: Rng) -> World:
    eye = (rng.normal(0, 1), rng.uniform(0.8, 2.5), rng.uniform(-4, 2))
    world = World(eye, rng.normal(0, 0.15), rng.normal(0, 0.08), rng.uniform(0.2, 0.7), _spread(rng, 0.005, 0.1))
    world.stand(0, 0, (99, 1, 99), material(rng, "floor"), -1)
    world.stand(0, 9, (99, 40, 1), material(rng, "curtain", 4, 0.4))
    for _ in range(rng.integers(1, 6)):
        _person(rng, world, rng.normal(0, 1.5), rng.uniform(3.5, 7))
        size = (rng.uniform(0.3, 1.2), rng.uniform(0.3, 1.5), 0.6)
        world.stand(rng.normal(0, 3), rng.uniform(5, 8), size, material(rng, "thing", 1, 0.3))
    for number in range(rng.integers(2, 7)):
        at = (rng.normal(0, 4), rng.uniform(2.5, 6), rng.uniform(0, 8) if number else 0)
        aim = _towards(at, (rng.normal(0, 1.5), 1, rng.uniform(4, 8)))
        world.lights.append(
            Light(at, Circuit(int(rng.choice([1, 2, 4, 5]))), _spread(rng, 15, 60), aim, _spread(rng, 2, 25), 0.1)
        )
    return world


def close_up(rng: Rng) -> World:
    """A few things on the ground or against a wall."""
    eye = (0, rng.uniform(0.3, 1.5), 0)
    world = World(
        eye,
        rng.normal(0, 0.25),
        -0.45 * eye[1] * rng.uniform(0.3, 1.3),
        rng.uniform(0.25, 0.6),
        _spread(rng, 0.01, 0.3),
    )
    world.stand(0, 0, (99, 1, 99), material(rng, "land" if rng.random() < 0.5 else "floor", 0.8, 0.35), -1)
    world.stand(0, rng.uniform(2.3, 4), (99, 20, 1), material(rng, "facade", 1.2, 0.5))
    for _ in range(rng.integers(0, 9)):
        size = (_spread(rng, 0.1, 0.8), _spread(rng, 0.1, 1), _spread(rng, 0.1, 0.6))
        surface = material(rng, "tree" if rng.random() < 0.2 else "thing", 0.4, 0.35)
        world.stand(rng.normal(0, 0.6), rng.uniform(1.1, 2.3), size, surface, 0, rng.random() < 0.4)
    for number in range(rng.integers(1, 4)):
        at = (rng.normal(0, 2), rng.uniform(0.7, 4), rng.uniform(-2, 1.5))
        world.lights.append(Light(at, _circuit(rng) if number else Circuit.MAIN, _spread(rng, 3, 12)))
    return world


def still_life(rng: Rng) -> World:
    """Pale things before a dark cloth, under two lamps."""
    eye = (0, rng.uniform(0.3, 0.9), 0)
    world = World(eye, 0, -0.55 * eye[1] * rng.uniform(0.5, 1), rng.uniform(0.3, 0.55), _spread(rng, 0.005, 0.05))
    cloth = material(rng, "dark", 0.8)
    cloth.srgb, cloth.picture = tuple(np.multiply(cloth.srgb, rng.uniform(0.15, 1))), 0
    world.stand(0, 0, (99, 1, 99), cloth if rng.random() < 0.7 else material(rng, "floor", 0.8), -1)
    world.stand(0, rng.uniform(2.4, 3.5), (99, 20, 1), cloth)
    for _ in range(rng.integers(1, 8)):
        size = (_spread(rng, 0.12, 0.6), _spread(rng, 0.15, 0.7), _spread(rng, 0.1, 0.4))
        surface = material(rng, "white white cream pastel grey" if rng.random() < 0.7 else "thing", 0.4, 0.25)
        world.stand(rng.normal(0, 0.35), rng.uniform(1.1, 1.8), size, surface, 0, rng.random() < 0.5)
    for side, circuit in ((-1, Circuit.MAIN), (1, Circuit.SECOND if rng.random() < 0.7 else Circuit.MAIN)):
        at = (side * rng.uniform(0.5, 2), rng.uniform(0.5, 2), rng.uniform(-0.5, 0.9))
        world.lights.append(Light(at, circuit, _spread(rng, 3, 6), _towards(at, (0, 0.2, 1.4)), rng.uniform(0, 3)))
    return world


def portrait(rng: Rng) -> World:
    """People close to the camera, in a street or a room."""
    world = street(rng) if rng.random() < 0.5 else room(rng)
    world.eye, world.pitch = (world.eye[0], 1.5, 0), rng.normal(0, 0.05)
    for _ in range(rng.integers(1, 4)):
        distance, bearing = rng.uniform(0.7, 2), world.yaw + rng.normal(0, 0.25)
        _person(rng, world, world.eye[0] + distance * np.sin(bearing), distance * np.cos(bearing))
    at = (world.eye[0] + rng.normal(0, 1.5), 2.2, rng.uniform(-1.5, 0))
    world.lights.append(Light(at, Circuit.MAIN if rng.random() < 0.6 else _circuit(rng), _spread(rng, 2, 12)))
    return world


LAYOUTS = {street: 0.52, open_place: 0.15, room: 0.15, stage: 0.02, close_up: 0.04, still_life: 0.09, portrait: 0.03}


def random_world(rng: Rng, swatches_srgb: Array, scans: Scans) -> World:
    world = list(LAYOUTS)[rng.choice(len(LAYOUTS), p=list(LAYOUTS.values()))](rng)
    restyle(world, rng, swatches_srgb, scans)
    return world
