import numpy as np
import pytest

from face3d.core.names import INDEX
from face3d.training.simulator.actors import Actor
from face3d.training.simulator.depth_cameras import facing_camera
from face3d.training.simulator.multipath import Reflectors, draw_reflectors, with_multipath

POSE = facing_camera(np.eye(3), (0, 0, 900))


def test_a_bounce_lengthens_the_depth_by_its_share_of_the_light():
    wall, pose = np.full((5, 5), -1000, np.float32), np.diag([1.0, -1, -1, 1])
    pose[2, 3] = 1000
    # The patch lies before the wall and below it, and both the camera and the wall see it.
    normal = np.array([0, np.cos(0.3), np.sin(0.3)])
    patch = Reflectors(np.array([[0.0, -40, 30]]), normal[None], np.array([2000.0]))
    way = np.hypot(970, 40)
    lit = normal @ (0, 40, 970) / way * (1000 / way) ** 2
    share = lit * 2000 * (normal @ (0, 0.8, -0.6)) * 0.6 / (np.pi * 50**2)
    longer_mm = share / (1 + share) * (way + 50 - 1000) / 2
    assert longer_mm > 0.2
    assert wall - with_multipath(wall, 2.0, patch, pose) == pytest.approx(longer_mm, rel=0.01)


def test_multipath_makes_a_nose_seem_higher():
    rng, (rows, columns) = np.random.default_rng(0), np.indices((81, 81)) - 40
    nose = np.float32(25 * np.exp(-(rows**2 + columns**2) / 200) - 900)
    bent = np.array([with_multipath(nose, 1.0, draw_reflectors(rng), POSE) for _ in range(10)])
    assert (bent <= nose + 1e-3).all()
    assert (nose - bent)[:, 50, 40].mean() > (nose - bent)[:, 30, 40].mean() + 1


@pytest.mark.parametrize("squint", [0, 0.7])
def test_a_blinks_weight_is_the_share_of_any_eye_that_it_shuts(simulator, squint):
    names = simulator.model.expression_names
    for _ in range(4):
        actor, gaps = Actor.draw(simulator.model, simulator.rng), []
        for blink in (0, 0.5, 1):
            points = actor.posed(
                blink * (names == "eyeBlink_L") + squint * (names == "eyeSquint_L")
            ).landmarks
            gaps.append(points[INDEX["palpebrale_superius_l"], 1] - points[INDEX["palpebrale_inferius_l"], 1])
        assert gaps[1:] == pytest.approx([gaps[0] / 2, 0], abs=0.3)
