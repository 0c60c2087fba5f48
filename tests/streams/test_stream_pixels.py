"""Images and frames in forms that face3d does not take."""

from types import SimpleNamespace

import numpy as np
import pytest

from face3d import InputError, LiveStream
from face3d.streams.sources.pixels import decoded
from face3d.streams.sources.ros.images import pixels_of

BYTES = np.zeros(100, np.uint8)


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda: decoded(BYTES, "YUYV", 5, 5), "even sides"),
        (lambda: decoded(BYTES, "H264", 4, 4), "uncompressed or JPEG images, received 'h264'"),
        (lambda: pixels_of(SimpleNamespace(format="16UC1; compressedDepth rvl")), "received RVL"),
        (lambda: LiveStream([BYTES]), "each item as a Frame, received ndarray"),
    ],
)
def test_other_pixel_forms_are_refused(read, message):
    with pytest.raises(InputError, match=message):
        read()
