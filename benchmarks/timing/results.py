"""What is done with a face once it is found. The scan is in memory."""

from dataclasses import replace

from timing import Row, Side


def _of_face(action):
    def prepare(path):
        import face3d
        from face3d.io.scans import read_scan

        scan = read_scan(path)
        face = face3d.landmark(scan)
        return lambda: action(face, scan, path)

    return Side(prepare)


def register(path):
    import face3d
    from face3d.io.scans import read_scan

    scan = read_scan(path)
    return lambda: face3d.register(scan)


def in_meshmonk(path):
    """Register face3d's template to the scan, which lies in the template's pose already."""
    import meshmonk
    import numpy as np
    import trimesh

    with np.load(path.with_name("template.npz")) as file:
        floating = trimesh.Trimesh(file["vertices"], file["triangles"], process=False)
        target = trimesh.load_mesh(path, process=False).apply_transform(file["scan_to_template"])
    floating.vertex_normals, target.vertex_normals  # noqa: B018 (computed outside the timing)
    return lambda: meshmonk.pyramid_register(floating=floating, target=target)


def asymmetry(path):
    import face3d

    registration = face3d.register(path)
    return lambda: face3d.asymmetry(registration)


def jointly(path):
    import face3d
    from face3d.io.scans import read_scan

    captures = [read_scan(path)] * 3
    return lambda: face3d.landmark_jointly(captures)


def avatar(path):
    import face3d

    registration = face3d.register(path)
    return lambda: replace(registration).save(path.with_name("avatar.glb"))  # a copy bakes its texture anew


def expression_and_mesh(face, *_):
    anew = type(face)(face.result)  # a face keeps both once they are asked for
    return anew.expression, anew.mesh


def change(path):
    import face3d

    before, after = face3d.register(path), face3d.register(path, texture=False)
    return lambda: face3d.change(before, after)


ROWS = [
    Row("measure", "colored.ply", _of_face(lambda face, *_: face.measurements())),
    Row("save", "colored.ply", _of_face(lambda face, _, path: face.save(path.with_name("saved.json")))),
    Row("draw a picture", "colored.ply", _of_face(lambda face, scan, _: face.picture(scan))),
    Row("draw the maps", "colored.ply", _of_face(lambda face, scan, _: face.maps(scan))),
    Row("expression and mesh", "colored.ply", _of_face(expression_and_mesh), times=(1,)),
    Row("landmark three captures jointly", "colored.ply", Side(jointly)),
    Row("register", "posed.ply", Side(register), Side(in_meshmonk, "MeshMonk", warm_up=False)),
    Row("save a textured GLB", "colored.ply", Side(avatar)),
    Row("asymmetry", "colored.ply", Side(asymmetry)),
    Row("change", "colored.ply", Side(change)),
]
