"""Optical flow at each point: Lucas and Kanade's alignment of the image around it to an earlier frame's.

The part networks find a movement of any size, but lean towards usual ones. Wherever the skin still looks
as it did, its pattern then fixes the movement exactly.
"""

import numpy as np

from face3d.core.jit import loop, subroutine
from face3d.core.names import Names
from face3d.shape.parts import PATCH_PIXELS

_REACH, _STEPS = 3, 5
_SIDE = 2 * _REACH + 1
_WEIGHTS = np.exp(-0.5 * (np.arange(-_REACH, _REACH + 1) / 2.0) ** 2)
# Neighbouring pixels do not err independently: a window is worth about this many.
_INDEPENDENT_PIXELS = 9.0
_LEAST_MISFIT = 0.004
# A window that differs from its template by more than this share of its own contrast shows something else.
_WORST_MISFIT = 0.45
# A template lasts for this turn of the head, as 1 - cosine, or for so many frames.
_TURN, _FRAMES = 1 - np.cos(np.radians(10)), 45
# The lips' templates keep this much farther from where the mouth opens.
_OFF_LIPS_MM = 3.0
_AT_REST_MM, _ANCHORING = 1.5, 0.15


class PointFlow:
    """A small template of the image around each of K points.

    The edges of lids and lips get none, since the iris or the other lip would drag it along.

    Attributes
    ----------
    points : (K, 3) array
        Where each point was when its template was taken, in the patches' frame.
    """

    def __init__(self, points: np.ndarray, names: Names) -> None:
        self.points, self._centres = points.copy(), points[:, :2].copy()
        self._patches = PATCH_PIXELS[np.where(points[:, 1] < 12, 2, points[:, 0] < 0)]
        self._templates = np.zeros((len(points), _SIDE + 2, _SIDE + 2), np.float32)
        self._views, self._ages = np.zeros_like(points), np.zeros(len(points))
        self._left_out = names.rows(
            "palpebrale", "upper_lid", "lower_lid", "stomion", "mouth_upper", "mouth_lower"
        )
        self._shifts = np.zeros((len(points), 2))
        self._shifts[names.rows("labiale_superius", "crista", "upper_lip"), 1] = _OFF_LIPS_MM
        self._shifts[names.rows("labiale_inferius", "lower_lip"), 1] = -_OFF_LIPS_MM
        self.forget()

    def forget(self) -> None:
        """Drop the templates, because the patches' frame has changed."""
        self._templates[:, 0, 0], self._views[:] = np.nan, 0

    def keep_fresh(
        self, points: np.ndarray, rough: np.ndarray, neutral: np.ndarray, image: np.ndarray, view: np.ndarray
    ) -> None:
        """Renew the templates that are old, or were taken from another side, by preference on a face at rest.

        `points` and `rough` are the (K, 3) results with and without flow, and `view` points to the camera.
        """
        self._ages += 1
        staleness = (1 - self._views @ view) / _TURN + self._ages / _FRAMES
        if staleness.max() < 1:
            return
        away = points - neutral
        at_rest = np.vecdot(away, away) < _AT_REST_MM**2
        chosen = staleness > np.where(at_rest, 1, 4)
        if not chosen.any():
            return
        # Each renewal leans towards the networks, so that errors cannot add up.
        anchored = points + _ANCHORING * at_rest[:, None] * (rough - points)
        self.points[chosen], self._centres[chosen] = anchored[chosen], (points[:, :2] + self._shifts)[chosen]
        self._views[chosen], self._ages[chosen] = view, 0
        _cut(image, self._patches, self._centres, chosen, self._templates)
        self._templates[self._left_out, 0, 0] = np.nan

    def refined(
        self, points: np.ndarray, errors: np.ndarray, image: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (K, 3) points and their (K,) errors, improved wherever the image matches the templates."""
        points, errors, window = points.copy(), errors.copy(), np.empty((_SIDE, _SIDE), np.float32)
        _align(
            image,
            self._patches,
            self._centres - self.points[:, :2],
            self._templates,
            _WEIGHTS,
            window,
            points,
            errors,
        )
        return points, errors


@subroutine
def _fill(image: np.ndarray, patch: np.ndarray, x: float, y: float, window: np.ndarray) -> bool:
    """Fill a square window about a place, unless part of it is missing. Missing pixels are 0."""
    reach = len(window) // 2
    u, v = patch[0] + patch[2] * x - reach, patch[1] + patch[3] * y - reach
    if not (0 <= u < image.shape[1] - len(window) and patch[4] <= v < patch[5] + 1 - len(window)):
        return False
    left, top, missing = int(u), int(v), 0
    s, t = np.float32(u - left), np.float32(v - top)
    for i in range(len(window)):
        for j in range(len(window)):
            a, b = image[top + i, left + j], image[top + i, left + j + 1]
            c, d = image[top + i + 1, left + j], image[top + i + 1, left + j + 1]
            upper, lower = a + s * (b - a), c + s * (d - c)
            window[i, j], missing = upper + t * (lower - upper), missing + (a == 0)
    return missing < 3


@loop
def _cut(
    image: np.ndarray, patches: np.ndarray, centres: np.ndarray, chosen: np.ndarray, templates: np.ndarray
) -> None:
    for k in range(len(centres)):
        if chosen[k] and not _fill(image, patches[k], centres[k, 0], centres[k, 1], templates[k]):
            templates[k, 0, 0] = np.nan


@subroutine
def _compare(template: np.ndarray, window: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """Return the mean products of the template's slopes and the misfit, with exposure taken out of both."""
    n = st = sw = sx = sy = tt = ww = tw = xx = xy = yy = xt = yt = xw = yw = 0.0
    for i in range(len(window)):
        for j in range(len(window)):
            weight, t, w = weights[i] * weights[j], template[i + 1, j + 1], window[i, j]
            x, y = (
                (template[i + 1, j + 2] - template[i + 1, j]) / 2,
                (template[i + 2, j + 1] - template[i, j + 1]) / 2,
            )
            wt, ww_, wx, wy = weight * t, weight * w, weight * x, weight * y
            n, st, sw, sx, sy = n + weight, st + wt, sw + ww_, sx + wx, sy + wy
            tt, ww, tw, xx, xy, yy = (
                tt + wt * t,
                ww + ww_ * w,
                tw + wt * w,
                xx + wx * x,
                xy + wx * y,
                yy + wy * y,
            )
            xt, yt, xw, yw = xt + wx * t, yt + wy * t, xw + wx * w, yw + wy * w
    st, sw, sx, sy = st / n, sw / n, sx / n, sy / n
    tt, ww, tw = tt / n - st * st + 1e-9, ww / n - sw * sw + 1e-9, tw / n - st * sw
    xt, yt, xw, yw = xt / n - sx * st, yt / n - sy * st, xw / n - sx * sw, yw / n - sy * sw
    gain = min(max(np.sqrt(tt / ww), 0.6), 1.6)
    xx, xy, yy = (
        xx / n - sx * sx - xt * xt / tt,
        xy / n - sx * sy - xt * yt / tt,
        yy / n - sy * sy - yt * yt / tt,
    )
    along = 1 - gain * tw / tt
    return (
        xx,
        xy,
        yy,
        xt - gain * xw - along * xt,
        yt - gain * yw - along * yt,
        tt - 2 * gain * tw + gain * gain * ww,
        tt,
    )


@loop
def _align(
    image: np.ndarray,
    patches: np.ndarray,
    to_centres: np.ndarray,
    templates: np.ndarray,
    weights: np.ndarray,
    window: np.ndarray,
    points: np.ndarray,
    errors: np.ndarray,
) -> None:
    for k in range(len(points)):
        patch, prior = patches[k], 1 / errors[k] ** 2
        dx = dy = variance = 0.0
        misfit, contrast = 1.0, 0.0
        for _ in range(_STEPS if templates[k, 0, 0] == templates[k, 0, 0] else 0):
            x, y = points[k, 0] + to_centres[k, 0] + dx, points[k, 1] + to_centres[k, 1] + dy
            if not _fill(image, patch, x, y, window):
                contrast = 0.0
                break
            xx, xy, yy, bx, by, misfit, contrast = _compare(templates[k], window, weights)
            u, v, trust = patch[2], patch[3], _INDEPENDENT_PIXELS / (misfit + _LEAST_MISFIT)
            xx, xy, yy = trust * u * u * xx + prior, trust * u * v * xy, trust * v * v * yy + prior
            bx, by, determinant = trust * u * bx - prior * dx, trust * v * by - prior * dy, xx * yy - xy * xy
            step_x, step_y = (yy * bx - xy * by) / determinant, (xx * by - xy * bx) / determinant
            dx, dy, variance = dx + step_x, dy + step_y, (xx + yy) / (2 * determinant)
            if abs(step_x) + abs(step_y) < 0.08:
                break
        share = min(2 - 2 * misfit / (_WORST_MISFIT * contrast), 1.0)
        if share > 0 and abs(dx) + abs(dy) < 5 * errors[k]:
            points[k, 0], points[k, 1] = points[k, 0] + share * dx, points[k, 1] + share * dy
            errors[k] += share * (np.sqrt(variance) - errors[k])
