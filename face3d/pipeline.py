"""The stages in order: detect the faces, decide the unit, locate the points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
from face3d_fusion import refine

from face3d.core.camera import Photo
from face3d.core.detections import Detections
from face3d.core.errors import InputError, NoFaceError, SeveralFacesError, checked_type
from face3d.core.frame import Frame
from face3d.core.origin import origin_of
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.core.schemes import Scheme, check_scheme_of_method, needs_head
from face3d.core.transform import compose, inverse_of, scale_of
from face3d.core.units import Unit
from face3d.detect.heads import head_candidates
from face3d.detect.nose import nose_candidates
from face3d.detect.scale import agrees_closely, scales_to_try, size_with_iris, unit_of
from face3d.face import Face
from face3d.io.scans import as_scan
from face3d.methods import checked_method
from face3d.methods.gaps import defined_by
from face3d.models import Models, load_models
from face3d.preprocess.caps import without_caps
from face3d.preprocess.subjects import FrameSubject, ScanSubject, Subject, subject_of
from face3d.shape.cover import covered_and_smiling
from face3d.shape.defects import problems_of
from face3d.shape.estimates import whole_face_estimate
from face3d.shape.expert import Prediction
from face3d.shape.eyes import find_eyes
from face3d.shape.frame_expert import with_images
from face3d.shape.frames import around_heads, checked_faces, search_frame
from face3d.shape.landmarker import DetectedFace, FaceT, Images, Landmarker, Placement, colors_or_note
from face3d.shape.local import local_estimate
from face3d.shape.placement import place
from face3d.shape.point_model import point_model
from face3d.shape.pose import head_frame, located
from face3d.shape.proposals import (
    NOSES,
    NOSES_AT_HEADS,
    UNLIKELY_NOSES,
    Patience,
    followed,
    likeliest,
    poses_at_nose,
    worth_a_look,
)
from face3d.shape.search import Found, accepted


def landmark(
    source: Any,
    *,
    scheme: Scheme = "anatomical",
    texture: bool = True,
    unit: str | float | None = None,
    method: str | None = None,
    model: str | PathLike[str] | None = None,
    photo: Photo | None = None,
    detections: Detections | None = None,
    face: int | None = None,
) -> Face:
    """Place the landmarks of the one face in a scan or depth frame.

    Parameters
    ----------
    source : path, Scan, Frame, trimesh or Open3D geometry, or (N, 3) array
        In any position, orientation and unit.
    scheme : str or path
        "head" adds the ears, cranium, neck and pupils to the 33 points, and the curves. Any other scheme gets
        the points that it rests on, for `Face.scheme` and `Face.save`.
    texture : bool
        Whether to use the source's colour too.
    unit : {"mm", "cm", "m", "in"} or float, optional
        A scan's unit, or its millimetres per unit. By default, the face's size decides.
    method : str, optional
        One of `face3d.METHODS`, to run a published method instead of face3d's own, "default". The face then
        has only the points that the method defines and found.
    model : path, optional
        A folder written by `face3d train`.
    photo : Photo, optional
        A photograph to use instead of the source's own colour.
    detections : Detections, optional
        2D points from another detector, to be counted as evidence. Not for a published method.
    face : int, optional
        Which of several faces to return, counting from 0 in the order of `landmark_all`.

    Returns
    -------
    Face
        In the source's own coordinates and unit.

    Raises
    ------
    InputError, NoFaceError, SeveralFacesError
    """
    checked_type(face, Integral | None, "face", "a whole number")
    landmarker = landmarker_of(method, model)
    faces, name = _faces_and_name(landmarker, source, unit, Images(texture, photo, detections), scheme)
    if not faces:
        finder = f"the method {landmarker.method} " if landmarker.method else ""
        raise NoFaceError(
            f"{name}: expected a face, but {finder}found none. "
            "The surface must show the nose and at least one eye."
        )
    return _chosen(faces, face, name)


def landmark_all(
    source: Any,
    *,
    scheme: Scheme = "anatomical",
    texture: bool = True,
    unit: str | float | None = None,
    method: str | None = None,
    model: str | PathLike[str] | None = None,
    photo: Photo | None = None,
    detections: Detections | None = None,
) -> list[Face]:
    """Place the landmarks of every face, the clearest first. The parameters are those of `landmark`."""
    images = Images(texture, photo, detections)
    return _faces_and_name(landmarker_of(method, model), source, unit, images, scheme)[0]


def landmarker_of(method: str | None = None, model: str | PathLike[str] | None = None) -> Landmarker[Any]:
    """Return face3d's own landmarker or a published method's, with the shipped models or a folder's."""
    if published := checked_method(method):
        from face3d.methods.landmarker import MethodLandmarker

        return MethodLandmarker(published, model)
    return DefaultLandmarker(load_models(model))


