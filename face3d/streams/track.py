"""One face, followed from frame to frame."""

import math
from dataclasses import replace

import numpy as np

from face3d.core.camera import Photo
from face3d.core.detections import Detections
from face3d.core.frame import Frame
from face3d.core.landmarks import Landmarks
from face3d.core.result import NeutralFace, Result
from face3d.core.state import OPEN_MOUTH_MM
from face3d.core.transform import apply, inverse_of, procrustes, scale_of
from face3d.core.units import Unit
from face3d.pipeline import DefaultLandmarker, locate_face
from face3d.preprocess.depth import is_in_view
from face3d.preprocess.subjects import FrameSubject
from face3d.render.height_map import Surface
from face3d.shape.eyes import eyes_of
from face3d.shape.landmarker import Images
from face3d.shape.parts import PartPoints, patch_colors, patches_of, read_parts
from face3d.shape.rig import load_rig
from face3d.shape.search import Found
from face3d.streams.filters import steadied
from face3d.streams.fused_map import TRACKED, FusedMap, range_image
from face3d.streams.key_frames import KeyFrame, found_again, located_again, view_of
from face3d.streams.points import TrackedPoints

#: The `unlikeness` up to which a face is the same, if nobody has had the time to take its place.
ROUGHLY_ALIKE = 1.7

_SPACING_MM = 2.2
_LONGEST_COAST_S = 0.25
_LEAST_AREA_MM2 = 2500.0
_SURE_LOG_ODDS = 2.0
# A face that seems to change its size by more than this factor is another, or the camera has changed.
_SIZE_JUMP = 1.2
# Two views of one face differ by less than this and a share of the sensor's noise; two people seldom do.
_SAME_SURFACE_MM, _SAME_SURFACE_NOISE = 0.73, 0.37
# The map is laid anew when the head's frame has moved this far on it.
_FARTHEST_HEAD_MM = 3.0
_MILLIMETRES = Unit.given("mm")


