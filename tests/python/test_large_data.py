"""covey.outofcore and covey.dask against the same fits in memory."""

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
from numpy.testing import assert_allclose, assert_array_equal

import covey
import covey.dask
from covey import _core, outofcore
from covey.cluster import BisectingKMeans, KMeans
from covey.hmm import GMMHMM, CategoricalHMM, GaussianHMM, MultinomialHMM, PoissonHMM
from covey.mixture import (
    BayesianGaussianMixture,
    CategoricalMixture,
    GaussianMixture,
    PoissonMixture,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
STATES = np.cumsum(RNG.random(3000) < 0.1) % 3
POINTS = RNG.standard_normal((3000, 3)) + 2.0 * np.eye(3)[STATES] + 100
GAPPY = np.where(RNG.random(POINTS.shape) < 0.05, np.nan, POINTS)
COUNTS = RNG.poisson(1.0 + 3 * np.eye(3)[STATES])
SYMBOLS = np.minimum(COUNTS[:, :1], 6)
SYMBOLS[-1] = 9  # in one part only
WORDS = np.array(list("abcdefghij"))[np.minimum(COUNTS, 4) + (np.arange(3000) > 2900)[:, None]]
LENGTHS = np.array([1, 499, 250, 750, 2, 998, 500])
CHUNKS = (0, 700, 1, 0, 1299, 400, 100, 200, 150, 150, 0)
WEIGHTS = RNG.integers(0, 3, 3000) * (np.arange(3000) // 700 != 1)  # none in some parts
PARAMETERS = (
    *("cluster_centers_", "inertia_", "n_iter_", "weights_", "means_", "covariances_", "rates_"),
    *("lower_bound_", "startprob_", "transmat_", "covars_", "emissionprob_", "lambdas_"),
)


def warmed(mixture, X):
    return mixture.set_params(random_state=0).fit(X).set_params(warm_start=True, max_iter=4, tol=0)


def started(hmm, X):
    hmm.set_params(random_state=0, n_iter=1, effort=0).fit(X, LENGTHS)
    return hmm.set_params(init_params="", n_iter=4, tol=0)


#: Estimators that hold a whole start, with their rows and the other arguments of `fit`.
CASES = {
    "kmeans": lambda: (KMeans(7, init=POINTS[:7], tol=0, max_iter=8), POINTS, {}),
    "weighted": lambda: (KMeans(3, init=POINTS[:3], tol=0.01), POINTS, {"sample_weight": WEIGHTS}),
    "integers": lambda: (KMeans(3, init=4 * np.eye(3) + 0.1), COUNTS, {}),
    "full": lambda: (warmed(GaussianMixture(3, max_iter=1), POINTS), GAPPY, {}),
    "means": lambda: (
        GaussianMixture(3, covariance_type="tied", means_init=POINTS[:3], max_iter=5, tol=0),
        POINTS,
        {"sample_weight": WEIGHTS + 0.5},
    ),
    "bayesian": lambda: (warmed(BayesianGaussianMixture(n_components=4), POINTS[:99]), POINTS, {}),
    "poisson": lambda: (warmed(PoissonMixture(3, max_iter=1), COUNTS), COUNTS, {}),
    "classes": lambda: (warmed(CategoricalMixture(2, max_iter=1), WORDS), WORDS, {}),
    **{
        name: lambda hmm=hmm, X=X: (started(copy.deepcopy(hmm), X), X, {"lengths": LENGTHS})
        for name, hmm, X in [
            ("gaussian_hmm", GaussianHMM(3, "full"), GAPPY),
            ("gmm_hmm", GMMHMM(2, n_mix=2, topology="left_to_right"), POINTS),
            ("symbol_hmm", CategoricalHMM(3), SYMBOLS),
            ("word_hmm", CategoricalHMM(2, training="viterbi"), WORDS[:, :1]),
            ("poisson_hmm", PoissonHMM(3, stationary_start=True), COUNTS),
            ("multinomial_hmm", MultinomialHMM(2), COUNTS),
        ]
    },
}


def assert_same(found, wanted, rtol=1e-9):
    names = [name for name in PARAMETERS if hasattr(wanted, name)]
    assert len(names) >= 3
    for name in names:
        assert_allclose(getattr(found, name), getattr(wanted, name), rtol, rtol / 10, err_msg=name)


def in_memory(estimator, X, **arguments):
    return copy.deepcopy(estimator).fit(X, **arguments)


def labels_of(estimator, X, arguments):
    return estimator.predict(X, *([arguments["lengths"]] if "lengths" in arguments else []))


# Out of core


@pytest.mark.parametrize("case", CASES)
def test_an_array_in_parts_gives_the_fit_in_memory(case):
    estimator, X, arguments = CASES[case]()
    wanted = in_memory(estimator, X, **arguments)
    assert outofcore.fit(estimator, X, **arguments, part_values=2000) is estimator
    assert_same(estimator, wanted)
    labels = outofcore.predict(estimator, X, arguments.get("lengths"), part_values=2000)
    assert_array_equal(labels, labels_of(wanted, X, arguments))


def test_shards_of_any_format_are_one_table(tmp_path):
    frame = pd.DataFrame(POINTS, columns=["x", "y", "z"]).assign(w=WEIGHTS, note="a, b")
    frame[:1000].to_csv(tmp_path / "1.csv", index=False)
    frame[:0].to_csv(tmp_path / "2.csv", index=False)
    frame[1000:][["note", "z", "w", "y", "x"]].to_csv(tmp_path / "3.csv.gz", sep=";", index=False)
    (tmp_path / "_SUCCESS").touch()
    estimator = KMeans(4, init=POINTS[:4])
    wanted = in_memory(estimator, POINTS, sample_weight=WEIGHTS)
    outofcore.fit(estimator, tmp_path, sample_weight="w", part_values=2000)
    assert_same(estimator, wanted)
    assert list(estimator.feature_names_in_) == ["x", "y", "z"]
    assert_array_equal(outofcore.predict(estimator, tmp_path), wanted.labels_)

    shards = [POINTS[:10].astype(">f8"), POINTS[:0], np.asfortranarray(POINTS[10:99]), POINTS[99:]]
    for number, shard in enumerate(shards):
        np.save(tmp_path / f"{number}.npy", shard)
    pattern = str(tmp_path / "?.npy")
    assert_same(outofcore.fit(estimator, pattern, sample_weight=WEIGHTS, part_values=99), wanted)
    labels = outofcore.predict(estimator, pattern, out=tmp_path / "labels.npy", part_values=2000)
    assert isinstance(labels, np.memmap)
    assert_array_equal(np.load(tmp_path / "labels.npy"), wanted.labels_)
    with pytest.raises(ValueError, match="would be overwritten"):
        outofcore.predict(estimator, pattern, out=tmp_path / "3.npy")


def test_sequences_in_files(tmp_path):
    hmm = started(GaussianHMM(3), POINTS)
    wanted = in_memory(hmm, POINTS, lengths=LENGTHS)
    for number, rows in enumerate(np.split(POINTS, LENGTHS.cumsum()[:-1])):
        np.save(tmp_path / f"{number}.npy", rows)
    assert_same(outofcore.fit(copy.deepcopy(hmm), tmp_path), wanted)
    frame = pd.DataFrame(POINTS, columns=list("xyz")).assign(id=np.repeat(list("abcdefg"), LENGTHS))
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    frame[:1000].to_csv(paths[0], index=False)  # a sequence runs on in the next file
    frame[1000:].to_csv(paths[1], index=False)
    assert_same(outofcore.fit(hmm, paths, sequence="id", part_values=2000), wanted)
    path = outofcore.predict(hmm, paths, sequence="id", part_values=2000)
    assert_array_equal(path, wanted.predict(POINTS, LENGTHS))
    with pytest.raises(ValueError, match=r"a\.csv, row 2: sequence 'a' has rows further up"):
        outofcore.fit(hmm, [*paths, paths[0]], sequence="id")


def test_default_fits_are_as_good_as_in_memory():
    rng = np.random.default_rng(1)
    centers = 3 * rng.standard_normal((12, 4))
    groups = rng.choice(12, 4000, p=np.arange(1, 13) ** 2 / 650).repeat(10)
    X = centers[groups] + rng.standard_normal((40_000, 4))
    for estimator in (KMeans(12), GaussianMixture(12), GaussianHMM(4, effort=0.3)):
        estimator.set_params(random_state=0)
        wanted = in_memory(estimator, X).score(X)
        found = outofcore.fit(estimator, X, sample_rows=4000, part_values=50_000).score(X)
        assert found >= 1.01 * wanted, estimator


def test_alphabets_are_those_of_all_rows():
    hmm = outofcore.fit(CategoricalHMM(2, n_iter=3), SYMBOLS, LENGTHS, sample_rows=300)
    assert hmm.emissionprob_.shape == (2, 10)
    assert np.isfinite(hmm.score(SYMBOLS, LENGTHS))
    classes = outofcore.fit(CategoricalMixture(2), WORDS, sample_rows=100, part_values=2000)
    assert ["".join(names) for names in classes.categories_] == ["abcdef"] * 3


def test_a_mapped_array_that_is_too_large_is_fitted_in_parts(tmp_path, monkeypatch):
    np.save(tmp_path / "a.npy", POINTS)
    X = np.load(tmp_path / "a.npy", mmap_mode="r")
    wanted = KMeans(5, init=POINTS[:5]).fit(POINTS)
    monkeypatch.setattr(_core, "exceeds_memory", lambda size: size > 1000)
    for name in ("fit_kmeans", "fit_mixture", "hmm_fit"):
        monkeypatch.delattr(_core, name)
    found = KMeans(5, init=POINTS[:5]).fit(X)
    assert_same(found, wanted)
    assert_array_equal(found.labels_, wanted.labels_)
    assert GaussianMixture(2).fit(X).converged_
    assert GaussianHMM(2, n_iter=2).fit(X).means_.shape == (2, 3)


def test_errors_name_their_place_and_change_nothing(tmp_path):
    X = POINTS.copy()
    X[2345, 1] = np.nan
    np.save(tmp_path / "good.npy", POINTS)
    np.save(tmp_path / "holed.npy", X)
    np.save(tmp_path / "narrow.npy", POINTS[:, :2])
    (tmp_path / "short.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:-8])
    estimator = KMeans(3).fit(POINTS[:, :1])
    before = pickle.dumps(estimator)
    for name, message in [
        ("holed", r"holed\.npy: .*NaN at row 2345, column 1"),
        ("narrow", r"narrow\.npy has 2 columns"),
        ("short", r"short\.npy is truncated"),
    ]:
        with pytest.raises(ValueError, match=message):
            outofcore.fit(
                estimator, [tmp_path / "good.npy", tmp_path / f"{name}.npy"], part_values=999
            )
    with pytest.raises(FileNotFoundError, match="no file matches"):
        outofcore.fit(estimator, tmp_path / "*.csv")
    with pytest.raises(ValueError, match="takes no lengths"):
        outofcore.fit(estimator, POINTS, LENGTHS)
    assert pickle.dumps(estimator) == before
    with pytest.raises(TypeError, match="BisectingKMeans cannot be fitted"):
        outofcore.fit(BisectingKMeans(), POINTS)
    with pytest.raises(ValueError, match="one n_components"):
        outofcore.fit(GaussianMixture("auto"), POINTS)


def test_a_checkpoint_resumes_and_can_be_given_more_iterations(tmp_path):
    wanted = outofcore.fit(KMeans(20, init=POINTS[:20], tol=0), POINTS)
    estimator, path = KMeans(20, init=POINTS[:20], tol=0, max_iter=3), tmp_path / "fit.checkpoint"
    assert outofcore.fit(estimator, POINTS, checkpoint=path).n_iter_ == 3
    assert_same(
        outofcore.fit(estimator.set_params(max_iter=300), POINTS, checkpoint=path), wanted, 0
    )
    assert outofcore.fit(estimator.set_params(max_iter=1), POINTS, checkpoint=path).n_iter_ > 3
    with pytest.raises(ValueError, match="other data"):
        outofcore.fit(estimator, POINTS[1:], checkpoint=path)


@pytest.mark.parametrize("fit", [lambda estimator, X: estimator.fit(X), outofcore.fit])
@pytest.mark.parametrize(
    "estimator",
    [
        KMeans(50, effort=1e6),
        GaussianMixture(3, max_iter=10**9, tol=0, init_params="random"),
        GaussianHMM(3, n_iter=10**9, tol=0, effort=0),
    ],
    ids=repr,
)
def test_ctrl_c_keeps_the_best_model_so_far(estimator, fit, ctrl_c):
    estimator, delay = copy.deepcopy(estimator), 0.1
    while not hasattr(estimator, "n_features_in_") and not hasattr(estimator, "transmat_"):
        assert delay < 100
        threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt) as caught:
            fit(estimator, POINTS)
        delay *= 4  # it came before there was a model
    assert len(set(estimator.predict(POINTS))) > 1
    assert caught.value.estimator.score(POINTS) == estimator.score(POINTS)


# Dask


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
    assert kept.traceback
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
