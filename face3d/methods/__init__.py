"""The field's published methods, as baselines. Only their names load with this package."""

from face3d.core.errors import InputError

#: What `method=` takes. Each is a module of this package.
METHODS = (
    *("closest_point", "lu_jain", "dibeklioglu", "gokberk", "akagunduz_ulusoy", "segundo"),
    *("nair_cavallaro", "conde", "sukno", "boehnen_russ", "salah_akarun", "akakin_sankur"),
    *("asm", "clm_z", "aam", "supervised_descent", "forest_voting", "tree_parts", "exemplars", "classic"),
)


def checked_method(method: str | None) -> str | None:
    """Return a published method's name, or None for face3d's own, which is also called "default"."""
    if method is None or method == "default":
        return None
    if method not in METHODS:
        raise InputError(
            f"Expected a method among default, {', '.join(METHODS)}; received {method!r}.{_advice(method)}"
        )
    return method


def _advice(method: object) -> str:
    from difflib import get_close_matches

    if "," in str(method):
        return " Run one at a time, or score several with face3d compare."
    return "".join(f" Did you mean {name}?" for name in get_close_matches(str(method).lower(), METHODS, 1))
