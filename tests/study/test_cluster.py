"""Real Dask workers, each its own process, on loopback."""

import logging
import socket
import sys
import time
from itertools import islice
from pathlib import Path

import pytest

from face3d import Face3dError, InputError, landmark_study
from face3d.study import cluster

from .standin import read_table, write_scan

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
pytestmark = pytest.mark.usefixtures("lab")


def local_cluster(workers, **options):
    # With a host to bind to, Dask does not look for this machine's outward address.
    return distributed.LocalCluster(
        n_workers=workers, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False}, silence_logs=logging.CRITICAL, **options,
    )  # fmt: skip


@pytest.fixture(scope="module")
def address():
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}), local_cluster(2) as workers:
        yield workers.scheduler_address


def test_a_cluster_gives_the_same_tables(address, command):
    for seed, name in enumerate([*"abcdef", "poor", "vase", "bug"]):
        write_scan(f"scans/{name}.xyz", seed)
    assert "6 ok, 1 doubtful, 2 failed" in command("scans", "--scheduler", address)[1]
    command("scans", "-o", "local", "-j", 2)
    for name in ["study.csv", "study.tps", "a.json"]:
        assert Path("landmarks", name).read_bytes() == Path("local", name).read_bytes()
    assert landmark_study("scans", scheduler=address).reused == 7


def test_workers_with_another_model_are_refused(address, monkeypatch):
    monkeypatch.setenv("STANDIN_MODEL", "second")
    with pytest.raises(InputError, match=r"model second on the worker .* received 'first'"):
        landmark_study(write_scan("a.xyz"), scheduler=address)


def test_a_killed_worker_costs_only_its_scan(address):
    for name in ["a", "b", "crash", *"defghijklm"]:
        write_scan(f"scans/{name}.xyz")
    reasons = {row.scan.stem: row.reason for row in landmark_study("scans", scheduler=address).failed}
    assert list(reasons) == ["crash"] and "died" in reasons["crash"], str(reasons)
    assert sum(row["status"] == "ok" for row in read_table()) == 12


@pytest.mark.parametrize("answers_before", [0, 1])
def test_a_scheduler_that_goes_away_ends_the_run_with_a_message(monkeypatch, answers_before):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 1)
    with (
        local_cluster(1, processes=False, protocol="tcp://") as running,
        pytest.raises(InputError, match=r"went away\. Run again"),
        cluster.cluster_workers(running.scheduler_address, str) as workers,
    ):
        answers = workers.map(time.sleep, [0.05] * 1000)
        list(islice(answers, answers_before))
        running.close()
        list(answers)


def test_a_cluster_that_cannot_serve_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "WORKER_TIMEOUT_S", 0.2)
    scan = write_scan("a.xyz")
    with local_cluster(0) as empty, pytest.raises(InputError, match="no free worker"):
        landmark_study(scan, scheduler=empty.scheduler_address)
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="none answered"):
            landmark_study(scan, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(Face3dError, match=r"\[cluster\]"):
        landmark_study(scan, scheduler="unused")
