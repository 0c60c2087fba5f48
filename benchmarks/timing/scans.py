"""From a scan's file to its landmarks."""

from functools import partial

from timing import Row, Side, lifted

METHOD = "closest_point"


def landmark(path, **options):
    import face3d

    return lambda: face3d.landmark(path, **options)


_FILES = {"bare PLY": "bare.ply", "coloured PLY": "colored.ply", "textured OBJ": "textured.obj"}
ROWS = [
    *(
        Row(f"landmark a {kind}", name, Side(landmark), lifted.side(lifted.on_scan))
        for kind, name in _FILES.items()
    ),
    Row("landmark a dense PLY", "bare.ply", Side(landmark), times=(5, 50)),
    Row("landmark a dense STL", "bare.stl", Side(landmark), times=(5, 50)),
    Row("landmark the whole head", "bare.ply", Side(partial(landmark, scheme="head"))),
    Row("landmark the head in an MRI", "volume.nii", Side(partial(landmark, scheme="head"))),
    Row(f"landmark by `{METHOD}`", "colored.ply", Side(partial(landmark, method=METHOD))),
]
