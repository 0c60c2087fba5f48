"""A device's cameras, and the camera.json that stores them."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from face3d.core.camera import Camera, checked_pose
from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.streams.sources.camera_keys import standard_keys

VERSION = 1
COLOR_CAMERA_NAME = "colour camera"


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

    def beside(self, other: Camera, depth_to_other: np.ndarray) -> Self:
        """Return the calibration with the camera that takes the images, unless that is the depth camera."""
        if other == self.camera and np.allclose(depth_to_other, np.eye(4), atol=1e-6):
            return self
        return replace(self, color_camera=other, depth_to_color=depth_to_other)

    @classmethod
    def of(cls, frame: Frame) -> Self:
        """Return the calibration that a frame carries."""
        return cls(frame.camera, frame.color_camera, frame.depth_to_color, frame.camera_name)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """Read the keys of camera.json, or of Open3D's intrinsics."""
        record = standard_keys(record)
        if record.get("format_version", VERSION) > VERSION:
            raise InputError(
                f"Expected format version {VERSION}, received {record['format_version']}. Update face3d."
            )
        color, pose = record.get("color_camera"), record.get("depth_to_color")
        if pose is not None and color is None:
            raise InputError("Received depth_to_color without color_camera. Give both, or neither.")
        return cls(
            _camera(record),
            None if color is None else _camera(standard_keys({**color}, nested=True)),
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
    steps_per_m = _number({"depth_scale": default_steps_per_m} | record, "depth_scale")
    if not 1 <= steps_per_m < np.inf:
        raise InputError(f"Expected depth_scale in steps per metre, such as 1000; received {steps_per_m}.")
    return 1000 / steps_per_m


def in_mm(steps: np.ndarray, mm_per_step: float) -> np.ndarray:
    """Return a depth image in millimetres."""
    return steps if mm_per_step == 1 else steps * np.float32(mm_per_step)


def camera_of_columns(matrix: list[float]) -> Camera:
    """Return the camera of a 3 x 3 intrinsic matrix stored column by column."""
    fx, _, zero_x, _, fy, zero_y, cx, cy, _ = map(float, matrix)
    if zero_x or zero_y:
        raise InputError(
            f"Expected intrinsics column by column, [fx, 0, 0, 0, fy, 0, cx, cy, 1], received {matrix}."
        )
    return Camera(fx, fy, cx, cy)


def _camera(record: dict[str, Any]) -> Camera:
    if "fx" not in record and "intrinsic_matrix" in record:
        pinhole = camera_of_columns(record["intrinsic_matrix"])
    else:
        pinhole = Camera(**{key: _number(record, key) for key in ("fx", "fy", "cx", "cy")})
    mirrored = record.get("mirrored", False)
    if mirrored not in (True, False):
        raise InputError(f"Expected mirrored as true or false, without quotes; received {mirrored!r}.")
    return replace(pinhole, distortion=record["distortion"], mirrored=bool(mirrored))


def _number(record: dict[str, Any], key: str) -> Any:
    try:
        return float(record[key])
    except (TypeError, ValueError):
        raise InputError(f"Expected a number for {key}, received {record[key]!r:.40}. Correct it.") from None


def _camera_json(camera: Camera) -> dict[str, Any]:
    # A driver's values are often NumPy scalars, which JSON does not take.
    return {key: np.asarray(value).tolist() for key, value in asdict(camera).items()}
