"""Adapted schemes: a lab's own points, each tied to the model's points around it."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from face3d.core.errors import InputError, parsing
from face3d.core.landmarks import PLACED_SIGMA_MM, Landmarks
from face3d.core.transform import procrustes

FORMAT, VERSION = "face3d-scheme", 1
MOST_POINTS = 2000

_MOST_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Tie:
    """How one point follows the model's.

    Attributes
    ----------
    anchors : dict of str to float
        Model points, with weights that sum to 1.
    offset_mm : list of 3 float
        From the anchors' weighted mean, along the head's axes on a face of the average size.
    sigma_mm : float
        The error that comes on top of the anchors'.
    on_skin : bool
        Whether the lab puts it on the surface, and not, say, at the centre of an eyeball.
    """

    anchors: dict[str, float]
    offset_mm: list[float]
    sigma_mm: float
    on_skin: bool


@dataclass(frozen=True, eq=False)
class AdaptedScheme:
    """What a scheme file holds.

    Attributes
    ----------
    ties : dict of str to Tie
    frame : dict of str to list of 3 float
        Points of the average face, which give the head's axes and size.
    made_from : dict
        Counts of scans and subjects, the left-out error, and the model's fingerprint.
    """

    ties: dict[str, Tie]
    frame: dict[str, list[float]]
    made_from: dict[str, Any] = field(default_factory=dict)

    def weights(self, model: Landmarks) -> np.ndarray:
        """Return the (P, K) weight of each of a face's points in each of the lab's."""
        needed = {*self.frame, *(name for tie in self.ties.values() for name in tie.anchors)}
        if lacking := sorted(needed.difference(model.names)):
            raise InputError(
                f"The scheme rests on points that this face lacks, such as {lacking[0]}. Landmark with the "
                "models that it was made with, or run `face3d adapt` again."
            )
        return np.array([[tie.anchors.get(name, 0.0) for name in model.names] for tie in self.ties.values()])

    @cached_property
    def digest(self) -> str:
        """What tells this scheme from any other."""
        return hashlib.sha256(repr((self.ties, self.frame)).encode()).hexdigest()[:16]

    def head_to_scan(self, model: Landmarks) -> np.ndarray:
        """Return the (4, 4) similarity from the average face to the one with these model points."""
        return procrustes(np.array(list(self.frame.values())), np.array([model[name] for name in self.frame]))

    def place(self, model: Landmarks) -> Landmarks:
        """Return the lab's points, from all of the model's and without a look at the surface."""
        ties, weights = self.ties.values(), self.weights(model)
        offsets = np.array([tie.offset_mm for tie in ties]) @ self.head_to_scan(model)[:3, :3].T
        anchors_sigma = weights @ np.nan_to_num(model.sigma_mm, nan=PLACED_SIGMA_MM)
        return Landmarks(
            tuple(self.ties),
            weights @ model.points + offsets,
            np.hypot(anchors_sigma, [tie.sigma_mm for tie in ties]),
            weights @ model.visible > 0.5,
            weights @ model.texture_share,
            weights @ model.detector_share,
            np.zeros(len(ties), bool),
        )

    def text(self) -> str:
        """Return the content of the scheme's file."""
        points = {name: asdict(tie) for name, tie in self.ties.items()}
        heading = {"format": FORMAT, "version": VERSION, "made_from": self.made_from}
        return json.dumps(heading | {"points": points, "frame": self.frame}, indent=1, allow_nan=False) + "\n"


@dataclass(frozen=True, eq=False)
class OwnPoints:
    """A lab's points on one face, kept with its result because placing them took the scan.

    Attributes
    ----------
    landmarks : Landmarks
    basis : str
        A digest of the scheme and of the model's points that they were placed from.
    earlier : tuple of Landmarks
        Where they were before each new placing or correction.
    """

    landmarks: Landmarks
    basis: str
    earlier: tuple[Landmarks, ...] = ()


def basis_of(scheme: AdaptedScheme, model: Landmarks) -> str:
    """Return what `OwnPoints.basis` is while they are up to date."""
    return f"{scheme.digest} {hashlib.sha256(model.points.tobytes()).hexdigest()[:16]}"


def read_scheme(path: str | PathLike) -> AdaptedScheme:
    """Read the file that `face3d adapt` wrote."""
    expected = f"{path}: expected a scheme file from `face3d adapt`"
    if not Path(path).is_file() or Path(path).stat().st_size > _MOST_BYTES:
        raise InputError(
            f"{expected}, but there is no file of at most {_MOST_BYTES >> 20} MB. Check the path."
        )
    with parsing(expected, "Make it again."):
        return _decode(Path(path).read_text(encoding="utf-8-sig"))


@lru_cache(maxsize=4)
def _decode(text: str) -> AdaptedScheme:
    document = json.loads(text)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is JSON of another kind")
    if document["version"] != VERSION:
        raise ValueError(f"its version is {document['version']!r:.20}, which needs a newer face3d")
    ties = {name: _tie(name, entry) for name, entry in document["points"].items()}
    frame = {name: _three_numbers(place) for name, place in document["frame"].items()}
    if not 0 < len(ties) <= MOST_POINTS or len(frame) < 3:
        raise ValueError(f"it must have 1 to {MOST_POINTS} points, and a frame of three or more")
    return AdaptedScheme(ties, frame, dict(document["made_from"]))


def _tie(name: str, entry: dict[str, Any]) -> Tie:
    anchors, sigma_mm = {k: float(weight) for k, weight in entry["anchors"].items()}, float(entry["sigma_mm"])
    if not abs(sum(anchors.values()) - 1) < 1e-9:
        raise ValueError(f"the anchors of {name} need weights that sum to 1")
    if not 0 <= sigma_mm < np.inf or not isinstance(entry["on_skin"], bool):
        raise ValueError(f"{name} needs a sigma_mm of 0 or more, and true or false for on_skin")
    return Tie(anchors, _three_numbers(entry["offset_mm"]), sigma_mm, entry["on_skin"])


def _three_numbers(values: Any) -> list[float]:
    array = np.array(values, float)
    if array.shape != (3,) or not np.isfinite(array).all():
        raise ValueError(f"{values!r:.40} is not three numbers")
    return array.tolist()
