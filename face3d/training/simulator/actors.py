"""One simulated person in any expression, looking anywhere."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from face3d.core.names import INDEX
from face3d.core.transform import rotation_of
from face3d.dense.head_model import HeadModel, Material
from face3d.shape.parts import EYE_RADIUS_MM
from face3d.training.simulator.deformities import ramp
from face3d.training.simulator.expressions import draw_expression
from face3d.training.simulator.people import Person, Traits, draw_person

_BALL_MM = 15.5
_IRISES = np.array([(45, 30, 22), (95, 62, 38), (105, 105, 75), (105, 125, 145), (135, 135, 135)])
_ONE_SIDED = ("eyeBlink", "mouthSmile", "browOuterUp", "browInnerUp", "browDown", "mouthUpperUp", "eyeSquint")
_FORWARD = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Actor:
    """A person at rest, with painted eyes that can turn.

    Attributes
    ----------
    model : HeadModel
    neutral : Person
    eyeballs : two index arrays
        The right eye's vertices, then the left's.
    centres : (2, 3) array
        The middles of the eyeballs.
    """

    model: HeadModel
    neutral: Person
    eyeballs: tuple[np.ndarray, np.ndarray]
    centres: np.ndarray

    @classmethod
    def draw(cls, model: HeadModel, rng: np.random.Generator, traits: Traits | None = None) -> Self:
        """Draw a person, whose mouth is neutral and whose eyes are open whatever the traits say."""
        person = draw_person(model, rng, replace(traits or Traits(), mouth="neutral", eyes="open"))
        is_eye, colors = model.material == Material.EYE, person.colors.copy()
        right, left = (np.flatnonzero(is_eye & (side * model.mean[:, 0] > 0)) for side in (-1, 1))
        iris = _IRISES[rng.integers(len(_IRISES))] * rng.uniform(0.4, 1.1) * colors.mean() / 160
        white = np.array([215, 200, 190]) * rng.uniform(0.5, 1.05) * (colors.mean() / 160) ** 0.6
        iris_mm, pupil_mm = rng.uniform((5.3, 1.2), (6.7, 3.2))
        centres = []
        for ball in (right, left):
            shape = model.mean[ball]
            off_axis = np.linalg.norm(shape[:, :2] - shape[shape[:, 2].argmax(), :2], axis=1)[:, None]
            inner = iris + (12 - iris) * ramp(off_axis, pupil_mm + 0.4, pupil_mm - 0.4)
            colors[ball] = white + (inner - white) * ramp(off_axis, iris_mm + 0.5, iris_mm - 0.5)
            centres.append(person.vertices[ball[shape[:, 2].argmax()]] - _BALL_MM * person.size * _FORWARD)
        colors[model.material == Material.MOUTH] *= rng.uniform(1, 4.5)  # they were dimmed for closed lips
        return cls(model, replace(person, colors=colors), (right, left), np.array(centres))

    def posed(self, weights: np.ndarray, gaze: np.ndarray = _FORWARD) -> Person:
        """Return the person with these weights of the model's shapes, looking along a (3,) unit vector.

        A blink's weight is the share of the eye's opening that it closes, so 1 shuts large eyes and small.
        """
        person, blinks = self.neutral, np.char.startswith(self.model.expression_names, "eyeBlink")
        opened, closed = (self._landmarks(self._vertices(np.where(blinks, shut, weights))) for shut in (0, 1))
        for side in "rl":
            gap, left = (_opening(points, side) for points in (opened, closed))
            is_blink = self.model.expression_names == f"eyeBlink_{side.upper()}"
            weights = np.where(is_blink, weights * max(gap / (gap - left), 0), weights)
        vertices = self._vertices(weights)
        # The cornea shows the pupil as if it lay on a smaller ball.
        axis = np.cross(_FORWARD, gaze)
        turn = rotation_of(axis, np.arcsin(np.linalg.norm(axis) * EYE_RADIUS_MM / _BALL_MM))
        for ball, centre in zip(self.eyeballs, self.centres, strict=True):
            vertices[ball] = (person.vertices[ball] - centre) @ turn.T + centre
        return replace(person, vertices=vertices.astype(np.float32), landmarks=self._landmarks(vertices))

    def _vertices(self, weights: np.ndarray) -> np.ndarray:
        person, used = self.neutral, np.flatnonzero(weights)
        return person.vertices + person.size * np.tensordot(weights[used], self.model.expression[used], 1)

    def _landmarks(self, vertices: np.ndarray) -> np.ndarray:
        model, person = self.model, self.neutral
        brow = model.brow_corners[0], model.brow_weights[0]
        before, after = (model.anatomy.landmarks(v / person.size, *brow) for v in (person.vertices, vertices))
        return person.landmarks + person.size * (after - before)

    def pupils(self, gaze: np.ndarray) -> np.ndarray:
        """Return the (2, 3) places, right then left, where the pupils appear."""
        across = EYE_RADIUS_MM * gaze[:2]
        return self.centres + self.neutral.size * np.r_[across, np.sqrt(_BALL_MM**2 - across @ across)]


def _opening(landmarks: np.ndarray, side: str) -> float:
    return (
        landmarks[INDEX[f"palpebrale_superius_{side}"], 1]
        - landmarks[INDEX[f"palpebrale_inferius_{side}"], 1]
    )


def draw_performance(rng: np.random.Generator, names: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw the weights of the shapes of these names, and a (3,) gaze. Sides and parts often act alone."""
    eyes = str(rng.choice(["open", "narrow", "closed"], p=[0.6, 0.2, 0.2]))
    weights = draw_expression(rng, names, eyes=eyes)
    for stem in _ONE_SIDED:
        sides = np.flatnonzero(np.char.startswith(names, stem))
        if rng.random() < 0.22:
            weights[sides if rng.random() < 0.6 else rng.choice(sides)] = rng.uniform(0, 1.05)
    stray = rng.choice(np.flatnonzero(np.char.startswith(names, "mouth") | np.char.startswith(names, "jaw")))
    weights[stray] += rng.uniform(0, 0.6) * (rng.random() < 0.4 and names[stray] != "mouthClose")
    x, y = np.clip(rng.normal(0, (0.25, 0.15)), (-0.55, -0.4), (0.55, 0.3))
    # The lids go with the eyes.
    weights[np.char.startswith(names, "eyeLookUp")] = max(y, 0) / 0.5
    weights[np.char.startswith(names, "eyeLookDown")] = max(-y, 0) / 0.6
    for side in "RL":  # and a lid that is shut stays shut
        is_lid = np.isin(names, [f"{stem}_{side}" for stem in ("eyeWide", "eyeLookUp", "eyeLookDown")])
        weights[is_lid] *= max(1 - weights[names == f"eyeBlink_{side}"].item(), 0)
    return weights, np.array([x, y, np.sqrt(1 - x * x - y * y)])
