import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

import face3d
from face3d import Camera, Frame, InputError
from face3d.core.names import INDEX
from face3d.core.transform import apply, compose
from face3d.detect.heads import head_candidates
from face3d.models import SHIPPED, Models, fingerprint
from face3d.shape import search
from face3d.training.simulate import Traits
from face3d.training.simulator.depth_cameras import SENSORS, capture, facing_camera
from face3d.training.simulator.meshes import Mesh, draw_wall
from face3d.training.simulator.scanners import view_rotation
from face3d.training.simulator.scenes import Props, bare, clutter, covered


def film(simulator, person, distance=800, view=(20, 5, 0), camera="kinect2", shape=(180, 220)):
    return next(
        simulator.film(person, [facing_camera(view_rotation(*view), (20, 0, distance))], camera, shape)
    )


def error(face, truth):
    return np.median(np.linalg.norm(face.points - truth.points[:33], axis=1))


@pytest.mark.parametrize(
    ("camera", "distance", "view"),
    [
        ("phone", 270, (0, 0, 0)),
        ("kinect1", 900, (-40, 10, 0)),
        ("kinect2", 700, (10, 0, 90)),
        ("azure", 1900, (0, -10, 180)),
    ],
)
def test_faces_are_found_near_far_and_sideways(simulator, plain_adult, camera, distance, view):
    frame, truth = film(simulator, plain_adult, distance, view, camera, (360, 360))
    face = face3d.landmark(replace(frame, camera_name="left", time_s=4.0))
    assert error(face, truth) < 2.2
    assert (face.coordinates, face.time_s, face.mm_per_unit) == ("left", 4.0, 1)


@pytest.mark.parametrize(("roll", "mirrored"), [(0, False), (20, True), (90, False), (180, False)])
def test_a_head_is_spotted_with_its_pose_off_the_cameras_axis(simulator, plain_adult, roll, mirrored):
    pose = facing_camera(view_rotation(25, 5, roll), (380, -150, 900))
    frame = capture(bare(simulator.model, plain_adult), pose, SENSORS["kinect2"], (424, 512), simulator.rng)
    if mirrored:
        frame = Frame(frame.depth_mm[:, ::-1], replace(frame.camera, mirrored=True))
    poses, log_odds = head_candidates(frame, Models())
    assert log_odds[0] > 2
    nose, eye = plain_adult.landmarks[[INDEX["pronasale"], INDEX["exocanthion_l"]]]
    assert np.linalg.norm(apply(poses[0] @ pose, nose)) < 20
    assert np.linalg.norm(apply(poses[0] @ pose, eye) - eye) < 25


def test_an_upright_and_a_lying_person_are_both_found(simulator, plain_adult):
    head = bare(simulator.model, plain_adult)
    poses = [facing_camera(view_rotation(0, 0, roll), (x, 0, 1100)) for roll, x in ((0, -200), (100, 200))]
    both = Mesh.joined([head, head.moved(np.linalg.solve(*poses))])
    faces = face3d.landmark_all(capture(both, poses[0], SENSORS["kinect2"], (200, 300), simulator.rng))
    assert sorted(round(face["pronasale"][0] / 200) for face in faces) == [-1, 1]


def test_every_face_of_a_crowd_is_found(simulator, plain_adult):
    head, places = bare(simulator.model, plain_adult), np.mgrid[-750:751:300, -380:381:380].reshape(2, -1).T
    poses = [facing_camera(view_rotation(*simulator.rng.normal(0, 12, 2)), (*xy, 1500)) for xy in places]
    crowd = Mesh.joined([head.moved(np.linalg.solve(poses[0], pose)) for pose in poses])
    faces = face3d.landmark_all(capture(crowd, poses[0], SENSORS["azure"], (400, 640), simulator.rng))
    assert len(faces) == len(places) == 18


