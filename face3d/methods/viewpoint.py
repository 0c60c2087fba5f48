"""Where a face was seen from, for the methods that work on the scanner's own range image."""

import numpy as np

from face3d.core.transform import scale_of

_MOST_LEAN_DEGREES, _PROFILE_DEGREES, _NEAR_FRONT_DEGREES = 45.0, 100.0, 30.0
_TURNED = "The face is not upright in its own coordinates, so the method saw it turned to the front by ICP."
_ASIDE = "degrees aside; its stated errors hold near the front."


def viewer_of(scan_to_head: np.ndarray, camera: bool) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return the (3, 3) rotation to the viewer of a face at a (4, 4) pose, and notes on it.

    The viewer is the `camera` at the origin, or else looks down the scan's z axis with y up. If that shows
    no upright face, from the front or as far round as its profile, the viewer stands before the face.
    """
    scan_to_front = scan_to_head[:3, :3] / scale_of(scan_to_head)
    scan_to_viewer = _looking_at(np.linalg.inv(scan_to_head)[:3, 3]) if camera else np.eye(3)
    _, lean, turn = np.degrees(np.arccos(np.clip(np.diag(scan_to_viewer @ scan_to_front.T), -1, 1)))
    if lean > _MOST_LEAN_DEGREES or turn > _PROFILE_DEGREES:
        return scan_to_front, (_TURNED,)
    aside = f"The method saw the face from {turn:.0f} {_ASIDE}"
    return scan_to_viewer, (aside,) if turn > _NEAR_FRONT_DEGREES else ()


def was_seen_aside(notes: tuple[str, ...]) -> bool:
    """Tell whether a result's notes say that its method saw the face from far aside."""
    return any(note.endswith(_ASIDE) for note in notes)


def _looking_at(place: np.ndarray) -> np.ndarray:
    """Turn a camera to a (3,) place, as a face at the edge of its image is seen along its own ray."""
    back = -place / np.linalg.norm(place)
    right = np.cross([0.0, -1.0, 0.0], back)
    right /= np.linalg.norm(right)
    return np.array([right, np.cross(back, right), back])
