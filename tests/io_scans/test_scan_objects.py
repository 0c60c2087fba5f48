"""Arrays, and the geometry of trimesh and Open3D."""

import numpy as np
import pytest
import scan_forms as forms
import trimesh
from scan_surfaces import assert_same, bumpy_grid, save

from face3d.core.errors import InputError
from face3d.core.scan import Scan
from face3d.io.scans import as_scan

GRID = bumpy_grid()
MESH = GRID.scan()
CLOUD = Scan(MESH.vertices, colors=MESH.colors)


def test_scan_and_path(tmp_path):
    assert as_scan(MESH) is MESH
    assert_same(as_scan(str(save(forms.ply(MESH), tmp_path))), MESH)


@pytest.mark.parametrize(
    "points", [MESH.vertices, MESH.vertices.tolist(), np.c_[MESH.vertices, MESH.vertices].astype(">f4")]
)
def test_array_of_points(points):
    assert_same(as_scan(points), CLOUD, colored=False)


@pytest.mark.parametrize(
    "points",
    [GRID.points, np.nan_to_num(GRID.points), np.ma.masked_equal(np.nan_to_num(GRID.points, nan=-1), -1)],
)
def test_organised_array_becomes_a_mesh_with_its_hole(points):
    assert_same(as_scan(points), MESH, colored=False)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros((480, 640)), r"received shape \(480, 640\). Put a depth image in a Frame"),
        (MESH.vertices.T, "Transpose it"),
        ((MESH.vertices, MESH.triangles), r"Scan\(vertices, triangles\)"),
        (np.zeros((0, 3)), "no vertices"),
        (np.full((5, 3), np.nan), "every vertex is marked as missing"),
        ({"x": 1}, "dict: expected a path, Scan, Frame"),
        (None, "NoneType: expected a path"),
        (trimesh.Trimesh(), "Trimesh: .* no vertices"),
        (trimesh.Scene(), "it holds neither"),
    ],
)
def test_unusable_source(source, cause):
    with pytest.raises(InputError, match=cause):
        as_scan(source)


def test_trimesh_colours():
    def mesh(**colors):
        return as_scan(trimesh.Trimesh(MESH.vertices, MESH.triangles, process=False, **colors))

    assert_same(mesh(), MESH, colored=False)
    assert_same(mesh(vertex_colors=MESH.colors), MESH)
    assert (mesh(face_colors=[9, 8, 7]).colors == [9, 8, 7]).all()
    assert_same(as_scan(trimesh.PointCloud(MESH.vertices, MESH.colors)), CLOUD)
    assert_same(as_scan(trimesh.PointCloud(MESH.vertices)), CLOUD, colored=False)


def test_trimesh_textures(tmp_path):
    assert_same(as_scan(trimesh.load_scene(save(forms.textured_obj(MESH), tmp_path))), MESH)


def test_trimesh_without_its_image_has_no_texture(tmp_path):
    files = {name: text for name, text in forms.textured_obj(MESH).items() if isinstance(text, str)}
    assert as_scan(trimesh.load_scene(save(files, tmp_path))).texture is None


def test_trimesh_scene_is_placed_and_its_lines_left_out():
    scene, matrix = trimesh.Scene(trimesh.load_path(np.eye(3))), trimesh.transformations.euler_matrix(1, 2, 3)
    scene.add_geometry(
        trimesh.Trimesh(MESH.vertices, MESH.triangles, vertex_colors=MESH.colors), transform=matrix
    )
    assert_same(as_scan(scene), MESH.transformed(matrix))


@pytest.mark.parametrize("tensor", [False, True])
def test_open3d(tensor, tmp_path):
    open3d = pytest.importorskip("open3d")
    reader, path = open3d.t.io if tensor else open3d.io, str(save(forms.ply(MESH), tmp_path))
    assert_same(as_scan(reader.read_triangle_mesh(path)), MESH)
    assert_same(as_scan(reader.read_point_cloud(path)), CLOUD)
    textured = open3d.io.read_triangle_mesh(str(save(forms.textured_obj(MESH), tmp_path)))
    assert_same(as_scan(textured), MESH)
    with pytest.raises(InputError, match="no vertices"):
        as_scan((open3d.t.geometry if tensor else open3d.geometry).TriangleMesh())
    with pytest.raises(InputError, match="Pass its file's path"):
        as_scan(open3d.io.read_triangle_model(path))
