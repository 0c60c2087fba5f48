"""Each guard, with its message."""

import gzip
import struct
import sys
import zipfile

import numpy as np
import pytest
import scan_forms as forms
from scan_forms import FORMS, edited, files_of, zipped
from scan_surfaces import bumpy_grid, encoded, save

from face3d.core.errors import InputError, MissingExtraError
from face3d.io.scans import companion_files, is_scan_file, limits, read_scan

SCAN = bumpy_grid().scan()
TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
POINTS = "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\nproperty float z\n"
FACE = "element face 1\nproperty list uchar int vertex_indices\n"
PCD = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 2\nHEIGHT 1\nPOINTS 2\n"
VTK = "# vtk DataFile Version 3.0\nscan\nASCII\nDATASET POLYDATA\nPOINTS 3 float\n0 0 0 1 0 0 0 1 0\n"
VRML = "#VRML V2.0 utf8\n"
FACE_SET = VRML + "IndexedFaceSet { coord Coordinate { point [0 0 0 1 0 0 0 1 0] } coordIndex [0 1 2 -1] %s }"
DOUBLING = "".join(f"DEF n{n + 1} Group {{ children [USE n{n} USE n{n}] }}" for n in range(40))


def gltf(*change):
    return edited(forms.colored_gltf(SCAN).gltf(), change)


def one(name, content):
    return {name: content}


