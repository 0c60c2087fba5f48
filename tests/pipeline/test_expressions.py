from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import face3d
from face3d.core.blend_shapes import BLEND_SHAPES
from face3d.core.names import INDEX
from face3d.core.transform import apply, compose, inverse_of, quaternion_of
from face3d.dense.template import load_template
from face3d.training.simulate import Traits
from face3d.training.simulator.actors import Actor
from face3d.training.simulator.deformities import bell
from face3d.training.simulator.depth_cameras import SENSORS, capture, facing_camera
from face3d.training.simulator.scanners import view_rotation
from face3d.training.simulator.scenes import bare

POSE = facing_camera(view_rotation(8), (0, 0, 560))
AHEAD = np.array([0.0, 0, 1])


class Stage:
    """One person before a camera."""

    def __init__(self, simulator):
        self.model, self.rng = simulator.model, simulator.rng
        self.actor = Actor.draw(
            self.model, self.rng, Traits("adult", condition="none", beard=False, darkness=0.1)
        )
        self.rest = self.frame(self.person())

    def person(self, gaze=AHEAD, **shapes):
        weights = np.array([shapes.get(name, 0) for name in self.model.expression_names], np.float32)
        return self.actor.posed(weights, gaze)

    def frame(self, person):
        return capture(bare(self.model, person), POSE, SENSORS["azure"], (190, 170), self.rng, color=True)

    def settled(self, **options):
        tracker = face3d.Tracker(**options)
        return tracker, [tracker.update(self.rest) for _ in range(3)][-1][0]


@pytest.fixture
def stage(simulator):
    return Stage(simulator)


def moved(face, rest, name):
    """A point's movement along the head's axes."""
    return POSE[:3, :3].T @ (face[name] - rest[name])


@pytest.mark.parametrize(
    ("shape", "weight", "point", "still"),
    [
        ("eyeBlink_L", "eyeBlinkLeft", "palpebrale_superius_l", "palpebrale_superius_r"),
        ("mouthSmile_R", "mouthSmileRight", "cheilion_r", "exocanthion_l"),
        ("browOuterUp_L", "browOuterUpLeft", "brow_mid_outer_l", "brow_mid_outer_r"),
    ],
)
def test_one_side_moves_at_once_and_alone(stage, shape, weight, point, still):
    (tracker, rest), person = stage.settled(), stage.person(**{shape: 0.9})
    (face,) = tracker.update(stage.frame(person))
    true = (person.landmarks - stage.person().landmarks)[INDEX[point]]
    assert 0.75 < moved(face, rest, point) @ true / (true @ true) < 1.25
    assert np.linalg.norm(moved(face, rest, still)) < 1
    other = weight.replace("Left", "Right") if "Left" in weight else weight.replace("Right", "Left")
    assert face.expression[weight] > 0.6 > 0.25 > face.expression[other]
    after = tracker.update(stage.rest)[0].expression
    assert max(after[name] for name in after if not name.startswith("eyeLook")) < 0.3


def test_speech_at_five_hertz_keeps_its_size(stage):
    (tracker, rest), lip = stage.settled(), "labiale_inferius"
    people = [stage.person(jawOpen=0.15 * (1 - np.cos(np.pi * n / 3))) for n in range(7)]
    found = [moved(tracker.update(stage.frame(person))[0], rest, lip)[1] for person in people]
    true = [person.landmarks[INDEX[lip], 1] for person in people]
    assert np.polyfit(true, found, 1)[0] == pytest.approx(1, abs=0.15)


def test_a_movement_that_no_expression_makes_is_followed(stage):
    (tracker, rest), person = stage.settled(), stage.person()
    pull = bell(person.vertices, person.landmarks[INDEX["cheilion_l"]], 14)[:, None] * np.float32([3, -2, 0])
    (face,) = tracker.update(stage.frame(replace(person, vertices=person.vertices + pull)))
    assert moved(face, rest, "cheilion_l")[:2] == pytest.approx([3, -2], abs=0.8)


def test_from_depth_alone_the_lids_state_larger_errors_and_there_is_no_gaze(stage):
    (_, colored), (_, blind) = stage.settled(), stage.settled(texture=False)
    assert blind.sigma_mm["palpebrale_superius_l"] > 1.3 * colored.sigma_mm["palpebrale_superius_l"]
    assert (blind.gaze, blind.pupils, blind.visible["brow_inner_l"]) == (None, None, False)
    assert colored.visible["brow_inner_l"]


def test_the_noise_of_a_dark_room_is_not_taken_for_an_image(stage):
    tracker, rest = stage.settled()
    (face,) = tracker.update(
        replace(stage.rest, color=stage.rng.integers(0, 6, stage.rest.color.shape, np.uint8))
    )
    assert face.gaze is None
    assert not face.visible["brow_inner_l"]
    assert np.linalg.norm(face.points - rest.points, axis=1).mean() < 1


def test_the_neutral_is_learnt_from_a_start_in_a_smile_that_is_then_held(stage):
    tracker, smile = face3d.Tracker(), stage.frame(stage.person(mouthSmile_L=0.8, mouthSmile_R=0.8))
    smiles = [
        tracker.update(frame)[0].expression["mouthSmileLeft"]
        for frame in [smile] * 3 + [stage.rest] * 8 + [smile] * 40
    ]
    assert min(smiles[2], smiles[-1]) > 0.55
    assert smiles[10] < 0.2


def test_a_slow_frown_is_followed_while_the_head_shakes(stage):
    tracker = face3d.Tracker()
    for n, weight in enumerate(np.r_[np.zeros(30), np.linspace(0, 1, 26)]):
        pose = facing_camera(view_rotation(12 * np.sin(n / 4)), (0, 0, 560))
        head = bare(stage.model, stage.person(browDown_L=weight, browDown_R=weight))
        (face,) = tracker.update(capture(head, pose, SENSORS["azure"], (190, 170), stage.rng, color=True))
    assert min(face.expression["browDownLeft"], face.expression["browDownRight"]) > 0.5


