"""One image from a depth camera."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np

from face3d.core.camera import Camera, Photo, checked_image, checked_pose, pixel_rays
from face3d.core.errors import InputError, checked_type
from face3d.core.grid import mesh_of_grid
from face3d.core.scan import Scan
from face3d.core.units import Unit


@dataclass(frozen=True, eq=False)
class Frame:
    """A depth image, with the colour or infrared image taken with it.

    Attributes
    ----------
    depth_mm : (H, W) array
        Distance along the optical axis. Zero, negative or not finite means no data.
    camera : Camera
        The depth image's. Results are in its coordinates.
    color : (H, W, 3) RGB or (H, W) grey array, optional
        Registered pixel for pixel, unless `color_camera` is given. Any numeric type and range.
    time_s : float, optional
        Capture time, on any clock.
    color_camera : Camera, optional
        For a colour image from a separate camera, of any size.
    depth_to_color : (4, 4) array, optional
        From the depth camera's coordinates to `color_camera`'s, in millimetres.
    camera_name : str
        Which of a device's cameras `camera` is; results repeat it.
    """

    depth_mm: np.ndarray
    camera: Camera
    color: np.ndarray | None = None
    time_s: float | None = None
    color_camera: Camera | None = None
    depth_to_color: np.ndarray | None = None
    camera_name: str = "depth camera"

    def __post_init__(self) -> None:
        depth = np.asarray(self.depth_mm)
        if depth.ndim != 2 or min(depth.shape) < 2 or depth.dtype.kind not in "uif" or depth.itemsize == 1:
            raise InputError(
                f"Expected depth as an (H, W) array of 16-bit or float millimetres, received shape "
                f"{depth.shape} of {depth.dtype}. Read depth images unchanged, as with cv2.IMREAD_UNCHANGED."
            )
        checked_type(self.camera, Camera, "camera", "a face3d.Camera")
        checked_type(self.color_camera, Camera | None, "color_camera", "a face3d.Camera")
        checked_type(self.time_s, (float, type(None), Real), "time_s", "a number of seconds")
        if not (depth.dtype in (np.uint16, np.float32) and depth.flags.carray):
            depth = np.array(depth, np.uint16 if depth.dtype == np.uint16 else np.float32, order="C")
        object.__setattr__(self, "depth_mm", depth)
        if self.depth_to_color is not None:
            if self.color_camera is None:
                raise InputError("Received depth_to_color without color_camera. Pass both, or neither.")
            object.__setattr__(self, "depth_to_color", checked_pose(self.depth_to_color, "depth_to_color"))
        if self.color is not None:
            color = checked_image(self.color, "color")
            if self.color_camera is None and color.shape[:2] != depth.shape:
                raise InputError(
                    f"Expected color of the depth image's size, {depth.shape}, received {color.shape[:2]}. "
                    "For a separate camera, pass color_camera and depth_to_color."
                )
            object.__setattr__(self, "color", color)

    @cached_property
    def photo(self) -> Photo | None:
        """The colour image with its camera, if there is one."""
        if self.color is None:
            return None
        if self.depth_to_color is None:
            return Photo(self.color, self.color_camera or self.camera)
        return Photo(self.color, self.color_camera or self.camera, self.depth_to_color)

    @property
    def points(self) -> np.ndarray:
        """Each pixel's place as an (H, W, 3) array, in the camera's coordinates; NaN without depth."""
        depth = np.where(np.isfinite(self.depth_mm) & (self.depth_mm > 0), self.depth_mm, np.nan)
        return pixel_rays(self.camera, *depth.shape) * depth[..., None].astype(float)

    def to_scan(self) -> Scan:
        """Return the depth image as a coloured mesh, in millimetres in the camera's coordinates.

        Each pixel with depth is a vertex. No triangle spans a hole or a jump in depth.
        """
        points, photo = self.points, self.photo
        if not (measured := np.isfinite(depth := points[..., 2:])).any():
            raise InputError("Expected a frame with some depth, but no pixel has any.")
        # Pixels lie evenly in these coordinates, near or far, so one length tells a jump everywhere.
        triangles = mesh_of_grid(np.dstack([points[..., :2] / depth, np.log(depth)]), 1 / self.camera.fx)[1]
        triangles = triangles[:, ::-1] if self.camera.mirrored else triangles
        colors = photo.colors_at(points).reshape(-1, 3) if photo else None
        scan = Scan(points.reshape(-1, 3), triangles, colors, photo=photo, name="frame")
        return replace(scan.subset(measured.ravel()), unit=Unit.given("mm"))
