"""Times one side of one row, in a process of its own."""

import json
import re
import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from timing import Seconds, clock, rows_of

_MOST_RUNS, _ENOUGH_S = 15, 1.0


def measured(section, number, side, paths):
    """Return seconds and peak megabytes for each input, or None after saying why there are none."""
    row, python = rows_of(section)[number], [sys.executable]
    if packages := getattr(row, side).packages:
        uv = shutil.which("uv") or Path(sys.executable).with_name("uv")
        python = [uv, "run", "--quiet", "--no-project", "--python=3.11"]
        python += [*(f"--with={package}" for package in packages), "python"]
    command = [*python, "-m", __name__, section, str(number), side, *paths]
    try:
        run = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        cause = (getattr(error, "stderr", b"").decode().strip() or str(error)).splitlines()[-1]
        print(f"{row.job}, {getattr(row, side).name}: {cause}", file=sys.stderr)
        return None
    return json.loads(run.stdout.splitlines()[-1])


def peak_megabytes():
    """Return the peak of this process or of the largest that it started. Its own rusage has its parent's."""
    own = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1])
    return max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024 / 1e6


def median_seconds(job):
    times, began = [], clock()
    while not times or (len(times) < _MOST_RUNS and clock() - began < _ENOUGH_S):
        start, outcome = clock(), job()
        times.append(outcome if isinstance(outcome, Seconds) else clock() - start)
        del outcome  # or the next run's memory would come on top of it
    return statistics.median(times)


def main(section, number, side, *paths):
    side, figures = getattr(rows_of(section)[int(number)], side), []
    for path in paths:
        job = side.prepare(Path(path))
        if side.warm_up and not figures:
            job()
        figures.append((median_seconds(job), peak_megabytes()))
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
