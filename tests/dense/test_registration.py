from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import face3d
from face3d import InputError, Scan
from face3d.core.box_tree import box_tree, closest
from face3d.core.closest import closest_points
from face3d.core.names import INDEX
from face3d.core.scan import Texture
from face3d.core.transform import apply, compose
from face3d.dense import deform
from face3d.dense.mesh import area_vectors, lengths
from face3d.dense.registration import scan_to_template
from face3d.dense.template import load_template
from face3d.io.landmarks.corrections import with_edits
from face3d.io.scans import write_ply
from face3d.training.simulate import Traits, looking_about
from face3d.training.simulator.deformities import bell


def off_surface(scan, points):
    return lengths(closest_points(scan.vertices, scan.triangles, points, 3.0) - points)


def test_the_template_is_one_symmetric_unfolded_sheet(template):
    mesh = trimesh.Trimesh(template.vertices, template.topology.triangles, process=False)
    assert mesh.body_count == 1 and mesh.is_winding_consistent
    assert mesh.euler_number == -2  # a disc with holes for the eyes and the mouth
    assert (len(mesh.vertices), len(mesh.faces)) == (6116, 11888)  # Saved registrations rely on these.
    assert np.array_equal(template.vertices[template.mirror] * (-1, 1, 1), template.vertices)
    assert mesh.face_adjacency_angles.max() < np.radians(90)
    assert template.topology.normals(template.vertices)[template.vertices[:, 2].argmax(), 2] > 0.9


def test_the_box_tree_finds_what_a_search_of_every_triangle_does():
    rng = np.random.default_rng(0)
    vertices = np.repeat(rng.normal(0, 20, (300, 3)), 3, axis=0) + rng.normal(0, 4, (900, 3))
    triangles = np.tile(np.arange(900, dtype=np.int32).reshape(-1, 3), (6, 1))  # repeats share a code
    places = rng.normal(0, 25, (200, 3))
    offsets, found = closest(box_tree(vertices, triangles), places, 8.0)
    expected = closest_points(vertices, triangles, places, 8.0)
    assert 0 < (found < 0).sum() < 150
    np.testing.assert_allclose(np.where(found[:, None] < 0, np.nan, places + offsets), expected, atol=1e-3)


def test_vertices_lie_on_the_scan_at_their_true_places(head, template):
    registration = head.registration
    assert registration.covered.mean() > 0.9
    assert lengths(registration.vertices - head.truth).mean() < 1.5
    assert off_surface(head.scan, registration.vertices[registration.covered]).mean() < 0.05
    mesh = trimesh.Trimesh(registration.vertices, registration.triangles, process=False)
    assert mesh.face_adjacency_angles.max() < np.radians(120)


@pytest.mark.parametrize(
    "traits", [Traits("infant", "open", "closed", "none"), Traits("child", "grin", "open", "cleft")]
)
def test_hard_faces_are_fitted_without_folds(simulator, template, traits):
    person = simulator.person(traits)
    registration = face3d.register(simulator.scan(person, faults=False)[0], face=0)
    assert np.median(lengths(registration.vertices - person.vertices[template.head_vertices])) < 2.5
    assert len(template.topology.folded(registration.vertices)) == 0


def test_a_fold_is_noticed_and_opened_where_it_is(template, monkeypatch):
    vertices = template.vertices.copy()
    cheek = lengths(vertices - (46, -12, -42)).argmin()
    vertices[cheek, 1] += 9
    assert len(template.topology.folded(vertices)) > 0
    opened = deform.unfolded(template, vertices)
    assert len(template.topology.folded(opened)) == 0
    assert (lengths(opened - vertices) > 1e-9).sum() < 40
    monkeypatch.setattr(deform, "_MOST_ATTEMPTS", 1)
    with pytest.raises(InputError, match="without folding"):
        deform.unfolded(template, vertices)


def test_no_triangle_collapses_as_its_corners_land(template):
    triangles = template.topology.triangles
    a, b, c = triangles[lengths(template.vertices[triangles[:, 0]] - (46, -12, -42)).argmin()]
    moves = np.zeros_like(template.vertices)
    moves[a] = template.vertices[[b, c]].mean(axis=0) - template.vertices[a]
    moves[a] *= 1 - 1e-9
    landed = deform._landed(template, template.vertices, moves)
    before, after = (lengths(area_vectors(one, triangles)) for one in (template.vertices, landed))
    assert (after / before).min() == pytest.approx(0.5)


def test_a_texture_is_decoded_once(sample_scan):
    sides, (width, count) = [], (256, len(sample_scan.vertices))
    image = np.resize(sample_scan.colors, (width, width, 3))
    rows, columns = np.divmod(np.arange(count) % width**2, width)
    uv = np.column_stack([columns + 0.5, width - rows - 0.5]) / width

    def load(side):
        sides.append(side)
        return image

    texture = Texture(uv, sample_scan.triangles[:, [0, 0, 0]], 0 * sample_scan.triangles[:, 0], [load])
    scan = replace(sample_scan, texture=texture, colors=None)
    assert face3d.landmark(scan).result.landmarks.texture_share.any()
    for_landmarks = len(sides)
    assert face3d.register(scan).face.found_in is scan and len(sides) == 2 * for_landmarks


