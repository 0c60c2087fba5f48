"""Furnished rooms without faces, in millimetres with y up. The middle of the view is at the origin."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from face3d.core.grid import mesh_of_grid
from face3d.core.transform import compose
from face3d.dense.head_model import Material
from face3d.training.simulator.meshes import Mesh, draw_object, draw_wall, random_pose
from face3d.training.simulator.scanners import view_rotation
from face3d.training.simulator.scenes import Props

_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T - 0.5
_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_BOX_TRIANGLES = np.r_[_SIDES[:, :3], _SIDES[:, [0, 2, 3]]]


def draw_room(props: Props, rng: np.random.Generator, reach: float) -> Mesh:
    """Return a floor or table top, a wall, and things that stand within `reach` of the origin."""
    floor = -reach * rng.uniform(0.1, 0.7)
    meshes = [draw_wall(rng, compose(view_rotation(0, 90), (0, floor, 0)), rng.uniform(1, 2.5) * reach)]
    if rng.random() < 0.75:
        wall = compose(view_rotation(rng.normal(0, 25)), (0, 0, -rng.uniform(0.5, 1.5) * reach))
        meshes.append(draw_wall(rng, wall, 2.5 * reach))
    small: list[Callable[[np.random.Generator], Mesh]] = [_vessel, _vessel, _carton, _thing]
    large = [_shelves, _chair, _stairs, _plant, lambda rng: _body(props, rng)]
    makers = small + 2 * large * (reach > 600) + large * (reach > 400)
    for _ in range(rng.integers(4, 12)):
        lift = rng.uniform(0, reach) * (rng.random() < 0.3)
        place = rng.uniform(-0.8, 0.8) * reach, floor + lift, rng.uniform(-0.6, 0.4) * reach
        turn = view_rotation(rng.uniform(0, 360), *rng.normal(0, 40, 2) * (rng.random() < 0.2))
        meshes.append(makers[rng.integers(len(makers))](rng).moved(compose(turn, place)))
    return Mesh.joined(meshes)


def _painted(vertices: np.ndarray, triangles: np.ndarray, rng: np.random.Generator) -> Mesh:
    return Mesh.plain(vertices, triangles, rng.uniform(10, 245, 3), Material.OTHER)


def _box(sides: ArrayLike, centre: ArrayLike, rng: np.random.Generator) -> Mesh:
    return _painted(_CORNERS * np.asarray(sides) + np.asarray(centre), _BOX_TRIANGLES, rng)


def _carton(rng: np.random.Generator) -> Mesh:
    sides = np.exp(rng.uniform(np.log((20, 50, 60)), np.log(380)))
    return _box(sides, (0, sides[1] / 2, 0), rng)


def _thing(rng: np.random.Generator) -> Mesh:
    size = rng.uniform(40, 200)
    return draw_object(rng, size).moved(random_pose(rng, (0, 0.6 * size, 0)))


def _vessel(rng: np.random.Generator) -> Mesh:
    """Turn a bottle, cup, bowl or vase."""
    along, around = np.meshgrid(np.linspace(0, 1, 14), np.linspace(0, 2 * np.pi, 25))
    radii = rng.uniform(30, 110) * np.r_[1, rng.uniform((0.8, 0.6, 0.2), 1.4)] ** rng.choice([0.1, 1])
    radius = np.interp(along, np.linspace(0, 1, 4), radii)
    points = np.dstack([radius * np.cos(around), along * rng.uniform(50, 330), radius * np.sin(around)])
    points[..., 2] *= rng.choice([1, rng.uniform(0.4, 1)])
    return _painted(*mesh_of_grid(points, np.inf), rng)


def _shelves(rng: np.random.Generator) -> Mesh:
    width, spacing, depth = rng.uniform((400, 200, 200), (1100, 450, 450))
    levels = spacing * np.arange(rng.integers(2, 6))
    boards = [_box((width, 25, depth), (0, level, 0), rng) for level in levels]
    walls = [_box((20, levels[-1], depth), (x * width, levels[-1] / 2, 0), rng) for x in (-0.5, 0.5)]
    things = [
        (_carton if rng.random() < 0.6 else _vessel)(rng).moved(compose(np.eye(3), (x, level, 0), 0.7))
        for level in levels
        for x in rng.uniform(-0.4, 0.4, rng.integers(4)) * width
    ]
    return Mesh.joined(boards + walls + things)


def _chair(rng: np.random.Generator) -> Mesh:
    side, height, leg = rng.uniform((350, 400, 20), (600, 720, 60))
    legs = [_box((leg, height, leg), (x * side, height / 2, z * side), rng) for x, _, z in _CORNERS[:6]]
    back = draw_object(rng, 0.6 * side).moved(compose(np.diag([1, 1, 0.25]), (0, height + 280, -side / 2)))
    return Mesh.joined([*legs, _box((side, 2 * leg, side), (0, height, 0), rng), back])


def _stairs(rng: np.random.Generator) -> Mesh:
    """Make a row of slats: steps, banisters, a radiator or a blind."""
    sides, rising = np.exp(rng.uniform(np.log((400, 15, 15)), np.log((1100, 90, 300)))), rng.random() < 0.6
    step = np.array([0, sides[1] + rng.uniform(30, 180), -sides[2] * rng.random()])
    order, twist = [0, 1, 2] if rising else [1, 0, 2], rng.normal(0, 8) * rising
    return Mesh.joined(
        [
            _box(sides[order], (n * step + (sides[0] / 2, 0, 0))[order], rng).moved(
                compose(view_rotation(n * twist))
            )
            for n in range(rng.integers(4, 11))
        ]
    )


def _plant(rng: np.random.Generator) -> Mesh:
    spread, size = rng.uniform((80, 30), (250, 90))
    places = rng.normal((0, 300 + 2 * spread, 0), (spread, 1.5 * spread, spread), (rng.integers(8, 25), 3))
    leaves = [_box(size * np.array([2, 1.2, 0.05]), 0, rng).moved(random_pose(rng, at)) for at in places]
    return Mesh.joined([_vessel(rng), *leaves])


def _body(props: Props, rng: np.random.Generator) -> Mesh:
    """Return shoulders and arms without a head, or a hand."""
    if not (shapes := props.bodies + props.hands):
        return _thing(rng)
    vertices, triangles = shapes[rng.integers(len(shapes))]
    return _painted(vertices - (0, vertices[:, 1].min(), 0), triangles, rng)
