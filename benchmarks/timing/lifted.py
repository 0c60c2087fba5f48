"""The peer for landmarks: MediaPipe's Face Mesh, with its pixels lifted to 3D."""

import json

from timing import Side, played

_PACKAGES = ("mediapipe==0.10.21", "embreex", "pillow", "rtree", "scipy", "trimesh")
_SIDE = 256  # pixels of one millimetre
_POINTS = (33, 133, 362, 263, 4, 2, 61, 291, 0, 17)  # corners of the eyes and mouth, the nose, the lips


def side(prepare):
    return Side(prepare, "MediaPipe", _PACKAGES)


def _detector(still=True):
    """Return a function from an RGB image to (10, 2) pixels, which are none if it finds no face."""
    import numpy as np
    from mediapipe.python.solutions.face_mesh import FaceMesh

    model = FaceMesh(static_image_mode=still)

    def pixels(image):
        faces = model.process(image).multi_face_landmarks or ()
        marks = [face.landmark[index] for face in faces for index in _POINTS]
        return np.reshape([(mark.x, mark.y) for mark in marks], (-1, 2)) * image.shape[1::-1] - 0.5

    return pixels


def _albedo(mesh, hits, triangles):
    import trimesh

    corners = mesh.faces[triangles]
    if mesh.visual.kind == "texture":
        weights = trimesh.triangles.points_to_barycentric(mesh.vertices[corners], hits)
        uv = (weights[:, None] @ mesh.visual.uv[corners])[:, 0]
        return mesh.visual.material.to_color(uv)[:, :3]
    if mesh.visual.kind == "vertex":
        return mesh.visual.vertex_colors[corners[:, 0], :3]
    return abs(mesh.face_normals[triangles] @ (0, 0.3, 0.95))[:, None] * (225, 185, 165)


def on_scan(path):
    """Read the scan, draw it from the front, which is given, and follow the landmarks' rays."""
    import numpy as np
    import trimesh

    pixels_of, grid = _detector(), np.indices((_SIDE, _SIDE)).reshape(2, -1).T[:, ::-1]

    def cast(mesh, pixels):
        origins = np.c_[(pixels - _SIDE / 2) * (1, -1), np.full(len(pixels), 100)]
        return mesh.ray.intersects_location(origins, np.zeros_like(origins) - (0, 0, 1), multiple_hits=False)

    def job():
        mesh, image = trimesh.load_mesh(path, process=False), np.full((_SIDE**2, 3), 70, np.uint8)
        hits, rays, triangles = cast(mesh, grid)
        image[rays] = _albedo(mesh, hits, triangles)
        pixels = pixels_of(image.reshape(_SIDE, _SIDE, 3))
        assert len(pixels), "MediaPipe found no face"
        return cast(mesh, pixels)[0]

    return job


def _frames(folder):
    import cv2

    pairs = zip(sorted(folder.glob("depth/*")), sorted(folder.glob("color/*")), strict=True)
    return [
        (cv2.imread(depth, cv2.IMREAD_UNCHANGED), cv2.cvtColor(cv2.imread(color), cv2.COLOR_BGR2RGB))
        for depth, color in pairs
    ]


def _lifter(folder, still):
    import numpy as np

    pixels_of, camera = _detector(still), json.loads((folder / "camera.json").read_text())

    def lifted(depth, color):
        pixels = pixels_of(color)
        assert len(pixels) or folder.name == "empty_room", "MediaPipe found no face"
        rays = (pixels - (camera["cx"], camera["cy"])) / (camera["fx"], camera["fy"])
        return np.c_[rays, np.ones(len(rays))] * depth[tuple(pixels.round().astype(int).T[::-1])][:, None]

    return lifted


def on_frame(folder):
    lifted, (frame,) = _lifter(folder, still=True), _frames(folder)
    return lambda: lifted(*frame)


def tracking(folder):
    lifted = _lifter(folder, still=False)
    return played(_frames(folder), lambda frame, _: lifted(*frame))
