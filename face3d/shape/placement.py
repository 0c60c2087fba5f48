"""From estimates to landmarks: on the surface where they were seen, and from the model where not."""

import numpy as np
from face3d_fusion import Fusion

from face3d.core.closest import closest_points
from face3d.core.grid import mesh_of_grid
from face3d.core.jit import loop
from face3d.core.landmarks import Landmarks
from face3d.core.scan import Scan
from face3d.core.state import OPEN_MOUTH_MM
from face3d.render.height_map import sample
from face3d.render.raster import to_screen
from face3d.shape.estimates import WholeFace
from face3d.shape.expert import Prediction
from face3d.shape.face_map import FaceMap

_FARTHEST_SURFACE_MM = 5.0


def place(
    scan: Scan, prediction: Prediction, whole: WholeFace, fused: Fusion, covered: np.ndarray
) -> Landmarks:
    """Return the landmarks in the face map's frame and millimetres.

    A point with skin where the estimates put it goes onto that surface, and the model does not move it. The
    others, and those that the (K,) mask calls `covered`, take the model's place.
    """
    estimate = fused.estimate
    if scan.is_cloud:
        vertices, triangles = _mesh_near(prediction.seen, estimate.points)
    else:
        vertices, triangles = to_screen(scan.vertices, prediction.scan_to_head), scan.triangles
    nearest = closest_points(vertices, triangles, estimate.points, _FARTHEST_SURFACE_MM)
    on_skin = np.linalg.norm(nearest - estimate.points, axis=1) < 2.0 + 1.5 * np.sqrt(estimate.variance)
    on_skin &= ~covered & ~_on_hole(prediction.seen, estimate.points, nearest)
    upper, lower = estimate.points[prediction.names.rows("stomion_"), 1]
    on_skin[prediction.names.row["stomion"]] &= upper - lower < OPEN_MOUTH_MM
    seen, gains = on_skin & estimate.visible, prediction.models.arrays("accept")
    return Landmarks(
        prediction.names,
        np.where(on_skin[:, None], nearest, fused.modelled),
        np.sqrt(estimate.variance) * np.where(seen, gains["error_gain"], gains["inferred_gain"]),
        seen,
        # A patch holds shape and colour together, which are taken to count there as on the whole face.
        whole.shares[1] * (1 if whole.in_register else fused.shares[0]),
        whole.shares[2] * fused.shares[0],
        np.zeros_like(seen),
    )


def _mesh_near(seen: FaceMap, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mesh only those parts of a face map that can be the closest to one of the (K, 3) points."""
    window, grid = seen.window, np.full((*seen.height.shape, 3), np.nan)
    _copy_near(seen.height, seen.measured, window.xy, window.pixels(points), points[:, 2].copy(), grid)
    return mesh_of_grid(grid, window.step_mm)


@loop
def _copy_near(
    height: np.ndarray,
    measured: np.ndarray,
    xy: np.ndarray,
    pixels: np.ndarray,
    z: np.ndarray,
    grid: np.ndarray,
) -> None:
    (rows, columns), step_mm = height.shape, xy[0, 1, 0] - xy[0, 0, 0]
    for k in range(len(pixels)):
        u, v, reach_mm = pixels[k, 0], pixels[k, 1], _FARTHEST_SURFACE_MM
        if 0 <= u < columns - 1 and 0 <= v < rows - 1:
            gap_mm = 0.0  # the cell below the point is no farther than this
            for row in (int(v), int(v) + 1):
                for column in (int(u), int(u) + 1):
                    gap_mm = max(gap_mm, abs(height[row, column] - z[k]) if measured[row, column] else np.inf)
            reach_mm = min(reach_mm, gap_mm)
        reach = reach_mm / step_mm
        for row in range(max(int(v - reach), 0), min(int(v + reach) + 2, rows)):
            for column in range(max(int(u - reach), 0), min(int(u + reach) + 2, columns)):
                if measured[row, column]:
                    grid[row, column, 0], grid[row, column, 1] = xy[row, column, 0], xy[row, column, 1]
                    grid[row, column, 2] = height[row, column]


def _on_hole(seen: FaceMap, points: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """Tell which points lie on a filled hole, or over an open one whose rim would draw them aside."""
    pixels = seen.window.pixels(points)
    missing = sample(seen.measured.astype(np.float32), pixels) < 0.3
    filled = np.abs(sample(seen.height, pixels) - points[:, 2]) < _FARTHEST_SURFACE_MM
    return missing & (filled | (np.linalg.norm((nearest - points)[:, :2], axis=1) > 2.0))
