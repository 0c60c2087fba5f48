import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

import face3d
from face3d import InputError
from face3d.core.names import INDEX
from face3d.core.transform import apply, compose
from face3d.dense.mesh import lengths
from face3d.dense.template import load_template
from face3d.io.landmarks.corrections import with_edits
from face3d.training.simulator.deformities import bell


def lower_face(shift, top=-10, span=15):
    return lambda points: np.outer(np.clip((top - points[:, 1]) / span, 0, 1), shift)


def test_regions_share_out_the_mesh_and_hold_their_landmarks(head, template):
    regions = head.average(template=load_template("head")).regions()
    parts = [mask for name, mask in regions.items() if name not in ("cheeks", "lips")]
    assert (np.sum(parts, axis=0) == 1).all()
    held = {"pogonion": "chin", "pronasale": "nose", "glabella": "forehead", "sellion": "nasal_root"}
    held |= {"labiale_superius": "upper_lip", "labiale_inferius": "lower_lip", "exocanthion_l": "eye_l"}
    for name, region in held.items():
        assert regions[region][lengths(template.vertices - template.landmarks[INDEX[name]]).argmin()]
    assert regions["cheek_l"][head.cheek] and "occiput_l" not in head.average().regions()


def test_an_update_from_the_face_keeps_regions_that_lie_beyond_it(head, tmp_path):
    whole, face, path = head.average(template=load_template("head")), head.average(), tmp_path / "mine.json"
    ear, cheek = whole.regions()["ear_l"], whole.regions()["cheek_l"]
    whole.save_regions(path, {"graft": ear, "flap": ear | cheek, "scar": cheek})
    nothing = np.zeros(len(face.vertices), bool)
    face.save_regions(path, {"flap": nothing, "scar": nothing}, update=True)
    regions = whole.regions(path)
    assert (
        np.array_equal(regions["graft"], ear)
        and np.array_equal(regions["flap"], ear)
        and "scar" not in regions
    )


def test_both_sides_of_a_users_pair_count_in_asymmetry(head):
    face = head.average()
    own = {"scar_r": face.regions()["cheek_r"], "scar_l": face.regions()["jaw_l"]}
    masks = face3d.asymmetry(face, regions=own).masks
    assert np.array_equal(masks["scar"], masks["cheek"] | masks["jaw"]) and "cheeks" not in masks


def test_a_page_says_that_rows_did_not_fit(head):
    own = {f"own {n}": head.average().regions()["chin"] for n in range(20)}
    figure = face3d.change(head.average(), head.average(), regions=own).figure()
    texts = [text.get_text() for axes in figure.axes for text in axes.texts]
    assert "(14 rows do not fit)" in texts and "own 19" in texts


def test_a_change_warns_of_a_smile_at_one_visit(head, command):
    for name, smiling in (("rest", False), ("smile", True)):
        head.shaped(head.registration.vertices, smiling=smiling).save(f"{name}.registration.npz")
    status, _, said = command("compare", "change", "rest.registration.npz", "smile.registration.npz")
    assert status == 0 and "differ in expression (smiling)" in said
    assert not face3d.change("smile.registration.npz", "smile.registration.npz").warnings
    page = face3d.change("rest.registration.npz", "smile.registration.npz").figure()
    assert any("(smiling)" in text.get_text() for text in page.texts)


def test_an_advanced_lower_face_is_not_taken_for_a_retreating_forehead(head):
    advance = lower_face((0, 0, 5), top=10, span=25)
    found = face3d.change(
        head.registration,
        replace(head.scan, vertices=head.scan.vertices + advance(head.scan.vertices)),
        face=0,
    )
    true = np.linalg.inv(head.registration.face.pose)[:3, :3] @ (0, 0, 5)
    assert found.regions["chin"].shift_mm == pytest.approx(true, abs=0.3)
    assert abs(found.regions["forehead"].mean_mm) < 0.1 and found.volume_ml > 30
    assert found.movements["pogonion"][2] == pytest.approx(5, abs=0.6)
    assert not found.stable[found.masks["lips"] | found.masks["chin"]].any()


