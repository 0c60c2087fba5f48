"""A device's cameras, and the camera.json that stores them."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np

from face3d.core.camera import Camera, checked_pose
from face3d.core.errors import InputError
from face3d.core.frame import Frame

VERSION = 1


@dataclass(frozen=True, eq=False)
class Calibration:
    """The fields of `Frame` that stay the same from one frame to the next."""

    camera: Camera
    color_camera: Camera | None = None
    depth_to_color: np.ndarray | None = None
    camera_name: str = Frame.camera_name

    def frame(self, depth_mm: np.ndarray, color: np.ndarray | None, time_s: float | None) -> Frame:
        """Return a frame taken with these cameras."""
        return Frame(depth_mm, color=color, time_s=time_s, **vars(self))

    @classmethod
    def of(cls, frame: Frame) -> Self:
        """Return the calibration that a frame carries."""
        return cls(*(getattr(frame, field.name) for field in fields(cls)))

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Read the keys of camera.json, or of Open3D's intrinsics."""
        if record.get("format_version", VERSION) > VERSION:
            raise InputError(
                f"Expected format version {VERSION}, received {record['format_version']}. Update face3d."
            )
        color, pose = record.get("color_camera"), record.get("depth_to_color")
        if pose is not None and color is None:
            raise InputError("Received depth_to_color without color_camera. Give both, or neither.")
        return cls(
            _camera(record),
            None if color is None else _camera(color),
            None if pose is None else checked_pose(pose, "depth_to_color"),
            str(record.get("camera_name", Frame.camera_name)),
        )

    def to_json(self) -> dict[str, Any]:
        """Return the keys of camera.json."""
        record = _camera_json(self.camera) | {"camera_name": self.camera_name}
        if self.color_camera is not None:
            record["color_camera"] = _camera_json(self.color_camera)
        if self.depth_to_color is not None:
            record["depth_to_color"] = self.depth_to_color.tolist()
        return record


def camera_of_columns(matrix: list[float]) -> Camera:
    """Return the camera of a 3 x 3 intrinsic matrix stored column by column."""
    fx, _, zero_x, _, fy, zero_y, cx, cy, _ = map(float, matrix)
    if zero_x or zero_y:
        raise InputError(
            f"Expected the intrinsic matrix column by column, [fx, 0, 0, 0, fy, 0, cx, cy, 1], received {matrix}."
        )
    return Camera(fx, fy, cx, cy)


def _camera(record: dict[str, Any]) -> Camera:
    if "fx" not in record and "intrinsic_matrix" in record:
        return camera_of_columns(record["intrinsic_matrix"])
    fx, fy, cx, cy = (float(record[key]) for key in ("fx", "fy", "cx", "cy"))
    mirrored = record.get("mirrored", False)
    if mirrored not in (True, False):
        raise InputError(f"Expected mirrored as true or false, without quotes; received {mirrored!r}.")
    return Camera(fx, fy, cx, cy, record.get("distortion", ()), bool(mirrored))


def _camera_json(camera: Camera) -> dict[str, Any]:
    # A driver's values are often NumPy scalars, which JSON does not take.
    return {key: np.asarray(value).tolist() for key, value in asdict(camera).items()}
