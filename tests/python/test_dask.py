"""covey.dask against the same fits in memory."""

import copy
import gc
import itertools
import os
import pickle
import signal
import threading
import time
from functools import partial

import dask
import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

import covey
import covey.dask
from covey.cluster import KMeans
from covey.hmm import GaussianHMM
from covey.mixture import GaussianMixture
from support.parts import CASES, POINTS, WEIGHTS, assert_same, in_memory, labels_of, started

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

CHUNKS = (0, 700, 1, 0, 1299, 400, 100, 200, 150, 150, 0)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # A busy machine must not pass for a lost worker.
    patience = {
        "distributed.comm.timeouts.connect": "300s",
        "distributed.comm.timeouts.tcp": "300s",
    }
    with (
        dask.config.set(patience),
        LocalCluster(
            2, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def chunked(X, known=True):
    array = da.from_array(X, chunks=(CHUNKS, *X.shape[1:]))
    return array if known else array[da.ones(len(X), dtype=bool, chunks=(CHUNKS,))]


@pytest.mark.parametrize(
    "case", ["kmeans", "weighted", "full", "means", "classes", "gaussian_hmm", "word_hmm"]
)
def test_a_cluster_gives_the_fit_in_memory(client, case):
    estimator, X, arguments = CASES[case]()
    wanted = in_memory(estimator, X, **arguments)
    array = chunked(X, known=case in ("means", "word_hmm"))
    assert covey.dask.fit(estimator, array, **arguments) is estimator
    assert_same(pickle.loads(pickle.dumps(estimator)), wanted)
    labels = covey.dask.predict(estimator, array, arguments.get("lengths"))
    assert_array_equal(labels.compute(), labels_of(wanted, X, arguments))


def test_parquet_on_a_cluster(client, tmp_path):
    frame = pd.DataFrame(POINTS, columns=list("xyz")).assign(w=WEIGHTS)
    dd.from_pandas(frame, npartitions=5).to_parquet(tmp_path)
    table, kept = dd.read_parquet(tmp_path), frame[(frame.x > 99) & (frame.index >= 700)]
    table = table[(table.x > 99) & (table.index.to_series() >= 700)]
    estimator = KMeans(5, init=POINTS[:5], max_iter=2)
    wanted = in_memory(estimator, kept[list("xyz")], sample_weight=kept.w)
    assert_same(covey.dask.fit(estimator, table, sample_weight="w", persist=False), wanted)
    assert list(estimator.feature_names_in_) == list("xyz")
    labels = covey.dask.predict(estimator, table[list("xyz")]).compute()
    assert_array_equal(labels, wanted.labels_)
    assert_array_equal(labels.index, kept.index)
    found = covey.dask.fit(KMeans(3, random_state=0), table[list("xyz")], sample_rows=300)
    assert found.inertia_ <= 1.01 * KMeans(3, random_state=0).fit(kept[list("xyz")]).inertia_


def test_every_form_of_sequences(client):
    hmm, cube = started(GaussianHMM(3), POINTS).set_params(n_iter=2), POINTS.reshape(10, 300, 3)
    wanted = in_memory(hmm, POINTS, lengths=[300] * 10)
    frame = pd.DataFrame(POINTS).assign(id=np.arange(3000) // 300)
    for X, arguments in [
        (da.from_array(cube, chunks=(4, 100, 2)), {}),
        (da.from_array(POINTS, chunks=(300, 3)), {"lengths": "partitions"}),
        (db.from_sequence(list(cube), npartitions=3), {}),
        (client.scatter([cube[0], (POINTS[300:900], [300, 300]), list(cube[3:]), []]), {}),
        (dd.from_pandas(frame, chunksize=900), {"sequence": "id"}),
        (dd.from_pandas(frame.set_index("id"), chunksize=700), {"sequence": "id"}),
    ]:
        found = covey.dask.fit(copy.deepcopy(hmm), X, **arguments)
        assert_same(found, wanted)
        path = covey.dask.predict(found, X, **arguments).compute()
        assert_array_equal(path, wanted.predict(POINTS, [300] * 10))
    with pytest.raises(ValueError, match="sequence 2 runs from partition 0 into partition 1"):
        covey.dask.fit(hmm, dd.from_pandas(frame, chunksize=700), sequence="id")
    with pytest.raises(ValueError, match="partitions of whole sequences"):
        covey.dask.fit(hmm, chunked(POINTS))


def wait_until_nothing_is_held(client):
    gc.collect()  # for what earlier tests left
    deadline = time.monotonic() + 60
    while any(client.has_what().values()):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("estimator", [KMeans(3), GaussianMixture(3), GaussianHMM(3)], ids=repr)
def test_a_bad_row_is_named_with_its_partition(client, estimator):
    X = POINTS.copy()
    X[701 + 55, 2] = np.inf
    arguments = {"lengths": "partitions"} if isinstance(estimator, GaussianHMM) else {}
    with pytest.raises(ValueError, match=r"partition 4: .*inf.* at row 55, column 2") as kept:
        covey.dask.fit(estimator, chunked(X), **arguments)
    wait_until_nothing_is_held(client)  # although the traceback lives on, as in a notebook
    del kept  # the traceback
    fitted = estimator.fit(POINTS[:300])
    with pytest.raises(ValueError, match=r"partition 4: .*inf.* at row 55, column 2"):
        covey.dask.predict(fitted, chunked(X), **arguments).compute()


def test_without_a_cluster_and_with_nothing_left_behind(client):
    estimator, X, _ = CASES["kmeans"]()
    with dask.config.set(scheduler="threads"):
        found = covey.dask.fit(copy.deepcopy(estimator), da.from_array(X, chunks=(100, 2)))
    assert_same(found, covey.dask.fit(estimator, chunked(X)))
    wait_until_nothing_is_held(client)


def test_killing_a_worker_changes_nothing(client, monkeypatch):
    """K-means, since it alone keeps something on the workers that the model does not determine."""
    estimator, X, _ = CASES["kmeans"]()
    wanted = covey.dask.fit(copy.deepcopy(estimator), chunked(X))
    passes, killed, runner = itertools.count(), [], covey.dask._Partitions.runner

    def run_and_kill(run, task):
        if next(passes) == 4:  # in the third iteration
            held = client.has_what()
            victim = max(held, key=lambda address: len(held[address]))
            killed.append(client.run(os.getpid, workers=[victim])[victim])
            threading.Timer(0.01, os.kill, (killed[0], signal.SIGKILL)).start()
        return run(task)

    monkeypatch.setattr(
        covey.dask._Partitions, "runner", lambda *given: partial(run_and_kill, runner(*given))
    )
    assert_same(covey.dask.fit(estimator, chunked(X)), wanted, rtol=1e-13)
    assert killed[0] not in client.run(os.getpid, on_error="ignore").values()
