"""A face as pose-normalised, cropped images, as the 3D face recognition literature uses them."""

import json
from dataclasses import dataclass, fields
from numbers import Integral
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from face3d.core.checks import checked_length
from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.core.transform import apply, compose, scale_of
from face3d.features.curvature import curvature
from face3d.io import files
from face3d.io.npz import write_npz
from face3d.methods.gaps import whole_face
from face3d.methods.views import view_of
from face3d.preprocess.subjects import subject_of
from face3d.render.window import Window

FORMAT, VERSION = "face3d-maps", 1

_SIZES = range(16, 2049)
_CROP_PER_EYE_SPAN = 1.15
_CURVATURE_MM = 8.0
# In a 16-bit PNG, each value is (pixel - 32768) times its step, and 0 is off the mask.
_PNG_STEPS = {"depth": 0.01, "curvature": 2e-5, "gaussian": 5e-6, "shape_index": 1 / 32767}


@dataclass(frozen=True, eq=False)
class Maps:
    """S by S images of a face from the front, at its true size, with the nose tip in the middle.

    The subject's left is on the right. Numbers are float32, and NaN off the mask.

    Attributes
    ----------
    depth : (S, S) array
        Millimetres towards the viewer, from the head's origin near the nose tip.
    normals : (S, S, 3) array
        Of unit length: x right, y up, z towards the viewer.
    curvature, gaussian : (S, S) arrays
        Mean and Gaussian curvature, per millimetre and its square; the mean is positive on a bulge.
    shape_index : (S, S) array
        From -1 for a cup to 1 for a cap.
    color : (S, S, 3) uint8 array or None
        RGB; black off the mask, and where the camera did not see the surface.
    mask : (S, S) bool array
        The surface within a ball about the nose tip, with small holes filled.
    pixels : dict of str to (2,) array
        Each landmark's column and row; (0, 0) is the first pixel's centre.
    mm_per_pixel : float
    source_to_pixels : (4, 4) array
        From the source's coordinates to column, row and `depth`.
    """

    depth: np.ndarray
    normals: np.ndarray
    curvature: np.ndarray
    gaussian: np.ndarray
    shape_index: np.ndarray
    color: np.ndarray | None
    mask: np.ndarray
    pixels: dict[str, np.ndarray]
    mm_per_pixel: float
    source_to_pixels: np.ndarray

    def save(self, path: str | PathLike[str]) -> None:
        """Write one .npz file; or for NAME.png, NAME.depth.png and the others, and NAME.maps.json."""
        path = Path(path)
        if path.suffix.lower() not in (".npz", ".png"):
            raise InputError(f"{path}: expected a name that ends in .npz or .png. Choose another.")
        if path.suffix.lower() == ".png":
            return files.write_all(self._pngs(path))
        arrays = {f.name: value for f in fields(self) if (value := getattr(self, f.name)) is not None}
        arrays |= {"names": list(self.pixels), "pixels": list(self.pixels.values())}
        return write_npz(path, FORMAT, VERSION, arrays)

    def _pngs(self, path: Path) -> dict[Path, bytes]:
        images = {
            name: np.nan_to_num(np.clip(getattr(self, name) / step + 32768, 1, 65535))
            .round()
            .astype(np.uint16)
            for name, step in _PNG_STEPS.items()
        }
        images["normals"] = np.nan_to_num(127.5 * (self.normals[..., ::-1] + 1)).round().astype(np.uint8)
        images["mask"] = 255 * self.mask.astype(np.uint8)
        if self.color is not None:
            images["color"] = self.color[..., ::-1]
        about = {"format": FORMAT, "version": VERSION, "mm_per_pixel": self.mm_per_pixel, "steps": _PNG_STEPS}
        about["pixels"] = {name: pixel.round(3).tolist() for name, pixel in self.pixels.items()}
        about["source_to_pixels"] = self.source_to_pixels.tolist()
        pngs = {
            path.with_suffix(f".{k}.png"): cv2.imencode(".png", v)[1].tobytes() for k, v in images.items()
        }
        return pngs | {path.with_suffix(".maps.json"): (json.dumps(about) + "\n").encode()}


def checked_window(size: int, mm_per_pixel: float) -> Window:
    """Return the window of maps of this size."""
    if not isinstance(size, Integral) or size not in _SIZES:
        raise InputError(f"Expected a size from {_SIZES[0]} to {_SIZES[-1]} pixels, received {size!r}.")
    if not 0.05 <= checked_length(mm_per_pixel, "mm_per_pixel") <= 10:
        raise InputError(f"Expected mm_per_pixel from 0.05 to 10, received {mm_per_pixel}.")
    return Window(int(size), int(size), float(mm_per_pixel), size * mm_per_pixel / 2)


def maps_of(result: Result, source: Scan | Frame, window: Window, texture: bool = True) -> Maps:
    """Render the maps of a result that lies on the source."""
    scan_to_head = compose(np.eye(3), scale=result.unit.mm_per_unit) @ np.linalg.inv(result.pose)
    if (surface := subject_of(source).surface(scan_to_head)) is None:
        raise InputError("Expected a surface under the landmarks, but found none. Pass their own source.")
    view = view_of(surface, scan_to_head, window, texture, source.photo)
    step, whole = window.step_mm, whole_face(result)
    eye_span = np.linalg.norm(whole["exocanthion_r"] - whole["exocanthion_l"]) * scale_of(scan_to_head)
    height = view.range_image.height
    # Before the crop, so that the rim's curvature has surface on both sides.
    shape = curvature(height, max(_CURVATURE_MM, 3 * step), pixel_size=step)
    chin = np.linalg.norm(apply(scan_to_head, whole["gnathion"]))
    radius = max(_CROP_PER_EYE_SPAN * eye_span, 1.05 * chin)
    mask = (np.linalg.norm(np.dstack([window.xy, height]), axis=2) < radius) & np.isfinite(shape.mean)
    down, right = np.gradient(height, step)
    normals = np.dstack([-right, down, np.ones_like(right)]) / np.sqrt(1 + right**2 + down**2)[..., None]
    normals = np.where(np.isnan(normals), shape.normals, normals)

    def masked(image: np.ndarray) -> np.ndarray:
        return np.where(mask[..., None] if image.ndim == 3 else mask, image, np.nan).astype(np.float32)

    color = None if view.color is None else _color_image(view.color, view.range_image.measured, mask)
    to_pixels = window.head_to_screen @ scan_to_head
    return Maps(
        masked(height),
        masked(normals),
        masked(shape.mean),
        masked(shape.gaussian),
        masked(shape.shape_index),
        color,
        mask,
        dict(zip(result.names, apply(to_pixels, result.shown.points)[:, :2], strict=True)),
        step,
        to_pixels,
    )


def _color_image(color: np.ndarray, measured: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return (S, S, 3) uint8 RGB. A filled hole takes the colour around it; skin out of sight is black."""
    unseen = np.isnan(color[..., 0])
    image = np.nan_to_num(color).round().astype(np.uint8)
    image = cv2.inpaint(image, unseen.astype(np.uint8), 2, cv2.INPAINT_TELEA)
    image[~mask | (unseen & measured)] = 0
    return image
