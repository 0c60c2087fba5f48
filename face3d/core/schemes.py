"""Landmark schemes, as data: each point is the mean of some of the model's points."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path

from face3d.core.adapted import AdaptedScheme, basis_of, read_scheme
from face3d.core.errors import InputError
from face3d.core.landmarks import Landmarks
from face3d.core.names import ANATOMICAL, HEAD, HEAD_POINTS, across, both_sides
from face3d.core.result import Result

Recipe = dict[str, tuple[str, ...]]
#: A name in `SCHEMES`, or the path of a file from `face3d adapt`.
Scheme = str | PathLike

_MOST_NAMED = 8


def _named(*names: str) -> Recipe:
    return {name: (name,) for name in names}


IBUG68 = (
    *across(*(f"jaw_{step}" for step in range(8)), middle="gnathion"),
    *across("brow_outer", "brow_mid_outer", "brow_mid", "brow_mid_inner", "brow_inner"),
    *("sellion", "bridge_upper", "bridge_lower", "pronasale"),
    *across("nostril_outer", "nostril_inner", middle="subnasale"),
    *("exocanthion_r", "upper_lid_outer_r", "upper_lid_inner_r"),
    *("endocanthion_r", "lower_lid_inner_r", "lower_lid_outer_r"),
    *("endocanthion_l", "upper_lid_inner_l", "upper_lid_outer_l"),
    *("exocanthion_l", "lower_lid_outer_l", "lower_lid_inner_l"),
    *across("cheilion", "upper_lip", "crista_philtri", middle="labiale_superius"),
    *reversed(across("lower_lip_outer", "lower_lip_inner", middle="labiale_inferius")),
    *across("mouth_corner", "mouth_upper", middle="stomion_superius"),
    *reversed(across("mouth_lower", middle="stomion_inferius")),
)

# The database's "left" is the image's left, which is the subject's right.
_BOSPHORUS22 = {
    "Outer left eyebrow": "brow_outer_r",
    "Middle left eyebrow": "brow_mid_r",
    "Inner left eyebrow": "brow_inner_r",
    "Inner right eyebrow": "brow_inner_l",
    "Middle right eyebrow": "brow_mid_l",
    "Outer right eyebrow": "brow_outer_l",
    "Outer left eye corner": "exocanthion_r",
    "Inner left eye corner": "endocanthion_r",
    "Inner right eye corner": "endocanthion_l",
    "Outer right eye corner": "exocanthion_l",
    "Nose saddle left": "nose_saddle_r",
    "Nose saddle right": "nose_saddle_l",
    "Left nose peak": "alare_r",
    "Nose tip": "pronasale",
    "Right nose peak": "alare_l",
    "Left mouth corner": "cheilion_r",
    "Upper lip outer middle": "labiale_superius",
    "Right mouth corner": "cheilion_l",
    "Upper lip inner middle": "stomion_superius",
    "Lower lip inner middle": "stomion_inferius",
    "Lower lip outer middle": "labiale_inferius",
}

_M7 = _named(*across("exocanthion", "endocanthion"), "pronasale", *both_sides("cheilion"))

SCHEMES: dict[str, Recipe] = {
    "anatomical": _named(*ANATOMICAL),
    "head": _named(*HEAD),
    "ibug68": {str(number): (name,) for number, name in enumerate(IBUG68)},
    "ibug51": {str(number): (name,) for number, name in enumerate(IBUG68[17:])},
    "now7": _named(*across("exocanthion", "endocanthion"), "subnasale", *both_sides("cheilion")),
    "bosphorus22": {label: (name,) for label, name in _BOSPHORUS22.items()}
    | {"Chin middle": ("pogonion", "gnathion")},
    "m7": _M7,
    "m17": _M7
    | _named(*across("brow_outer", "brow_inner"))
    | {f"eye_centre_{side}": (f"exocanthion_{side}", f"endocanthion_{side}") for side in "rl"}
    | _named(*both_sides("subalare"), "labiale_superius", "labiale_inferius"),
}


def adapted(scheme: Scheme) -> AdaptedScheme | None:
    """Return the content of a scheme file, or None for a scheme of face3d's own."""
    if scheme in SCHEMES:
        return None
    if not isinstance(scheme, Scheme) or not (Path(scheme).suffix or Path(scheme).is_file()):
        raise InputError(
            f"Expected a scheme among {', '.join(SCHEMES)}; received {scheme!r}. "
            "A file from `face3d adapt` serves too."
        )
    return read_scheme(scheme)


def recipe_of(scheme: Scheme) -> Recipe:
    """Return a scheme's names, each with the model's points that it rests on."""
    own = adapted(scheme)
    return {name: tuple(tie.anchors) for name, tie in own.ties.items()} if own else SCHEMES[str(scheme)]


def parts_of(recipe: Recipe) -> list[str]:
    """Return the points that a recipe rests on, each once."""
    return list(dict.fromkeys(part for parts in recipe.values() for part in parts))


def needs_head(scheme: Scheme) -> bool:
    """Tell whether a scheme rests on points beyond the face, which take a stage of their own."""
    return not set(HEAD_POINTS).isdisjoint(parts_of(recipe_of(scheme)))


def check_scheme_of_method(scheme: Scheme, method: str | None, names: Collection[str]) -> None:
    """Raise InputError unless a scheme can be made from the `names` that a result or a method has."""
    if missing := [part for part in parts_of(recipe_of(scheme)) if part not in names]:
        more = f" and {len(missing) - _MOST_NAMED} more" if missing[_MOST_NAMED:] else ""
        raise InputError(
            f"The scheme {scheme} needs points that {f'the method {method}' if method else 'this result'} "
            f"does not give: {', '.join(missing[:_MOST_NAMED])}{more}. Leave the scheme out, or landmark the "
            "scan again with it and without a method."
        )


def in_scheme(landmarks: Landmarks, scheme: Scheme) -> Landmarks:
    """Return the points of a scheme, made from all of the model's points."""
    own = adapted(scheme)
    return own.place(landmarks) if own else landmarks.combined(SCHEMES[str(scheme)])


def result_in_scheme(result: Result, scheme: Scheme) -> Landmarks:
    """Return the points of a scheme; a lab's are taken from the result, if it holds them up to date."""
    check_scheme_of_method(scheme, result.method, result.landmarks.names)
    own = adapted(scheme)
    if own and result.own and result.own.basis == basis_of(own, result.landmarks):
        return result.own.landmarks
    return in_scheme(result.landmarks, scheme)
