"""K-means against scikit-learn, enumeration and published optima."""

import itertools
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
import warnings

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from covey.cluster import KMeans, MiniBatchKMeans, kmeans_plusplus
from support import col
from support.kmeans import ESTIMATORS, LAYOUTS, assert_consistent, blobs

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_check_estimator(estimator):
    reason = "a random start depends on how the rows are written"
    kinds = ("dense", "sparse")
    expected = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}
    with warnings.catch_warnings(action="ignore"):
        check_estimator(estimator(2), expected_failed_checks=expected)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("max_iter", "tol"), [(1, 0), (4, 0), (300, 0), (300, 1e-2)])
def test_from_a_given_start_it_takes_the_peers_iterations(layout, max_iter, tol):
    X = blobs(spread=4)
    settings = {"init": X[:9], "n_init": 1, "max_iter": max_iter, "tol": tol}
    ours = KMeans(9, **settings).fit(layout(X))
    peer = sklearn.cluster.KMeans(9, **settings).fit(X)
    np.testing.assert_allclose(ours.cluster_centers_, peer.cluster_centers_, atol=1e-10)
    np.testing.assert_array_equal(ours.labels_, peer.labels_)
    assert ours.n_iter_ == peer.n_iter_
    assert ours.summary_.converged == (max_iter == 300)
    assert np.all(np.diff(ours.summary_.objective_history) <= 0)
    np.testing.assert_allclose(ours.transform(layout(X)), peer.transform(X), atol=1e-7)


