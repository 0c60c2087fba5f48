"""Corners of the formats, on files small enough to check by eye."""

import json
import subprocess
import sys

import numpy as np
import pytest
import scan_forms as forms
from scan_surfaces import bumpy_grid, encoded, save

from face3d.core.errors import InputError
from face3d.core.scan import Scan
from face3d.io.scans import read_range_image, read_scan
from face3d.io.scans.text import read_rows

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]])
FACE_SET = "IndexedFaceSet { coord Coordinate { point [0 0 0, 1 0 0, 0 1 0] } coordIndex [0 1 2] %s }"


@pytest.fixture
def read(tmp_path):
    return lambda files: read_scan(save(files, tmp_path))


@pytest.mark.parametrize("template", ["%r", "%.6f", "%+.3e", "%.25f", "%G", "%d"])
def test_numbers_match_python(template):
    rng = np.random.default_rng(1)
    words = [
        template % value for value in (rng.normal(size=2000) * 10.0 ** rng.integers(-8, 25, 2000)).tolist()
    ]
    np.testing.assert_allclose(read_rows(" ".join(words).encode())[0], [*map(float, words)], rtol=1e-15)


@pytest.mark.parametrize("word", ["-", ".", "1.2.3", "1,2,3", "1x", "--1", "e5", "name"])
def test_other_words_are_not_numbers(word):
    with pytest.raises(InputError, match="numbers on line 2"):
        read_rows(f"1\n{word}\n".encode())


@pytest.mark.parametrize(
    "text",
    [
        ",0,1,2\n0,1.5,2,3\n1,,,\n2,4,5,6.5\n",
        '"","V1","V2","V3"\n"1",1.5,2,3\n"2",NA,NA,NA\n"3",4,5,6.5\n',
        '"Normals:0","Points:0","Points:1","Points:2"\n1,1.5,2,3\n1,4,5,6.5\n',
        "z_pos\ty_pos\tX Coordinate\n3\t2\t1,5\n6,5\t5\t4\n",
        "# z [mm] y [mm] x [mm]\n3 2 1.5\n\n# second\n6.5  5  4\n",
        "1.5, 2, 3,\r\n4, 5, 6.5,\r\n",
    ],
)
def test_tables_from_other_tools(text, read):
    vertices = read({"a.csv": text}).vertices
    assert vertices[np.isfinite(vertices[:, 0])].tolist() == [[1.5, 2, 3], [4, 5, 6.5]]


def test_face_colours_reach_the_vertices(read):
    face = {"list uchar int vertex_indices": [[0, 1, 2]]} | forms.columns_of(
        "uchar", "r g b", np.array([[255, 0, 0]])
    )
    for files in (
        forms.ply_file("ascii", {"vertex": forms.columns_of("float", "x y z", SQUARE[:3]), "face": face}),
        {"a.off": "OFF 3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2 1.0 0 0\n"},
        {
            "a.wrl": "#VRML V2.0\n"
            + FACE_SET % "colorPerVertex FALSE colorIndex 1 color Color { color [0 0 1 1 0 0] }"
        },
    ):
        assert read(files).colors.tolist() == [[255, 0, 0]] * 3


def test_gaussian_splats_are_a_noted_cloud(read):
    vertex = forms.columns_of("float", "x y z f_dc_0 f_dc_1 f_dc_2", np.array([[1, 2, 3, 9, -9, 0.709]]))
    scan = read(forms.ply_file("binary_little_endian", {"vertex": vertex}))
    assert scan.colors.tolist() == [[255, 0, 179]] and "Gaussian splats" in scan.notes[0]


@pytest.mark.parametrize("ending", [b"\r", b"\r\n"])
def test_binary_ply_whose_data_starts_with_a_line_feed(ending, read):
    vertex = forms.columns_of("uchar", "x y z", np.array([[10, 13, 32]]))
    data = forms.ply_file("binary_big_endian", {"vertex": vertex})["scan.ply"]
    assert read({"a.ply": data[:-3].replace(b"\n", ending) + data[-3:]}).vertices.tolist() == [[10, 13, 32]]


@pytest.mark.parametrize(
    ("mode", "triangles"), [(0, []), (5, [[0, 1, 2], [3, 2, 1]]), (6, [[0, 1, 2], [0, 2, 3]])]
)
def test_gltf_points_strips_and_fans_with_sparse_values(mode, triangles, read):
    file = forms.Gltf()
    sparse = {
        "count": 1,
        "indices": {"bufferView": file.view(b"\3"), "componentType": 5121},
        "values": {"bufferView": file.view(np.full(3, 7, "<f4").tobytes())},
    }
    file.add(
        "meshes",
        primitives=[{"mode": mode, "attributes": {"POSITION": file.accessor(SQUARE, sparse=sparse)}}],
    )
    scan = read(file.glb())
    assert scan.triangles.tolist() == triangles and scan.vertices[3].tolist() == [7, 7, 7]


