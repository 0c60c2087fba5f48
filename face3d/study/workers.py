"""Running jobs in other processes, so that an error or a crash costs only its own job."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from face3d.core.errors import Face3dError, InputError


class Failure(NamedTuple):
    """Why a job has no answer."""

    reason: str


@dataclass(frozen=True)
class Workers:
    """Runs jobs on the joblib backend in force, `count` at a time. It raises `crash` if a worker dies."""

    count: int
    crash: type[Exception]

    def map(self, function: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Yield each job's index with its answer or a `Failure`, as they finish."""
        pending = set(range(len(jobs)))
        suspects: list[int] = []
        while pending:
            # A crash does not say whose job caused it, so all that were under way run again, each alone.
            turn = [suspects.pop()] if suspects else sorted(pending)
            started: list[int] = []
            try:
                for index, answer in self._run(function, jobs, turn, started):
                    pending.remove(index)
                    yield index, answer
            except self.crash:
                if len(turn) > 1:
                    suspects = [index for index in started if index in pending]
                else:
                    pending.remove(turn[0])
                    yield turn[0], Failure("its worker process died, perhaps for lack of memory.")

    def _run(
        self, function: Callable[[Any], Any], jobs: Sequence[Any], turn: list[int], started: list[int]
    ) -> Iterator[tuple[int, Any]]:
        def calls() -> Iterator[Any]:
            for index in turn:
                started.append(index)
                yield joblib.delayed(_attempt)(function, index, jobs[index])

        # Told of one worker, joblib would run the jobs in this process; pre_dispatch sets the limit instead.
        return joblib.Parallel(
            n_jobs=max(2, self.count),
            pre_dispatch=1 if self.count == 1 else 2 * self.count,
            batch_size=1,
            return_as="generator_unordered",
        )(calls())


def _attempt(function: Callable[[Any], Any], index: int, job: Any) -> tuple[int, Any]:
    try:
        return index, function(job)
    except (Face3dError, OSError) as error:
        return index, Failure(str(error))
    except Exception as error:  # noqa: BLE001 (even a bug that one scan meets must not end the study)
        return index, Failure(f"unexpected {error!r}. Run this scan alone to see where.")


def worker_count(jobs: int | None) -> int:
    """Return the number of processes that a user asked for, or else one for each core."""
    if jobs is not None and jobs < 1:
        raise InputError(f"Expected at least 1 job, received {jobs}.")
    return jobs or joblib.cpu_count()


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """Use `count` processes on this machine, each with one thread."""
    with joblib.parallel_config(
        "loky", inner_max_num_threads=1, initializer=_follow, initargs=(os.getpid(),)
    ):
        yield Workers(count, TerminatedWorkerError)


def _follow(parent: int) -> None:
    """End this worker when the run is killed. Left alone, it would hold its memory for five minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # Only there does an orphan get a new parent.
        threading.Thread(target=watch, daemon=True).start()
