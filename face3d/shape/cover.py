"""Where a face shows something other than its skin: cloth, hair, glasses, a hand, or a cut in the scan."""

from dataclasses import dataclass, replace

import numpy as np

from face3d.core.camera import Photo
from face3d.core.names import Names
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.core.transform import apply, procrustes
from face3d.models import Models
from face3d.render.height_map import Surface, sample
from face3d.render.window import COVER
from face3d.shape.channels import cover_channels
from face3d.shape.estimates import WholeFace, face_colors
from face3d.shape.expert import Prediction
from face3d.shape.face_map import FaceMap, face_map
from face3d.shape.landmarker import colors_or_note

#: The cells of a cover map.
CELLS = COVER.finer(0.5)
_SMILING = 0.2  # a smile that is missed spoils a z-score, while a false one only withholds it
_BEHIND_FACE_MM = -85.0


@dataclass(frozen=True, eq=False)
class Cover:
    """What the cover network saw.

    Attributes
    ----------
    probability : (rows, columns) float32 array
        That each of the `CELLS` shows something other than skin, seen from the front.
    smiling : bool, optional
        None if the models cannot tell.
    """

    probability: np.ndarray
    smiling: bool | None = None

    def hides(self, points: np.ndarray) -> np.ndarray:
        """Tell which (N, 3) points of the face map's frame are covered. Beyond the map, none is."""
        return sample(self.probability, CELLS.pixels(points)) > 0.5


def find_cover(seen: FaceMap, image: np.ndarray | None, models: Models) -> Cover:
    """Read a fine face map, and its colour map if there is one."""
    if not models.has("cover"):
        return Cover(np.zeros(CELLS.shape, np.float32))
    probability, smile = models.network("cover")(cover_channels(seen, image))
    return Cover(probability, bool(smile > _SMILING))


def covered_and_smiling(prediction: Prediction, whole: WholeFace) -> tuple[np.ndarray, bool | None]:
    """Tell which of a face's (K,) points are covered, and whether it smiles. The frame expert has said so."""
    if reading := prediction.reading:
        return reading.covered, reading.smile_probability > _SMILING
    cover = find_cover(prediction.seen, whole.image, prediction.models)
    return cover.hides(whole.estimate.points), cover.smiling


def skin_of(
    scan: Scan, surface: Surface, result: Result, photo: Photo | None, models: Models, sure: float = 0.5
) -> Scan:
    """Return a scan without what covers the face of a result; `surface` is its part around the face.

    Nothing is left out unless some place is covered with the probability `sure`.
    """
    known = [name for name in models.names if name in result.landmarks.names]
    average = models.arrays("average")["landmarks"][models.names.rows_of(known)]
    scan_to_head = procrustes(
        result.landmarks.picked(known).points, average, Names(known).pose_weights + 1e-3
    )
    seen, image = face_map(surface, scan_to_head), None
    if result.landmarks.texture_share.any():
        image = colors_or_note(lambda: face_colors(surface, scan_to_head, seen, photo))[0]
    cover = find_cover(seen, image, models)
    if cover.probability.max() <= sure:
        return scan
    points = apply(scan_to_head, scan.vertices)
    hidden = cover.hides(points) & (points[:, 2] > _BEHIND_FACE_MM)
    return replace(scan, vertices=np.where(hidden[:, None], np.nan, scan.vertices)) if hidden.any() else scan
