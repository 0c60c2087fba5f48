"""What benchmarks/speed.py times. Each section is a module with a list of `ROWS`.

Sections import their packages inside each job, so that a side's memory is its own, and so that they load in a
peer's environment.
"""

import importlib
import os
import resource
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import NamedTuple

SECTIONS = ("reading", "scans", "frames", "results", "stages", "commands", "windows")


class Side(NamedTuple):
    """One library's way to do a job.

    `prepare` takes the input's path and returns what is timed; if that returns `Seconds`, they count instead.
    With `packages`, it runs in an environment of its own. What takes many seconds needs no `warm_up`.
    """

    prepare: Callable[[Path], Callable[[], object]]
    name: str = "face3d"
    packages: tuple[str, ...] = ()
    warm_up: bool = True


class Row(NamedTuple):
    """A job, the name of its input among `inputs.Inputs`, and face3d's side followed by any peer's."""

    job: str
    input: str
    ours: Side
    peer: Side | None = None
    times: tuple[int, ...] = (1, 10)

    @property
    def sides(self):
        """The names of the sides that it has."""
        return ("ours", "peer") if self.peer else ("ours",)


class Seconds(float):
    """A time that a job took for itself."""


def rows_of(section):
    return importlib.import_module(f"{__name__}.{section}").ROWS


def clock():
    """Return seconds: of the wall, or on request of the CPU, for this process and those that it started."""
    if not os.environ.get("TIMING_CPU"):
        return time.perf_counter()
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def played(frames, update):
    """Return a job that plays frames forth and back, and gives the mean time of `update(frame, time_s)`."""
    frames, numbers = frames + frames[-2:0:-1], count()
    update(frames[-1], -1 / 30)  # The first detection is timed apart.

    def job():
        start = clock()
        for frame in frames:
            update(frame, next(numbers) / 30)
        return Seconds((clock() - start) / len(frames))

    return job
