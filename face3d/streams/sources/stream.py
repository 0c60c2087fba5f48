"""What every source returns: an iterator of frames that can be closed."""

import weakref
from collections.abc import Generator, Sequence
from typing import Literal, Self, get_args

from face3d.core.errors import InputError
from face3d.core.frame import Frame

Frames = Generator[Frame, None, None]

#: Which image a source puts in `Frame.color`.
ImageChoice = Literal["auto", "color", "infrared", "none"]


class StreamError(InputError):
    """A stream broke off. The frames that came before are sound."""


class Stream:
    """An iterator of `Frame`. Close it, or use it in a `with` block, to release the file or camera.

    Attributes
    ----------
    name : str
    frame_count : int or None
        How many frames to expect; an estimate for video files, and None where there is no telling.
    notes : tuple of str
        What the user should know, such as that the calibration is only a typical one.
    live : bool
    delivered, dropped : int
        Frames handed out so far, and frames of a live camera that went stale before they were asked for.
    """

    live = False
    delivered = 0
    dropped = 0

    def __init__(
        self, frames: Frames, name: str, frame_count: int | None = None, notes: Sequence[str] = ()
    ) -> None:
        self.name, self.frame_count, self.notes = name, frame_count, tuple(notes)
        self._frames = frames
        weakref.finalize(self, frames.close)  # At exit too: a driver that outlives Python crashes it.
        # Reading one frame now makes an unusable source fail on opening, before any output is created.
        self._first = next(frames, None)
        if self._first is None:
            raise InputError(f"{name}: expected depth frames, but there are none.")

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Frame:
        frame, self._first = self._first, None
        try:
            frame = frame or next(self._frames)
        except (InputError, OSError) as error:
            count = f"{self.delivered} frame{'s' * (self.delivered != 1)}"
            raise StreamError(f"The stream broke off after {count}. {error}") from error
        self.delivered += 1
        return frame

    def close(self) -> None:
        """Release the file or camera."""
        self._first = None
        self._frames.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def choose_image(
    wanted: ImageChoice, name: object, best_first: Sequence[str], on_request: Sequence[str] = ()
) -> str:
    """Return "color", "infrared" or "none". "auto" never takes an image that is only `on_request`."""
    offered = [*best_first, "none", *on_request]
    if wanted == "auto":
        return offered[0]
    if wanted not in get_args(ImageChoice):
        raise InputError(f"Expected an image among {', '.join(get_args(ImageChoice))}; received {wanted!r}.")
    if wanted not in offered:
        raise InputError(f"{name}: there is no {wanted} image. Choose among auto, {', '.join(offered)}.")
    return wanted
