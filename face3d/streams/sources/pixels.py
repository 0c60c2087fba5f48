"""The pixel layouts that cameras send, by their names in ROS and in the makers' SDKs."""

import io

import numpy as np

from face3d.core.errors import InputError
from face3d.streams.sources.images import read_image

#: For each layout, a value's type and how many a pixel has.
_PLAIN = {
    name: (kind, channels)
    for (kind, channels), names in {
        ("u1", 1): "mono8 8uc1 y8 gray",
        ("u2", 1): "mono16 16uc1 y16 z16",
        ("f4", 1): "32fc1",
        ("f8", 1): "64fc1",
        ("u1", 3): "rgb8 rgb bgr8 bgr 8uc3",
        ("u1", 4): "rgba8 rgba bgra8 bgra 8uc4",
        ("u2", 3): "rgb16 bgr16",
    }.items()
    for name in names.split()
}
#: For each packed layout, OpenCV's conversion, a pixel's bytes, and rows stored for every two of the image.
_PACKED = {
    **dict.fromkeys(("yuyv", "yuy2", "yuv422_yuy2"), ("YUV2RGB_YUYV", 2, 2)),
    **dict.fromkeys(("uyvy", "yuv422"), ("YUV2RGB_UYVY", 2, 2)),
    **{name: (f"YUV2RGB_{name.upper()}", 1, 3) for name in ("nv12", "nv21", "i420")},
    **{f"bayer_{cell}8": (f"Bayer{cell.upper()}2RGB", 1, 2) for cell in ("rggb", "bggr", "gbrg", "grbg")},
}


def is_grey(layout: str) -> bool:
    """Tell whether a layout has one value a pixel."""
    return _PLAIN.get(layout.lower(), ("", 0))[1] == 1


def decoded(
    data: np.ndarray, layout: str, height: int, width: int, row_bytes: int = 0, big_endian: bool = False
) -> np.ndarray:
    """Return a new (H, W) or (H, W, 3) RGB array from an image's bytes. Rows may be padded to `row_bytes`."""
    layout = layout.lower()
    if layout in ("mjpg", "mjpeg"):
        return read_image(io.BytesIO(data.tobytes()), "a JPEG frame")
    if layout in _PACKED:
        import cv2

        conversion, channels, rows = _PACKED[layout]
        if width % 2 or height % 2 or min(height, width) < 4:
            raise InputError(f"Expected even sides for an image in {layout}, received {width} x {height}.")
        packed = _rows(data, height * rows // 2, width * channels, row_bytes if rows == 2 else 0)
        return cv2.cvtColor(packed.reshape(-1, width, channels), getattr(cv2, f"COLOR_{conversion}"))
    if layout not in _PLAIN:
        raise InputError(
            f"Expected uncompressed or JPEG images, received {layout[:20]!r}. Choose another format."
        )
    kind, channels = _PLAIN[layout]
    stored = np.dtype(f"{'>' if big_endian else '<'}{kind}")
    pixels = _rows(data, height, width * channels * stored.itemsize, row_bytes).view(stored).astype(kind)
    if channels == 1:
        return pixels
    pixels = pixels.reshape(height, width, channels)
    return pixels[..., :3] if layout.startswith("rgb") else pixels[..., 2::-1]


def _rows(data: np.ndarray, count: int, used_bytes: int, row_bytes: int) -> np.ndarray:
    row_bytes = max(row_bytes, used_bytes)
    return np.ascontiguousarray(data[: count * row_bytes].reshape(count, row_bytes)[:, :used_bytes])
