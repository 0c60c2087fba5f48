"""Small frames and recordings whose content is known."""

from pathlib import Path

import numpy as np
import pytest

import face3d

CAMERA = face3d.Camera(60, 61, 31.5, 23.5)
SHARED = Path(__file__).parents[3] / "shared"


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip(f"needs shared/{name}")
    return SHARED / name


def ramp(number, height=48, width=64):
    """Depth in millimetres that differs in each row, column and frame."""
    return (600 + 10 * number + np.add.outer(2 * np.arange(height), np.arange(width))).astype(np.uint16)


def tint(number, height=48, width=64):
    """A plain colour whose red tells the frame."""
    return np.full((height, width, 3), (10 * number, 120, 220), np.uint8)


def tint_number(color):
    red, green, blue = color[5, 5].astype(int)
    assert abs(green - 120) < 8 and abs(blue - 220) < 8
    return round(red / 10)


def frames(count):
    return [face3d.Frame(ramp(n), CAMERA, tint(n), time_s=5 + n / 30) for n in range(count)]


def play(source, **options):
    with face3d.open_stream(source, **options) as stream:
        return list(stream)


def play_until_broken(source, message, **options):
    played = []
    with face3d.open_stream(source, **options) as stream, pytest.raises(face3d.StreamError, match=message):
        for frame in stream:
            played.append(frame)
    return played


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    return path


def write_fakenect(folder, count, period_s=1 / 30):
    """Raw disparity 600 + n, with none at the first pixel."""
    folder.mkdir()
    names = []
    for n in range(count):
        raw = np.full((480, 640), 600 + n, "<u2")
        raw[0, 0] = 2047
        seconds = 100 + n * period_s
        for name, content in {
            f"a-{seconds:.6f}-{n}.dump": bytes(12),
            f"r-{seconds + 0.001:.6f}-{n}.ppm": b"P6 640 480 255\n" + tint(n, 480, 640).tobytes(),
            f"d-{seconds + 0.002:.6f}-{n}.pgm": b"P5 640 480 65535\n" + raw.tobytes(),
        }.items():
            (folder / name).write_bytes(content)
            names.append(name)
    (folder / "INDEX.txt").write_text("\n".join(names) + "\n")
    return folder
