"""The one runner: tasks here or in other processes, where an error or a crash costs only its own task."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from face3d.core.errors import Face3dError, InputError

T = TypeVar("T")

# Fewer faces than this are done before other processes would have started.
_WORTH_PROCESSES = 24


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
        import joblib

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


def run_each(
    function: Callable[[Any], T],
    tasks: Sequence[Any],
    workers: AbstractContextManager[Workers | None],
    doing: str,
) -> Iterator[tuple[int, T | Failure]]:
    """Yield each task's index and answer as it ends. On a terminal, a bar says what the run is `doing`."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console, columns = Console(stderr=True), (*Progress.get_default_columns(), MofNCompleteColumn())
    hidden = not (doing and console.is_terminal)
    with workers as pool, Progress(*columns, console=console, transient=True, disable=hidden) as bar:
        here = ((index, _answer(function, task)) for index, task in enumerate(tasks))
        yield from bar.track(pool.map(function, tasks) if pool else here, len(tasks), description=doing)


def run_all(
    function: Callable[[Any], T], tasks: Sequence[Any], jobs: int | None, doing: str = "Working"
) -> list[T | Failure]:
    """Return each task's answer, or the `Failure` that says why it has none."""
    count = 1 if jobs is None and len(tasks) < _WORTH_PROCESSES else min(worker_count(jobs), len(tasks))
    workers = local_workers(count) if count > 1 else nullcontext()
    answers = dict(run_each(partial(_in_folder, Path.cwd(), function), tasks, workers, doing))
    return [answers[index] for index in range(len(tasks))]


def run_or_raise(function: Callable[[Any], T], tasks: Sequence[Any], jobs: int | None) -> list[T]:
    """Return each task's answer, or raise InputError with the first failure's reason."""
    answers = run_all(function, tasks, jobs)
    if failure := next((answer for answer in answers if isinstance(answer, Failure)), None):
        raise InputError(failure.reason)
    return cast(list[T], answers)


def _in_folder(folder: Path, function: Callable[[Any], T], task: Any) -> T:
    os.chdir(folder)  # A worker may live on from a run in another folder.
    return function(task)


def _answer(function: Callable[[Any], T], task: Any) -> T | Failure:
    try:
        return function(task)
    except (Face3dError, OSError) as error:
        return Failure(str(error))


def _attempt(function: Callable[[Any], Any], index: int, job: Any) -> tuple[int, Any]:
    try:
        return index, _answer(function, job)
    except Exception as error:  # noqa: BLE001 - in a worker, even a bug must not end the study
        return index, Failure(f"unexpected {error!r}. Run this scan alone to see where.")


def worker_count(jobs: int | None) -> int:
    """Return the number of processes that a user asked for, or else one for each core."""
    import joblib

    if jobs is not None and jobs < 1:
        raise InputError(f"Expected at least 1 job, received {jobs}.")
    return jobs or joblib.cpu_count()


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """Use `count` processes on this machine, each with one thread."""
    import joblib
    from joblib.externals.loky.process_executor import TerminatedWorkerError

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