def detect_faces(
    landmarker: Landmarker[FaceT], source: Scan | Frame, given: Unit | None = None, texture: bool = False
) -> tuple[list[FaceT], Unit]:
    """Return the faces in a source, and the unit that their size reveals or confirms.

    `texture` says that its colour will be used too.
    """
    if isinstance(source, Frame):
        found = landmarker.detect(FrameSubject(source), [1.0])
        return checked_faces(source, found), Unit.given("mm")
    source = source.decoded_once() if texture else source
    stated = None if given else source.unit
    scales = [stated.mm_per_unit] if stated else scales_to_try(source, given)
    found = landmarker.detect(ScanSubject(source), scales)
    # The flat cap that closes a part of a head hides it from the search.
    if not found and (opened := without_caps(source)) is not source:
        found = landmarker.detect(ScanSubject(opened), scales)
    return found, unit_by_size(found, source, given or stated, texture)


def locate_face(
    landmarker: Landmarker[FaceT],
    face: FaceT,
    source: Scan | Frame,
    unit: Unit,
    images: Images,
    head: bool = False,
) -> Result | None:
    """Return a detected face's points in its source's coordinates; None if the landmarker finds none.

    With `head`, which only face3d's own landmarker takes, the rest of the head's points are added.
    """
    placed = landmarker.locate(face, subject_of(source), images._replace(photo=images.photo or source.photo))
    if placed is None:
        return None
    landmarks, pose = located(placed.landmarks, placed.scan_to_map, placed.scan_to_head, unit.mm_per_unit)
    eyes = placed.eyes and placed.eyes.transformed(inverse_of(placed.scan_to_map), unit.mm_per_unit)
    result = Result(
        landmarks,
        pose,
        unit,
        face.confidence,
        notes=face.surface.scan.notes + placed.notes,
        method=landmarker.method,
        listed=placed.listed,
        eyes=eyes,
        problems=placed.problems,
        smiling=placed.smiling,
        **origin_of(source),
    )
    if head and isinstance(landmarker, DefaultLandmarker):
        from face3d.shape.head.stage import with_head

        return with_head(
            result, source if isinstance(source, Frame) else face.surface, images.texture, landmarker.models
        )
    return result


@dataclass(frozen=True)
class DefaultLandmarker:
    """face3d's own landmarker."""

    models: Models = field(default_factory=Models)
    method = None

    def detect(self, subject: Subject, scales: Sequence[float]) -> list[Found]:
        """Look for heads if the subject is a frame, and failing that, for noses at each scale in turn."""
        if isinstance(subject, FrameSubject):
            heads = head_candidates(subject.frame, self.models)
            if found := search_frame(subject.frame, self.models, heads):
                return found
            if not self.models.has("head_detector"):
                return find_faces(subject, 1.0, self.models)
            near = around_heads(subject.frame, heads)
            return find_faces(FrameSubject(near), 1.0, self.models, NOSES_AT_HEADS) if near else []
        # When every scale has failed, the likeliest gets a second, thorough look.
        for attempt, mm_per_unit in enumerate([*scales, *scales[:1]]):
            patience = UNLIKELY_NOSES if attempt == len(scales) else NOSES
            if found := find_faces(subject, mm_per_unit, self.models, patience):
                return found
        return []

    def locate(self, face: Found, subject: Subject, images: Images) -> Placement:
        """Estimate the points from the whole face, look again at each, and put them on the skin."""
        models, surface = self.models, face.surface
        prediction = with_images(surface, face.prediction, images)
        whole = whole_face_estimate(surface, prediction, images)  # shape, colour and detections, fused
        covered, smiling = covered_and_smiling(prediction, whole)
        local = local_estimate(surface, prediction, whole.estimate, ~covered, whole.in_register, images.photo)
        model = None if prediction.expert.infers_hidden else point_model(models)
        fused = refine(whole.estimate, local, model)
        landmarks = place(surface.scan, prediction, whole, fused, covered)
        return Placement(
            landmarks,
            prediction.scan_to_head,
            head_frame(landmarks.points, models) @ prediction.scan_to_head,
            whole.notes,
            eyes=None if whole.image is None else find_eyes(surface, prediction, images.photo, models),
            problems=problems_of(surface, prediction, covered),
            smiling=smiling,
        )


