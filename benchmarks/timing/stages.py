"""Single stages, on points in memory. A radius holds as many points at either size."""

from timing import Row, Side

_SPACINGS = 5  # in a radius
_ICP_STEPS, _ICP_REACH_MM = 12, 10.0
_SPIN_IMAGES = 1000
_CAMERA = (0.0, 0.0, 800.0)


def _surface(path):
    """Return vertices, triangles, and the radius."""
    import numpy as np

    with np.load(path) as file:
        return file["vertices"], file["triangles"], _SPACINGS * float(file["spacing"])


def _cloud(points):
    import open3d

    return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))


def normals(path):
    import face3d.features

    vertices, _, radius = _surface(path)
    return lambda: face3d.features.curvature(face3d.Scan(vertices), radius, seen_from=_CAMERA).normals


def normals_in_open3d(path):
    from open3d.geometry import KDTreeSearchParamRadius

    vertices, _, radius = _surface(path)
    cloud = _cloud(vertices)

    def job():
        cloud.estimate_normals(KDTreeSearchParamRadius(radius))
        cloud.orient_normals_towards_camera_location(_CAMERA)

    return job


def curvature(path):
    import face3d.features

    vertices, triangles, radius = _surface(path)
    return lambda: face3d.features.curvature(face3d.Scan(vertices, triangles), radius).gaussian


def curvature_in_trimesh(path):
    import trimesh

    vertices, triangles, radius = _surface(path)
    measure = trimesh.curvature.discrete_gaussian_curvature_measure
    return lambda: measure(trimesh.Trimesh(vertices, triangles, process=False), vertices, radius)


def spin_images(path):
    import numpy as np

    import face3d.features

    scan = face3d.Scan(*_surface(path)[:2])
    at = scan.vertices[:: len(scan.vertices) // _SPIN_IMAGES][:_SPIN_IMAGES]
    return lambda: face3d.features.spin_images(scan, at, np.tile((0, 0, 1), (len(at), 1)), 64)


def _face_and_start(path):
    """Return the points within 60 mm of the nose, and a pose that is 5 degrees and 3 mm off."""
    import numpy as np

    vertices, (cos, sin) = _surface(path)[0], (np.cos(np.radians(5)), np.sin(np.radians(5)))
    start = np.array([[cos, -sin, 0, 2], [sin, cos, 0, -2], [0, 0, 1, 1], [0, 0, 0, 1]])
    return vertices[np.linalg.norm(vertices, axis=1) < 60], start


def icp(path):
    import face3d.align

    points, start = _face_and_start(path)
    return lambda: face3d.align.icp(points, [start], _ICP_STEPS)


def icp_in_open3d(path):
    import numpy as np
    import open3d

    tools, (points, start) = open3d.pipelines.registration, _face_and_start(path)
    with np.load(path) as file:
        source, target = _cloud(points), _cloud(file["average"][:, :3])
        target.normals = open3d.utility.Vector3dVector(file["average"][:, 3:])
    robust = tools.TransformationEstimationPointToPlane(tools.CauchyLoss(3.0))
    steps = tools.ICPConvergenceCriteria(max_iteration=_ICP_STEPS)
    return lambda: tools.registration_icp(source, target, _ICP_REACH_MM, start, robust, steps)


ROWS = [
    Row("normals", "arrays.npz", Side(normals), Side(normals_in_open3d, "Open3D")),
    Row("curvature", "arrays.npz", Side(curvature), Side(curvature_in_trimesh, "trimesh")),
    Row(f"{_SPIN_IMAGES:,} spin images", "arrays.npz", Side(spin_images)),
    Row("ICP", "arrays.npz", Side(icp), Side(icp_in_open3d, "Open3D")),
]
