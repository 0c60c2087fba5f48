import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import face3d
from face3d.core.names import INDEX
from face3d.core.transform import apply, compose
from face3d.detect.heads import Heads
from face3d.models import Models
from face3d.shape.frames import search_frame
from face3d.streams.track import Track
from face3d.training.simulate import Traits, looking_about
from face3d.training.simulator.depth_cameras import SENSORS, capture, facing_camera
from face3d.training.simulator.meshes import Mesh, draw_object
from face3d.training.simulator.scanners import view_rotation
from face3d.training.simulator.scenes import bare

NOSE = INDEX["pronasale"]


def at(x=0.0, z=800.0, yaw=0.0):
    return facing_camera(view_rotation(yaw), (x, 0, z))


def tracked(simulator, person, poses, **options):
    tracker = face3d.Tracker(**options)
    return [(tracker.update(frame), truth) for frame, truth in simulator.film(person, poses)]


def shot(simulator, *meshes, camera=None):
    to_origin = compose(np.eye(3), (0, 0, 900))  # the sensor's faults are scaled for a face at the origin
    scene = Mesh.joined(meshes).moved(np.linalg.inv(to_origin))
    return capture(
        scene,
        to_origin if camera is None else camera @ to_origin,
        SENSORS["kinect2"],
        (170, 340),
        simulator.rng,
    )


@pytest.mark.parametrize("texture", [True, False])
def test_a_moving_head_is_followed_without_lag(simulator, plain_adult, texture):
    results = tracked(simulator, plain_adult, looking_about(30, 800), texture=texture)
    assert all([face.id for face in faces] == [0] for faces, _ in results)
    assert (
        np.mean([np.linalg.norm(faces[0]["pronasale"] - truth["pronasale"]) for faces, truth in results])
        < 2.5
    )
    assert results[-1][0][0].time_s == pytest.approx(29 / 30)
    assert (results[-1][0][0].evidence["brow_inner_l"].texture > 0) == texture


def test_a_still_head_is_steadier_than_its_single_frames(simulator, plain_adult):
    frames, tracker = [frame for frame, _ in simulator.film(plain_adult, [at()] * 24)], face3d.Tracker()
    followed = np.array([tracker.update(frame)[0].points for frame in frames])[12:]
    alone = np.array([face3d.landmark(frame).points for frame in frames[12:]])
    assert followed.std(axis=0).mean() < 0.75 * alone.std(axis=0).mean()


def test_a_face_is_held_to_full_profile_with_its_far_side_hidden(simulator, plain_adult):
    results = tracked(simulator, plain_adult, [at(yaw=yaw) for yaw in range(0, 91, 5)])
    assert all([face.id for face in faces] == [0] for faces, _ in results)
    (face,), truth = results[-1]
    assert np.linalg.norm(face["exocanthion_r"] - truth["exocanthion_r"]) < 5
    assert face.visible["exocanthion_r"]
    assert not face.visible["exocanthion_l"]


def test_an_opening_mouth_is_followed_at_once(simulator, plain_adult):
    model, lip = simulator.model, "labiale_inferius"
    opened = replace(
        plain_adult,
        vertices=plain_adult.vertices + 0.6 * model.expression[model.expression_names == "jawOpen"][0],
    )
    tracker = face3d.Tracker()
    faces = [
        tracker.update(shot(simulator, bare(model, one).moved(at())))[0]
        for one in [plain_adult] * 8 + [opened]
    ]
    truth = model.anatomy.landmarks(opened.vertices, model.brow_corners[0], model.brow_weights[0])[INDEX[lip]]
    assert np.linalg.norm(faces[-2][lip] - apply(at(), truth)) > 12
    assert np.linalg.norm(faces[-1][lip] - apply(at(), truth)) < 5