def test_stated_errors_grow_with_distance(simulator, plain_adult):
    frames = (film(simulator, plain_adult, z, camera="kinect1", shape=(240, 240))[0] for z in (600, 2200))
    near, far = (face3d.landmark(frame, texture=False) for frame in frames)
    assert np.mean(list(far.sigma_mm.values())) > 1.2 * np.mean(list(near.sigma_mm.values()))


def test_a_mirrored_frame_keeps_the_subjects_sides(simulator, plain_adult):
    frame, _ = film(simulator, plain_adult)
    mirrored = Frame(frame.depth_mm[:, ::-1], replace(frame.camera, mirrored=True), frame.color[:, ::-1])
    assert np.abs(face3d.landmark(mirrored).points - face3d.landmark(frame).points).mean() < 0.3


def test_lens_distortion_is_undone(simulator, plain_adult):
    frame, truth = film(simulator, plain_adult, 450, shape=(260, 260))
    lens = replace(frame.camera, distortion=(-0.9, 0.1, 0.01, 0))
    source = frame.camera.project(lens.rays(np.stack(np.meshgrid(range(260), range(260)), -1)))
    depth = cv2.remap(frame.depth_mm, np.float32(source), None, cv2.INTER_NEAREST)
    assert error(face3d.landmark(Frame(depth, lens)), truth) < 2


def test_colour_from_a_separate_camera_is_registered(simulator, plain_adult):
    pose, beside = facing_camera(view_rotation(0), (0, 0, 700)), compose(np.eye(3), (-50, 0, 0))
    scene = bare(simulator.model, plain_adult)
    depth = capture(scene, pose, SENSORS["kinect2"], (160, 160), simulator.rng)
    color = capture(scene, beside @ pose, SENSORS["realsense"], (300, 400), simulator.rng, color=True)
    face = face3d.landmark(Frame(depth.depth_mm, depth.camera, color.color, None, color.camera, beside))
    assert face.evidence["exocanthion_l"].texture > 0.4
    assert (
        np.linalg.norm(face["exocanthion_l"] - apply(pose, plain_adult.landmarks[INDEX["exocanthion_l"]])) < 3
    )


def pixel_shifts(frame, before, after, names):
    return np.array(
        [frame.camera.project(after[name]) - frame.camera.project(before[name]) for name in names]
    )


def test_a_point_follows_its_colour_where_the_depth_says_little(simulator, plain_adult):
    frame, truth = film(simulator, plain_adult, 900, (0, 0, 0), "kinect1", (200, 200))
    corner, grid = frame.camera.project(truth["cheilion_l"]), np.indices((200, 200))[::-1].transpose(1, 2, 0)
    pull = np.exp(-np.square((grid - corner) / 9).sum(axis=2, keepdims=True)) * (0, 2.5)  # 4 mm down
    drooping = replace(frame, color=cv2.remap(frame.color, np.float32(grid - pull), None, cv2.INTER_LINEAR))
    moved, still = pixel_shifts(frame, *map(face3d.landmark, (frame, drooping)), ["cheilion_l", "cheilion_r"])
    assert moved[1] > 1.2 and abs(still[1]) < 0.5


def test_a_frames_colour_that_has_slipped_moves_no_point_far(simulator, plain_adult):
    frame, truth = film(simulator, plain_adult, 500, (0, 0, 0), "phone", (220, 220))
    slipped = replace(frame, color=np.roll(frame.color, 6, axis=1))  # by 7.5 mm
    assert error(face3d.landmark(slipped), truth) < 2.5


@pytest.mark.parametrize("kind", ["blank", "noise", "upside down"])
def test_a_frames_colour_without_the_face_is_left_out_and_noted(simulator, plain_adult, kind):
    frame, _ = film(simulator, plain_adult, view=(0, 0, 0))
    noise = simulator.rng.integers(256, size=frame.color.shape, dtype=np.uint8)
    color = {"blank": 0 * noise + 90, "noise": noise, "upside down": frame.color[::-1]}[kind]
    face, bare_face = face3d.landmark(replace(frame, color=color)), face3d.landmark(frame, texture=False)
    assert np.allclose(face.points, bare_face.points)
    assert "does not show the face" in face.notes[0] and not bare_face.notes
    assert face.gaze is None and not any(one.texture for one in face.evidence.values())