CASES = [
    (one("a.obj", ""), "the file is empty"),
    (one("a.obj", "Dear colleague,\n"), "it has no vertices"),
    (one("a.obj", TRIANGLE.encode("utf-16")), "received UTF-16"),
    (one("a.obj", "v nan nan nan\n"), "every vertex is marked as missing"),
    (one("a.obj", "v 0 0 0\nv 1 two 3\n"), "on line 2, received 'v 1 two 3'"),
    (one("a.obj", TRIANGLE + "f 0 1 2\n"), "whole vertex or face on line 4"),
    (one("a.obj", TRIANGLE + "f 1 2 4\n"), "indices from 0 to 2"),
    (one("a.obj", TRIANGLE + "f 1 2 4294967299\n"), "indices from 0 to 2"),
    (one("a.obj", TRIANGLE + "f 1 2"), "a whole last line. The file is truncated"),
    (one("a.obj", TRIANGLE + "v 1 1 0.1"), "4 vertices in no face. It looks truncated"),
    (one("a.obj.gz", gzip.compress(TRIANGLE.encode())[:-9]), "whole gzip data"),
    (one("a.glb", "version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer"),
    (one("a.mtl", "x"), "Name the mesh"),
    (one("a.json", "x"), "face3d.load_face"),
    (one("a.npz", "x"), "face3d.load_registration"),
    (one("a.docx", "x"), "received '.docx'. Export it as OBJ or PLY"),
    (one("a.TSB", "x"), "closed format. In the 3dMD software, export the scan as OBJ"),
    (one("a.tom", "x"), "closed format. In the Vectra software, export the scan as OBJ"),
    (one("a.blend", "x"), "does not read .blend files. Export it as OBJ"),
    (one("a.laz", "x"), "Export it as PLY or E57"),
    (one("a.vtk", VTK + "FIELD f 1\nnames 1 3 string\na\nb"), "more string"),
    (one("a.png", "x"), "give its pixel size"),
    (one("a.ply", "<html>"), "starts with 'ply', received '<html>'"),
    (one("a.ply", POINTS), "ends with 'end_header'"),
    (one("a.ply", "ply\nformat morse 1.0\n"), "a PLY header line"),
    (one("a.ply", POINTS.replace("vertex 1", "vertex -1")), "a whole number"),
    (one("a.ply", POINTS + "property quad w\n"), "a PLY number type"),
    (one("a.ply", POINTS.replace(" z", " w") + "end_header\n1 2 3"), "vertices with x, y and z"),
    (one("a.ply", POINTS + "end_header\n1 2 3 4"), "the 3 numbers that the header describes"),
    (one("a.ply", POINTS + "end_header\n1 2 x"), "numbers on line 8"),
    (
        one("a.ply", POINTS.replace("x 1", "x 9000000000") + "end_header\n1 2 3"),
        "9,000,000,000 'vertex' records",
    ),
    (one("a.ply", POINTS + FACE + "end_header\n1 2 3 3 0 0"), "1 whole records"),
    (one("a.ply", POINTS + FACE + "end_header\n1 2 3 3 0 0 0.5"), "indices from 0 to 0"),
    (one("a.ply", POINTS + "element face 1\nproperty int a\nend_header\n1 2 3 0"), "a vertex_indices list"),
    (
        one(
            "a.ply",
            f"{POINTS}{FACE}comment TextureFile a.png\nproperty list uchar float texcoord\nend_header\n"
            "1 2 3 3 0 0 0 1 0",
        ),
        "two texture coordinates for each corner",
    ),
    (one("a.surf", "hello"), "a FreeSurfer surface"),
    (one("a.mha", "hello"), "ends with ElementDataFile"),
    (one("a.stl", "hello"), "84 bytes of STL header"),
    (one("a.stl", bytes(80) + b"\xff" * 54), "4,294,967,295 STL triangles, but it holds at most 1"),
    (one("a.stl", "solid\nvertex 1 2 3\n"), "end with 'endsolid'"),
    (one("a.stl", "solid\nvertex 1 2 3\nendsolid"), "three vertices of three numbers"),
    (one("a.off", "OFF BINARY\n"), "a text file that starts with OFF"),
    (one("a.off", "OFF\n900000000 0 0\n1 2 3\n"), "900,000,000 vertices, but it holds"),
    (one("a.off", "OFF\n2 0 0\n1 2 3\n1 2\n"), "as many for every vertex"),
    (one("a.off", "OFF\n1 1 0\n1 2 3\n3 0 0\n"), "as many corners as it counts"),
    (one("a.glb", b"glTF" + struct.pack("<4I", 1, 20, 0, 0)), "glTF version 2"),
    (one("a.gltf", "[]"), "a well-formed glTF 2 file"),
    (one("scan.gltf", gltf("x", "x")["scan.gltf"]), "its buffer 'the%20scan.bin' in the same folder"),
    (gltf(r'"count": 62', '"count": 900000000'), "900,000,000 values in a glTF accessor"),
    (gltf(r'"children": \[1\]', '"children": [0]'), "a tree of glTF nodes"),
    (gltf('"mesh": 0', '"mesh": -1'), "an index into the glTF meshes"),
    (gltf('"mesh": 0', '"camera": 0'), "it holds neither"),
    (gltf('"asset"', '"extensionsRequired": ["EXT_mesh_gpu_instancing"], "asset"'), "GPU instancing"),
    (one("a.wrl", "x"), "starts with #VRML"),
    (one("a.wrl", VRML + "Shape {"), "a '}' to close 'Shape'"),
    (one("a.wrl", VRML + "}"), "a '{' before each '}'"),
    (one("a.wrl", VRML + "Coordinate { point [1 2"), "a ']' to close 'point'"),
    (one("a.wrl", VRML + "Coordinate { point [1 x] }"), "in the list 'point', expected numbers"),
    (one("a.wrl", VRML + "Coordinate { point [1 2] }"), "point in groups of 3"),
    (one("a.wrl", VRML + "DEF a Group { children USE a }"), "USE to name an earlier node"),
    (one("a.wrl", VRML + "Group {" * 2000 + "}" * 2000), "at most 100 deep"),
    (one("a.wrl", VRML + "DEF n0 Group {}" + DOUBLING), "at most 100,000 parts"),
    (one("a.wrl", FACE_SET % "texCoordIndex [0 1]"), "texCoordIndex to be as long as coordIndex"),
    (one("a.vtk", VTK.replace("POLYDATA", "STRUCTURED_POINTS")), "received 'STRUCTURED_POINTS'"),
    (one("a.vtk", VTK.replace("float", "bit")), "a VTK number type"),
    (one("a.vtk", VTK + "POLYG"), "a VTK section"),
    (one("a.vtk", VTK + "POLYGONS 1 4\n9 0 1 2"), "1 cells in 4 values"),
    (one("a.vtk", VTK + "POLYGONS 2 3\nOFFSETS int\n0 9\nCONNECTIVITY int\n0 1 2"), "OFFSETS that rise"),
    (one("a.vtk", VTK + "CELLS 1 4\n3 0 1 2"), "CELL_TYPES after CELLS"),
    (one("a.vtk", VTK + "CELLS 1 4\n3 0 1 2\nCELL_TYPES 2\n5 5"), "a type for each of 1 cells"),
    (one("a.pcd", "hello"), "a PCD header line"),
    (one("a.pcd", PCD), "ends with DATA"),
    (one("a.pcd", PCD + "DATA morse\n"), "DATA ascii, binary or binary_compressed"),
    (one("a.pcd", PCD.replace("POINTS 2", "POINTS 3") + "DATA ascii\n"), "POINTS to be 2 x 1"),
    (one("a.pcd", PCD.replace("x y z", "x y") + "DATA ascii\n"), "FIELDS x y z"),
    (one("a.pcd", PCD.replace("4 4 4", "4 4 3") + "DATA ascii\n"), "fields of type I, U or F"),
    (one("a.pcd", PCD + "DATA ascii\n1 2 3\n1 2"), "3 values for each point"),
    (one("a.pcd", PCD + "DATA binary_compressed\n\2\0\0\0\x18\0\0\0\x20\5"), "LZF data that unpacks to 24"),
    (one("a.pcd", PCD + "DATA binary_compressed\n\2\0\0\0\0\0\0\x70\0\0"), "bytes once unpacked"),
    (one("a.bnt", struct.pack("<HHdHI", 2, 2, 0, 0, 7)), "five values for each of 2 x 2 points"),
    (one("a.bnt", struct.pack("<HHdHI", 0, 2, 0, 0, 0)), "a grid of points"),
    (one("a.abs", "x"), "three header lines"),
    (one("a.abs", "4000 rows\n4000 columns\npixels\n1"), "64,000,000 values, but it holds at most 1"),
    (one("a.csv", "subject,age\nA,3\n"), "rows of x, y and z"),
    (one("a.csv", "x,y,z\n1,5,2,5,3,5\n"), "3 values in a row, as in the header, received 6"),
    (one("a.csv", "1,5,2,5,3,5\n"), "the commas may be decimal marks"),
    (one("a.csv", "x,y,z\nREF,2,3\n1.5,2,3\n"), "could not convert string 'REF'"),
    (one("a.csv", "x;y;z\n1,5;2;3\n1.234,5;2;3\n1;2;3\n"), "could not convert"),
    (one("a.range.json", "{"), "expected JSON"),
    (one("a.range.json", '{"image": "a.png"}'), "the keys image and pixel_size"),
    (one("a.range.json", '{"image": "a.png", "pixel_size": 1, "version": 2}'), "Upgrade face3d"),
    (one("a.range.json", '{"image": "a.png", "pixel_size": 1}'), "its image 'a.png' in the same folder"),
    (one("a.zip", "x"), "a whole ZIP archive"),
    (zipped({"notes.txt": "x"}), "one scan in the archive, received none"),
    (zipped({"a.obj": TRIANGLE, "b.obj": TRIANGLE}), "received 2: 'a.obj', 'b.obj'"),
    (zipped({"a.obj": TRIANGLE}, method=zipfile.ZIP_BZIP2), "deflated and without a password"),
    (
        one("a.zip", zipped({"a.obj": TRIANGLE}, method=0)["scan.zip"].replace(b"v 1", b"v 2")),
        "'a.obj' to unpack",
    ),
]


def refusal(path):
    with pytest.raises(InputError) as caught:
        read_scan(path)
    message = str(caught.value)
    assert message.startswith(f"{path}: ") and message.count(str(path)) == 1 and "\n" not in message
    return message


@pytest.mark.parametrize(("files", "cause"), CASES, ids=[cause for _, cause in CASES])
def test_bad_file_is_refused_with_its_cause(files, cause, tmp_path):
    assert cause in refusal(save(files, tmp_path))


def test_missing_file_and_folder(tmp_path):
    assert "No such file" in refusal(tmp_path / "a.obj")
    assert "it is a folder" in refusal(tmp_path)
    assert companion_files(tmp_path / "a.obj") == []


@pytest.mark.parametrize("name", [name for name in FORMS if not name.startswith(("xyz", "csv"))])
@pytest.mark.parametrize("share", [0.05, 0.35, 0.5])
def test_truncated_file_is_refused(name, share, tmp_path):
    path = save(files_of(FORMS[name], bumpy_grid()), tmp_path)
    data = path.read_bytes()
    path.write_bytes(data[: int(share * len(data))].rstrip())
    refusal(path)


@pytest.mark.parametrize("name", [name for name in FORMS if not name.startswith("stl")])
def test_vertex_limit_holds_in_every_format(name, tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "vertices", 50)
    assert "at most 50 vertices" in refusal(save(files_of(FORMS[name], bumpy_grid()), tmp_path))


@pytest.mark.parametrize(
    "name", ["obj", "ply", "stl", "stl, text", "off", "wrl", "vtk, text", "glb, two images"]
)
def test_triangle_limit(name, tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "triangles", 50)
    assert "at most 50 triangles" in refusal(save(files_of(FORMS[name], bumpy_grid()), tmp_path))


def test_oversized_file_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "bytes", 10)
    assert "at most 10 bytes" in refusal(save({"a.obj": TRIANGLE}, tmp_path))


