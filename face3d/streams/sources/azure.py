"""The factory calibration of an Azure Kinect, which recordings and live cameras share."""

import json
from typing import Any

import numpy as np

from face3d.core.camera import Camera
from face3d.core.errors import InputError
from face3d.core.transform import compose
from face3d.streams.sources.calibration import Calibration

# A mode's image is a crop of the whole sensor's: that one's width and height, and the crop's corner.
_MODES = {
    "NFOV_UNBINNED": (1024, 1024, 192, 180),
    "NFOV_2X2BINNED": (512, 512, 96, 90),
    "WFOV_UNBINNED": (1024, 1024, 0, 0),
    "WFOV_2X2BINNED": (512, 512, 0, 0),
    "720P": (1280, 960, 0, 120),
    "1080P": (1920, 1440, 0, 180),
    "1440P": (2560, 1920, 0, 240),
    "1536P": (2048, 1536, 0, 0),
    "2160P": (3840, 2880, 0, 360),
    "3072P": (4096, 3072, 0, 0),
}


def factory_calibration(text: str, depth_mode: str, color_mode: str | None) -> Calibration:
    """Return the cameras for modes such as "NFOV_UNBINNED" and "720P", from the device's JSON."""
    records = json.loads(text.rstrip("\0"))["CalibrationInformation"]["Cameras"]
    cameras = {record["Location"].removeprefix("CALIBRATION_CameraLocation"): record for record in records}
    depth = _camera(cameras["D0"], depth_mode)
    if color_mode is None:
        return Calibration(depth)
    pose = cameras["PV0"]["Rt"]
    depth_to_color = compose(np.reshape(pose["Rotation"], (3, 3)), 1000 * np.array(pose["Translation"]))
    return Calibration(depth, _camera(cameras["PV0"], color_mode), depth_to_color)


def _camera(record: dict[str, Any], mode: str) -> Camera:
    if mode not in _MODES:
        raise InputError(f"Expected a camera mode among {', '.join(_MODES)}; received {mode}.")
    width, height, left, top = _MODES[mode]
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, _, _, p2, p1 = record["Intrinsics"]["ModelParameters"][:14]
    if 9 * record["SensorWidth"] == 16 * record["SensorHeight"]:  # Early devices calibrated a 16:9 crop.
        cy, fy = 0.75 * cy + 0.125, 0.75 * fy
    lens = (k1, k2, p1, p2, k3, k4, k5, k6)
    return Camera(fx * width, fy * height, cx * width - left - 0.5, cy * height - top - 0.5, lens)