def test_a_photograph_takes_the_place_of_a_frames_own_colour(simulator, plain_adult):
    frame, _ = film(simulator, plain_adult)
    face = face3d.landmark(replace(frame, color=0 * frame.color), photo=frame.photo)
    assert not face.notes and face.evidence["exocanthion_l"].texture > 0.4
    blank = face3d.landmark(frame, photo=face3d.Photo(0 * frame.color + 90, frame.camera))
    assert blank.notes and blank.evidence["exocanthion_l"].texture == 0


@pytest.mark.parametrize("flaw", [None, np.nan, np.inf])
def test_signed_colour_and_a_pixel_that_is_not_finite_change_nothing(simulator, plain_adult, flaw):
    frame, truth = film(simulator, plain_adult, 300, (0, 0, 0), "azure", (420, 420))
    color, (column, row) = frame.color / 127.5 - 1, frame.camera.project(truth["sellion"]).astype(int)
    color[row, column] = flaw or color[row, column]
    face, clean = face3d.landmark(replace(frame, color=color)), face3d.landmark(frame)
    assert np.abs(face.points - clean.points).max() < 0.5 and face.gaze @ clean.gaze > 0.999


def test_a_mask_in_a_frame_hides_the_mouth_but_not_the_eyes(simulator, plain_adult):
    head, pose = bare(simulator.model, plain_adult), facing_camera(view_rotation(10), (0, 0, 600))
    scenes = head, covered(head, simulator.model, plain_adult, "mask", simulator.rng)
    frames = (capture(one, pose, SENSORS["azure"], (220, 220), simulator.rng, color=True) for one in scenes)
    bare_face, masked = map(face3d.landmark, frames)
    mouth = "labiale_superius", "labiale_inferius", "cheilion_r", "cheilion_l"
    assert all(bare_face.visible[name] and not masked.visible[name] for name in mouth)
    assert masked.visible["endocanthion_l"] and masked.problems and not bare_face.problems


def test_a_smile_is_told_in_a_frame(simulator, plain_adult):
    grinning = simulator.person(Traits("adult", "grin", "open", "none", beard=False))
    faces = (
        face3d.landmark(film(simulator, person, 600, camera="azure")[0]) for person in (plain_adult, grinning)
    )
    assert [face.result.smiling for face in faces] == [False, True]


def test_models_without_a_frame_expert_read_frames_as_scans(simulator, plain_adult, tmp_path):
    shutil.copytree(SHIPPED, tmp_path / "models", ignore=shutil.ignore_patterns("frame.onnx", "methods"))
    frame, truth = film(simulator, plain_adult)
    face = face3d.landmark(frame, model=tmp_path / "models")
    assert error(face, truth) < 2 and face.evidence["exocanthion_l"].texture > 0.4
    assert fingerprint(tmp_path / "models") != fingerprint()


def test_a_room_gives_its_one_face_or_none(simulator, plain_adult):
    things, pose = clutter(Props(), simulator.rng, 600, 150), facing_camera(view_rotation(10), (100, 0, 1300))
    with_person = Mesh.joined([things, bare(simulator.model, plain_adult)])
    empty, occupied = (
        capture(scene, pose, SENSORS["kinect1"], (480, 640), simulator.rng) for scene in (things, with_person)
    )
    assert face3d.landmark_all(empty) == []
    assert (
        np.linalg.norm(
            face3d.landmark(occupied)["pronasale"] - apply(pose, plain_adult.landmarks[INDEX["pronasale"]])
        )
        < 5
    )


