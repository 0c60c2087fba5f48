"""Images, decoded when they are wanted and no larger than needed."""

import io
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from face3d.core.errors import InputError
from face3d.io.scans.limits import check_limit
from face3d.io.scans.meshes import as_colors

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "WEBP", "TGA")
_PILLOW_LIMIT = threading.Lock()


@contextmanager
def opened_image(data: bytes, name: str) -> Iterator[Any]:
    """Open a Pillow image, under face3d's pixel limit in place of Pillow's, which refuses 16k textures."""
    from PIL import Image

    with _PILLOW_LIMIT:
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            check_limit(image.width * image.height, "pixels")
            yield image
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        except (OSError, SyntaxError, ValueError, EOFError) as error:
            raise InputError(
                f"{name}: expected a whole image in one of {', '.join(_FORMATS)}, but it does not decode. "
                "Copy or export it again."
            ) from error
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


def rgb_of(image: Any, side: int) -> np.ndarray:
    """Return a Pillow image as (H, W, 3) uint8, shrunk by a whole factor but not below `side` pixels."""
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow's conversion would clip
        from PIL import Image

        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.mode not in ("RGB", "L"):
        image = image.convert("RGBA" if image.mode == "P" else image.mode).convert("RGB")
    factor = max(image.size) // max(side, 1)
    image = image.reduce(factor) if factor > 1 else image
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def array_rgb(image: np.ndarray, side: int) -> np.ndarray:
    """Return a grey or colour array as (H, W, 3) uint8, at its own size."""
    image = np.atleast_3d(image)
    return np.ascontiguousarray(as_colors(image if image.shape[2] >= 3 else image[..., [0, 0, 0]]))


@dataclass(frozen=True, eq=False)
class EncodedImage:
    """An ImageLoader for an image file, whose bytes `read` fetches."""

    name: str
    read: Callable[[], bytes]

    def __call__(self, side: int) -> np.ndarray:
        """Decode the image. A JPEG skips the detail that `side` does not need."""
        with opened_image(self.read(), self.name) as image:
            share = min(max(side, 1) / max(image.size), 1)
            image.draft(None, (math.ceil(image.width * share), math.ceil(image.height * share)))
            return rgb_of(image, side)
