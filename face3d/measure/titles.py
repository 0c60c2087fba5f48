"""The names of landmarks, measurements and regions as they are printed."""

_SIDES = {"_r": "right", "_l": "left"}


def title_of(name: str) -> str:
    """Return "eye length, right" for eye_length_r."""
    return ", ".join(filter(None, stem_and_side(name)))


def landmark_title(name: str) -> str:
    """Return "right alar curvature" for alar_curvature_r."""
    stem, side = stem_and_side(name)
    return f"{side} {stem}".strip()


def stem_and_side(name: str) -> tuple[str, str]:
    """Return a name's words, and "right", "left" or nothing."""
    side = _SIDES.get(name[-2:], "")
    return (name[:-2] if side else name).replace("_e_line", "_E-line").replace("_", " "), side
