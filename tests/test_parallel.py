"""Threads, processes and a Dask cluster on loopback all give the serial result."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import clone

from nilearn_sblr import SICERS, Cohort, SBLRClassifierCV, StabilitySelection

from .planted import planted

DATA = planted(n_regions=20)
COHORT = Cohort(DATA.X, DATA.confounds)
each_method = pytest.mark.parametrize(
    "estimator",
    [
        SBLRClassifierCV(random_state=0),
        StabilitySelection(SBLRClassifierCV(), 10, n_perm=3, random_state=0),
        SICERS(2000, random_state=0),
    ],
    ids=["folds", "resamples", "permutations"],
)


def result(estimator, n_jobs):
    model = clone(estimator).set_params(n_jobs=n_jobs).fit(COHORT, DATA.y)
    assert model.subnetworks_
    null = model.evidence_.null
    return np.r_[model.subnetworks_.to_matrix().ravel(), [] if null is None else null]


@each_method
@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_n_jobs_changes_nothing(estimator, backend):
    with joblib.parallel_config(backend=backend):
        np.testing.assert_array_equal(result(estimator, 2), result(estimator, 1))


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


@each_method
def test_a_cluster_gets_the_cohort_once_and_gives_the_same_result(client, estimator, monkeypatch):
    sent, register = [], client.register_plugin

    def record(plugin, name):
        sent.append(plugin.array)
        return register(plugin, name=name)

    monkeypatch.setattr(client, "register_plugin", record)
    before = client.cluster.scheduler.n_tasks
    with joblib.parallel_config(backend="dask", client=client):
        np.testing.assert_array_equal(result(estimator, -1), result(estimator, 1))
    assert client.cluster.scheduler.n_tasks > before
    assert sum(np.shares_memory(array, COHORT.storage[0]) for array in sent) == 1
    assert not client.cluster.scheduler.worker_plugins.keys() - {"shuffle"}


def test_a_worker_killed_mid_run_changes_nothing(client):
    estimator = StabilitySelection(SBLRClassifierCV(), 200, random_state=0)
    victim = next(iter(client.run(os.getpid).values()))
    scheduler, killed_at = client.cluster.scheduler, []
    before = scheduler.n_tasks

    def kill_once_under_way():
        deadline = time.monotonic() + 60
        while scheduler.n_tasks < before + 3 and time.monotonic() < deadline:
            time.sleep(0.002)
        os.kill(victim, signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)
        killed_at.append(scheduler.n_tasks)

    killer = threading.Thread(target=kill_once_under_way)
    killer.start()
    with joblib.parallel_config(backend="dask", client=client):
        there = result(estimator, -1)
    killer.join()
    assert before < killed_at[0] < scheduler.n_tasks
    np.testing.assert_array_equal(there, result(estimator, 1))


def test_a_second_process_compiles_nothing():
    script = """
from numba.core import event
from nilearn_sblr import SICERS, SBLRClassifierCV
from tests.planted import planted
data = planted()
with event.install_recorder("numba:compile") as compiled:
    SBLRClassifierCV(random_state=0).fit(data.X, data.y)
    SICERS(100, random_state=0).fit(data.X, data.y)
print(len(compiled.buffer))
"""
    root = Path(__file__).parents[1]
    for _ in range(2):
        done = subprocess.run(
            [sys.executable, "-c", script], cwd=root, capture_output=True, check=True
        )
    assert done.stdout.strip() == b"0"


@each_method
def test_a_long_fit_shows_progress_unless_told_not_to(estimator, monkeypatch, capsys):
    monkeypatch.setattr("nilearn_sblr.parallel._SECONDS_BEFORE_PROGRESS", 0)
    clone(estimator).set_params(verbose=0).fit(COHORT, DATA.y)
    assert not capsys.readouterr().err
    clone(estimator).fit(COHORT, DATA.y)
    assert "%|" in capsys.readouterr().err
