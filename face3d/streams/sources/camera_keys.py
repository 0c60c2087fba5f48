"""The keys of camera.json under the names that other tools give them.

Unknown keys are the user's own. But one that looks like a calibration's is understood or refused, since
passing over it would change the result unnoticed.
"""

import re
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from face3d.core.errors import InputError

_LENS_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
# Patterns match a key in lower case and without punctuation. These names have one meaning.
_SYNONYMS = {
    "distortion": r"(lens|opencv)?dist(ortion)?(co(ef+s?|efficients?)|param(eter)?s)?|coeffs|d",
    "distortion_model": r"(lens|dist|distortion)(model|type)",
    "width": r"(image|img)?width|w",
    "height": r"(image|img)?height|h",
    "fps": r"fps|framerate(hz)?|framespersecond",
    "mirrored": r"(is)?mirrored",
    **{term: term for term in _LENS_TERMS},
}
_COLOR = "(colou?r|rgb)"
# These leave the unit, the order or the direction open.
_NEAR_MISSES = {
    "distortion": r".*(distor|radial|tangential|coef).*|[kps]\d+|kc|dist(rgb|colou?r|depth|ir)",
    "mirrored": r".*(mirror|flip).*",
    "depth_scale": r"(depth|z)?(scal(e|ing)(factor)?|factor|shift|units?)m*"
    r"|(m+|met(er|re)s|units|steps)per.+",
    "timestamps_s": r"(frame|depth)?time(stamp)?s(s|ms|us|ns|sec|seconds)?",
    "fps": r"rate|hz|frequency",
    "color_camera": rf"{_COLOR}(cam(era)?|intrinsics?|[fc][xy]|k)(matrix)?|([fc][xy]|k|intrinsics?){_COLOR}",
    "depth_to_color": rf".*extrinsic.*|t?(depth|{_COLOR})(to|2|from)(depth|{_COLOR}).*"
    r"|r|t|rotation|translation",
}
_OWN = {*_SYNONYMS, *_NEAR_MISSES, "camera_name", "changes", "format_version"}
_OF_THE_DEVICE = ("depth_scale", "depth_to_color", "color_camera", "timestamps_s")
_OTHER_LENSES = r"(?i)fish|kannala|equidistant|f-?theta|omni"


def standard_keys(record: dict[str, Any], nested: bool = False) -> dict[str, Any]:
    """Return a camera's record under face3d's own keys. A `nested` one is that of the colour camera."""
    standard: dict[str, Any] = {}
    for key, value in record.items():
        name = _standard_name(key, value)
        if name in standard and standard[name] != value:
            raise InputError(f"Expected one {name!r}, received {key!r} too, which differs. Keep one.")
        if nested and name in _OF_THE_DEVICE:
            raise InputError(f"Expected {name!r} beside color_camera, received it inside. Move it out.")
        standard[name] = value
    terms = _distortion(standard)
    if np.any(standard.get("skew", 0)):
        raise InputError(
            f"Expected a camera without skew, received {standard['skew']}. Calibrate without it."
        )
    return standard | {"distortion": terms}


def lens_terms(model: str, terms: ArrayLike) -> list[float]:
    """Return the distortion of a lens whose model a driver names. The terms are in OpenCV's order."""
    if re.search(_OTHER_LENSES, model):
        raise InputError(f"Expected a Brown-Conrady lens, received {model[:40]}. Undistort the images.")
    return [] if model.lower() == "none" else np.trim_zeros(np.array(terms, float), "b").tolist()


def _standard_name(key: str, value: Any) -> str:
    if key in _OWN:
        return key
    plain = re.sub(r"[\W_]", "", key.lower())
    if name := _first_match(_SYNONYMS, plain):
        return name
    meant = _first_match(_NEAR_MISSES, plain) or "".join(get_close_matches(key.lower(), _OWN, 1, 0.85))
    changes_nothing = value in (None, False, "", [], "mm") or plain.startswith("undistorted")
    if meant and not changes_nothing:
        raise InputError(
            f"Expected the key {meant!r}, received {key!r}. Rename it and give its value as docs/cameras.md "
            "describes, or remove it."
        )
    return key


def _first_match(patterns: dict[str, str], plain: str) -> str | None:
    return next((name for name, pattern in patterns.items() if re.fullmatch(pattern, plain)), None)


def _distortion(record: dict[str, Any]) -> Any:
    """Return the lens terms in OpenCV's order, whether they were listed or named."""
    for key in ("distortion_model", "camera_model", "model"):
        lens_terms(str(record.get(key)), ())  # refuses a fisheye
    listed = record.get("distortion")
    if isinstance(listed, dict | str):
        raise InputError(f"Expected distortion as a list in the order {', '.join(_LENS_TERMS)}. Rewrite it.")
    if not record.keys() & set(_LENS_TERMS):
        return listed
    if listed is not None:
        raise InputError("Expected distortion or its terms by name, such as k1, received both. Keep one.")
    if record.get("k4") and "p1" not in record:
        raise InputError(
            "Expected p1 and p2 beside k4, received the terms of a fisheye lens. Undistort the images."
        )
    return [float(record.get(term, 0)) for term in _LENS_TERMS]
