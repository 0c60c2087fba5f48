"""Aligning two scans of one person on the regions that did not change."""

from collections.abc import Sequence

import numpy as np

from face3d.core.errors import InputError
from face3d.core.transform import apply
from face3d.dense.alignment import AGREEING, Alignment, align, check_shared, heights, root_mean_square
from face3d.dense.regions import LEAST_COVERED, checked_mask, named
from face3d.dense.template import Template

#: Jaw surgery, fillers and smiles leave these alone.
STABLE = ("forehead", "nasal_root")
# A forehead is round, and holds a turn of the head poorly. Where these agree as closely, they hold it too.
_STEADYING = ("nose", "temple_r", "temple_l")
_OTHER_STABLE = "Name regions that both scans show and that did not change, with stable= or --stable"

#: A region's name, several names, or a (V,) mask; None for `STABLE`.
Stable = str | Sequence[str] | np.ndarray | None


class DisagreementError(InputError):
    """A stable region differs between the scans: it changed, or they show two people."""


def align_on_stable(
    template: Template,
    earlier: np.ndarray,
    later: np.ndarray,
    shared: np.ndarray,
    masks: dict[str, np.ndarray],
    stable: Stable,
    tolerance_mm: float,
) -> tuple[Alignment, dict[str, np.ndarray]]:
    """Lay the later of two (V, 3) surfaces in millimetres on the earlier.

    Both scans cover the (V,) `shared` vertices. Returns the alignment, and the (V,) masks of the regions that
    `stable` names among `masks`.
    """
    chosen = _chosen(template, masks, STABLE if stable is None else stable)
    usable = _covered_part(chosen, shared, template.areas)
    alignment = align(template, later, earlier, usable)
    distance = np.where(shared, heights(template, earlier, apply(alignment.moving_to_fixed, later)), np.nan)
    _check_agreement(chosen, distance, template.areas, tolerance_mm)
    if stable is None:
        nearby = np.any([masks[name] for name in _STEADYING], axis=0)
        usable |= nearby & _unchanged(template, distance, alignment.stable)
        alignment = align(template, later, earlier, usable)
    return alignment, chosen


def _unchanged(template: Template, distance: np.ndarray, stable: np.ndarray) -> np.ndarray:
    """Select the vertices around which the (V,) distance is on average within the `stable` ones' noise."""
    neighbours, areas = template.topology.neighbours, template.areas
    local = neighbours @ distance / neighbours.sum(axis=1)
    return np.isfinite(distance) & (np.abs(local) <= 1.5 * root_mean_square(distance[stable], areas[stable]))


def _chosen(
    template: Template, masks: dict[str, np.ndarray], stable: str | Sequence[str] | np.ndarray
) -> dict[str, np.ndarray]:
    names = [stable] if isinstance(stable, str) else np.atleast_1d(stable).tolist()
    if names and all(isinstance(name, str) for name in names):
        return {name: named(masks, name) for name in names}
    return {"given region": checked_mask(template, np.asarray(stable), "stable")}


def _covered_part(chosen: dict[str, np.ndarray], shared: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Return the stable vertices that both scans cover, if they are enough to fix a pose."""
    for name, mask in chosen.items():
        if areas[mask & shared].sum() < LEAST_COVERED * areas[mask].sum():
            share = areas[mask & shared].sum() / areas[mask].sum()
            raise InputError(
                f"Expected both scans to cover at least a third of the {name} to align on, but they share "
                f"{share:.0%} of it. {_OTHER_STABLE}."
            )
    usable = np.any(list(chosen.values()), axis=0) & shared
    check_shared(usable, "both stable and covered", "Mark a larger part as stable, or name more regions.")
    return usable


def _check_agreement(
    chosen: dict[str, np.ndarray], distance: np.ndarray, areas: np.ndarray, tolerance_mm: float
) -> None:
    for name, mask in chosen.items():
        known = mask & np.isfinite(distance)
        gaps = np.abs(distance[known])
        if known.any() and areas[known] @ (gaps <= tolerance_mm) < AGREEING * areas[known].sum():
            gap = np.quantile(gaps, AGREEING, weights=areas[known], method="inverted_cdf")
            raise DisagreementError(
                f"Expected most of the {name} to agree within {tolerance_mm:g} mm, but it differs by "
                f"{gap:.2f} mm: it has changed or grown, the scans are noisy, or these are two people. "
                f"{_OTHER_STABLE}; or allow more with tolerance_mm= or --tolerance."
            )