def test_a_face_is_dropped_for_an_object_and_taken_up_again(simulator, plain_adult):
    head, tracker = bare(simulator.model, plain_adult), face3d.Tracker()
    thing = draw_object(simulator.rng, 90).moved(compose(np.eye(3), (0, 0, 830)))
    scenes = [head.moved(at())] * 3 + [thing] * 3 + [head.moved(at(120))] * 2
    assert [[face.id for face in tracker.update(shot(simulator, scene))] for scene in scenes] == [[0]] * 3 + [
        []
    ] * 3 + [[0]] * 2


def test_a_face_that_has_long_been_gone_is_a_new_person(simulator, plain_adult):
    frame, tracker = shot(simulator, bare(simulator.model, plain_adult).moved(at())), face3d.Tracker()
    blank = replace(frame, depth_mm=0 * frame.depth_mm)
    ids = [
        [face.id for face in tracker.update(replace(one, time_s=t))]
        for one, t in ((frame, 0), (blank, 1), (frame, 60))
    ]
    assert ids == [[0], [], [1]]


def test_times_that_repeat_or_run_backwards_do_no_harm(simulator, plain_adult):
    frame, tracker = shot(simulator, bare(simulator.model, plain_adult).moved(at())), face3d.Tracker()
    noses = [tracker.update(replace(frame, time_s=t))[0]["pronasale"] for t in (5, 5, 1, None, np.nan, 2)]
    assert np.ptp(noses, axis=0).max() < 1.5


def test_people_keep_their_ids_when_they_cross_before_a_moving_camera(simulator, plain_adult):
    other = simulator.person(Traits("old", "smile", "open", "none", beard=False))
    tracker, ids = face3d.Tracker(), ([], [])
    for x in np.linspace(-220, 220, 36):
        camera, poses = compose(view_rotation(x / 60), (0, x / 10, 0)), (at(x, 800), at(-x, 1080))
        meshes = [
            bare(simulator.model, person).moved(pose)
            for person, pose in zip((plain_adult, other), poses, strict=True)
        ]
        for face in tracker.update(shot(simulator, *meshes, camera=camera)):
            gaps = [
                np.linalg.norm(face["pronasale"] - apply(camera @ pose, one.landmarks[NOSE]))
                for one, pose in zip((plain_adult, other), poses, strict=True)
            ]
            assert min(gaps) < 20
            ids[np.argmin(gaps)].append(face.id)
    assert len(ids[0]) == 36 > len(ids[1]) > 20
    assert len(set(ids[0])) == len(set(ids[1])) == 1
    assert ids[0][0] != ids[1][0]


def test_a_face_that_starts_in_profile_is_learnt_as_it_turns(simulator, plain_adult):
    results = tracked(simulator, plain_adult, [at(yaw=yaw) for yaw in np.linspace(75, 35, 12)])
    (first,), (last,) = results[0][0], results[-1][0]
    far_eye = max(("exocanthion_r", "exocanthion_l"), key=lambda name: first.sigma_mm[name])
    assert last.sigma_mm[far_eye] < 0.9 * first.sigma_mm[far_eye]


@pytest.mark.parametrize("texture", [True, False])
def test_no_point_pose_or_weight_drifts_while_a_head_keeps_shaking(simulator, plain_adult, texture):
    swing = list(simulator.film(plain_adult, [at(yaw=20 * np.sin(n * np.pi / 14)) for n in range(28)]))
    tracker = face3d.Tracker(texture)
    results = [(tracker.update(replace(frame, time_s=None))[0], truth) for frame, truth in swing * 40]
    errors = [np.linalg.norm(face.points - truth.points[:33], axis=1) for face, truth in results]
    learnt = 10 * len(swing)  # until then, key frames still move the first estimate
    assert np.mean(errors[-28:]) < np.mean(errors[learnt : learnt + 28]) + 0.3
    early, late = results[learnt][0], results[-28][0]
    assert np.abs(np.subtract(early.angles_deg, late.angles_deg)).max() < 1
    assert max(weight - early.expression[name] for name, weight in late.expression.items()) < 0.15


