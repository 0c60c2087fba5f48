"""Guesses at how a face is turned, and training views in new poses."""

import numpy as np

from face3d.core.grid import mesh_of_grid
from face3d.core.scan import Scan
from face3d.core.transform import apply, compose, rotation_of
from face3d.methods.views import BOX_CENTRE, Sample, view_of
from face3d.render.height_map import Surface


def facing(yaw_degrees: float, origin: np.ndarray) -> np.ndarray:
    """Return the (4, 4) motion that takes a (3,) origin to zero and undoes a face's turn towards +x."""
    rotation = rotation_of(np.array([0.0, 1.0, 0.0]), -np.radians(yaw_degrees))
    return compose(rotation, -rotation @ origin)


def turned(sample: Sample, rng: np.random.Generator) -> Sample:
    """Render a training view again, tilted, and half the time from as far round as its profile."""
    from scipy.spatial.transform import Rotation

    view, yaw = sample.view, rng.uniform(-90, 90) * rng.integers(2)
    rotation = Rotation.from_euler("yx", (yaw, rng.normal(0, 10)), degrees=True).as_matrix()
    motion, window = compose(rotation, BOX_CENTRE - rotation @ BOX_CENTRE), view.relief.window
    colors = None if view.color is None else np.nan_to_num(view.color).reshape(-1, 3).astype(np.uint8)
    surface = Surface(Scan(*mesh_of_grid(view.relief.points, 2 * window.step_mm), colors=colors))
    return Sample(view_of(surface, motion, window, texture=True), apply(motion, sample.points))