class Track:
    """A person's pose, points and surface. Frames must come without colour if that is not to be used.

    Points and surface are kept on a *map*: the head's frame at the average size, as it was first estimated.

    Attributes
    ----------
    id : int
    camera_to_map : (4, 4) array
    time_s : float
        When the face was last seen.
    was_quick : bool
        Whether the last frame needed neither the locator nor the whole pipeline.
    """

    def __init__(
        self,
        id: int,
        found: Found,
        frame: Frame,
        time_s: float,
        landmarker: DefaultLandmarker,
        detections: Detections | None,
    ) -> None:
        self.id, self.time_s, self.was_quick = id, time_s, False
        self._landmarker, self._names = landmarker, load_rig().names
        self._color_misleads = False  # as the last key frame with an image found
        self._brows = np.array(self._names.rows("brow_"))
        self.camera_to_map, self._velocity = found.scan_to_head, np.zeros(3)
        # The pose that is reported, steadied; and how closely this sensor's frames usually fit the surface.
        self._map_to_camera, self._gap_mm = inverse_of(self.camera_to_map), 1.5
        height = range_image(_surface(frame, self.camera_to_map) or found.surface, self.camera_to_map)
        key = self._key_frame(found, frame, detections)
        self._surface, self._height, self._parts = FusedMap(height), height, self._read(frame.photo, height)
        self._points = TrackedPoints(self._names, self._parts, key)
        self._recentre()

    def follow(self, frame: Frame, time_s: float, detections: Detections | None = None) -> bool:
        """Move on to a new frame. Return False if the face is not there."""
        seconds = max(time_s - self.time_s, 0.01)
        if not (aligned := self._align(frame, seconds)):
            return False
        surface, camera_to_map, is_sure = aligned

        found = None
        if (
            not is_sure
            or detections
            or self._points.keys.is_due(view_of(camera_to_map), self._color_misleads)
        ):
            found = found_again(frame, self._map_to_head @ camera_to_map, self._landmarker.models)
            if not (found and self.has_size_of(found)):
                return False
            if not is_sure and self.unlikeness(found, frame) > ROUGHLY_ALIKE:
                return False

        self._move_to(camera_to_map, time_s, seconds)
        self._take_in(frame, surface, seconds, self._key_frame(found, frame, detections) if found else None)
        return True

    def resume(self, found: Found, frame: Frame, time_s: float, detections: Detections | None) -> None:
        """Take up a lost face again where the search has found it."""
        start, seconds = self._laid_on(found.prediction.scan_points), max(time_s - self.time_s, 0.25)
        surface = _surface(frame, start) or found.surface
        self._move_to(self._surface.align(surface, start).camera_to_map, time_s, seconds)
        self._take_in(frame, surface, seconds, self._key_frame(found, frame, detections))

    def result(self, frame: Frame) -> Result:
        """Return the face as it is in the frame that was last followed."""
        on_map, keys, size = self._points.current, self._points.keys, scale_of(self._map_to_camera)
        points, pose = apply(self._map_to_camera, on_map), self._map_to_camera @ self._head_to_map
        pose[:3, :3] /= scale_of(pose)
        # A point whose movement the sensor cannot see is as uncertain as that movement.
        sigma_mm = size * np.hypot(keys.sigma, self._points.errors)
        seen, row = is_in_view(frame, points, sigma_mm) > keys.covered, self._names.row
        if on_map[row["stomion_superius"], 1] - on_map[row["stomion_inferius"], 1] > OPEN_MOUTH_MM:
            seen[row["stomion"]] = False
        if not self._parts.has_colors:
            seen[self._brows] = False
        eyes, key = eyes_of(self._parts) if frame.photo else None, self._key
        shares = key.landmarks.texture_share, key.landmarks.detector_share
        return Result(
            Landmarks(self._names, points, sigma_mm, seen, *shares, key.landmarks.corrected),
            pose,
            key.unit,
            key.confidence,
            key.source,
            key.coordinates,
            key.notes,
            frame.time_s,
            self.id,
            eyes=eyes and eyes.transformed(self._map_to_camera),
            neutral=NeutralFace(self._names, self._points.neutral.copy()),
            problems=key.problems,
            smiling=key.smiling,
        )

    def expected_at(self, time_s: float) -> np.ndarray:
        """Return where the nose would be by now if it had gone straight on."""
        return self._map_to_camera[:3, 3] + self._velocity * min(time_s - self.time_s, 1.0)

    def points_at(self, time_s: float) -> np.ndarray:
        """Return the (K, 3) points in the camera's coordinates, moved on as by `expected_at`."""
        return self._points.current @ self._map_to_camera[:3, :3].T + self.expected_at(time_s)

    def has_size_of(self, found: Found) -> bool:
        """Tell whether a found face is about as large as this one."""
        ratio = scale_of(found.scan_to_head) / scale_of(self._map_to_head @ self.camera_to_map)
        return 1 / _SIZE_JUMP < ratio < _SIZE_JUMP

    def unlikeness(self, found: Found, frame: Frame) -> float:
        """Rate how a found face's surface differs: below 1 it agrees. NaN if too little is shared."""
        start = self._laid_on(found.prediction.scan_points)
        theirs = FusedMap(range_image(_surface(frame, start) or found.surface, start))
        return self._surface.difference_mm(theirs) / (_SAME_SURFACE_MM + _SAME_SURFACE_NOISE * self._gap_mm)

    def _align(self, frame: Frame, seconds: float) -> tuple[Surface, np.ndarray, bool] | None:
        """Return the face's surface, the (4, 4) similarity to the map, and whether it is surely the face.

        ICP starts from where the face was heading. If that fits worse than usual, the locator finds a start.
        """
        expected, usual_mm = self.camera_to_map.copy(), 1.35 * self._gap_mm + 0.2
        expected[:3, 3] -= expected[:3, :3] @ self._velocity * min(seconds, _LONGEST_COAST_S)
        if surface := _surface(frame, expected):
            fit = self._surface.align(surface, expected)
            if fit.area > _LEAST_AREA_MM2 and fit.gap_mm < usual_mm:
                change, self.was_quick = fit.gap_mm - self._gap_mm, True
                self._gap_mm += (0.5 if change < -0.3 else 0.05) * change
                return surface, fit.camera_to_map, True

        self.was_quick, models = False, self._landmarker.models
        rough = located_again(
            frame, self._map_to_head @ expected, self._map_to_head @ self.camera_to_map, models
        )
        if not rough or not (surface := _surface(frame, start := self._laid_on(rough.scan_points))):
            return None
        fit = self._surface.align(surface, start)
        self._gap_mm += 0.3 * (min(fit.gap_mm, 3.0) - self._gap_mm)
        if np.abs(apply(fit.camera_to_map, rough.scan_points) - apply(start, rough.scan_points)).mean() > 4:
            return surface, start, False
        return surface, fit.camera_to_map, fit.gap_mm < usual_mm and rough.log_odds > _SURE_LOG_ODDS

    def _move_to(self, camera_to_map: np.ndarray, time_s: float, seconds: float) -> None:
        steady = steadied(self._map_to_camera, inverse_of(camera_to_map), 0.4 * self._gap_mm, seconds)
        self._velocity = 0.3 * self._velocity + 0.7 / seconds * (steady[:3, 3] - self._map_to_camera[:3, 3])
        self.camera_to_map, self._map_to_camera, self.time_s = camera_to_map, steady, time_s

    def _take_in(self, frame: Frame, surface: Surface, seconds: float, key: KeyFrame | None) -> None:
        """Read the aligned frame: add it to the surface, and move the points."""
        height = range_image(surface, self.camera_to_map)
        self._surface.add(height, math.hypot(*self._map_to_camera[:3, 3].tolist()))
        parts, had_color = self._read(frame.photo, height), self._parts.has_colors
        if parts.has_colors != had_color:
            colored, its_height = (self._parts, self._height) if had_color else (parts, height)
            self._points.bridge(colored, self._read(None, its_height), had_color)
        self._height, self._parts = height, parts
        self._points.update(self._parts, view_of(self.camera_to_map), seconds, key)
        if self._points.keys.has_settled:
            self._recentre()

    def _read(self, photo: Photo | None, height: np.ndarray) -> PartPoints:
        colors = None
        if photo and not self._color_misleads:
            colors = patch_colors(photo, height, TRACKED, inverse_of(self.camera_to_map))
        return read_parts(patches_of(height, TRACKED), colors, self._landmarker.models)

    def _key_frame(self, found: Found, frame: Frame, detections: Detections | None) -> KeyFrame:
        """Run the rest of the pipeline on a found face, and keep its result for the frames that follow."""
        result = locate_face(self._landmarker, found, frame, _MILLIMETRES, Images(detections=detections))
        assert result
        marks, pose = result.landmarks.picked(self._names), self.camera_to_map
        self._key, self.was_quick = replace(result, landmarks=marks), False
        if frame.photo:
            self._color_misleads = not marks.texture_share.any()
        covered = is_in_view(frame, marks.points, marks.sigma_mm) & ~marks.visible
        covered[self._names.row["stomion"]] = covered[self._names.row["stomion_superius"]]
        return KeyFrame(apply(pose, marks.points), scale_of(pose) * marks.sigma_mm, covered, view_of(pose))

    def _laid_on(self, points: np.ndarray) -> np.ndarray:
        """Return the similarity, of the track's own scale, that lays (K, 3) camera points on the map's."""
        scale = scale_of(self.camera_to_map)
        pose = procrustes(points * scale, self._points.current, self._names.pose_weights + 0.02, scale=False)
        pose[:3, :3] *= scale
        return pose

    def _recentre(self) -> None:
        """Keep the head's frame where the neutral face defines it, and the map near that."""
        points, weights = self._points.neutral, self._names.pose_weights
        change = procrustes(points, self._landmarker.models.arrays("average")["landmarks"], weights)
        if np.abs(apply(change, points) - points)[weights > 0.5].max() > _FARTHEST_HEAD_MM:
            self._points.move(change)
            self._surface, self.camera_to_map = self._surface.moved(change), change @ self.camera_to_map
            self._map_to_camera, change = self._map_to_camera @ inverse_of(change), np.eye(4)
        self._map_to_head, self._head_to_map = change, inverse_of(change)


def _surface(frame: Frame, camera_to_map: np.ndarray) -> Surface | None:
    return FrameSubject(frame).surface(camera_to_map, _SPACING_MM)