@pytest.mark.parametrize("pack", [zipped, forms.gzipped])
def test_expansion_limit(pack, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_FREE_EXPANSION", 1000)
    assert "to unpack to at most" in refusal(save(pack({"a.obj": TRIANGLE + " " * 10**6}), tmp_path))


def test_draco_without_its_package_gives_the_install_line(tmp_path, monkeypatch):
    path = save(forms.draco_glb(SCAN), tmp_path)
    monkeypatch.setitem(sys.modules, "DracoPy", None)
    with pytest.raises(MissingExtraError, match=r"\[formats\]"):
        read_scan(path)


def test_damaged_draco_data(tmp_path):
    files = {name: data.replace(b"DRACO", b"OCARD") for name, data in forms.draco_glb(SCAN).items()}
    assert "whole Draco data" in refusal(save(files, tmp_path))


def test_nan_vertices_and_degenerate_faces_do_not_stop_a_read(tmp_path):
    text = TRIANGLE + "v -nan(ind) 1.#QNAN INF\nf 1 2 3\nf 1 1 1\nf 1 2\nf 1 2 4\n"
    scan = read_scan(save({"a.obj": text}, tmp_path))
    assert np.isnan(scan.vertices[3]).all()
    assert scan.triangles.tolist() == [[0, 1, 2], [0, 0, 0], [0, 1, 3]]


def test_other_files_in_a_study_folder_are_not_scans(tmp_path):
    files = {
        "manifest.csv": "subject,visit,age,weight\n" + "1,2,3.5,4\n" * 900,
        "results.csv": "file,landmark,x,y,z\n" + "a.obj,nasion,1.5,2,3\n" * 900,
        "landmarks.txt": "1.5 2 3\n" * 68,
        "notes.txt": "Seen on Monday.\n" * 900,
        "._a.obj": b"\0\5",
        "a.png": encoded(bumpy_grid().colors),
        "a.tsb": "x",
        "a.obj": TRIANGLE,
        "b.tom": "x",
        "broken.zip": "x",
    }
    save(files | zipped({"consent.pdf": "x"}, "forms.zip"), tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir() if is_scan_file(path)) == [
        "a.obj",
        "b.tom",
        "broken.zip",
    ]
