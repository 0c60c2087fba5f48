"""People with their hair, hats, glasses, bodies and hands, and the clutter around them."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from face3d.core.names import ANATOMICAL
from face3d.core.transform import apply, compose
from face3d.dense.head_model import HeadModel, Material
from face3d.training.simulator.covers import COVERS, draw_cover, with_nose_cut
from face3d.training.simulator.meshes import Mesh, draw_object, draw_wall, random_pose
from face3d.training.simulator.people import Person, Traits, draw_person, hair_color

Shape = tuple[np.ndarray, np.ndarray]
_NECK = np.array([0.0, -110.0, -130.0])


@dataclass(frozen=True, eq=False)
class Props:
    """Vertices and triangles that fit the mean head. Hands are centred on the origin."""

    hair: list[Shape] = field(default_factory=list)
    hats: list[Shape] = field(default_factory=list)
    glasses: list[Shape] = field(default_factory=list)
    bodies: list[Shape] = field(default_factory=list)
    hands: list[Shape] = field(default_factory=list)


def bare(model: HeadModel, person: Person) -> Mesh:
    """Return a person's head alone."""
    return Mesh.joined([Mesh(person.vertices, model.triangles, person.colors, person.material)])


def mean_to_person(model: HeadModel, person: Person) -> np.ndarray:
    """Return the (4, 4) affine map that fits what the mean head wears to a person's."""
    upper = _upper_skin(model)
    affine = np.linalg.lstsq(np.c_[model.mean[upper], np.ones(len(upper))], person.vertices[upper])[0]
    return np.vstack([affine.T, [0, 0, 0, 1]])


def _upper_skin(model: HeadModel) -> np.ndarray:
    return np.flatnonzero((model.mean[:, 1] > 0) & (model.material == Material.SKIN))[::20]


def dressed(model: HeadModel, props: Props, person: Person, rng: np.random.Generator) -> Mesh:
    """Return a person's head with some of hair, a hat, glasses, a body, and a hand or thing near the face."""
    meshes = [bare(model, person)]
    fitting, skin = mean_to_person(model, person), np.median(person.colors[_upper_skin(model)], axis=0)

    def add(
        shapes: list[Shape], share: float, pose: np.ndarray, color: np.ndarray, material: Material
    ) -> None:
        if shapes and rng.random() < share:
            shape = shapes[rng.integers(len(shapes))]
            meshes.append(Mesh.plain(*shape, color, material).moved(fitting @ pose))

    def nudge(mm: float) -> np.ndarray:
        return compose(np.eye(3), rng.normal(0, mm, 3))

    add(props.hair, 0.55, nudge(3), hair_color(rng), Material.HAIR)
    add(props.hats, 0.07, nudge(4), rng.uniform(10, 200, 3), Material.OTHER)
    add(props.glasses, 0.1, nudge(1.2), rng.uniform(5, 90, 3), Material.GLASSES)
    turn = Rotation.from_euler("yxz", rng.normal(0, (25, 10, 6)), degrees=True).as_matrix()
    add(props.bodies, 0.7, compose(turn, _NECK - turn @ _NECK), rng.uniform(10, 240, 3), Material.OTHER)
    near_face = rng.uniform((-85, -130, -25), (85, 50, 50))
    add(
        props.hands,
        0.08,
        random_pose(rng, near_face + np.sign(near_face) * (35, 20, 0)),
        skin,
        Material.OTHER,
    )
    if rng.random() < 0.04:
        meshes.append(draw_object(rng, rng.uniform(10, 35)).moved(random_pose(rng, near_face)))
    return Mesh.joined(meshes)


def covered(scene: Mesh, model: HeadModel, person: Person, kind: str, rng: np.random.Generator) -> Mesh:
    """Add one of `covers.COVERS` to a scene of this person."""
    adult = person.scaled(1 / person.size)
    cover = draw_cover(bare(model, adult), adult.landmarks, kind, rng)
    return Mesh.joined([scene, cover.moved(compose(np.eye(3), scale=person.size))])


def draw_subject(
    model: HeadModel, props: Props, rng: np.random.Generator, covers: float, unusual: float = 0.75
) -> tuple[Person, Mesh]:
    """Draw a person to train on, and their scene. These shares are covered or cut, and unusual."""
    person = draw_person(model, rng, Traits(unusual=rng.random() < unusual))
    scene = dressed(model, props, person, rng)
    if rng.random() > covers:
        return person, scene
    kind = rng.choice([*COVERS, "hand", "cut"], p=[0.2, 0.06, 0.15, 0.26, 0.08, 0.05, 0.09, 0.11])
    if kind == "cut":
        return person, with_nose_cut(scene, person.landmarks, rng)
    if kind == "hand":
        if not props.hands:
            return person, scene
        hand = Mesh.plain(*props.hands[rng.integers(len(props.hands))], person.colors[4], Material.OTHER)
        turn = Rotation.from_euler("zxy", rng.normal(0, (120, 12, 12)), degrees=True).as_matrix()
        flat = np.linalg.svd(hand.vertices, full_matrices=False)[2]
        place = person.landmarks[rng.integers(len(ANATOMICAL))] + rng.normal((0, -25, 18), (20, 15, 5))
        return person, Mesh.joined([scene, hand.moved(compose(turn @ flat, place))])
    return person, covered(scene, model, person, str(kind), rng)


def clutter(props: Props, rng: np.random.Generator, reach: float, keep_clear: float = 0.0) -> Mesh:
    """Return a wall, hands and objects, within `reach` of the origin but beyond `keep_clear`."""
    tilt = Rotation.from_euler("xy", rng.normal(0, 25, 2), degrees=True).as_matrix()
    meshes = [draw_wall(rng, compose(tilt, apply(compose(tilt), np.array([0, 0, -1.1 * reach]))), 2 * reach)]
    for _ in range(rng.integers(4, 14)):
        size, place = (
            float(np.exp(rng.uniform(np.log(25), np.log(200)))),
            rng.uniform(-1, (1, 1, 0.1)) * reach,
        )
        if not keep_clear or np.linalg.norm(place[:2]) > keep_clear + size:
            thing = draw_object(rng, size)
            if props.hands and rng.random() < 0.2:
                vertices, triangles = props.hands[rng.integers(len(props.hands))]
                thing = Mesh.plain(
                    vertices * rng.uniform(0.7, 2.5), triangles, (200, 160, 140), Material.OTHER
                )
            meshes.append(thing.moved(random_pose(rng, place)))
    return Mesh.joined(meshes)
