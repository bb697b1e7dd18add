"""covey.outofcore against the same fits in memory."""

import copy
import os
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from covey import _core, outofcore
from covey.cluster import BisectingKMeans, KMeans
from covey.hmm import CategoricalHMM, GaussianHMM
from covey.mixture import CategoricalMixture, GaussianMixture
from support.parts import (
    CASES,
    LENGTHS,
    POINTS,
    SYMBOLS,
    WEIGHTS,
    WORDS,
    assert_same,
    in_memory,
    labels_of,
    started,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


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
