from dataclasses import replace

import numpy as np
import pytest

import face3d
from face3d.core.names import ANATOMICAL, HEAD, TABLE, opposite
from face3d.core.scan import Scan
from face3d.core.transform import apply, compose, rotation_of
from face3d.training.simulate import Traits
from face3d.training.simulator.deformities import bell
from face3d.training.simulator.whole_heads import with_cap, with_short_hair

EARS = [name for name in HEAD if TABLE[name].region == "ear"]
VAULT = ["vertex", "opisthocranion", "euryon_r", "euryon_l"]


def errors(face, truth, names):
    return np.array([np.linalg.norm(face[name] - truth[name]) for name in names])


def test_the_head_adds_its_points_and_moves_none_of_the_face(scanned, head):
    plain = face3d.landmark(scanned[0])
    assert (plain.names, head.names) == (ANATOMICAL, HEAD)
    assert np.array_equal(head.points[:33], plain.points)
    assert plain.frankfort is None and plain.curves == {}
    assert plain.measurements().withheld["head_length"] == 'it needs the scheme "head"'


def test_points_are_seen_near_their_true_places(scanned, head):
    assert all(head.visible[name] for name in (*EARS, *VAULT, "gonion_l", "cervicale", "columella"))
    assert not head.visible["trichion"]
    assert errors(head, scanned[1], EARS).mean() < 2
    assert errors(head, scanned[1], [name for name in HEAD[33:] if name != "trichion"]).max() < 8


def test_pupils_are_seen_in_colour_and_inferred_without(scanned, head):
    bare = face3d.landmark(scanned[0], scheme="head", texture=False)
    assert head.visible["pupil_l"] and np.allclose(head["pupil_l"], head.pupils[1])
    assert head.evidence["pupil_r"].texture == 1 and not bare.visible["pupil_r"]
    assert errors(bare, scanned[1], ["pupil_r", "pupil_l"]).max() < 3
    assert bare.measurements()["interpupillary_distance"].unseen == ("pupil_r", "pupil_l")


def test_an_ear_that_is_moved_is_followed(scanned, head):
    scan, shift = scanned[0], np.array([0, -7.0, 6.0])
    weights = np.minimum(2 * bell(scan.vertices, head["tragion_l"] - (0, 0, 10), 32), 1)
    moved = face3d.landmark(replace(scan, vertices=scan.vertices + np.outer(weights, shift)), scheme="head")
    assert np.linalg.norm(moved["tragion_l"] - head["tragion_l"] - shift) < 2
    assert np.linalg.norm(moved["tragion_r"] - head["tragion_r"]) < 1


def test_a_mirrored_cloud_in_metres_swaps_the_sides(scanned, head):
    change = compose(rotation_of(np.array([1.0, 2, 3]), 2.0) @ np.diag([-1, 1, 1]), (3, 1, 2), 1e-3)
    a, b, c = scanned[0].vertices[scanned[0].triangles.T]
    cloud = np.vstack([a, (a + b + c) / 3, (a + b) / 2, (b + c) / 2, (a + c) / 2])
    other = face3d.landmark(apply(change, cloud), scheme="head")
    apart = [np.linalg.norm(other[opposite(name)] - apply(change, head[name])) for name in EARS]
    assert 1000 * np.mean(apart) < 3
    girths = (face.measurements()["head_circumference"] for face in (head, other))
    assert next(girths) == pytest.approx(next(girths), rel=0.01)


def test_the_frankfort_plane_holds_the_tragions_and_orbitale(head):
    points = [head["tragion_r"], head["tragion_l"], (head["orbitale_r"] + head["orbitale_l"]) / 2]
    right, left, front = apply(np.linalg.inv(head.frankfort), np.array(points))
    assert (
        np.allclose([right[1:], left[1:]], 0) and np.isclose(front[1], 0) and np.isclose(left[0], -right[0])
    )
    assert left[0] > 50 and front[2] > 50 and np.isclose(np.linalg.det(head.frankfort), 1)


