"""A live RealSense camera, through pyrealsense2."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from face3d.core.errors import InputError
from face3d.core.extras import require
from face3d.core.frame import Frame
from face3d.streams.sources.live import SILENCE_S, LiveStream, not_connected, went_silent
from face3d.streams.sources.realsense import RealSense
from face3d.streams.sources.realsense_sensors import Sensors
from face3d.streams.sources.stream import ImageChoice

_NAME = "RealSense"


def connect(index: int, image: ImageChoice) -> LiveStream:
    """Start the camera in its default modes."""
    rs = require("pyrealsense2", "realsense")
    with _driver_errors():
        devices = rs.context().query_devices()
        if index >= len(devices):
            raise not_connected(_NAME, index, len(devices))
        camera = RealSense(rs, devices[index], _NAME, image)

    def frames() -> Iterator[Frame]:
        with _driver_errors(), closing(Sensors()) as sensors:
            sensors.start(camera.modes)
            yield from camera.frames(iter(lambda: sensors.next_shot(SILENCE_S), None))
        raise went_silent(_NAME)

    return LiveStream(frames(), _NAME)


@contextmanager
def _driver_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise InputError(
            f"{_NAME}: the driver failed ({' '.join(str(error).split())}). "
            "Check that the camera is plugged in, and that no other program uses it."
        ) from error
