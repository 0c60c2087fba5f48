"""Which scales to search at, and which unit a face's size reveals."""

import numpy as np

from face3d.core.errors import InputError
from face3d.core.scan import Scan
from face3d.core.units import MM_PER_UNIT, Unit

#: From a newborn's face to the largest adult's, against the average.
HUMAN_SIZES = (0.52, 1.3)
# A face's shape tells its size to within a factor, which is larger for babies, who grow fast.
_SIZE_DOUBT = ((0.8, 0.92), (1.38, 1.22))
# A user who states the unit may have scanned a foetus or a statue.
_STATED_SIZES = (0.3, 2.0)

_USUAL_EXTENT_MM = 220.0
_EXTENTS_MM = (55.0, 8000.0)
_WIDEST_GAP_MM = 25.0  # between vertices, on average
_LADDER_MM = (170.0, 280.0, 105.0, 460.0, 760.0, 1250.0, 2000.0)


def scales_to_try(scan: Scan, given: Unit | None) -> list[float]:
    """List millimetres per unit: the given unit, the standard ones that could be, then a ladder of others."""
    extent = scan.extent
    if not 0 < extent < np.inf:
        return []
    standard = [mm for mm in MM_PER_UNIT.values() if _EXTENTS_MM[0] < extent * mm < _EXTENTS_MM[1]]
    standard.sort(key=lambda mm: abs(np.log(extent * mm / _USUAL_EXTENT_MM)))
    ladder = [mm / extent for mm in _LADDER_MM]
    # A scan can seldom be a whole room, and searching it as one is slow.
    likely = [mm for mm in standard if extent * mm < 1000]
    scales = [given.mm_per_unit] if given else []
    for scale in (*likely, *ladder[:4], *standard, *ladder[4:]):
        could_show_face = extent * scale < max(_WIDEST_GAP_MM * np.sqrt(len(scan.vertices)), _USUAL_EXTENT_MM)
        if could_show_face and all(abs(np.log(scale / earlier)) > 0.1 for earlier in scales):
            scales.append(scale)
    return scales


def unit_of(head_per_unit: float, size_by_shape: float, given: Unit | None, name: str) -> Unit:
    """Decide a scan's unit.

    Parameters
    ----------
    head_per_unit : float
        The scale that brings the face to the average size.
    size_by_shape : float
        The size, against the average, that faces of this shape have.
    given : Unit, optional
        What the user stated. It is refused if no face could be that size.
    name : str
        The scan's, for the message.
    """
    label, mm = min(
        MM_PER_UNIT.items(), key=lambda unit: abs(np.log(unit[1] / head_per_unit / size_by_shape))
    )
    size, doubt = mm / head_per_unit, np.interp(size_by_shape, *_SIZE_DOUBT)
    recognised = HUMAN_SIZES[0] < size < HUMAN_SIZES[1] and 1 / doubt < size / size_by_shape < doubt
    found = (
        Unit(label, mm, "recognised")
        if recognised
        else Unit(None, head_per_unit * size_by_shape, "estimated")
    )
    if given and not _STATED_SIZES[0] < given.mm_per_unit / head_per_unit < _STATED_SIZES[1]:
        raise InputError(
            f"{name}: expected a face of human size, but the unit {given} makes it "
            f"{given.mm_per_unit / head_per_unit:.3g} times that. "
            f"Its size suggests {found}; leave the unit out."
        )
    return given or found