def test_what_a_face_scan_lacks_is_inferred_and_not_measured(scanned):
    scan, truth = scanned
    face = face3d.landmark(scan.subset(scan.vertices[:, 2] > -85), scheme="head")
    assert not any(face.visible[name] for name in (*EARS, *VAULT)) and face.frankfort is None
    assert np.mean(errors(face, truth, EARS) < [face.radius95_mm[name] for name in EARS]) > 0.7
    assert not face.curves_visible["helix_l"].any() and face.curves_visible["upper_vermilion"].all()
    withheld = face.measurements().withheld
    assert withheld["head_circumference"] == "the scan lacks a part of the cranium"
    assert "superaurale_l" in withheld["ear_length_l"] and withheld["ear_protrusion_l"].endswith("helix_l")


@pytest.mark.parametrize("closed", [False, True])
def test_without_its_top_a_head_has_a_girth_but_no_volume(scanned, head, closed):
    scan, top = scanned[0], head["vertex"][1] - 20
    flattened = replace(scan, vertices=np.minimum(scan.vertices, (np.inf, top, np.inf)))
    face = face3d.landmark(flattened if closed else scan.subset(scan.vertices[:, 1] < top), scheme="head")
    taken = face.measurements()
    assert taken["head_circumference"] == pytest.approx(head.measurements()["head_circumference"], abs=2)
    assert not face.visible["vertex"] and {"cranial_volume", "head_height"} <= set(taken.withheld)


def test_hair_and_a_cap_make_the_vault_inferred(heads, person):
    rng = np.random.default_rng(1)
    hairy, capped = (
        face3d.landmark(heads.scan_head(cover(heads.model, person, rng), False)[0], scheme="head")
        for cover in (with_short_hair, with_cap)
    )
    assert not any(face.visible[name] for face in (hairy, capped) for name in VAULT[:2])
    assert hairy.visible["tragion_l"] and "hair" in hairy.measurements().withheld["head_circumference"]
    assert capped.measurements()["head_circumference"].unseen == ("scalp",)


def test_the_hairline_is_read_from_colour(scanned):
    scan = scanned[0]
    for level in (95, 112):
        colors = np.where(scan.vertices[:, 1:2] > level, np.uint8([40, 30, 22]), scan.colors)
        face = face3d.landmark(replace(scan, colors=colors), scheme="head")
        assert face.visible["trichion"] and abs(face["trichion"][1] - level) < 5


def test_deformed_vaults_show_in_their_indices(heads):
    def measured(vault):
        heads.rng = np.random.default_rng(5)
        infant = heads.whole_head(vault, Traits("infant", "neutral", "closed", "none"))
        return face3d.landmark(heads.scan_head(infant, False)[0], scheme="head", unit="mm").measurements()

    usual, long, skew = map(measured, ("usual", "scaphocephaly", "plagiocephaly"))
    assert long["cephalic_index"] < usual["cephalic_index"] - 0.08
    assert skew["cranial_vault_asymmetry_index"] > usual["cranial_vault_asymmetry_index"] + 3


def test_a_depth_frame_shows_the_near_ear_alone(heads, person):
    from face3d.training.simulator.depth_cameras import facing_camera
    from face3d.training.simulator.scanners import view_rotation

    pose = facing_camera(view_rotation(-50), (0, 0, 600))
    frame, _ = next(heads.film(person, [pose], "azure", (280, 320)))
    face = face3d.landmark(frame, scheme="head")
    truth = apply(pose, heads.scan_head(person, False)[1]["tragion_l"])
    assert np.linalg.norm(face["tragion_l"] - truth) < 8 and not face.visible["tragion_r"]


def test_a_method_or_an_unknown_scheme_is_refused():
    scan = Scan(np.eye(3))
    with pytest.raises(face3d.InputError, match="the method asm does not give"):
        face3d.landmark(scan, scheme="head", method="asm")
    with pytest.raises(face3d.InputError, match="among anatomical, head"):
        face3d.landmark(scan, scheme="skull")