def find_faces(
    subject: Subject, mm_per_unit: float, models: Models, patience: tuple[Patience, Patience] = NOSES
) -> list[Found]:
    """Return the faces of human size at this scale: the proposals that the shape network bears out."""
    taken: list[np.ndarray] = []
    return accepted(subject, from_noses(subject, mm_per_unit, models, taken, patience), models, taken)


def from_noses(
    subject: Subject,
    mm_per_unit: float,
    models: Models,
    taken: list[np.ndarray],
    patience: tuple[Patience, Patience] = NOSES,
) -> Iterator[Prediction]:
    """Yield a rough prediction at each likely nose off the faces at the (4, 4) poses in `taken`.

    `taken` may grow meanwhile.
    """
    samples, seeds = subject.samples(mm_per_unit)
    noses = nose_candidates(samples, seeds, models)  # peaks, ranked by curvature and spin images
    to_mm = compose(np.eye(3), scale=mm_per_unit)
    for n in worth_a_look(noses.tips / mm_per_unit, noses.log_odds, taken, patience):
        surface, poses = poses_at_nose(samples, noses.tips[n], noses.axes[n], models)  # ICP
        if rough := followed(surface, likeliest(surface, poses, models), models):  # the locator network
            yield replace(rough, scan_to_head=rough.scan_to_head @ to_mm)


def unit_by_size(
    faces: Sequence[DetectedFace], source: Scan | Frame, given: Unit | None, texture: bool = False
) -> Unit:
    """Return the unit that the largest face's size reveals, or the given one if that size allows it.

    With `texture`, the irises have a say wherever the shape alone does not settle it.
    """
    if isinstance(source, Frame) or not faces:
        return Unit.given("mm")
    largest = min(faces, key=lambda face: scale_of(face.scan_to_head))
    scale, size = scale_of(largest.scan_to_head), largest.size
    if texture and not given and not agrees_closely(scale, size):
        radius = colors_or_note(lambda: largest.iris_radius(source.photo))[0]
        size = size_with_iris(size, radius) if radius else size
    units = [unit_of(scale, size * largest.size_tolerance**power, given, source.name) for power in (0, 1, -1)]
    return next((unit for unit in units if unit.basis != "estimated"), units[0])


def _faces_and_name(
    landmarker: Landmarker[Any], passed: Any, unit: str | float | None, images: Images, scheme: Scheme
) -> tuple[list[Face], str]:
    """Return the faces in what a user passed, and what messages call it."""
    given = None if unit is None else Unit.given(unit)
    if isinstance(images.texture, str | PathLike):
        raise InputError(
            f"Expected True or False for texture, received {images.texture!r}. Pass an image as photo=."
        )
    checked_type(images.photo, Photo | None, "photo", "a face3d.Photo")
    checked_type(images.detections, Detections | None, "detections", "a face3d.Detections")
    if isinstance(passed, Frame) and given and given.name != "mm":
        raise InputError(
            f"Expected a frame's depth in millimetres, received unit={unit!r}. Convert the depth."
        )
    if (head := needs_head(scheme)) and landmarker.method:
        check_scheme_of_method(scheme, landmarker.method, defined_by(landmarker.method))
    source = passed if isinstance(passed, Frame) else as_scan(passed)
    searched = replace(source, color=None) if isinstance(source, Frame) and not images.texture else source
    found, taken = detect_faces(landmarker, searched, given, images.texture)
    results = filter(None, (locate_face(landmarker, face, source, taken, images, head) for face in found))
    faces = [Face(result, None if isinstance(passed, str | PathLike) else source) for result in results]
    if faces[1:]:
        faces.sort(key=lambda face: -face.quality)
    return faces, "The frame" if isinstance(source, Frame) else source.name


def _chosen(faces: list[Face], number: int | None, name: str) -> Face:
    if len(faces) == 1 and not number:
        return faces[0]
    tips = (one["pronasale"] if "pronasale" in one else one.pose[:3, 3] for one in faces)
    listing = "; ".join(
        f"{i}: nose tip at ({', '.join(f'{x:.4g}' for x in tip)})" for i, tip in enumerate(tips)
    )
    if number is None:
        raise SeveralFacesError(
            f"{name}: expected one face, but found {len(faces)} ({listing}). Choose one by its number.", faces
        )
    if not 0 <= number < len(faces):
        raise InputError(f"{name}: expected the number of a face ({listing}), received {number}.")
    return faces[number]
