"""A RealSense camera made of the SDK's software device.

Version 2.59 of the SDK records only .db3. With pyrealsense2 2.55.1, `record` wrote data/software.bag.
"""

import time

import numpy as np
import pyrealsense2 as rs

COUNT = 12
LENS = [0.1, -0.05, 0.002, 0.001, 0.02]


class SoftwareCamera:
    """Frame n has a depth of 500 + n millimetres, in steps of 0.25, a red of 10 n and an infrared of n."""

    def __init__(self, color_format="rgb8", model="inverse_brown_conrady", color_clock="hardware_clock"):
        self.device, self._format, self._color_clock, self._sent = (
            rs.software_device(),
            color_format,
            color_clock,
            [],
        )
        self._stereo, self._rgb = self.device.add_sensor("Stereo"), self.device.add_sensor("RGB")
        self._stereo.add_read_only_option(rs.option.depth_units, 0.00025)
        self._depth = _stream(self._stereo, "depth", "z16", 0, (640, 240), "brown_conrady", [0] * 5)
        self._infrared = _stream(self._stereo, "infrared", "y8", 1, (640, 240), "brown_conrady", [0] * 5)
        self._color = _stream(self._rgb, "color", color_format, 0, (80, 60), model, LENS)
        for other, rotation, x in (
            (self._color, [0, 1, 0, -1, 0, 0], 0.015),
            (self._infrared, [1, 0, 0, 0, 1, 0], 0),
        ):
            pose = rs.extrinsics()
            pose.rotation, pose.translation = [*rotation, 0, 0, 1], [x, 0, 0]
            self._depth.register_extrinsics_to(other, pose)

    def send(self, n, infrared=False):
        red, green, blue = 10 * n % 250, 120, 220
        grey = (128, 128)
        pixel = {"rgb8": (red, green, blue), "bgra8": (blue, green, red, 255), "yuyv": grey}[self._format]
        self._send(self._stereo, self._depth, np.full((240, 640, 1), 4 * (500 + n), np.uint16), n)
        if infrared:
            self._send(self._stereo, self._infrared, np.full((240, 640, 1), n, np.uint8), n)
        self._send(
            self._rgb, self._color, np.full((60, 80, len(pixel)), pixel, np.uint8), n, self._color_clock
        )

    def _send(self, sensor, profile, pixels, n, clock="hardware_clock"):
        frame = rs.software_video_frame()
        frame.pixels, frame.stride, frame.bpp = pixels, pixels.strides[0], pixels.strides[1]
        frame.timestamp = (1000 if clock == "hardware_clock" else 9e6) + n * 1000 / 30
        frame.domain, frame.frame_number = getattr(rs.timestamp_domain, clock), n + 1
        frame.profile, frame.depth_units = profile.as_video_stream_profile(), 0.00025
        self._sent.append(pixels)  # The SDK only borrows them.
        sensor.on_video_frame(frame)


def _stream(sensor, kind, layout, index, size, model, terms):
    lens, stream = rs.intrinsics(), rs.video_stream()
    lens.width, lens.height = stream.width, stream.height = size
    lens.fx, lens.fy, lens.ppx, lens.ppy = 100, 101, size[0] / 2, size[1] / 2
    lens.model, lens.coeffs = getattr(rs.distortion, model), terms
    stream.type, stream.fmt = getattr(rs.stream, kind), getattr(rs.format, layout)
    stream.index, stream.uid, stream.fps, stream.intrinsics = index, int(stream.type), 30, lens
    return sensor.add_video_stream(stream, True)


def record(path):
    camera = SoftwareCamera()
    recorder = rs.recorder(str(path), camera.device)
    sensors = recorder.query_sensors()
    for sensor in sensors:
        sensor.open(sensor.get_stream_profiles())
        sensor.start(lambda frame: None)
    for n in range(COUNT):
        camera.send(n, infrared=True)
        time.sleep(0.03)  # The recorder writes on its own thread, from a small pool of frames.
    time.sleep(0.3)
    for sensor in sensors:
        sensor.stop()
        sensor.close()
    return path
