"""Units of length."""

from dataclasses import dataclass
from typing import Literal, Self

from face3d.core.errors import InputError

MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}


@dataclass(frozen=True)
class Unit:
    """The unit that a result took for its input's coordinates.

    Attributes
    ----------
    name : str or None
        "mm", "cm", "m" or "in"; None for any other scale.
    mm_per_unit : float
    basis : {"given", "recognised", "estimated"}
        Stated by the user; the one standard unit that makes the face a human size; or, with no such unit,
        guessed from the size of faces of this shape.
    """

    name: str | None
    mm_per_unit: float
    basis: Literal["given", "recognised", "estimated"]

    @classmethod
    def given(cls, unit: str | float) -> Self:
        """Make the unit that a user states, by name or as millimetres per unit."""
        if isinstance(unit, str) and (name := unit.strip().lower()) in MM_PER_UNIT:
            return cls(name, MM_PER_UNIT[name], "given")
        try:
            size = float(unit)
        except (TypeError, ValueError):
            size = 0.0
        if not 0 < size < float("inf"):
            raise InputError(
                f"Expected a unit among {', '.join(MM_PER_UNIT)}, or a positive number of millimetres "
                f"per unit; received {unit!r}."
            )
        return cls(next((name for name, mm in MM_PER_UNIT.items() if mm == size), None), size, "given")

    def label(self, digits: int = 6) -> str:
        """Return the name, or else the size, such as "0.5 mm"."""
        return self.name or f"{self.mm_per_unit:.{digits}g} mm"

    def __str__(self) -> str:
        return f"{self.label(4)} ({self.basis})"
