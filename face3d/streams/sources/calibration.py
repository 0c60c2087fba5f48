"""A device's cameras, and the camera.json that stores them."""

from dataclasses import asdict, dataclass
from difflib import get_close_matches
from typing import Any, Self

import numpy as np

from face3d.core.camera import Camera, checked_pose
from face3d.core.errors import InputError
from face3d.core.frame import Frame

VERSION = 1
COLOR_CAMERA_NAME = "colour camera"

# Other keys are the user's own, but a slip in one of these would change the result unnoticed.
_OPTIONAL_KEYS = ("mirrored", "distortion", "depth_scale", "timestamps_s", "color_camera", "depth_to_color")


@dataclass(frozen=True, eq=False)
class Calibration:
    """The fields of `Frame` that stay the same from one frame to the next.

    `size` is the width and height of the images that `camera` holds for, where that is known.
    """

    camera: Camera
    color_camera: Camera | None = None
    depth_to_color: np.ndarray | None = None
    camera_name: str = Frame.camera_name
    size: tuple[int, int] | None = None

    def frame(self, depth_mm: np.ndarray, color: np.ndarray | None, time_s: float | None) -> Frame:
        """Return a frame taken with these cameras."""
        if self.size not in (None, depth_mm.shape[1::-1]):
            raise InputError(
                f"The intrinsics are for a width and height of {self.size}, but the depth image has "
                f"{depth_mm.shape[1::-1]}. Give this image's own intrinsics in camera.json."
            )
        return Frame(
            depth_mm, self.camera, color, time_s, self.color_camera, self.depth_to_color, self.camera_name
        )

    @classmethod
    def of(cls, frame: Frame) -> Self:
        """Return the calibration that a frame carries."""
        return cls(frame.camera, frame.color_camera, frame.depth_to_color, frame.camera_name)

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
            (int(record["width"]), int(record["height"])) if {"width", "height"} <= record.keys() else None,
        )

    def to_json(self) -> dict[str, Any]:
        """Return the keys of camera.json."""
        record = _camera_json(self.camera) | {"camera_name": self.camera_name}
        if self.color_camera is not None:
            record["color_camera"] = _camera_json(self.color_camera)
        if self.depth_to_color is not None:
            record["depth_to_color"] = self.depth_to_color.tolist()
        return record


def mm_per_step(record: dict[str, Any], default_steps_per_m: float) -> float:
    """Return the millimetres in one step of a depth image, from the key depth_scale."""
    steps_per_m = float(record.get("depth_scale", default_steps_per_m))
    if not 1 <= steps_per_m < np.inf:
        raise InputError(f"Expected depth_scale in steps per metre, such as 1000; received {steps_per_m}.")
    return 1000 / steps_per_m


def camera_of_columns(matrix: list[float]) -> Camera:
    """Return the camera of a 3 x 3 intrinsic matrix stored column by column."""
    fx, _, zero_x, _, fy, zero_y, cx, cy, _ = map(float, matrix)
    if zero_x or zero_y:
        raise InputError(
            f"Expected intrinsics column by column, [fx, 0, 0, 0, fy, 0, cx, cy, 1], received {matrix}."
        )
    return Camera(fx, fy, cx, cy)


def _camera(record: dict[str, Any]) -> Camera:
    for key in record:
        if key not in _OPTIONAL_KEYS and (meant := get_close_matches(key.lower(), _OPTIONAL_KEYS, 1, 0.85)):
            raise InputError(f"Expected the key {meant[0]!r}, received {key!r}. Rename it.")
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
