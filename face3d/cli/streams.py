"""What the commands that read a recording or a camera share."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum


class Image(StrEnum):
    """The images that can go with depth."""

    auto = "auto"
    color = "color"
    infrared = "infrared"
    none = "none"


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Make the first Ctrl-C wait for the end of the frame, so that no line is cut in half."""
    asked = threading.Event()

    def ask(*_: object) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    before = {number: signal.signal(number, ask) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