def test_pose_unit_winding_and_loose_triangles_make_no_difference(head):
    move = compose(Rotation.random(random_state=1).as_matrix(), (3, -2, 9), 1e-3)
    corners = head.scan.triangles[:, ::-1].ravel()
    soup = Scan(
        head.scan.vertices[corners], np.arange(len(corners)).reshape(-1, 3), head.scan.colors[corners]
    )
    moved = face3d.register(soup.transformed(move), face=0)
    assert lengths(apply(np.linalg.inv(move), moved.vertices) - head.registration.vertices).mean() < 0.4


def test_a_mirrored_scan_swaps_the_sides(head):
    mirrored = face3d.register(head.scan.transformed(np.diag([-1.0, 1, 1, 1])), face=0)
    assert lengths(mirrored.vertices[mirrored.mirror] * (-1, 1, 1) - head.registration.vertices).mean() < 1.0


def test_side_points_are_on_the_subjects_sides_in_anatomical_order(head):
    at = {name: head.registration[name] for name in head.registration.landmarks.names}
    for side, sign in (("l", 1), ("r", -1)):
        tragion, zygion, gonion = (at[f"{stem}_{side}"] for stem in ("tragion", "zygion", "gonion"))
        assert sign * zygion[0] > sign * gonion[0] > 40
        assert tragion[2] < zygion[2] - 15 and gonion[1] < tragion[1] - 40
    assert head.registration.landmarks.visible.all()
    assert np.array_equal(head.registration["nasion"], head.registration.face["nasion"])


def test_holes_and_missing_sides_are_not_covered(head, face_only):
    centre = head.truth[head.registration.mirror[head.cheek]]
    cut = face_only.subset((lengths(face_only.vertices - centre) > 15) & (face_only.vertices[:, 0] < 45))
    registration = face3d.register(cut, face=head.registration.face)
    assert not registration.covered[(lengths(head.truth - centre) < 12) | (head.truth[:, 0] > 48)].any()
    assert registration.covered[(lengths(head.truth - centre) > 25) & (head.truth[:, 0] < 35)].mean() > 0.85
    assert registration.landmarks.visible[2:].tolist() == [True, False, True, False]
    assert lengths(registration.vertices - head.truth)[~registration.covered].mean() < 4


def test_a_thing_before_the_face_is_not_taken_for_skin(head, face_only):
    hidden = lengths(face_only.vertices - head.truth[head.cheek]) < 18
    lifted = face_only.vertices + hidden[:, None] * 14 * head.registration.normals[head.cheek]
    apart = face_only.triangles[np.ptp(hidden[face_only.triangles].astype(int), axis=1) == 0]
    registration = face3d.register(Scan(lifted, apart), face=head.registration.face)
    assert not registration.covered[lengths(head.truth - head.truth[head.cheek]) < 12].any()


def test_a_cloud_registers_like_its_mesh(head, face_only):
    mesh = trimesh.Trimesh(face_only.vertices, face_only.triangles, process=False)
    cloud = trimesh.sample.sample_surface(mesh, 40_000, seed=0)[0]
    registration = face3d.register(cloud, face=head.registration.face)
    assert registration.covered.mean() > 0.8
    assert lengths(registration.vertices - head.registration.vertices).mean() < 0.8


def test_a_frame_registers_in_its_cameras_coordinates(simulator, plain_adult, template):
    (pose,) = looking_about(1, 700)
    ((frame, _),) = simulator.film(plain_adult, [pose])
    registration = face3d.register(frame, face=0)
    errors = lengths(registration.vertices - apply(pose, plain_adult.vertices[template.head_vertices]))
    assert registration.covered.mean() > 0.4 and errors[registration.covered].mean() < 5


def test_a_corrected_point_draws_the_mesh_to_it(head, template):
    face = head.registration.face
    to_template = scan_to_template(face)

    def on_mesh(registration):
        moves = apply(to_template, registration.vertices) - template.vertices
        return (template.landmarks + template.to_landmarks @ moves)[INDEX["cheilion_l"]]

    wish = face["cheilion_l"][None] + (4, -3, -1)
    point = closest_points(head.scan.vertices, head.scan.triangles, wish, 10)[0]
    edited = replace(face.result, landmarks=with_edits(face.result.landmarks, {"cheilion_l": point}))
    registration = face3d.register(head.scan, face=face3d.Face(edited))
    assert np.linalg.norm(on_mesh(head.registration) - apply(to_template, point)) > 3
    assert np.linalg.norm(on_mesh(registration) - apply(to_template, point)) < 1


def test_a_face_brings_its_scan_file(head, tmp_path):
    write_ply(tmp_path / "a.ply", head.scan)
    face = face3d.Face(replace(head.registration.face.result, source=str(tmp_path / "a.ply")))
    registration = face3d.register(face)
    assert registration.face is face
    assert lengths(registration.vertices - head.registration.vertices).mean() < 0.05
    with pytest.raises(InputError, match=r"no such file.*register\(scan, face=face\)"):
        face3d.register(face3d.Face(head.registration.face.result))


