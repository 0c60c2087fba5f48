"""A live Azure Kinect, through pyk4a."""

from collections.abc import Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any

from face3d.core.errors import InputError
from face3d.core.extras import require
from face3d.core.frame import Frame
from face3d.streams.sources.azure import factory_calibration
from face3d.streams.sources.live import SILENCE_S, LiveStream, not_connected, went_silent
from face3d.streams.sources.stream import ImageChoice, choose_image

_NAME = "Azure Kinect"


def connect(index: int, image: ImageChoice, depth_mode: str = "NFOV_UNBINNED") -> LiveStream:
    """Start the camera, at 30 frames a second."""
    kind = choose_image(image, _NAME, ["color", "infrared"])
    k4a = require("pyk4a", "azure")
    if index >= (count := k4a.connected_device_count()):
        raise not_connected(_NAME, index, count)
    return LiveStream(_frames(k4a, index, kind, depth_mode), _NAME)


def _frames(k4a: ModuleType, index: int, kind: str, depth_mode: str) -> Iterator[Frame]:
    device = _started(k4a, index, kind == "color", depth_mode)
    try:
        cameras = factory_calibration(device.calibration_raw, depth_mode, "720P" if kind == "color" else None)
        while True:
            capture = device.get_capture(timeout=int(1000 * SILENCE_S))
            if capture.depth is not None:
                yield cameras.frame(
                    capture.depth, _picture(capture, kind), capture.depth_timestamp_usec / 1e6
                )
    except k4a.K4ATimeoutException as error:
        raise went_silent(_NAME) from error
    except k4a.K4AException as error:
        raise InputError(f"{_NAME}: the camera failed. Check that it is plugged in.") from error
    finally:
        with suppress(k4a.K4AException):  # An unplugged camera cannot be told to stop.
            device.stop()


def _started(k4a: ModuleType, index: int, with_color: bool, depth_mode: str) -> Any:
    config = k4a.Config(
        color_resolution=k4a.ColorResolution.RES_720P if with_color else k4a.ColorResolution.OFF,
        color_format=k4a.ImageFormat.COLOR_BGRA32,
        depth_mode=k4a.DepthMode[depth_mode],
        camera_fps=k4a.FPS.FPS_30,
        synchronized_images_only=with_color,
    )
    device = k4a.PyK4A(config, device_id=index)
    try:
        device.start()
    except k4a.K4AException as error:
        raise InputError(f"{_NAME}: it did not start. Close other programs that use it.") from error
    return device


def _picture(capture: Any, kind: str) -> Any:
    if kind == "color" and capture.color is not None:
        return capture.color[..., 2::-1]
    return capture.ir if kind == "infrared" else None