@pytest.mark.parametrize(
    ("factor", "remedy"),
    [
        (1e-3, "by 1000"),
        (0.2, r"by about [45]"),
        (0.1, r"by about (9|10|11)"),
        (5, r"by about 0\.[12]"),
        (10, r"by about 0\.(1|09)"),
    ],
)
def test_depth_in_another_unit_is_an_error(simulator, plain_adult, factor, remedy):
    frame, _ = film(simulator, plain_adult)
    with pytest.raises(InputError, match=f"Expected depth in millimetres.*{remedy}"):
        face3d.landmark_all(Frame(frame.depth_mm * float(factor), frame.camera))


@pytest.mark.parametrize("focal", [525, 250])
def test_a_wrong_focal_length_is_named(simulator, plain_adult, focal):
    frame, _ = film(simulator, plain_adult)
    with pytest.raises(
        InputError, match=rf"Expected the focal length.*from {focal} to about 3[3-9]\d pixels"
    ):
        face3d.landmark_all(replace(frame, camera=replace(frame.camera, fx=focal, fy=focal)))


def test_a_small_child_is_no_wrong_focal_length(simulator):
    frame, truth = film(simulator, simulator.person(Traits("infant", "neutral", "open", "none")), 600)
    assert error(face3d.landmark(frame), truth) < 3


def test_colour_vouches_for_a_face_in_poor_depth_but_not_for_a_poster(simulator, plain_adult, monkeypatch):
    wall = draw_wall(simulator.rng, compose(np.eye(3), (0, 0, -300)), 500)
    scene, pose = (
        Mesh.joined([bare(simulator.model, plain_adult), wall]),
        facing_camera(np.eye(3), (0, 0, 1900)),
    )
    frame = capture(scene, pose, SENSORS["kinect1"], (200, 200), simulator.rng, color=True)
    flat = replace(frame, depth_mm=np.where(frame.depth_mm < 2050, 1900, frame.depth_mm))
    assert face3d.landmark_all(flat) == []
    monkeypatch.setattr(search, "confidence", lambda *_: 0.1)  # what coarse depth gives such a face
    assert np.linalg.norm(face3d.landmark(frame)["pronasale"] - apply(pose, plain_adult.landmarks[3])) < 10
    assert face3d.landmark_all(frame, texture=False) == []
    assert face3d.landmark_all(replace(frame, color=np.roll(frame.color, 100, axis=1))) == []


@pytest.mark.parametrize("value", [0, np.nan, np.inf, -5, 1000, 9000])
def test_a_blank_frame_has_no_face(value):
    assert face3d.landmark_all(Frame(np.full((60, 80), float(value)), Camera(70, 70, 40, 30))) == []


DEPTH, LENS = np.zeros((6, 8), np.uint16), Camera(70, 70, 4, 3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Frame(DEPTH.astype(np.uint8), LENS), "IMREAD_UNCHANGED"),
        (lambda: Frame(DEPTH, {"fx": 1}), "Expected a face3d.Camera"),
        (lambda: Frame(DEPTH, LENS, np.zeros((7, 8, 3))), "pass color_camera"),
        (lambda: Frame(DEPTH, LENS, np.zeros((6, 8, 2))), "grey"),
        (lambda: Frame(DEPTH, LENS, depth_to_color=np.eye(4)), "without color_camera"),
        (lambda: Frame(DEPTH, LENS, color_camera=LENS, depth_to_color=np.eye(3)), "4 x 4"),
        (lambda: Frame(DEPTH, LENS, time_s="noon"), "seconds for time_s"),
        (lambda: Frame(DEPTH, LENS, color_camera=(1, 2, 3, 4)), "for color_camera"),
        (lambda: Camera("525", 525, 4, 3), "pixels for fx"),
        (lambda: Camera(0.9, 0.9, 0.5, 0.5), "Multiply normalised"),
        (lambda: Camera(70, 70, 4, 3, [0.1] * 9), "up to 8"),
        (lambda: face3d.landmark(Frame(DEPTH, LENS), unit="m"), "Convert the depth"),
        (lambda: face3d.Tracker().update(DEPTH), "Expected a face3d.Frame"),
    ],
)
def test_bad_frames_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