def test_a_face_brings_the_mesh_that_it_was_found_in_unless_that_has_moved(head):
    mesh = trimesh.Trimesh(head.scan.vertices.copy(), head.scan.triangles, process=False)
    face = face3d.landmark(mesh, face=0)
    assert np.array_equal(face3d.register(face).vertices, face3d.register(mesh, face=face).vertices)
    with pytest.raises(InputError, match="a Face or a whole number for face, received Landmarks"):
        face3d.register(mesh, face=face.scheme("ibug68"))
    face.found_in.vertices[:, 2] += 8
    with pytest.raises(InputError, match="belong to this scan"):
        face3d.register(face)


@pytest.mark.parametrize("shift", [(0, 0, 8), (900, 0, 0)])
def test_landmarks_of_another_scan_are_refused(head, shift):
    with pytest.raises(InputError, match="belong to this scan"):
        face3d.register(head.scan.transformed(compose(np.eye(3), shift)), face=head.registration.face)


def test_the_standard_scan_is_upright_cropped_and_without_spikes(head, template):
    vertices = head.scan.vertices.copy()
    spike = template.head_vertices[lengths(head.truth - (0, 8, 0)).argmin()]
    vertices[spike, 2] += 7
    move = compose(Rotation.random(random_state=2).as_matrix(), (1, 2, 3), 0.1)
    scan = replace(head.scan, vertices=vertices).transformed(move)
    standard = face3d.standard_scan(scan, face3d.register(scan, face=0))
    upright = head.scan.transformed(np.linalg.inv(head.registration.face.pose))
    assert off_surface(upright, standard.vertices[::10]).max() < 1
    assert standard.vertices[:, 2].max() < upright.vertices[:, 2].max() + 1
    assert standard.vertices[:, 2].min() > -150 > upright.vertices[:, 2].min()
    assert len(standard.vertices) > 6000 and standard.colors is not None


def test_the_standard_scan_keeps_a_texture_and_gives_its_vertex_colours(head):
    image = np.array([[(255, 0, 0)], [(0, 0, 255)]], np.uint8)  # red above blue
    uv = np.column_stack([np.full(len(head.scan.vertices), 0.5), 0.5 + head.scan.vertices[:, 1] / 1000])
    texture = Texture(uv, head.scan.triangles, np.zeros(len(head.scan.triangles), int), [lambda side: image])
    standard = face3d.standard_scan(replace(head.scan, colors=None, texture=texture), head.registration)
    assert (standard.colors[standard.vertices[:, 1] > 30] == (255, 0, 0)).all()
    assert (standard.colors[standard.vertices[:, 1] < -30] == (0, 0, 255)).all()
    assert np.array_equal(standard.texture.images[0](2), image)
    heights = standard.texture.uv[standard.texture.triangle_uv, 1]
    assert np.corrcoef(heights.ravel(), standard.vertices[standard.triangles, 1].ravel())[0, 1] > 0.99


def test_cleaning_opens_neither_a_coarse_patch_nor_a_large_lump(head, face_only):
    vertices = head.swollen(25, 9).vertices[:9409]
    # One big fan in the fine mesh of a lid, as decimation leaves.
    lid = head.registration.face["palpebrale_superius_r"] + (0, 8, 2)
    vertices[lengths(vertices - lid) < 6] = vertices[lengths(vertices - lid).argmin()]
    scan = Scan(vertices, face_only.triangles)
    standard = face3d.standard_scan(scan, head.registration, axes="frankfort")
    upright = apply(head.registration.scan_to_upright("frankfort"), vertices)
    on_face = upright[(lengths(vertices - head.truth[head.cheek]) < 30) | (lengths(vertices - lid) < 8)]
    assert KDTree(standard.vertices).query(on_face)[0].max() < 1e-6


def test_the_whole_head_shows_a_flat_occiput(head):
    whole = load_template("head")
    back = head.scan.vertices[whole.head_vertices[lengths(whole.vertices - (45, 65, -200)).argmin()]]
    dent = np.outer(bell(head.scan.vertices, back, 30), (-6, 0, 10))
    flat = replace(head.scan, vertices=head.scan.vertices + dent)
    before, after = (
        face3d.register(s, face=head.registration.face, template="head") for s in (head.scan, flat)
    )
    assert np.array_equal(after.triangles[:11888], head.registration.triangles)
    assert after.covered[after.regions()["occiput_l"] | after.regions()["ear_r"]].mean() > 0.8
    regions = face3d.change(before, after).regions
    assert regions["occiput_l"].farthest_mm == pytest.approx(-11.6, abs=1)
    assert abs(regions["chin"].mean_mm) < 0.1
    usual, flattened = (face3d.asymmetry(one).regions["occiput"].mean_mm for one in (before, after))
    assert flattened - usual < -3
    assert face3d.standard_scan(flat, after).vertices[:, 2].min() < -180
