"""Landmark schemes, as data: each point is the mean of some of the model's points."""

from face3d.core.errors import InputError
from face3d.core.landmarks import Landmarks
from face3d.core.names import ANATOMICAL, both_sides

Recipe = dict[str, tuple[str, ...]]


def _across(*stems: str, middle: str | None = None) -> list[str]:
    """List points from the subject's right, over the midline, to the left."""
    return [*(f"{s}_r" for s in stems), *([middle] if middle else []), *(f"{s}_l" for s in reversed(stems))]


def _named(*names: str) -> Recipe:
    return {name: (name,) for name in names}


IBUG68 = (
    *_across(*(f"jaw_{step}" for step in range(8)), middle="gnathion"),
    *_across("brow_outer", "brow_mid_outer", "brow_mid", "brow_mid_inner", "brow_inner"),
    *("sellion", "bridge_upper", "bridge_lower", "pronasale"),
    *_across("nostril_outer", "nostril_inner", middle="subnasale"),
    *("exocanthion_r", "upper_lid_outer_r", "upper_lid_inner_r"),
    *("endocanthion_r", "lower_lid_inner_r", "lower_lid_outer_r"),
    *("endocanthion_l", "upper_lid_inner_l", "upper_lid_outer_l"),
    *("exocanthion_l", "lower_lid_outer_l", "lower_lid_inner_l"),
    *_across("cheilion", "upper_lip", "crista_philtri", middle="labiale_superius"),
    *reversed(_across("lower_lip_outer", "lower_lip_inner", middle="labiale_inferius")),
    *_across("mouth_corner", "mouth_upper", middle="stomion_superius"),
    *reversed(_across("mouth_lower", middle="stomion_inferius")),
)

_BOSPHORUS22 = {
    "Outer left eyebrow": "brow_outer_l",
    "Middle left eyebrow": "brow_mid_l",
    "Inner left eyebrow": "brow_inner_l",
    "Inner right eyebrow": "brow_inner_r",
    "Middle right eyebrow": "brow_mid_r",
    "Outer right eyebrow": "brow_outer_r",
    "Outer left eye corner": "exocanthion_l",
    "Inner left eye corner": "endocanthion_l",
    "Inner right eye corner": "endocanthion_r",
    "Outer right eye corner": "exocanthion_r",
    "Nose saddle left": "nose_saddle_l",
    "Nose saddle right": "nose_saddle_r",
    "Left nose peak": "alare_l",
    "Nose tip": "pronasale",
    "Right nose peak": "alare_r",
    "Left mouth corner": "cheilion_l",
    "Upper lip outer middle": "labiale_superius",
    "Right mouth corner": "cheilion_r",
    "Upper lip inner middle": "stomion_superius",
    "Lower lip inner middle": "stomion_inferius",
    "Lower lip outer middle": "labiale_inferius",
    "Chin middle": "pogonion",
}

_M7 = _named(*_across("exocanthion", "endocanthion"), "pronasale", *both_sides("cheilion"))

SCHEMES: dict[str, Recipe] = {
    "anatomical": _named(*ANATOMICAL),
    "ibug68": {str(number): (name,) for number, name in enumerate(IBUG68)},
    "bosphorus22": {label: (name,) for label, name in _BOSPHORUS22.items()},
    "m7": _M7,
    "m17": _M7
    | _named(*_across("brow_outer", "brow_inner"))
    | {f"eye_centre_{side}": (f"exocanthion_{side}", f"endocanthion_{side}") for side in "rl"}
    | _named(*both_sides("subalare"), "labiale_superius", "labiale_inferius"),
}


def recipe_of(scheme: str) -> Recipe:
    """Return the recipe of a scheme, by its name."""
    if scheme not in SCHEMES:
        raise InputError(f"Expected a scheme among {', '.join(SCHEMES)}; received {scheme!r}.")
    return SCHEMES[scheme]


def in_scheme(landmarks: Landmarks, scheme: str) -> Landmarks:
    """Return the points of a scheme, made from all of the model's points."""
    return landmarks.combined(recipe_of(scheme))