def test_a_face_that_only_roughly_agrees_inherits_no_shape(simulator, plain_adult, monkeypatch):
    other = simulator.person(Traits("adult", "neutral", "open", "none", beard=False))
    first, second = (shot(simulator, bare(simulator.model, one).moved(at())) for one in (plain_adult, other))
    monkeypatch.setattr(Track, "unlikeness", lambda *_: 0.9)
    tracker = face3d.Tracker()
    for frame in [first] * 5 + [replace(first, depth_mm=0 * first.depth_mm)] * 30:
        tracker.update(frame)
    (face,), (fresh,) = tracker.update(second), face3d.Tracker().update(second)
    assert face.id == 0 and np.allclose(face.points, fresh.points, atol=0.01)


def test_a_newcomer_is_found_within_a_second(simulator, plain_adult):
    head, tracker = bare(simulator.model, plain_adult), face3d.Tracker()
    tracker.update(shot(simulator, head.moved(at(-150))))
    both = shot(simulator, head.moved(at(-150)), head.moved(at(150)))
    assert [face.id for face in [tracker.update(both) for _ in range(30)][-1]] == [0, 1]


def test_a_doll_is_a_wrong_unit_only_until_a_person_has_been_seen(simulator, plain_adult):
    head, tracker = bare(simulator.model, plain_adult), face3d.Tracker()
    doll = shot(simulator, head.moved(at(z=450) @ compose(np.eye(3), scale=0.56)))
    with pytest.raises(face3d.InputError, match="times life size"):
        face3d.Tracker().update(doll)
    assert [len(tracker.update(frame)) for frame in (shot(simulator, head.moved(at())), doll, doll)] == [
        1,
        0,
        0,
    ]


def test_after_warming_up_nothing_is_compiled_or_loaded():
    code = """
import dataclasses, sys, numpy as np, face3d
from face3d.core.kernel_cache import CachedKernel
tracker = face3d.Tracker()
tracker.warm_up()
CachedKernel.compile = lambda kernel, types: sys.exit(f"{kernel.__name__} was compiled for {types}")
np.load = sys.modules["onnxruntime"].InferenceSession = None
frames = list(face3d.open_stream(sys.argv[1]))
rows, columns = np.indices(frames[0].depth_mm.shape)
away = dataclasses.replace(frames[0], depth_mm=700 + 20 * np.sin(rows / 8) * np.sin(columns / 8))
for kind in (np.uint16, np.float32):
    for frame in [*frames[:10], away, *frames[10:]]:
        faces = tracker.update(dataclasses.replace(frame, depth_mm=frame.depth_mm.astype(kind)))
        print(*[face.id for face in faces] or "-", end="")
"""
    recording = Path(__file__).parents[2] / "sample_scans/recording"
    done = subprocess.run([sys.executable, "-c", code, recording], capture_output=True, text=True)
    assert done.stdout == 2 * "0000000000-0000000000", done.stderr


def test_a_camera_given_to_the_tracker_is_refused():
    with pytest.raises(face3d.InputError, match="True or False for texture, received Camera"):
        face3d.Tracker(face3d.Camera(365, 365, 110, 90))


def ids_after_a_gap(first, second, gap_s):
    tracker, blank = face3d.Tracker(), replace(first, depth_mm=0 * first.depth_mm)
    timed = [(first, 0), (first, 0.03), (first, 0.07), (blank, 0.1), (second, 0.1 + gap_s)]
    return [face.id for face in [tracker.update(replace(frame, time_s=t)) for frame, t in timed][-1]]


def test_after_seconds_away_only_the_same_surface_keeps_its_id(simulator, plain_adult):
    stranger = simulator.person(Traits("adult", "neutral", "open", "none", beard=False))
    first, again, other = (
        shot(simulator, bare(simulator.model, person).moved(at(x, yaw=x / 5)))
        for person, x in ((plain_adult, 0), (plain_adult, 50), (stranger, 0))
    )
    assert ids_after_a_gap(first, again, 3) == [0]
    assert ids_after_a_gap(first, other, 3) == [1]