def test_gltf_texture_in_an_unknown_encoding_is_noted(read):
    files = forms.textured_gltf(bumpy_grid().scan(), embedded=False)
    scan = read(forms.edited(files, ('"source"', '"name"')))
    assert scan.texture is None and "not JPEG, PNG or WebP" in scan.notes[0]


def test_vrml_reuses_shapes_and_leaves_out_hidden_ones(read):
    text = (
        f"#VRML V2.0 utf8\nSwitch {{ choice DEF A Shape {{ geometry {FACE_SET % ''} }} }}\n"
        "Transform { center 1 0 0 rotation 0 0 1 3.14159265 children USE A }\n"
        "LOD { level [ Transform { translation 0 0 5 children USE A } USE A ] }"
    )
    expected = [[2, 0, 0], [1, 0, 0], [2, -1, 0], [0, 0, 5], [1, 0, 5], [0, 1, 5]]
    np.testing.assert_allclose(read({"a.wrl": text}).vertices, expected, atol=1e-6)


def test_pcd_padding_that_is_declared_but_not_printed(read):
    text = "FIELDS x y z _ rgb\nSIZE 4 4 4 1 4\nTYPE F F F U U\nCOUNT 1 1 1 4 1\nWIDTH 1\n"
    text += "DATA ascii\n1 2 3 66051\n"
    assert read({"a.pcd": text}).colors.tolist() == [[1, 2, 3]]


def test_range_image_axes_steps_and_background(tmp_path):
    heights = np.array([[10, 11, 0], [12, 13, 0]], np.uint8)
    path = save({"a.png": encoded(np.dstack([heights] * 3))}, tmp_path)
    for source in (heights, path):
        scan = read_range_image(source, 0.5, color=path if source is path else heights)
        assert scan.vertices[[0, 1, 3]].tolist() == [[0, 0.5, 5], [0.5, 0.5, 5.5], [0, 0, 6]]
        assert len(scan.triangles) == 2 and scan.texture.images[0](9)[1, 0].tolist() == [12] * 3
    assert read_range_image(heights, 1, -2, background=None).vertices[[0, 2], 2].tolist() == [-20, 0]


@pytest.mark.parametrize(
    ("image", "size", "cause"),
    [
        (np.ones((3, 3)), 0, "a positive pixel_size"),
        (np.ones((3, 3)), "1", "a positive pixel_size"),
        (np.ones((3, 3, 3)), 1, "one grey channel"),
        (np.zeros((3, 3)), 1, "every vertex is marked as missing"),
        ("absent.png", 1, "absent.png: cannot be read"),
    ],
)
def test_bad_range_image(image, size, cause):
    with pytest.raises(InputError, match=cause):
        read_range_image(image, size)


def test_reading_a_mesh_imports_no_heavy_package(tmp_path):
    scan = bumpy_grid().scan()
    paths = [save(write(scan), tmp_path) for write in (forms.textured_obj, forms.ply, forms.binary_stl)]
    script = (
        "import json, sys; from face3d.io.scans import read_scan; [*map(read_scan, sys.argv[1:])];"
        "print(json.dumps([*sys.modules]))"
    )
    run = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, check=True)
    assert not {"trimesh", "PIL", "cv2"} & {*json.loads(run.stdout)}


@pytest.mark.parametrize("loose", [False, True])
@pytest.mark.parametrize("padding", [b"", b"\n"], ids=["read in pieces", "read whole"])
def test_stl_corners_at_one_place_are_one_vertex(loose, padding, tmp_path, monkeypatch):
    monkeypatch.setattr("face3d.io.scans.stl._BATCH", 4)
    clean = bumpy_grid(12, 12).scan()
    if loose:
        clean = Scan(np.random.default_rng(0).random((600, 3)), np.arange(600).reshape(-1, 3))
    path = save(forms.binary_stl(clean), tmp_path)
    path.write_bytes(path.read_bytes() + padding)
    scan = read_scan(path)
    assert len(scan.vertices) == len(clean.vertices)
    np.testing.assert_array_equal(scan.vertices[scan.triangles], clean.vertices[clean.triangles].astype("f4"))
