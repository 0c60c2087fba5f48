"""An annotated video of a tracked stream."""

from collections.abc import Sequence
from fractions import Fraction
from typing import IO, Any

from face3d.core.extras import require
from face3d.core.frame import Frame
from face3d.face import Face
from face3d.streams.annotate import annotated, picture_size

_TICKS_PER_S = 90_000
_USUAL_RATE = 30
# In fragments, and with no frame held back, so that the file plays even if the program is killed.
_MP4_OPTIONS = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}
_H264_OPTIONS = {"preset": "veryfast", "tune": "zerolatency", "crf": "20"}


class VideoWriter:
    """Writes H.264 in MP4, each frame at its capture time, so that dropped frames do not speed it up."""

    def __init__(self, file: IO[bytes], first: Frame) -> None:
        self._av = require("av", "formats")
        self._size = picture_size(first)
        self._container = self._av.open(file, "w", format="mp4", container_options=_MP4_OPTIONS)
        self._track: Any = self._container.add_stream("libx264", _USUAL_RATE, _H264_OPTIONS)
        self._track.width, self._track.height = self._size
        self._track.codec_context.time_base = Fraction(1, _TICKS_PER_S)
        self._ticks, self._time_s = 0, first.time_s

    def write(self, number: int, frame: Frame, faces: Sequence[Face]) -> None:
        """Add a frame."""
        if number:
            self._ticks += self._ticks_since_last(frame.time_s)
        self._time_s = frame.time_s
        picture = self._av.VideoFrame.from_ndarray(annotated(frame, faces, self._size), format="rgb24")
        picture.pts, picture.time_base = self._ticks, Fraction(1, _TICKS_PER_S)
        self._container.mux(self._track.encode(picture))

    def close(self) -> None:
        """Finish the file."""
        self._container.mux(self._track.encode())
        self._container.close()

    def _ticks_since_last(self, time_s: float | None) -> int:
        # A clock that is missing, goes back or leaps by minutes says nothing of the pace.
        if time_s is None or self._time_s is None or not 0 < time_s - self._time_s < 60:
            return _TICKS_PER_S // _USUAL_RATE
        return max(1, round((time_s - self._time_s) * _TICKS_PER_S))
