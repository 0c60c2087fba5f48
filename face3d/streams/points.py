"""A tracked face's points: placed by key frames, and moved on every frame by the part networks and flow."""

import math

import numpy as np

from face3d.core.jit import loop
from face3d.core.names import Names
from face3d.core.transform import apply
from face3d.shape.parts import PartPoints
from face3d.streams.filters import PointFilter
from face3d.streams.flow import PointFlow
from face3d.streams.key_frames import KeyFrame, KeyFrames
from face3d.streams.neutral import Neutral

# The share of a network's expected error that is noise, with colour and from depth alone. It grows as the
# face turns away, and with the turn since the last frame, in radians.
_NOISE_WITH_COLOR, _NOISE_FROM_DEPTH = 0.5, 1.1
_NOISE_IN_PROFILE, _NOISE_PER_TURN = 10.0, 6.0
# After a turn of so many radians, the networks and the flow have a new bias.
_TURN_OF_NEW_BIAS = 0.06
# Turns of so many radians wear that bias off. From the side, where it is largest, they hardly do: the wear
# goes with this power of the view's cosine.
_TURN_OF_OLD_BIAS, _FRONTAL_POWER = 0.8, 10
# The gap that the eye network still gives shut eyes, whose lashes hide where the lids meet.
_SHUT_EYE_MM = 2.0
_BRIDGING_GAIN = 0.3


class TrackedPoints:
    """The named points on a track's map. A `view` is the unit vector from the head to the camera.

    Attributes
    ----------
    keys : KeyFrames
    errors : (K,) array
        Of the points' movements, as the part networks expected them on the last frame.
    """

    def __init__(self, names: Names, parts: PartPoints, key: KeyFrame) -> None:
        self._rows, self._view = np.array(parts.names.rows_of(names)), key.view
        upper = [names[row] for row in names.rows("palpebrale_superius", "upper_lid")]
        lower = [name.replace("superius", "inferius").replace("upper", "lower") for name in upper]
        self._lids = np.array([names.rows_of(upper), names.rows_of(lower)])
        self.keys, self.errors = KeyFrames(key, parts.points[self._rows]), parts.movement_errors[self._rows]
        self._is_rigid = names.pose_weights[:, None] > 0.5
        self._filter, self._neutral = PointFilter(key.points, self._is_rigid[:, 0]), Neutral(key.points)
        self._without_color: np.ndarray | None = None
        # The networks' bias from the present side, and what it gains when the colour is away.
        self._view_biases = np.zeros((2, *key.points.shape))
        self._flow = PointFlow(key.points, names)
        self._flow.keep_fresh(key.points, key.points, key.points, parts.brightness, key.view)

    @property
    def current(self) -> np.ndarray:
        """The (K, 3) points on the last frame."""
        return self._filter.points

    @property
    def neutral(self) -> np.ndarray:
        """The (K, 3) points at rest."""
        return self._neutral.points

    def update(self, parts: PartPoints, view: np.ndarray, seconds: float, key: KeyFrame | None) -> None:
        """Move the points to where a frame's parts show them, and learn from it if it is a key frame."""
        turn, self._view = math.dist(view, self._view), view
        read, self.errors = parts.points.take(self._rows, axis=0), parts.movement_errors.take(self._rows)
        if (steps := self.keys.advance()) is not None:
            self._correct(steps[0])
            self._neutral.points += steps[1]  # the first step also undoes creep, and so never ends

        bias = self._view_biases[0]
        offsets = self.keys.offsets + bias
        if self._without_color is not None and not parts.has_colors:
            read, bias = read + self._without_color, self._view_biases[1]
            offsets += bias
        points = rough = read + offsets
        _shut_lids(rough, self.neutral, offsets, self._lids)
        errors, noise = self.errors, _NOISE_WITH_COLOR if parts.has_colors else _NOISE_FROM_DEPTH
        if parts.has_colors:
            points, errors = self._flow.refined(rough, errors, parts.brightness)
            # From the side, the image is smeared over the patches, and flow is less sure than it seems.
            errors = np.maximum(errors, 4 * (1 - view[2]) * self.errors)
        noise = noise * (1 + _NOISE_IN_PROFILE * (1 - view[2]) ** 2) + _NOISE_PER_TURN * turn
        self._filter.update(points, noise * errors, 1.5 * noise * self.errors, seconds)

        if turn > 0.05 * _TURN_OF_NEW_BIAS:
            self._learn_view_bias(bias, rough, points, turn)
        if parts.has_colors:
            self._flow.keep_fresh(points, rough, self.neutral, parts.brightness, view)
        self._neutral.add(self.current)
        if key:
            self.keys.add(key, read, self.current, self.neutral)

    def bridge(self, with_color: PartPoints, without: PartPoints, had_color: bool) -> None:
        """Learn how one frame's points differ without colour, so that none jumps as colour comes and goes."""
        gaps = (with_color.points - without.points)[self._rows]
        if self._without_color is not None:
            self._without_color += _BRIDGING_GAIN * (gaps - self._without_color)
            return
        self._without_color = gaps
        if not had_color:
            self.keys.offsets -= gaps

    def move(self, old_to_new: np.ndarray) -> None:
        """Change to another map, a small (4, 4) similarity away."""
        for learnt in (self._filter, self._neutral):
            learnt.points = apply(old_to_new, learnt.points)
        self._flow.forget()

    def _learn_view_bias(self, bias: np.ndarray, rough: np.ndarray, flowed: np.ndarray, turn: float) -> None:
        """Put down to the new view what creeps in during a turn, too slowly for the filter to follow.

        From the front, what creeps into a mobile point is more often a slow expression, and is left. The bias
        wears off again, or its errors would add up for as long as the head moves.
        """
        share = min(turn / _TURN_OF_NEW_BIAS, 0.5) * np.where(self._is_rigid, 1, 1 - self._view[2] ** 2)
        bias += share * (self.current - rough)
        self._flow.points += share * (self.current - flowed)
        worn = min(turn / _TURN_OF_OLD_BIAS, 0.5) * max(self._view[2], 0) ** _FRONTAL_POWER * bias
        bias -= worn
        self._correct(-worn)

    def _correct(self, correction: np.ndarray) -> None:
        for learnt in (self._filter, self._flow):
            learnt.points += correction


@loop
def _shut_lids(points: np.ndarray, neutral: np.ndarray, offsets: np.ndarray, lids: np.ndarray) -> None:
    """Stretch the upper lids' travel, so that this person's eyes close when they look shut."""
    for n in range(lids.shape[1]):
        upper, lower = lids[0, n], lids[1, n]
        gap, at_rest = points[upper, 1] - points[lower, 1], neutral[upper, 1] - neutral[lower, 1]
        shut = offsets[upper, 1] - offsets[lower, 1] + _SHUT_EYE_MM
        closure = min(max((at_rest - gap) / max(at_rest - shut, 3.0), 0.0), 1.0)
        points[upper, 1] -= min(shut * closure, gap)
