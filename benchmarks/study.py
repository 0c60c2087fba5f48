"""Measure a large study: the gain from a second core, memory over time, and resuming after a kill.

Needs Linux, for pinning to cores, and two idle cores. Exits with status 1 if a target is missed.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

SAMPLES = sorted((Path(__file__).parents[1] / "sample_scans").glob("*.ply"))
LEAST_GAIN = 1.7
MOST_GROWTH = 1.1


class Run(NamedTuple):
    """A run's wall time, start-up included, and its memory against the number of scans done."""

    seconds: float
    megabytes: list[tuple[int, float]]
    output: str

    def peak(self, first, last):
        """Return the most memory in use while the count of scans done was in this range."""
        return max(size for done, size in self.megabytes if first <= done <= last)


def copy_scans(sources, folder, count):
    folder.mkdir()
    for index in range(count):
        source = sources[index % len(sources)]
        shutil.copyfile(source, folder / f"{index:05}{source.suffix}")


def megabytes_of(process):
    total = 0
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            total += member.memory_info().rss
    return total / 1e6


def run(scans, output, cores, kill_at=None):
    """Run the command, with all of its processes held to `cores`."""
    command = [sys.executable, "-m", "face3d", "landmark", scans, "-o", output]
    start, megabytes = time.perf_counter(), []
    with psutil.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: os.sched_setaffinity(0, cores)
    ) as process:
        while process.poll() is None:
            done = len(list(output.glob("*.json")))
            megabytes.append((done, megabytes_of(process)))
            if kill_at is not None and done >= kill_at:
                process.kill()
            time.sleep(0.25)
        if process.returncode and kill_at is None:
            sys.exit("The study failed.")
        return Run(time.perf_counter() - start, megabytes, process.stdout.read())


def measure(sources, count, folder):
    """Print the figures, and return whether they meet the targets."""
    cores, scans = sorted(os.sched_getaffinity(0))[:2], folder / "scans"
    copy_scans(sources, scans, count)
    run(scans / f"00000{sources[0].suffix}", folder / "warm", cores)  # Fills Numba's cache.

    one, two = run(scans, folder / "one", cores[:1]), run(scans, folder / "two", cores)
    gain = one.seconds / two.seconds
    print(f"Scans/s: {count / one.seconds:.1f} on one core, {count / two.seconds:.1f} on two: {gain:.2f}x")
    early, late = two.peak(0, count / 4), two.peak(count / 4, count)
    print(f"Peak memory of all processes: {early:.0f} MB in the first quarter, {late:.0f} MB after it")

    run(scans, folder / "resumed", cores, kill_at=count // 2)
    interrupted = not (folder / "resumed/study.csv").exists()
    print("Resumed:", run(scans, folder / "resumed", cores).output.splitlines()[0])
    same = all(
        len({(folder / output / table).read_bytes() for output in ("one", "two", "resumed")}) == 1
        for table in ("study.csv", "study.tps")
    )
    print(f"Killed before the end: {interrupted}. The same tables from all three runs: {same}")
    return gain >= LEAST_GAIN and late <= MOST_GROWTH * early and interrupted and same


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", type=Path, default=SAMPLES, help="one-file scans to repeat")
    parser.add_argument("--scans", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(0 if measure(arguments.sources, arguments.scans, Path(folder)) else 1)


if __name__ == "__main__":
    main()
