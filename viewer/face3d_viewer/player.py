"""The window for a recording or a live camera: the cloud, with each face's landmarks and axes."""

import math
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

import face3d
from face3d.pictures import abbreviation
from face3d_viewer import geometry, marks, theme
from face3d_viewer.app import App
from face3d_viewer.overlay import Overlay
from face3d_viewer.panel import MARGIN, ROW, Box, Command, Panel
from face3d_viewer.playback import Playback
from face3d_viewer.window import Window

# The scene is the camera's frame, turned so that y is up and z points back at the camera.
_TO_SCENE = np.array([1.0, -1.0, -1.0])
_MOST_POINTS = 330_000
_AXIS_MM = 90.0
_AROUND_FACES_MM = 340.0
_MOST_SHAPES, _LEAST_WEIGHT = 16, 0.05
# A mesh fitted to landmarks lies partly behind a noisy cloud.
_MESH_LIFT_MM = 4.0


def show_stream(source: str, **options: Any) -> None:
    """Play what `face3d.open_stream` opens, until the window is closed. Options are `face3d.Tracker`'s."""
    with closing(Playback(source, **options)) as playback, Window("face3d") as window:
        Player(window, playback).run()


class Player(App):
    """Shows a `Playback`."""

    right_width = 260
    views = ((0, 0), (50, 10), (-50, 10), (0, 70))

    def __init__(self, window: Window, playback: Playback) -> None:
        super().__init__(window)
        self._playback, self._colored, self._named, self._meshed = playback, True, False, False
        self._showing: object = None
        self._has_seen_face = bool(playback.moment.faces)
        self.say(" ".join(playback.stream.notes))
        self._show_cloud()
        self.next_view()

    def commands(self) -> list[Command]:
        """Return the commands; only a recording can be stepped through."""
        playback = self._playback
        stepping = [
            Command(("Left",), "Frame back", partial(playback.step, -1)),
            Command(("Right",), "Frame on", partial(playback.step, 1)),
            Command(("Home",), "Restart", playback.restart),
        ]
        return [
            Command(("Space",), "Pause" if playback.playing else "Play", playback.toggle),
            *([] if playback.stream.live else stepping),
            Command(("1",), "Colour", partial(setattr, self, "_colored", True)),
            Command(("2",), "Shaded", partial(setattr, self, "_colored", False)),
            Command(("M",), "Mesh", partial(setattr, self, "_meshed", not self._meshed)),
            Command(("V",), "Next view", self.next_view),
            Command(("N",), "Names", partial(setattr, self, "_named", not self._named)),
            Command(("Q", "Esc"), "Close", self.close),
        ]

    def titles(self) -> tuple[str, str, str]:
        """Return the stream's name, its rate, and the frame's facts."""
        playback, stream, moment = self._playback, self._playback.stream, self._playback.moment
        state = "ended" if playback.at_end else "" if playback.playing else "paused"
        facts = [f"frame {moment.number}" + (f" of {stream.frame_count}" if stream.frame_count else "")]
        facts.append(f"tracked in {1000 * moment.tracking_s:.0f} ms")
        if stream.live:
            facts.append(f"{stream.dropped} dropped")
        return stream.name, f"{playback.rate:.1f} frames/s" if playback.rate else state, "  ·  ".join(facts)

    def side_panels(self) -> list[Panel]:
        """List each face's pose, gaze and strongest expressions."""
        (width, height), faces = self.window.size, self._playback.moment.faces
        panel = Panel(Box(width - self.right_width, 0, self.right_width, height), self.window.scale)
        panel.heading(20, "Faces", "" if faces else "none in this frame")
        y = 46.0
        for face in faces:
            panel.text(MARGIN, y, f"Face {face.id}", theme.BRIGHT, 15)
            rows = {name: f"{angle:z.0f}°" for name, angle in face.angles_deg._asdict().items()}
            rows |= {
                "distance": f"{np.linalg.norm(face['pronasale']):.0f} mm",
                "quality": f"{face.quality:.2f}",
            }
            rows["points seen"] = f"{sum(face.visible.values())} of {len(face.names)}"
            rows["gaze"] = _gaze_in_words(face)
            for name, value in rows.items():
                y += ROW + 2
                panel.text(MARGIN, y, name)
                panel.text(-MARGIN, y, value, theme.BRIGHT)
            y = _list_expression(panel, y + 8, face.expression, max(_MOST_SHAPES // len(faces) ** 2, 1)) + 36
        for row, (text, color) in enumerate(
            zip(("x: the subject's left", "y: up", "z: out of the face"), theme.AXES, strict=True)
        ):
            panel.text(MARGIN, height - 20 - ROW * (2 - row), text, color)
        return [panel]

    def tick(self) -> None:
        """Play on, and bring the first face into view."""
        if self._playback.advance():
            self.changed()
        self._show_cloud()
        if self._playback.moment.faces and not self._has_seen_face:
            self._has_seen_face = True
            self.next_view(first=True)

    def draw(self, overlay: Overlay) -> None:
        """Draw each face's axes, gaze, landmarks and number."""
        for face in self._playback.moment.faces:
            tips = geometry.moved(np.vstack([np.zeros(3), _AXIS_MM * np.eye(3)]), face.pose)
            origin, *ends = self.orbit.to_screen(tips * _TO_SCENE)
            for end, color in zip(ends, theme.AXES, strict=True):
                overlay.line(origin, end, 2.5, color)
            if face.gaze is not None and face.pupils is not None:
                pupils = face.pupils[np.isfinite(face.pupils[:, 0])] * _TO_SCENE
                rays = map(self.orbit.to_screen, (pupils, pupils + _AXIS_MM * face.gaze * _TO_SCENE))
                marks.draw_line(overlay, next(rays), next(rays), theme.GAZE)
            points = face.result.shown
            places = self.orbit.to_screen(points.points * _TO_SCENE)
            size = float(np.clip(0.45 / self.orbit.mm_per_step, 0.5, 1))
            for at, kind, color in zip(places, marks.kinds_of(points), marks.colors_of(points), strict=True):
                marks.draw_mark(overlay, at, kind, color, round(size, 1))
            names = [abbreviation(name) * self._named for name in points.names]
            number = marks.Label(ends[1], f"Face {face.id}", ground=theme.SELECTED)
            marks.draw_labels(overlay, [*map(marks.Label, places, names), number], origin[0])

    def framing(self) -> tuple[np.ndarray, float]:
        """Frame the faces, or without any, all that the camera sees."""
        frame, faces = self._playback.moment.frame, self._playback.moment.faces
        if not faces:
            height_mm = 1.1 * self._depth_mm * len(frame.depth_mm) / frame.camera.fy
            return np.array([0, 0, -self._depth_mm]), height_mm
        centres = np.array([face.points.mean(axis=0) for face in faces])
        return centres.mean(axis=0) * _TO_SCENE, np.ptp(centres[:, :2], axis=0).max() + _AROUND_FACES_MM

    def _show_cloud(self) -> None:
        frame, faces = self._playback.moment.frame, self._playback.moment.faces
        if self._showing == (showing := (frame, self._colored, self._meshed)):
            return
        self.window.show("meshes", _meshes(faces) if self._meshed and faces else None)
        self._showing, step = showing, math.ceil(math.sqrt(frame.depth_mm.size / _MOST_POINTS))
        grid = frame.points[::step, ::step]
        measured = np.isfinite(grid[..., 2])
        depths = [face["pronasale"][2] for face in faces] or grid[::8, ::8, 2][measured[::8, ::8]]
        self._depth_mm = float(np.median(depths)) if len(depths) else 1000.0
        self.point_mm = 1.5 * step * self._depth_mm / frame.camera.fx
        self.window.show("cloud", self._cloud(frame, grid, measured) if measured.any() else None)

    def _cloud(self, frame: face3d.Frame, grid: np.ndarray, measured: np.ndarray) -> Any:
        points = grid[measured]
        cloud = face3d.Scan(points * _TO_SCENE)
        if self._colored and (photo := frame.photo):
            return geometry.plain(cloud, geometry.photo_colors(photo, points))
        return geometry.plain(cloud, normals=geometry.grid_normals(grid)[measured] * _TO_SCENE)


def _gaze_in_words(face: face3d.Face) -> str:
    """Return where the eyes look, against the head's own axes."""
    if face.gaze is None:
        return "not seen"
    left, up, forward = face.gaze @ face.pose[:3, :3]
    yaw, pitch = np.degrees([np.arctan2(left, forward), np.arcsin(np.clip(up, -1, 1))])
    return (
        f"{abs(yaw):.0f}° {'left' if yaw > 0 else 'right'}, {abs(pitch):.0f}° {'up' if pitch > 0 else 'down'}"
    )


def _list_expression(panel: Panel, y: float, weights: dict[str, float], most: int) -> float:
    """Draw bars for the strongest blend shapes, by name so that they keep still. Returns the last y."""
    strongest = sorted(weights, key=weights.__getitem__)[-most:]
    for name in sorted(name for name in strongest if weights[name] > _LEAST_WEIGHT):
        y += ROW
        panel.text(MARGIN, y, name, size=12)
        bar = Box(panel.box.width - MARGIN - 90, y - 4, 90, 8)
        panel.fill(bar, theme.RAISED, 2)
        panel.fill(bar._replace(width=bar.width * weights[name]), theme.GAZE, 2)
    return y


def _meshes(faces: list[face3d.Face]) -> Any:
    """Return the edges of the faces' meshes, each moved a little towards the camera."""
    vertices = np.vstack([face.mesh.vertices for face in faces])
    vertices -= _MESH_LIFT_MM * vertices / np.linalg.norm(vertices, axis=1, keepdims=True)
    count = len(faces[0].mesh.vertices)
    triangles = np.vstack([face.mesh.triangles + index * count for index, face in enumerate(faces)])
    return geometry.wire(vertices * _TO_SCENE, triangles, theme.FITTED)