def test_a_contiguous_input_is_not_copied():
    X = blobs(20000, 50)
    tracemalloc.start()
    KMeans(3, init=X[:3]).fit(X).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 10


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.integers(2, 6), st.sampled_from(LAYOUTS))
def test_a_weight_is_that_many_copies(seed, k, layout):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(30, 2)), rng.integers(0, 4, 30)
    start = 3 * rng.normal(size=(k, 2))  # far enough out that some clusters start empty
    weighted = KMeans(k, init=start).fit(layout(X), sample_weight=weights)
    repeated = KMeans(k, init=start).fit(layout(X.repeat(weights, axis=0)))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-12)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)
    assert weighted.n_iter_ == repeated.n_iter_


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(("n", "d", "k"), [(30000, 2, 60), (6000, 40, 40), (2000, 200, 64)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_bits_for_any_thread_count(estimator, n, d, k, layout):
    X = layout(blobs(n if layout is np.asarray else n // 5, d, 20, spread=6))
    fits = [estimator(k, random_state=1, n_threads=t).fit(X) for t in (1, 2, 5)]
    for fit in fits[1:]:
        np.testing.assert_array_equal(fit.cluster_centers_, fits[0].cluster_centers_)
        np.testing.assert_array_equal(fit.labels_, fits[0].labels_)
        assert fit.inertia_ == fits[0].inertia_


def test_a_fit_works_in_a_forked_child():
    program = """
import os, numpy as np, covey
X = np.random.default_rng(0).normal(size=(50000, 8))
fit = lambda: covey.cluster.KMeans(20, n_init=1, random_state=0, n_threads=2).fit(X)
parent = fit()
if os.fork() == 0:
    child = fit()
    raise SystemExit(0 if (child.inertia_, child.summary_.n_threads) == (parent.inertia_, 1) else 3)
raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0


def test_ctrl_c_stops_a_fit_and_leaves_the_model_as_it_was(ctrl_c):
    X = blobs(20000)
    model = KMeans(30, random_state=0).fit(X[:100, :2])

    def interrupt():  # runs only if the fit has released the GIL
        time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(effort=1e6).fit(X)
    assert_consistent(model, X[:100, :2])


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_cosine_clusters_directions(estimator, layout):
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=400)
    X = (np.eye(6)[truth] + 0.1 * rng.normal(size=(400, 6))) * 10 ** rng.uniform(-3, 3, (400, 1))
    model = estimator(4, metric="cosine", random_state=0).fit(layout(X))
    assert adjusted_rand_score(truth, model.labels_) == 1
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    cosines = (unit * model.cluster_centers_[model.labels_]).sum(axis=1)
    assert model.inertia_ == pytest.approx(2 * (1 - cosines).sum())
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(7 * X), model.labels_)
    if estimator is not MiniBatchKMeans:
        total = unit[model.labels_ == 0].sum(axis=0)
        np.testing.assert_allclose(model.cluster_centers_[0], total / np.linalg.norm(total))


def test_a_callable_start_is_asked_for_each_restart():
    X = blobs()
    calls = []

    def start(X, k, random_state):
        calls.append(X[random_state.choice(len(X), k, replace=False)])
        return calls[-1]

    model = KMeans(6, init=start, n_init=4, random_state=0).fit(X)
    assert len(calls) == 4
    assert model.inertia_ == min(KMeans(6, init=centers).fit(X).inertia_ for centers in calls)


def test_restarts_from_given_centres_are_not_dropped_in_silence():
    with pytest.warns(RuntimeWarning, match="only one init, though n_init is 3") as caught:
        KMeans(2, init=col(0, 5), n_init=3).fit(col(0, 1, 5))
    assert caught[0].filename == __file__


def test_plus_plus_draws_in_proportion_to_weighted_squared_distance():
    X, weights = col(0, 1, 3, 5), np.array([1, 2, 0, 1.0])
    draws = [
        tuple(kmeans_plusplus(X, 2, sample_weight=weights, random_state=s, n_local_trials=1)[1])
        for s in range(4000)
    ]
    for first, second in itertools.product(range(4), repeat=2):
        mass = weights * (X - X[first]).ravel() ** 2
        chance = weights[first] / weights.sum() * mass[second] / mass.sum()
        assert draws.count((first, second)) / 4000 == pytest.approx(chance, abs=0.03 * (chance > 0))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_plus_plus_covers_every_cluster(layout):
    X, truth = make_blobs(3000, 10, centers=25, cluster_std=0.05, random_state=0)
    centers, rows = kmeans_plusplus(layout(X + 1e9), 25, random_state=0)
    assert len(set(truth[rows])) == 25
    np.testing.assert_array_equal(centers, X[rows] + 1e9)


# Published, and proved optimal.
IRIS_OPTIMA = [152.348, 78.851, 57.228, 46.446, 39.040, 34.298, 29.989, 27.786, 25.834]


@pytest.mark.parametrize(("k", "optimum"), list(enumerate(IRIS_OPTIMA, 2)))
def test_high_effort_finds_the_optimum_on_iris(k, optimum):
    model = KMeans(k, effort=100, random_state=0).fit(load_iris().data)
    assert model.inertia_ == pytest.approx(optimum, abs=1e-3)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_refinement_gives_each_of_many_blobs_its_centre(layout):
    grid = np.array(list(itertools.product(range(10), repeat=2)), dtype=float)
    truth = np.arange(3000) % 100
    X = grid[truth] + 0.12 * np.random.default_rng(0).normal(size=(3000, 2))
    effort = "auto" if layout is np.asarray else 10  # sparse rows cost more for the same search
    for seed in range(3):
        assert (
            adjusted_rand_score(truth, KMeans(100, n_init=1, random_state=seed).fit_predict(X)) < 1
        )
        model = KMeans(100, effort=effort, random_state=seed).fit(layout(X))
        assert adjusted_rand_score(truth, model.labels_) == 1
        assert model.summary_.converged


def test_a_given_start_is_refined_only_on_request():
    X = np.tile(col(0, 1, 10, 11, 20, 21), 2)
    start = np.tile(col(0, 1, 15), 2)
    assert KMeans(3, init=start).fit(X).inertia_ == 202
    assert KMeans(3, init=start, effort=1).fit(X).inertia_ == 3


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.integers(2, 5))
def test_one_column_is_solved_exactly(seed, k):
    rng = np.random.default_rng(seed)
    values, weights = np.sort(rng.exponential(size=11)), rng.uniform(0.1, 3, 11)

    def sse(run):
        mean = np.average(values[run], weights=weights[run])
        return weights[run] @ (values[run] - mean) ** 2

    splits = (np.split(np.arange(11), cuts) for cuts in itertools.combinations(range(1, 11), k - 1))
    order = rng.permutation(11)
    model = KMeans(k).fit(values[order, None], sample_weight=weights[order])
    assert model.inertia_ == pytest.approx(min(sum(map(sse, runs)) for runs in splits))
    assert model.summary_.optimal


def test_one_column_agrees_with_a_plain_dynamic_program():
    values = np.sort(np.random.default_rng(0).standard_t(3, 500))
    sums, squares = np.r_[0, values.cumsum()], np.r_[0, (values**2).cumsum()]
    begin, end = np.triu_indices(501, 1)
    cost = np.full((501, 501), np.inf)
    cost[begin, end] = (
        squares[end] - squares[begin] - (sums[end] - sums[begin]) ** 2 / (end - begin)
    )
    best = cost[0]
    for k in range(2, 40):
        best = (best[:, None] + cost).min(axis=0)
        assert KMeans(k).fit(values[:, None]).inertia_ == pytest.approx(best[-1])
