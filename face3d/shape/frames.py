"""Faces in depth frames, whose unit is known and has to be right."""

import numpy as np

from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.transform import scale_of
from face3d.detect.scale import HUMAN_SIZES
from face3d.models import Models
from face3d.preprocess.subjects import FrameSubject
from face3d.shape.finding import Found, find_faces

# The nearest tenth of a frame that shows a face lies between these.
_USUAL_DEPTH_MM = (170.0, 2600.0)
# Millimetres per step of other depth images: centimetres, inches, and the finer steps of RealSense and TUM.
_COARSER, _FINER = (10.0, 25.4), (0.225, 0.11)
# Sensors blur what tells a child from an adult, so the size of a face is doubted later than on a scan.
_SIZE_DOUBT = 1.6


def find_in_frame(frame: Frame, models: Models, known: list[np.ndarray] | None = None) -> list[Found]:
    """Return a frame's faces, besides those at the `known` poses; raise InputError if it is not in mm."""
    depth = frame.depth_mm[::4, ::4]
    depth = depth[(depth > 0) & np.isfinite(depth)]
    if depth.size == 0:
        return []
    near = float(np.quantile(depth, 0.1))
    if near < 20:
        raise _wrong_unit(f"values near {near:.3g}, which look like metres", "1000")
    found = find_faces(FrameSubject(frame), 1.0, models, known)
    human = [one for one in found if _is_human(one)]
    if human or known:
        return human
    for factor in (
        ()
        if found
        else _COARSER
        if near < _USUAL_DEPTH_MM[0]
        else _FINER
        if near > _USUAL_DEPTH_MM[1]
        else ()
    ):
        scaled = Frame(frame.depth_mm * np.float32(factor), frame.camera)
        if others := find_faces(FrameSubject(scaled), 1.0, models):
            raise _wrong_size(_size(others[0]) / factor, others[0])
    if found:
        raise _wrong_size(_size(found[0]), found[0])
    return []


def _size(found: Found) -> float:
    return 1 / scale_of(found.reading.aligned)


def _is_human(found: Found) -> bool:
    return HUMAN_SIZES[0] < _size(found) < HUMAN_SIZES[1] and _size(found) * _SIZE_DOUBT > found.reading.size


def _wrong_size(size: float, found: Found) -> InputError:
    ratio = size / found.reading.size
    return _wrong_unit(
        f"a face {ratio:.2g} times life size", f"about {1 / ratio:.2g}, or check the focal length"
    )


def _wrong_unit(received: str, factor: str) -> InputError:
    return InputError(f"Expected depth in millimetres, received {received}. Multiply the depth by {factor}.")