def brow_weights(stage, *spells):
    """The inner brows' weight at the end of each spell of (raised, frames)."""
    tracker, up = face3d.Tracker(), stage.frame(stage.person(browInnerUp_L=0.9, browInnerUp_R=0.9))
    ends = [
        [tracker.update(up if raised else stage.rest) for _ in range(count)][-1] for raised, count in spells
    ]
    return [faces[0].expression["browInnerUp"] for faces in ends]


def test_brows_that_are_held_up_for_seconds_stay_raised(stage):
    rest, held, rest_again = brow_weights(stage, (False, 90), (True, 90), (False, 5))
    assert max(rest, rest_again) < 0.1 and held > 0.5


def test_brows_that_are_high_from_the_start_are_at_rest_until_they_settle_lower(stage):
    high, _, raised = brow_weights(stage, (True, 30), (False, 300), (True, 3))
    assert high < 0.15 and raised > 0.5


def test_gaze_and_pupils_follow_the_eyes(simulator):
    angles, gaps = [], []
    for across in [(0.4, 0), (-0.3, 0.15), (0.3, -0.2), (-0.4, 0)]:
        stage, gaze = Stage(simulator), np.r_[across, np.sqrt(1 - np.dot(across, across))]
        face = face3d.landmark(stage.frame(stage.person(gaze)))
        angles.append(np.degrees(np.arccos(face.gaze @ POSE[:3, :3] @ gaze)))
        gaps.extend(np.linalg.norm(face.pupils - apply(POSE, stage.actor.pupils(gaze)), axis=1))
        outward, inward = ("Left", "Right") if across[0] > 0 else ("Right", "Left")
        assert face.expression[f"eyeLookOut{outward}"] == face.expression[f"eyeLookIn{inward}"] > 0.3
    assert np.median(angles) < 5  # looking straight ahead would score 22
    assert np.nanmedian(gaps) < 2


def test_a_shut_eye_has_no_pupil(stage):
    wink, shut = (
        face3d.landmark(stage.frame(stage.person(eyeBlink_R=1, eyeBlink_L=left))) for left in (0, 1)
    )
    assert np.isnan(wink.pupils[:, 0]).tolist() == [True, False]
    assert shut.pupils is shut.gaze is None
    assert shut.expression["eyeBlinkLeft"] > 0.7 > 0.3 > wink.expression["eyeBlinkLeft"]


def test_a_scan_in_metres_has_an_expression_a_gaze_and_a_mesh(stage):
    person, pose = stage.person(jawOpen=0.6), compose(view_rotation(70, 20), (0.1, 0, 0), 1e-3)
    face = face3d.landmark(bare(stage.model, person).as_scan().transformed(pose))
    assert tuple(face.expression) == BLEND_SHAPES
    assert face.expression["jawOpen"] == pytest.approx(0.6, abs=0.2)
    assert face.gaze @ pose[:3, :3] @ AHEAD > 0.98e-3
    assert np.median(KDTree(apply(pose, person.vertices)).query(face.mesh.vertices)[0]) < 2.5e-3


def test_the_mesh_is_the_templates_and_keeps_one_identity_through_a_take(stage):
    (tracker, rest), template = stage.settled(), load_template()
    (opened,) = tracker.update(stage.frame(stage.person(jawOpen=0.5)))
    assert "mesh" not in vars(opened)
    assert np.array_equal(opened.mesh.triangles, template.topology.triangles)
    assert np.allclose(opened.mesh.uv, template.uv)
    shifts, height = (
        np.linalg.norm(opened.mesh.vertices - rest.mesh.vertices, axis=1),
        template.vertices[:, 1],
    )
    assert np.median(shifts[height > 15]) < 0.6
    assert shifts[height < -50].max() > 12
    assert KDTree(opened.mesh.vertices).query(opened["labiale_inferius"])[0] < 1.5


def test_a_saved_face_keeps_its_gaze_and_expression(stage, tmp_path):
    (face,) = stage.settled()[0].update(stage.frame(stage.person(eyeBlink_L=1, browInnerUp_L=0.5)))
    face.save(tmp_path / "face.json")
    loaded = face3d.load_face(tmp_path / "face.json")
    assert loaded.expression == pytest.approx(face.expression)
    np.testing.assert_allclose(np.r_[[loaded.gaze], loaded.pupils], np.r_[[face.gaze], face.pupils])
    (tmp_path / "bad.json").write_text(
        (tmp_path / "face.json").read_text().replace('"gaze": [', '"gaze": [1, ')
    )
    with pytest.raises(face3d.InputError, match="two pupils, two errors and one gaze"):
        face3d.load_face(tmp_path / "bad.json")


def test_a_face_of_few_points_has_no_expression(sample_face):
    few = sample_face.result.landmarks.picked(sample_face.names[:7])
    with pytest.raises(face3d.InputError, match=r"at least 20 of face3d's points.*received 7"):
        face3d.Face(replace(sample_face.result, landmarks=few)).expression  # noqa: B018


def test_quaternions_and_inverses_agree_with_scipys():
    for turn in [*Rotation.random(20, random_state=0), Rotation.from_euler("x", np.pi)]:
        assert abs(quaternion_of(turn.as_matrix()) @ turn.as_quat()) == pytest.approx(1)
        pose = compose(turn.as_matrix(), (1, 20, 300), 0.7)
        np.testing.assert_allclose(inverse_of(pose), np.linalg.inv(pose), atol=1e-9)
