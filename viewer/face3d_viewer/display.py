"""What the viewer must know of the screen, which Open3D does not tell."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import face3d


def no_display(cause: str) -> face3d.Face3dError:
    """Return the error for a machine on which no window can open."""
    return face3d.Face3dError(
        f"The viewer needs a display, but {cause}. "
        "`face3d view --screenshot FILE` and `face3d report` work without one."
    )


def check_display() -> None:
    """Raise unless there is a screen. Without one, Open3D would run a window that nobody can see or close."""
    if sys.platform != "linux":
        return
    if not (name := os.environ.get("DISPLAY")):
        raise no_display("DISPLAY is not set")
    _connect(name)


@cache
def _connect(name: str) -> None:
    """Connect for good: a bare X server starts again when its last client leaves."""
    x11 = ctypes.CDLL("libX11.so.6")
    x11.XOpenDisplay.restype = ctypes.c_void_p
    if not x11.XOpenDisplay(os.fsencode(name)):
        raise no_display(f"DISPLAY={name} does not answer")


@contextmanager
def through_x11() -> Iterator[None]:
    """On Linux, have a window open through X11 or XWayland, as Open3D's OpenGL loader needs."""
    before = os.environ.get("XDG_SESSION_TYPE")
    os.environ["XDG_SESSION_TYPE"] = "x11"
    try:
        yield
    finally:
        del os.environ["XDG_SESSION_TYPE"]
        os.environ.update({} if before is None else {"XDG_SESSION_TYPE": before})


def pixels_per_point() -> float:
    """Return the pixels in one step of the pointer's coordinates: 2 on a Retina screen, and otherwise 1."""
    if sys.platform != "darwin":
        return 1.0
    graphics = ctypes.CDLL("/System/Library/Frameworks/CoreGraphics.framework/CoreGraphics")
    graphics.CGDisplayCopyDisplayMode.restype = ctypes.c_void_p
    mode = ctypes.c_void_p(graphics.CGDisplayCopyDisplayMode(graphics.CGMainDisplayID()))
    if not mode:
        raise no_display("macOS reports none")
    return graphics.CGDisplayModeGetPixelWidth(mode) / graphics.CGDisplayModeGetWidth(mode)
