"""Time and peak memory, from file to landmarks, for a 5-million-triangle scan and for a tenth of that.

Run ``python benchmarks/large_scan.py``. It exits non-zero if a target is missed. Each figure comes from a new
process that has first handled the small scan, so imports and compilation are not in the time.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import face3d
from face3d.io.scans import read_scan, write_ply

SAMPLE = Path(__file__).parents[1] / "sample_scans/adult.ply"
LARGE, SECONDS, MEGABYTES = 5_000_000, 3.0, 1500
NOISE = 1.25  # allowed on top of linear growth


def subdivided(scan, triangles):
    from trimesh.remesh import subdivide

    colors = np.full_like(scan.vertices, 128) if scan.colors is None else scan.colors
    rows, faces = np.c_[scan.vertices, colors], scan.triangles
    while (wanted := (triangles - len(faces)) // 3) > 0:
        rows, faces = subdivide(rows, faces, np.arange(min(wanted, len(faces))))
    return face3d.Scan(rows[:, :3], faces, rows[:, 3:].round().astype(np.uint8))


def write_obj(path, scan):
    with path.open("w") as file:
        np.savetxt(file, np.c_[scan.vertices, scan.colors / 255], "v %.6f %.6f %.6f %.3f %.3f %.3f")
        np.savetxt(file, scan.triangles + 1, "f %d %d %d")


def write_in_trimesh(path, scan):
    import trimesh

    trimesh.Trimesh(scan.vertices, scan.triangles, vertex_colors=scan.colors, process=False).export(path)


WRITERS = {"ply": write_ply, "obj": write_obj, "stl": write_in_trimesh, "glb": write_in_trimesh}


def write(source, triangles, stem, formats):
    scan = subdivided(read_scan(source), triangles)
    for suffix in formats:
        WRITERS[suffix](stem.with_suffix(f".{suffix}"), scan)


def measure(warm_up, path, read_only):
    run = read_scan if read_only else face3d.landmark
    run(warm_up)
    start, start_cpu = time.perf_counter(), time.process_time()
    run(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, time.process_time() - start_cpu, peak / 1e6


def alone(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scan", type=Path, default=SAMPLE, help="the mesh to subdivide")
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=[*WRITERS])
    parser.add_argument("--read-only", action="store_true", help="read the file and place no landmarks")
    options, missed = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        for triangles in (0, LARGE // 10, LARGE):
            alone(write, options.scan, triangles, Path(folder, str(triangles)), options.formats)
        print("format  triangles  file MB  seconds  CPU seconds  peak MB")
        for suffix in options.formats:
            figures = []
            for triangles in (LARGE // 10, LARGE):
                path = Path(folder, f"{triangles}.{suffix}")
                seconds, cpu, peak = alone(measure, path.with_stem("0"), path, options.read_only)
                size = path.stat().st_size / 1e6
                print(f"{suffix:6} {triangles:10,} {size:8.0f} {seconds:8.2f} {cpu:12.2f} {peak:8.0f}")
                figures.append(np.array([seconds, peak]))
            if (figures[1] > np.minimum([SECONDS, MEGABYTES], 10 * NOISE * figures[0])).any():
                missed.append(suffix)
    if missed:
        sys.exit(f"Over {SECONDS} s or {MEGABYTES} MB, or worse than linear: {', '.join(missed)}")


if __name__ == "__main__":
    main()
