"""Recordings and live cameras, one module each."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from face3d.core.errors import InputError, checked_type
from face3d.streams.sources import (
    azure_live,
    azure_mkv,
    biwi,
    fakenect,
    folder,
    kinect_live,
    orbbec_live,
    realsense_live,
    record3d,
    ros,
    tum,
)
from face3d.streams.sources.stream import ImageChoice, Stream

# TUM's and Record3D's folders have a depth/ too, so they come before the plain ones.
_RECORDINGS = (azure_mkv, ros, record3d, fakenect, biwi, tum, folder)
_CAMERAS: dict[str, Callable[[int, ImageChoice], Stream]] = {
    "kinect": kinect_live.connect,
    "azure": azure_live.connect,
    "azure-wide": partial(azure_live.connect, depth_mode="WFOV_2X2BINNED"),
    "realsense": realsense_live.connect,
    "orbbec": orbbec_live.connect,
}


def open_stream(source: str | os.PathLike[str], *, image: ImageChoice = "auto") -> Stream:
    """Open a recording or a live camera.

    Parameters
    ----------
    source : str or path
        An Azure Kinect .mkv; a ROS, RealSense or Orbbec .bag, .db3 or .mcap; a Record3D .r3d; a folder of
        ROS 2, Record3D, fakenect, BIWI or TUM, or one with camera.json and depth/. Or a camera: "kinect",
        "azure", "azure-wide", "realsense" or "orbbec", with ":1" for the second of its kind. A file or folder
        of the same name comes before a camera.
    image : {"auto", "color", "infrared", "none"}
        What to put in `Frame.color`. "auto" takes colour if it is calibrated, or else clean infrared.

    Returns
    -------
    Stream
        An iterator of `Frame`, with depth in millimetres. If the recording is cut short or the camera is
        unplugged, it raises `StreamError` after the last sound frame.
    """
    checked_type(source, str | os.PathLike, "source", 'a path or a camera such as "realsense:0"')
    path = Path(source)
    if path.exists():
        return _open_recording(path, image)
    camera = re.fullmatch(r"([a-z-]+)(?::(\d{1,3}))?", source) if isinstance(source, str) else None
    if camera and camera[1] in _CAMERAS:
        return _CAMERAS[camera[1]](int(camera[2] or 0), image)
    raise InputError(f"{source}: no such file or folder, nor a camera among {', '.join(_CAMERAS)}.")


def is_stream(source: str) -> bool:
    """Tell whether `open_stream` would take this for a recording or a camera."""
    if (path := Path(source)).exists():
        return any(reader.matches(path) for reader in _RECORDINGS)
    return source.partition(":")[0] in _CAMERAS


def _open_recording(path: Path, image: ImageChoice) -> Stream:
    for reader in _RECORDINGS:
        if reader.matches(path):
            return reader.read(path, image)
    if is_stream(str(above := path.absolute().parent)):
        raise InputError(f"{path}: expected a recording, received a part of one. Name the folder {above}.")
    raise InputError(
        f"{path}: expected an .mkv, .bag, .db3, .mcap or .r3d recording, or a folder with depth/ and "
        "camera.json, metadata.yaml (ROS 2), metadata.json (Record3D), INDEX.txt (fakenect), "
        "depth.cal (BIWI) or depth.txt (TUM)."
    )
