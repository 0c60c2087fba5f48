"""The same workers on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

import joblib

from face3d.core.errors import InputError
from face3d.core.extras import require
from face3d.study.workers import Workers

CONNECT_TIMEOUT_S = 10
#: Time for a queueing system or an adaptive cluster to start the first worker.
WORKER_TIMEOUT_S = 120


class _DaskBackend(joblib.ParallelBackendBase):
    """joblib's own Dask backend waits for ever on a job that killed its worker. This one raises."""

    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__(nesting_level=0)
        self.client = client
        self.under_way: WeakSet[Any] = WeakSet()
        self.crashed = False

    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None] | None = None) -> Any:
        future = self.client.submit(func, pure=False)
        self.under_way.add(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        self.crashed |= future.status == "error"
        return future.result()

    def abort_everything(self, ensure_ready: bool = True) -> None:
        # Dask tries a fatal job again elsewhere. Left running, it would take an innocent scan down with it.
        if self.crashed:
            for future in list(self.under_way):
                future.exception()
            self.crashed = False


@contextmanager
def cluster_workers(address: str, fingerprint: Callable[[], str]) -> Iterator[Workers]:
    """Use every thread of the workers of the Dask scheduler at `address`.

    Raises InputError if it cannot be reached, or if `fingerprint` answers otherwise on a worker than here.
    """
    distributed = require("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Expected a Dask scheduler at {address}, but none answered. Check it.") from error
    with client, joblib.parallel_config(_DaskBackend(client)):
        _check_workers(client, address, fingerprint)
        try:
            yield Workers(sum(client.nthreads().values()), distributed.KilledWorker)
        except CancelledError as error:
            raise InputError(f"The Dask scheduler at {address} went away. Run again to resume.") from error


def _check_workers(client: Any, address: str, fingerprint: Callable[[], str]) -> None:
    try:
        # A task, unlike waiting, makes an adaptive cluster grow.
        client.submit(int, pure=False).result(timeout=WORKER_TIMEOUT_S)
    except TimeoutError as error:
        raise InputError(f"The Dask scheduler at {address} has no free worker. Start one.") from error
    expected = fingerprint()
    for worker, answer in client.run(fingerprint, on_error="return").items():
        if answer != expected:
            raise InputError(
                f"Expected face3d and model {expected} on the worker {worker}, received {answer!r}. "
                "Install the same face3d there."
            )
