"""Faces in a stream of depth frames."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from face3d.core.camera import Camera
from face3d.core.detections import Detections
from face3d.core.errors import InputError, checked_type
from face3d.core.frame import Frame
from face3d.core.transform import apply
from face3d.face import Face
from face3d.models import load_models
from face3d.pipeline import DefaultLandmarker, find_faces
from face3d.preprocess.subjects import FrameSubject
from face3d.shape.frames import checked_faces, is_human, search_frame
from face3d.shape.proposals import is_taken
from face3d.shape.search import Found
from face3d.streams.track import ROUGHLY_ALIKE, Track
from face3d.streams.warm_up import warm_up_frames

_USUAL_INTERVAL_S = 1 / 30
# While faces are followed, others are looked for once in so many frames. While none is, every frame gets a
# quick look, and one in so many the full search.
_FRAMES_BETWEEN_SEARCHES = 30
_SEARCHES_AFTER_A_LOSS_S = 1.5
_REMEMBERED_S = 5.0
# Nobody takes another's place in so short a time, so until then the surfaces need only roughly agree.
_BRIEF_LOSS_S = 0.7
# A face that matches a lost one less closely than this gets its id, but may be another's, and is learnt anew.
_CLOSE_MISMATCH = 0.55
_FARTHEST_DETECTION_MM = 25.0
_WARM_UP_FRAMES = 14  # enough to reach a key frame


class Tracker:
    """Follows every face in a stream, and learns each one's shape as it goes.

    Parameters
    ----------
    texture : bool
        Whether to use the frames' colour or infrared too.
    model : path, optional
        A folder written by `face3d train`.
    """

    def __init__(self, texture: bool = True, model: str | PathLike[str] | None = None) -> None:
        checked_type(texture, int | np.bool_, "texture", "True or False")
        self._texture, self._landmarker = texture, DefaultLandmarker(load_models(model))
        self._next_id = 0
        self.reset()

    def reset(self) -> None:
        """Forget every face, as after a cut or before another recording. Ids go on counting."""
        self._followed: list[Track] = []
        self._lost: list[Track] = []
        self._clock = 0.0
        self._last_stamp: float | None = None
        self._since_search = self._empty_searches = 0
        self._proven_camera: Camera | None = None
        self._last_format: tuple[Camera | None, tuple[int, ...]] = None, (1, 1)

    def warm_up(self) -> None:
        """Load the models and compile the loops now, so that no frame has to wait for them.

        This takes some seconds after installing, and a moment on later runs. Faces and ids are not affected.
        """
        models = self._landmarker.models
        for frame in warm_up_frames(models):
            find_faces(FrameSubject(frame), 1.0, models)
            stand_in, blank = (
                Tracker(self._texture, models.folder),
                replace(frame, depth_mm=0 * frame.depth_mm),
            )
            for one in [frame] * _WARM_UP_FRAMES + [blank, frame]:
                for face in stand_in.update(one):
                    face.expression  # noqa: B018

    def update(self, frame: Frame, detections: Detections | Sequence[Detections] | None = None) -> list[Face]:
        """Return the faces in the next frame, by rising id, in millimetres in the camera's coordinates.

        Parameters
        ----------
        frame : Frame
        detections : Detections or a list of them, optional
            Another detector's 2D points, one set a face. Each counts as evidence for the face that it lies
            on; where none is followed, one is looked for.

        Raises
        ------
        InputError
            If the depth is not in millimetres, or the intrinsics do not suit the faces or the image.
        """
        if not isinstance(frame, Frame):
            raise InputError(f"Expected a face3d.Frame, received {type(frame).__name__}.")
        sets: list[Any] = [*detections] if isinstance(detections, list | tuple) else [detections]
        sets = [one for one in sets if one is not None]
        for one in sets:
            checked_type(one, Detections, "detections", "a face3d.Detections, or a list of them")
        if not self._texture and frame.color is not None:
            frame = replace(frame, color=None)
        self._check_resolution(frame)
        self._advance_clock(frame.time_s)
        just_lost = self._follow(frame, sets)
        self._lost = [track for track in self._lost if self._clock - track.time_s < _REMEMBERED_S]
        self._since_search += 1
        recent_loss = any(self._clock - track.time_s < _SEARCHES_AFTER_A_LOSS_S for track in self._lost)
        # The search comes a little early on a frame that has had no other work.
        has_time = all(track.was_quick for track in self._followed)
        interval = 4 if recent_loss else _FRAMES_BETWEEN_SEARCHES - 2 * has_time
        if just_lost or sets or not self._followed or self._since_search >= interval:
            self._take_up(self._search(frame, sets), frame, sets)
        return [Face(track.result(frame)) for track in self._followed]

    def _check_resolution(self, frame: Frame) -> None:
        """Refuse an image that was resized without its intrinsics. A crop changes the proportions too."""
        (camera, before), now = self._last_format, frame.depth_mm.shape
        if now != before and frame.camera == camera:
            down, across = now[0] / before[0], now[1] / before[1]
            if abs(down / across - 1) < 0.02 and not 0.8 < across < 1.25:
                raise InputError(
                    f"Expected new intrinsics with the change from {before[1]} x {before[0]} to {now[1]} x "
                    f"{now[0]} pixels, received the same. Multiply fx, fy, cx and cy by {across:.3g}, or if "
                    "they are right, call reset()."
                )
        self._last_format = frame.camera, now

    def _advance_clock(self, stamp: float | None) -> None:
        """Keep a clock that only goes forward, whether frames have no times, equal ones, or start again."""
        interval = 0.0 if stamp is None or self._last_stamp is None else stamp - self._last_stamp
        self._clock += interval if 1e-4 < interval < np.inf else _USUAL_INTERVAL_S
        self._last_stamp = stamp

    def _follow(self, frame: Frame, sets: list[Detections]) -> bool:
        """Follow each face, and take its detections out of `sets`. Tell whether a face was lost.

        Of two tracks that land on one face, the one that was heading there is kept.
        """
        expected = {track: track.expected_at(self._clock) for track in self._followed}
        moved = []
        for track in self._followed:
            own = _lying_on(track.points_at(self._clock), sets) if sets else None
            if track.follow(frame, self._clock, own):
                moved.append(track)
                sets[:] = [one for one in sets if one is not own]
        if moved[1:]:
            moved.sort(key=lambda track: np.abs(track.expected_at(self._clock) - expected[track]).sum())
        kept = moved[:1]
        for track in moved[1:]:
            if not is_taken(track.expected_at(self._clock), [other.camera_to_map for other in kept]):
                kept.append(track)
        self._lost += [track for track in expected if track not in kept]
        self._followed = [track for track in expected if track in kept]
        return len(kept) < len(expected)

    def _search(self, frame: Frame, sets: list[Detections]) -> list[Found]:
        """Return the faces of human size that are not followed yet."""
        self._since_search, known = 0, [track.camera_to_map for track in self._followed]
        found = search_frame(frame, self._landmarker.models, None, known, sets)
        if not (found or known) and self._empty_searches % _FRAMES_BETWEEN_SEARCHES == 0:
            found = find_faces(FrameSubject(frame), 1.0, self._landmarker.models)
        # Once a human face has proved a camera's unit and focal length, dolls and statues are passed over.
        if frame.camera != self._proven_camera and (
            found or self._empty_searches % _FRAMES_BETWEEN_SEARCHES == 0
        ):
            human = checked_faces(frame, found)
        else:
            human = list(filter(is_human, found))
        self._proven_camera = frame.camera if human else self._proven_camera
        self._empty_searches = 0 if human or known else self._empty_searches + 1
        return human

    def _take_up(self, new: list[Found], frame: Frame, sets: list[Detections]) -> None:
        """Give each found face to the lost track that it is most like, or else a new id."""
        own = {found: _lying_on(found.prediction.scan_points, sets) for found in new}
        pairs = [(self._mismatch(track, found, frame), track, found) for track in self._lost for found in new]
        for mismatch, track, found in sorted(pairs, key=lambda pair: pair[0]):
            if mismatch < 1 and track in self._lost and found in new:
                self._lost.remove(track)
                if mismatch < _CLOSE_MISMATCH:
                    track.resume(found, frame, self._clock, own[found])
                else:
                    track = Track(track.id, found, frame, self._clock, self._landmarker, own[found])
                self._followed.append(track)
                new.remove(found)
        for found in new:
            self._followed.append(
                Track(self._next_id, found, frame, self._clock, self._landmarker, own[found])
            )
            self._next_id += 1
        self._followed.sort(key=lambda track: track.id)

    def _mismatch(self, track: Track, found: Found, frame: Frame) -> float:
        """Rate how unlike a lost face a found one is, in place and surface; below 1 they are one person."""
        nose, away_s = np.linalg.inv(found.scan_to_head)[:3, 3], self._clock - track.time_s
        distance = min(
            np.linalg.norm(nose - track.expected_at(time_s)) for time_s in (self._clock, track.time_s)
        )
        place = float(distance) / (250 + 1000 * away_s)
        if place > 1 or not track.has_size_of(found):
            return np.inf
        unlikeness = track.unlikeness(found, frame)
        if away_s < _BRIEF_LOSS_S:
            return max(place, 0.5 if np.isnan(unlikeness) else unlikeness / ROUGHLY_ALIKE)
        return np.inf if np.isnan(unlikeness) else max(place, unlikeness)


def _lying_on(points: np.ndarray, sets: list[Detections]) -> Detections | None:
    """Return the set of 2D points that lies closest to a face's (K, 3) model points, if any lies on it."""

    def distance_mm(one: Detections) -> float:
        seen = apply(one.scan_to_camera, points[one.indices])
        pixels = np.linalg.norm(one.camera.project(seen) - one.pixels, axis=1)
        return float(np.median(pixels * np.abs(seen[:, 2])) / one.camera.fx)

    closest = min(sets, key=distance_mm, default=None)
    return closest if closest and distance_mm(closest) < _FARTHEST_DETECTION_MM else None
