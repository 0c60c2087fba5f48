"""Time from `face3d view` to a 500,000-triangle scan on the screen, once imports are done. The limit is 3 s.

Usage: python benchmarks/viewer.py [PICTURE]

It needs Xvfb. The scan has no saved result, so the time covers reading it, placing the landmarks, opening the
window and drawing. With a path, it instead saves the README's picture there, which also needs xdotool.
"""

import importlib
import select
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests/viewer"))
from virtual_screen import STAGE, grab, skin, user_of, where, xvfb  # noqa: E402

TRIANGLES, LIMIT_S, RUNS = 500_000, 3.0, 3
SAMPLE = ROOT / "sample_scans/adult.ply"


def write_dense_scan(path):
    from large_scan import subdivided

    from face3d.io.scans import read_scan, write_ply

    scan = subdivided(read_scan(SAMPLE), TRIANGLES + 2)
    write_ply(path, scan)
    return len(scan.triangles)


def view_after_imports(scan):
    """In the child process. Loading the compiled loops and the models counts as importing."""
    import face3d
    from face3d.cli import app

    for module in ("face3d_viewer", "face3d.study.showing", "face3d.streams.sources"):
        importlib.import_module(module)
    face3d.landmark(SAMPLE)
    print(time.time(), flush=True)
    app(["view", scan])


def seconds_to_screen(display, folder):
    with user_of(display, folder, __file__, "--child", "dense.ply") as user:
        start = float(user.process.stdout.readline())
        while skin(grab(display)[STAGE][::8, ::8]).mean() < 0.2:
            if select.select([user.process.stdout], [], [], 0.1)[0]:
                sys.exit(f"The viewer ended: {user.process.stderr.read()}")
        return time.time() - start


def save_picture(display, folder, path):
    shutil.copy(SAMPLE, folder)
    with user_of(display, folder, "-m", "face3d", "view", SAMPLE.name) as user:
        user.until(lambda pixels: skin(pixels[STAGE]).mean() > 0.2, "the face")
        user.click((100, 653))
        pixels = user.until(lambda pixels: where(pixels[653, 180], (30, 72, 128)), "a selected point")
    # One palette for the skin and one for the text make a small file.
    picture = Image.fromarray(pixels.astype(np.uint8)).quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=2)
    stage = Image.fromarray(pixels[STAGE].astype(np.uint8)).quantize(
        192, Image.Quantize.MAXCOVERAGE, kmeans=30
    )
    indices = np.array(picture)
    indices[STAGE] = np.array(stage) + 64
    small = Image.fromarray(indices)
    small.putpalette(picture.getpalette()[: 3 * 64] + stage.getpalette())
    small.save(path, optimize=True)


def main():
    if sys.argv[1:2] == ["--child"]:
        return view_after_imports(sys.argv[2])
    with xvfb() as display, tempfile.TemporaryDirectory() as folder:
        if sys.argv[1:]:
            return save_picture(display, folder, sys.argv[1])
        triangles = write_dense_scan(Path(folder, "dense.ply"))
        times = [seconds_to_screen(display, folder) for _ in range(RUNS)]
    print(f"{triangles:,} triangles on the screen in {', '.join(f'{s:.2f}' for s in times)} s")
    return int(np.median(times) > LIMIT_S)


if __name__ == "__main__":
    sys.exit(main())
