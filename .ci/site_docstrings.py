"""A Griffe extension, for the reference that mkdocstrings generates."""

import re
from typing import Any

import griffe

_CHOICES = re.compile(r"^(\w+ : )\{(.+)\}", re.MULTILINE)
_SHARED_ENTRY = re.compile(r"^(\w+(?:, \**\w+)+)((?:\n    .+)+)", re.MULTILINE)


class TrueDefaults(griffe.Extension):
    """Rewrite the two forms of NumPy docstring for which Griffe shows a wrong default.

    It takes the first of several choices for the default, and gives parameters that share an entry the type
    and default of the first.
    """

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:  # noqa: D102
        if obj.docstring:
            text = _CHOICES.sub(r"\1one of \2", obj.docstring.value)
            obj.docstring.value = _SHARED_ENTRY.sub(_one_entry_each, text)


def _one_entry_each(entry: re.Match[str]) -> str:
    return "\n".join(name + entry[2] for name in entry[1].split(", "))