def test_volumes_gained_and_lost_fall_in_their_regions(head, template):
    normals = template.topology.normals(template.vertices)
    left, right = (
        bell(template.vertices, template.vertices[v], 7) for v in (head.cheek, template.mirror[head.cheek])
    )
    found = face3d.change(
        head.average(), head.shaped(template.vertices + (2 * left - right)[:, None] * normals)
    )
    one = 2 * np.pi * 7**2 / 1000
    assert found.regions["cheek_l"].volume_ml == pytest.approx(2 * one, rel=0.05)
    assert found.regions["cheeks"][:3] == pytest.approx((one, 2 * one, one), rel=0.08)
    assert found.regions["cheek_r"].farthest_mm == pytest.approx(-1, abs=0.02)
    assert found.regions["chin"].volume_ml == pytest.approx(0, abs=0.001)


def test_a_stable_region_that_is_hidden_or_has_changed_is_refused(head, template):
    before, y = head.average(), template.vertices[:, 1]
    with pytest.raises(InputError, match=r"a third of the forehead.*--stable"):
        face3d.change(before, head.average(covered=y < 50))
    brow = head.average(lambda points: np.outer(np.clip((points[:, 1] - 44) / 6, 0, 1), (0, 0, 5)))
    with pytest.raises(InputError, match=r"to agree within 0\.5 mm.*--stable.*--tolerance"):
        face3d.change(before, brow)
    assert face3d.change(before, brow, tolerance_mm=9).rms_mm > 1
    found = face3d.change(before, brow, stable=["nose", "cheeks"])
    assert found.regions["forehead"].shift_mm[2] == pytest.approx(5, abs=0.5)
    for options, message in (
        ({"stable": "forhead"}, "Did you mean forehead"),
        ({"tolerance_mm": 0}, "positive distance"),
        ({"axes": "camper"}, "among face, frankfort"),
        ({"regions": ["chin"]}, "masks by name"),
    ):
        with pytest.raises(InputError, match=message):
            face3d.change(before, before, **options)


def test_what_is_not_seen_has_no_figures(head, template):
    after = head.average(lower_face((0, 0, 3)), covered=template.vertices[:, 1] > -55)
    marks = with_edits(after.face.result.landmarks, {"cheilion_r": np.full(3, np.nan)})
    after = replace(after, face=face3d.Face(replace(after.face.result, landmarks=marks)))
    found = face3d.change(head.average(), after)
    assert np.isnan(found.regions["chin"].volume_ml) and found.regions["chin"].covered < 0.2
    assert "cheilion_r" not in found.movements
    assert found.excursion_mm == pytest.approx({"r": np.nan, "l": 3}, nan_ok=True, abs=0.01)
    taken = after.face.measurements()
    assert "missing: cheilion_r" in taken.withheld["mouth_width"] and "nose_mouth_index" not in taken


def test_painted_regions_serve_on_any_template(head, template, tmp_path):
    painted = lengths(template.vertices - template.vertices[head.cheek]) < 15
    head.average().save_regions(tmp_path / "mine.json", {"$scar^$": painted})
    whole = head.average(lower_face((2, 0, 0), top=20), load_template("head"))
    assert np.array_equal(
        np.flatnonzero(whole.regions(tmp_path / "mine.json")["$scar^$"]), np.flatnonzero(painted)
    )
    found = face3d.change(head.average(), whole, regions=tmp_path / "mine.json")
    assert found.regions["$scar^$"].shift_mm == pytest.approx([2, 0, 0], abs=0.05)
    found.save(tmp_path / "a.png")
    reds = np.asarray(Image.open(tmp_path / "a.png"))[100:600].astype(int) @ (1, 0, -1, 0) > 60
    assert reds[:, 620:].sum() > 20 * reds[:, :550].sum() > -1  # the subject's left is on the right
    good = json.loads((tmp_path / "mine.json").read_text())
    for bad, message in (
        ([1], "another kind of file"),
        (good | {"version": 2}, "A newer face3d"),
        (good | {"regions": {"a": [-1]}}, "no list of vertex numbers"),
        (good | {"regions": dict.fromkeys(map(str, range(201)), ())}, "at most 200"),
    ):
        (tmp_path / "bad.json").write_text(json.dumps(bad))
        with pytest.raises(InputError, match=message):
            whole.regions(tmp_path / "bad.json")


