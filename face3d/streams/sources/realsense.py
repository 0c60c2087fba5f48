"""A RealSense camera: its modes and its calibration."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

import numpy as np

from face3d.core.camera import Camera
from face3d.core.errors import InputError
from face3d.core.transform import compose
from face3d.streams.sources.calibration import Calibration, in_mm
from face3d.streams.sources.camera_keys import lens_terms
from face3d.streams.sources.stream import Frames, ImageChoice, choose_image
from face3d.streams.sources.timestamps import Shot, paired

_FORMATS = {
    "depth": ("z16",),
    "color": ("rgb8", "bgr8", "rgba8", "bgra8", "yuyv"),
    "infrared": ("y8", "y16"),
}


class RealSense:
    """The depth stream of a device, and the image stream chosen to go with it."""

    def __init__(self, rs: ModuleType, device: Any, name: str, image: ImageChoice) -> None:
        self._name = name
        self._sensors = list(device.query_sensors())
        depths = self._offers("depth")
        if not depths:
            raise InputError(f"{name}: expected a depth stream, but there is none.")
        self._chosen = [max(depths, key=lambda offer: offer[1].is_default())]
        sensor, depth = self._chosen[0]
        self.fps = depth.fps()
        self._mm_per_step = round(1000 * sensor.get_option(rs.option.depth_units), 6)
        self._calibration = Calibration(self._camera(depth))
        self._add_image(depth, image)

    @property
    def modes(self) -> list[tuple[Any, list[Any]]]:
        """Each sensor to start, with its profiles."""
        return [
            (sensor, profiles)
            for sensor in self._sensors
            if (profiles := [profile for owner, profile in self._chosen if owner is sensor])
        ]

    def frames(self, shots: Iterable[Shot]) -> Frames:
        """Make frames of the sensors' images."""
        for depth, color, time_s in paired(shots, len(self._chosen) > 1, self.fps):
            yield self._calibration.frame(in_mm(depth, self._mm_per_step), color, time_s)

    def _offers(self, kind: str) -> list[tuple[Any, Any]]:
        """Return the sensor and profile of each mode of one kind of stream."""
        return [
            (sensor, profile.as_video_stream_profile())
            for sensor in self._sensors
            for profile in sensor.get_stream_profiles()
            if profile.stream_type().name == kind and profile.format().name in _FORMATS[kind]
        ]

    def _add_image(self, depth: Any, image: ImageChoice) -> None:
        # Depth is computed in the view of the first infrared camera, at the same size and rate.
        offers = {
            "color": self._offers("color"),
            "infrared": [
                o for o in self._offers("infrared") if o[1].stream_index() < 2 and _alike(o[1], depth)
            ],
        }
        # The projector's dots cover the infrared image, so it is never the default.
        color, infrared = ([kind] if offers[kind] else [] for kind in offers)
        kind = choose_image(image, self._name, color, on_request=infrared)
        if kind == "none":
            return
        sensor, profile = max(offers[kind], key=lambda offer: _preference(offer[1], depth))
        self._chosen.append((sensor, profile))
        if kind == "color":
            pose = depth.get_extrinsics_to(profile)
            depth_to_color = compose(np.reshape(pose.rotation, (3, 3)).T, 1000 * np.array(pose.translation))
            self._calibration = self._calibration.beside(self._camera(profile), depth_to_color)

    def _camera(self, profile: Any) -> Camera:
        lens = profile.get_intrinsics()
        return Camera(lens.fx, lens.fy, lens.ppx, lens.ppy, lens_terms(lens.model.name, lens.coeffs))


def _alike(a: Any, b: Any) -> bool:
    return (a.width(), a.height(), a.fps()) == (b.width(), b.height(), b.fps())


def _preference(profile: Any, depth: Any) -> tuple[bool, ...]:
    return profile.fps() == depth.fps(), profile.is_default(), profile.format().name in ("rgb8", "y8")