def test_a_reset_forgets_the_faces_but_not_their_ids(simulator, plain_adult):
    frame, tracker = shot(simulator, bare(simulator.model, plain_adult).moved(at())), face3d.Tracker()
    before = tracker.update(frame)[0].id
    tracker.reset()
    assert (before, tracker.update(frame)[0].id) == (0, 1)


def test_a_face_whose_size_jumps_is_new_or_an_error(simulator, plain_adult):
    head, tracker = bare(simulator.model, plain_adult), face3d.Tracker()
    frame, smaller = (
        shot(simulator, head.moved(at() @ compose(np.eye(3), scale=size))) for size in (1.1, 0.88)
    )
    assert [tracker.update(one)[0].id for one in (frame, frame, smaller)] == [0, 0, 1]
    with pytest.raises(face3d.InputError, match=r"340 x 170 to 170 x 85 pixels.*by 0\.5"):
        tracker.update(replace(frame, depth_mm=frame.depth_mm[::2, ::2]))
    with pytest.raises(face3d.InputError, match="focal length"):
        tracker.update(replace(frame, camera=replace(frame.camera, fx=600, fy=600)))


def test_detections_count_for_the_face_that_they_lie_on(simulator, plain_adult):
    head, tracker = bare(simulator.model, plain_adult), face3d.Tracker()
    tracker.update(shot(simulator, head.moved(at(-150))))
    both = shot(simulator, head.moved(at(-150)), head.moved(at(150)))
    names = "exocanthion_r", "exocanthion_l", "pronasale", "cheilion_r", "cheilion_l"
    left, right = (
        face3d.Detections(
            {name: both.camera.project(apply(at(x), plain_adult.landmarks[INDEX[name]])) for name in names},
            both.camera,
            error_px=0.5,
        )
        for x in (-150, 150)
    )
    for detections, shares in (right, [False, True]), ([right, left], [True, True]):
        assert [
            face.evidence["cheilion_l"].detector > 0.2 for face in tracker.update(both, detections)
        ] == shares
    assert search_frame(both, Models(), Heads(np.zeros((0, 4, 4)), np.zeros(0)), detections=[left])
    with pytest.raises(
        face3d.InputError, match="Detections, or a list of them for detections, received dict"
    ):
        tracker.update(both, {"pronasale": (1, 2)})


def points_with(frames, color_of):
    tracker = face3d.Tracker()
    faces = [
        tracker.update(replace(frame, color=color_of(n, frame.color)))[0] for n, frame in enumerate(frames)
    ]
    return np.array([face.points for face in faces]), faces[-1]


def test_colour_that_does_not_show_the_face_is_left_out_until_it_does(simulator, plain_adult):
    frames = [frame for frame, _ in simulator.film(plain_adult, looking_about(28, 800, yaw=10))]
    points, last = points_with(frames, lambda n, color: color[::-1] if n < 14 else color)
    without, _ = points_with(frames, lambda n, color: None)
    assert np.abs(points - without)[:14].max() < 0.5
    assert last.gaze is not None and not last.notes


@pytest.mark.parametrize("first", [0, 1])
def test_colour_that_comes_and_goes_moves_no_point(simulator, plain_adult, first):
    frames = [frame for frame, _ in simulator.film(plain_adult, looking_about(30, 800))]
    always, never = (points_with(frames, color_of)[0] for color_of in (lambda n, c: c, lambda n, c: None))
    points, last = points_with(frames, lambda n, color: color if n % 2 == first else None)
    gaps = [np.linalg.norm(one - always, axis=2)[-10:].mean() for one in (points, never)]
    assert gaps[0] < gaps[1] + 0.2
    assert last.expression["eyeWideRight"] < 0.3