def test_another_reader_finds_the_values_in_a_maps_ply(head, tmp_path):
    found = face3d.change(head.average(), head.average(lower_face((0, 0, 3))))
    found.save(tmp_path / "a.ply")
    values = trimesh.load(tmp_path / "a.ply", process=False).metadata["_ply_raw"]["vertex"]["data"]
    assert values["distance_mm"] == pytest.approx(found.distance_mm, abs=1e-5)


def test_a_deviated_jaw_does_not_take_the_midline_with_it(head, tmp_path):
    found = face3d.asymmetry(head.average(lower_face((4, 0, 0), top=-15)))
    off = found.deviations_mm
    assert [off["pogonion"], off["stomion"], off["pronasale"]] == pytest.approx([4, 4, 0], abs=0.15)
    assert found.differences_mm["cheilion"] == pytest.approx([8, 0, 0], abs=0.3)
    assert found.regions["jaw"].mean_mm > 5 and found.regions["forehead"].rms_mm < 0.01
    found.save(tmp_path / "a.pdf")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


def test_a_profiles_angles_follow_the_face_and_not_its_pose(head, tmp_path):
    average = head.average()
    usual = face3d.profile(average)
    assert usual.on_frankfort and usual.landmarks["nasion"] == pytest.approx([0, 0])
    angles = usual.angles
    assert 100 < angles["nasolabial"] < average.face.measurements()["nasolabial_angle_to_tip"] - 5
    assert 110 < angles["cervicomental"] < 135 and 84 < angles["facial_angle"] < 94
    chin = face3d.Definition("chin_depth", "depth", ("nasion", "pogonion"))
    taken = average.face.measurements([chin], registration=average, axes="frankfort")
    assert taken["chin_depth"] == pytest.approx(abs(usual.landmarks["pogonion"][0]))
    for name in ("nasolabial", "cervicomental"):
        assert taken[f"{name}_angle"] == pytest.approx(angles[name], abs=0.1)
    # The pose that a face states has no say in the Frankfort plane.
    tipped = replace(average.face.result, pose=compose(Rotation.from_rotvec((0.2, 0, 0)).as_matrix()))
    assert face3d.profile(replace(average, face=face3d.Face(tipped))).angles == pytest.approx(angles)
    jutting = face3d.profile(head.average(lower_face((0, 0, 20), top=-20, span=35))).angles
    assert jutting["facial_convexity"] > 180 and jutting["facial_angle"] > angles["facial_angle"] + 8
    usual.save(tmp_path / "a.svg")
    usual.save(tmp_path / "a.csv")
    assert (
        "nasolabial" in (tmp_path / "a.svg").read_text() and "columella," in (tmp_path / "a.csv").read_text()
    )
    with pytest.raises(InputError, match=r"\.svg or \.csv"):
        usual.save(tmp_path / "a.ply")


def test_a_profile_claims_no_plane_or_neck_that_the_scan_lacks(head, template):
    front = head.average(covered=template.vertices[:, 2] > -60)
    found = face3d.profile(front)
    assert not found.on_frankfort and not {"cervicomental", "facial_angle"} & set(found.angles)
    assert np.isnan(found.points[-3:]).all() and np.isfinite(found.points[:-12]).all()
    with pytest.raises(InputError, match="neither was seen"):
        face3d.profile(front, axes="frankfort")
    assert "throat" in front.face.measurements(registration=front).withheld["cervicomental_angle"]
    level = apply(head.average().scan_to_upright("frankfort"), np.array([(74.5, 8, -116), (32, 17, -36)]))
    assert level[0, 1] == pytest.approx(level[1, 1], abs=0.7)
