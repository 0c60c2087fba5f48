"""From a file to its vertices and triangles."""

from timing import Row, Side


def ours(path):
    from face3d.io.scans import read_scan

    return lambda: read_scan(path)


def in_trimesh(path):
    import trimesh

    return lambda: trimesh.load_mesh(path, process=False)


_FILES = {"PLY": "colored.ply", "OBJ": "textured.obj", "STL": "bare.stl", "GLB": "bare.glb"}
ROWS = [Row(f"read {kind}", name, Side(ours), Side(in_trimesh, "trimesh")) for kind, name in _FILES.items()]
