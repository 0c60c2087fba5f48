"""Measured values, each with its uncertainty, and the reasons for those that were withheld."""

from collections.abc import Iterable, Mapping
from typing import Self

_DECIMALS = {"mm": 1, "deg": 1, "": 3, "sd": 1, "ml": 0, "%": 1}


class Measurement(float):
    """A value, which is a plain number in arithmetic, with what is known about it.

    Attributes
    ----------
    sigma : float
        Its standard uncertainty, in the same unit.
    unit : str
        "mm", "deg", "ml", "%", empty for a ratio, or "sd" for a z-score.
    unseen : tuple of str
        The inferred points that it rests on, "surface" if it crosses skin that the scan lacks, and "scalp"
        if it was taken over a cap or flat hair. Empty, and so false, if all was seen.
    changed_by : tuple of str
        Those of "eyes closed", "mouth open" and "smiling" that move its points. It then gets no z-score.
    """

    sigma: float
    unit: str
    unseen: tuple[str, ...]
    changed_by: tuple[str, ...] = ()

    def __new__(cls, value: float, sigma: float = 0.0, unit: str = "", unseen: Iterable[str] = ()) -> Self:  # noqa: D102
        self = super().__new__(cls, value)
        self.sigma, self.unit, self.unseen = float(sigma), unit, tuple(unseen)
        return self

    def __repr__(self) -> str:
        flag = f" (unseen: {', '.join(self.unseen)})" if self.unseen else ""
        flag += f" ({', '.join(self.changed_by)})" if self.changed_by else ""
        return f"{self.rounded(self)} +/- {self.rounded(self.sigma)} {self.unit}".strip() + flag

    def __str__(self) -> str:
        return float.__repr__(self)

    def rounded(self, number: float, more: int = 0) -> str:
        """Return a number of this unit with the decimals that are worth showing, or `more`."""
        return f"{float(number):z.{_DECIMALS[self.unit] + more}f}"


class Measurements(dict[str, Measurement]):
    """A face's measurements by name.

    Attributes
    ----------
    withheld : dict of str to str
        The measurements that were not taken, each with the reason.
    """

    def __init__(
        self, taken: Iterable[tuple[str, Measurement]] = (), withheld: Mapping[str, str] = {}
    ) -> None:
        super().__init__(taken)
        self.withheld = dict(withheld)

    def __missing__(self, name: str) -> Measurement:
        if name in self.withheld:
            raise KeyError(f"{name} was not measured: {self.withheld[name]}.")
        raise KeyError(f"Expected a measurement among {', '.join(self)}; received {name!r}.")

    def without_lengths(self, reason: str) -> "Measurements":
        """Return the angles and ratios alone."""
        lengths = dict.fromkeys((name for name, value in self.items() if value.unit in ("mm", "ml")), reason)
        return Measurements(
            (item for item in self.items() if item[0] not in lengths), self.withheld | lengths
        )
