"""A stream's frames with their faces, at the recording's own pace, and a short way back."""

import time
from collections import deque
from typing import Any, NamedTuple

import face3d

#: How many frames one can step back. Frames are large, and a stream cannot be read backwards.
KEPT = 90

_USUAL_INTERVAL_S, _LONGEST_INTERVAL_S = 1 / 30, 1.0


class Moment(NamedTuple):
    """A frame, its number from 1, its faces, and how long the tracker took."""

    frame: face3d.Frame
    number: int
    faces: list[face3d.Face]
    tracking_s: float


class Playback:
    """Use `close` to release the stream.

    Attributes
    ----------
    stream : Stream
    playing, ended : bool
    """

    def __init__(self, source: str, **options: Any) -> None:
        self._source, self._options = source, options
        self._start()

    def _start(self) -> None:
        self._tracker = face3d.Tracker(**self._options)
        self.stream = face3d.open_stream(self._source)
        if self.stream.live:
            self._tracker.warm_up()
        self._moments: deque[Moment] = deque(maxlen=1 if self.stream.live else KEPT)
        self._shown_at: deque[float] = deque(maxlen=20)
        self._back, self._due = 0, 0.0
        self.playing, self.ended = True, False
        self.forward()

    @property
    def moment(self) -> Moment:
        """What is to be shown now."""
        return self._moments[-1 - self._back]

    @property
    def rate(self) -> float | None:
        """The frames lately shown in a second, while playing."""
        times = self._shown_at
        return (len(times) - 1) / (times[-1] - times[0]) if self.playing and len(times) > 1 else None

    @property
    def at_end(self) -> bool:
        """Whether there is no frame after this one."""
        return self.ended and not self._back

    def advance(self) -> bool:
        """Go to the next frame if its time has come. Return whether anything changed."""
        now, before = time.perf_counter(), self.moment.frame.time_s
        if not self.playing or now < self._due:
            return False
        self.forward()
        after = self.moment.frame.time_s
        interval = _USUAL_INTERVAL_S if before is None or after is None else after - before
        self._due = now if self.stream.live else max(self._due + min(interval, _LONGEST_INTERVAL_S), now)
        self._shown_at.append(now)
        return True

    def forward(self) -> None:
        """Go one frame on. If the stream breaks off, this raises, and the frames before can still be seen."""
        if self._back:
            self._back -= 1
            return
        was_playing, self.playing, self.ended = self.playing, False, True
        if frame := next(self.stream, None):
            self.ended, start = False, time.perf_counter()
            faces = self._tracker.update(frame)
            self._moments.append(Moment(frame, self.stream.delivered, faces, time.perf_counter() - start))
            self.playing = was_playing

    def step(self, by: int) -> None:
        """Pause, and go one frame on (1) or back (-1)."""
        self.playing = False
        if by > 0:
            self.forward()
        elif self._back + 1 < len(self._moments):
            self._back += 1
        elif self.moment.number > 1:
            raise face3d.InputError(f"Only the last {KEPT} frames are kept. Press Home to start again.")

    def toggle(self) -> None:
        """Pause or play. At the end, play from the start."""
        if self.at_end:
            self.restart()
        else:
            self.playing = not self.playing
            self._shown_at.clear()

    def restart(self) -> None:
        """Open the stream again, with a tracker that has seen nothing."""
        self.close()
        self._start()

    def close(self) -> None:
        """Release the file or camera."""
        self.stream.close()
