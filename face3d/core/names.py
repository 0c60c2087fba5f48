"""The names of the points that face3d places. `_r` and `_l` are the subject's sides."""


def both_sides(*stems: str) -> tuple[str, ...]:
    """Return each stem's right name, then its left."""
    return tuple(f"{stem}_{side}" for stem in stems for side in "rl")


def opposite(name: str) -> str:
    """Return the name of the same point on the other side."""
    return name[:-1] + {"r": "l", "l": "r"}[name[-1]] if name.endswith(("_r", "_l")) else name


ANATOMICAL = (
    *("glabella", "nasion", "sellion", "pronasale", "subnasale", "labiale_superius", "stomion"),
    *("labiale_inferius", "sublabiale", "pogonion", "gnathion"),
    *both_sides("brow_inner", "brow_outer", "exocanthion", "endocanthion"),
    *both_sides("palpebrale_superius", "palpebrale_inferius"),
    *both_sides("alare", "alar_curvature", "subalare", "crista_philtri", "cheilion"),
)

#: Points along outlines, which the schemes need and anatomy does not name.
OUTLINE = (
    *("bridge_upper", "bridge_lower", "stomion_superius", "stomion_inferius"),
    *both_sides(*(f"jaw_{step}" for step in range(8))),
    *both_sides("brow_mid_outer", "brow_mid", "brow_mid_inner"),
    *both_sides("upper_lid_outer", "upper_lid_inner", "lower_lid_inner", "lower_lid_outer"),
    *both_sides("nose_saddle", "nostril_outer", "nostril_inner"),
    *both_sides("upper_lip", "lower_lip_outer", "lower_lip_inner"),
    *both_sides("mouth_corner", "mouth_upper", "mouth_lower"),
)

MODEL_POINTS = ANATOMICAL + OUTLINE
INDEX = {name: index for index, name in enumerate(MODEL_POINTS)}
MIRROR_ORDER = [INDEX[opposite(name)] for name in MODEL_POINTS]


def indices(*prefixes: str) -> list[int]:
    """Return the positions in `MODEL_POINTS` of the names that start with any of the prefixes."""
    return [index for name, index in INDEX.items() if name.startswith(prefixes)]
