"""Batches for the frame expert: stored frames, with their own colour, another's, a false one or none.

The network answers once for the depth and once for the colour. Were the two always of one face and in
register, it would lean on the depth, which real sensors distort in ways that no simulator knows.
"""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from face3d.core.names import ANATOMICAL, MIRROR_ORDER
from face3d.render.color_map import look_up
from face3d.render.window import FRAME, Window
from face3d.shape.channels import frame_channels
from face3d.shape.face_map import filled_map
from face3d.training.augmentation import draw_placing, placed, tilted
from face3d.training.batches import smile_target
from face3d.training.examples import Examples
from face3d.training.examples.parts import WHOLE
from face3d.training.simulator import lighting
from face3d.training.simulator.faults import smooth_noise
from face3d.training.simulator.range_traits import flattened, with_sunken_openings
from face3d.training.texture_batches import faceless

_SIZE, _FRESH, _READY = 32, 14, 600
_COLORS = {"none": 0.2, "faceless": 0.03, "own": 0.32, "other": 0.23, "photo": 0.22}
_MESH = FRAME.finer(1 / 4)


class FrameBatch(NamedTuple):
    """(B, C, H, W) images, and what is true of them; NaN where that is not known.

    Attributes
    ----------
    points, color_points : (B, K, 3) and (B, K, 2) arrays
        Where the depth shows the points, and where the colour does.
    covered : (B, K) array
    summaries : (B, 3) array
        Whether the colour shows a face, the log size, and the smile.
    """

    images: np.ndarray
    points: np.ndarray
    color_points: np.ndarray
    covered: np.ndarray
    summaries: np.ndarray


class FrameSource:
    """Draws batches from `frame_examples` and `frontal_photos`.

    Varying a frame takes almost as long as learning from it, so each serves a few times, some steps apart.
    """

    def __init__(self, examples: Examples, photos: Examples) -> None:
        self.examples, self.photos = examples, photos
        self._ready: deque[FrameBatch] = deque(maxlen=_READY)

    def draw(self, rng: np.random.Generator) -> FrameBatch:
        """Draw a batch."""
        self._ready.extend(self._row(rng) for _ in range(_FRESH if self._ready else 4 * _SIZE))
        rows = [self._ready[i] for i in rng.choice(len(self._ready), _SIZE, replace=False)]
        batch = FrameBatch(*map(np.stack, zip(*rows, strict=True)))
        return batch._replace(images=batch.images.transpose(0, 3, 1, 2))

    def _row(self, rng: np.random.Generator) -> FrameBatch:
        """Return one row of a batch, with its channels last."""
        i, kind = self._frame(rng), rng.choice(list(_COLORS), p=list(_COLORS.values()))
        mirror, placing = rng.random() < 0.5, draw_placing(rng, 0.03, 2.0)
        height, points, covered = (self.examples[key][i] for key in ("height", "points", "covered"))
        height, points = _warped(height.astype(np.float32), points, FRAME, mirror, placing)
        covered = covered[MIRROR_ORDER] if mirror else covered
        height, points = _reshaped(height, points, covered[: len(ANATOMICAL)].max() < 0.5, rng)
        seen, image, color_points = filled_map(FRAME, height), None, points[:, :2] * np.nan
        if kind != "none":
            slipped = draw_placing(rng, 0.025, rng.choice([1.5, 4], p=[0.8, 0.2])) @ placing
            color, xy = self._color(kind, i, mirror, slipped, rng)
            image = _as_seen(color, np.isnan(seen.height), kind != "faceless", rng)
            color_points = color_points if kind == "faceless" else xy
        smile = smile_target(self.examples["smile"][i])
        if kind in ("other", "photo"):
            covered, smile = covered * np.nan, np.nan
        summary = kind not in ("none", "faceless"), self.examples["size"][i], smile
        parts = frame_channels(seen, image).transpose(1, 2, 0), points, color_points, covered, summary
        return FrameBatch(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def _frame(self, rng: np.random.Generator) -> int:
        """Draw a frame's number. Of a few, the one that shows most of the face often has most to teach."""
        heights = self.examples["height"]
        some = rng.integers(len(heights), size=rng.integers(1, 4)).tolist()
        return max(some, key=lambda i: np.count_nonzero(heights[i, ::4, ::4] > -80))

    def _color(
        self, kind: str, i: int, mirror: bool, placing: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a colour map, NaN where it is missing, and its (K, 2) points."""
        if kind != "photo":
            i = self._frame(rng) if kind == "other" else i
            color, points = self.examples["color"][i].astype(np.float32), self.examples["color_points"][i]
            color[color == 0] = np.nan
            return _dragged(*_warped(color, points, FRAME, mirror, placing), rng)
        i = int(rng.integers(len(self.photos["points"])))
        color, points = _warped(self.photos["color"][i], self.photos["points"][i], WHOLE, mirror, placing)
        color = color + np.float32(1)
        if rng.random() < 0.35:  # as in infrared
            color = cv2.merge([220 * (color[..., 0] / 255) ** np.float32(rng.uniform(0.4, 1))] * 3)
        return _dragged(color, points, rng)


def _warped(
    image: np.ndarray, points: np.ndarray, window: Window, mirror: bool, placing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mirror and move a window's image and its (K, 2 or 3) points, onto the frame's window."""
    if mirror:
        points, placing = points[MIRROR_ORDER], placing * (-1, 1, 1)
    return placed(image, points, placing, window, FRAME)


def _reshaped(
    height: np.ndarray, points: np.ndarray, is_bare: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Tilt and deepen a range image, and give a bare face traits that the simulator has too little of."""
    if is_bare and rng.random() < 0.45:
        height, points = flattened(height, points, FRAME, rng)
    if is_bare and rng.random() < 0.4:
        height = with_sunken_openings(height, points, FRAME, rng)
    return tilted(height, points, FRAME, rng, 0.03, 1.2, rng.normal(0.98, 0.05))


def _dragged(
    color: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Warp a colour map and its (K, 2) points smoothly, so that no feature's place follows from another's."""
    waves, phases, sizes = rng.normal(0, 0.07, (2, 6)), rng.uniform(0, 7, 6), rng.normal(0, 0.75, (6, 2))

    def shift(xy: np.ndarray) -> np.ndarray:
        return np.sin(xy @ waves + phases) @ sizes

    moved = points.copy()
    for _ in range(4):
        moved = points - shift(moved)
    shifts = cv2.resize(shift(_MESH.xy).astype(np.float32), FRAME.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return look_up(color, FRAME.pixels(FRAME.xy + shifts)), moved


def _as_seen(color: np.ndarray, lost: np.ndarray, shows_face: bool, rng: np.random.Generator) -> np.ndarray:
    """Expose a colour map anew, and leave out the `lost` pixels. A separate camera may miss others."""
    missing = np.isnan(color[..., 0])
    color[missing] = cv2.mean(color, (~missing).view(np.uint8))[:3]
    if not shows_face:
        square = faceless(cv2.resize(color, (FRAME.rows, FRAME.rows)), rng)
        color = cv2.resize(np.asarray(square, np.float32), FRAME.shape[::-1])
    if rng.random() < 0.07:
        color = cv2.merge([color @ np.array([0.3, 0.6, 0.1], np.float32)] * 3)
    if rng.random() < 0.08:
        blobs = smooth_noise(rng, FRAME.shape, rng.uniform(4, 14))
        missing |= blobs + FRAME.xy[..., 0] * rng.normal(0, 0.04) > rng.uniform(0.8, 2.5)
    image = lighting.photographed(color, rng, coarsest=1.6)
    image[lost | missing] = np.nan
    return image
