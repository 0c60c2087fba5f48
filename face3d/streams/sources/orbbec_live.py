"""A live Orbbec camera on USB, through the maker's SDK."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from face3d.core.camera import Camera
from face3d.core.extras import require
from face3d.core.frame import Frame
from face3d.streams.sources.calibration import Calibration, in_mm
from face3d.streams.sources.live import SILENCE_S, LiveStream, driver_errors, not_connected, went_silent
from face3d.streams.sources.orbbec import camera_of, pose_of
from face3d.streams.sources.pixels import decoded
from face3d.streams.sources.stream import ImageChoice, choose_image

_NAME = "Orbbec"
_SETTINGS = Path(__file__).with_name("orbbec.xml")


def connect(index: int, image: ImageChoice) -> LiveStream:
    """Start the camera in its default modes."""
    sdk = _imported_sdk()
    with driver_errors(_NAME, sdk.OBError):
        context = sdk.Context(str(_SETTINGS))
        devices = context.query_devices()
        if index >= devices.get_count():
            raise not_connected(_NAME, index, devices.get_count())
        device = devices.get_device_by_index(index)
        listed = device.get_sensor_list()
        present = {listed.get_type_by_index(number) for number in range(listed.get_count())}
    sensors = {"color": sdk.OBSensorType.COLOR_SENSOR, "infrared": sdk.OBSensorType.IR_SENSOR}
    color, infrared = ([kind] if sensor in present else [] for kind, sensor in sensors.items())
    kind = choose_image(image, _NAME, color, on_request=infrared)
    return LiveStream(_frames(sdk, context, device, kind, sensors.get(kind)), _NAME)


def _imported_sdk() -> ModuleType:
    """Import the SDK, which greets on standard output, where results may be going."""
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        return require("pyorbbecsdk", "orbbec")
    finally:
        os.dup2(output, 1)
        os.close(output)


def _frames(sdk: ModuleType, context: Any, device: Any, kind: str, sensor: Any) -> Iterator[Frame]:
    """Yield the device's frames. `context` has to live as long as they come."""
    with driver_errors(_NAME, sdk.OBError):
        pipeline, config = sdk.Pipeline(device), sdk.Config()
        for one in [sdk.OBSensorType.DEPTH_SENSOR, *([] if sensor is None else [sensor])]:
            config.enable_stream(pipeline.get_stream_profile_list(one).get_default_video_stream_profile())
        pipeline.enable_frame_sync()
        pipeline.start(config)
        try:
            while (capture := pipeline.wait_for_frames(int(1000 * SILENCE_S))) is not None:
                if (depth := capture.get_depth_frame()) is not None:
                    yield _frame(
                        depth,
                        capture.get_ir_frame() if kind == "infrared" else capture.get_color_frame(),
                        kind,
                    )
        finally:
            with suppress(sdk.OBError):  # An unplugged camera cannot be told to stop.
                pipeline.stop()
    raise went_silent(_NAME)


def _frame(depth: Any, picture: Any, kind: str) -> Frame:
    calibration = Calibration(_camera(depth))
    if kind == "color" and picture is not None:
        pose = depth.get_stream_profile().get_extrinsic_to(picture.get_stream_profile())
        calibration = calibration.beside(_camera(picture), pose_of(pose.rot, pose.transform))
    depth_mm = in_mm(_pixels(depth), depth.get_depth_scale())
    return calibration.frame(
        depth_mm, None if picture is None else _pixels(picture), depth.get_timestamp_us() / 1e6
    )


def _camera(frame: Any) -> Camera:
    profile = frame.get_stream_profile().as_video_stream_profile()
    pinhole, lens = profile.get_intrinsic(), profile.get_distortion()
    terms = (lens.k1, lens.k2, lens.k3, lens.k4, lens.k5, lens.k6, lens.p1, lens.p2)
    return camera_of((pinhole.fx, pinhole.fy, pinhole.cx, pinhole.cy), terms, int(lens.model))


def _pixels(frame: Any) -> np.ndarray:
    data = np.frombuffer(frame.get_data(), np.uint8)
    return decoded(data, frame.get_format().name, frame.get_height(), frame.get_width())
