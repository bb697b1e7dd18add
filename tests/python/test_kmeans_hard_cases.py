"""The k-means family on offsets, units, empty clusters, odd arrays and bad input."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score

from covey.cluster import KMeans, MiniBatchKMeans
from support import col
from support.kmeans import ESTIMATORS, LAYOUTS, assert_consistent, blobs

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e6), (np.float64, 1e10)])
def test_an_offset_changes_nothing(estimator, layout, dtype, offset):
    X = layout(col(0, 1, 2, 10, 11, 12, dtype=dtype) + dtype(offset))
    model = estimator(2, random_state=0).fit(X)
    assert adjusted_rand_score(model.labels_, [0, 0, 0, 1, 1, 1]) == 1
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    if estimator is not MiniBatchKMeans:
        assert model.inertia_ == 4
        assert sorted(model.transform(X)[0]) == [1, 11]


@pytest.mark.parametrize("d", [2, 100])
@pytest.mark.parametrize(("dtype", "gap"), [(np.float32, 1e5), (np.float64, 1e11)])
def test_two_tight_groups_far_apart(d, dtype, gap):
    X = np.r_[blobs(d=d, k=20), blobs(d=d, k=20, seed=1) + gap].astype(dtype)
    assert_consistent(KMeans(40, random_state=0).fit(X), X)


def test_a_cluster_that_empties_in_the_last_iteration():
    X = col(-1.1, -1, 1, 1.1, -1.1, 1.1)
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model = KMeans(3, init=col(-2.1, 0, 2.1), max_iter=1).fit(X)
    assert_consistent(model, X)


def test_an_empty_cluster_takes_the_farthest_row():
    X = np.array([[0, 0], [0.5, 0], [0.5, 1], [1, 1]])
    model = KMeans(2, init=[[0.5, 0.5], [3, 3]]).fit(X)
    assert (model.inertia_, model.summary_.relocations) == (0.25, 1)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_fewer_distinct_rows_than_clusters(estimator, layout):
    with pytest.warns(ConvergenceWarning, match="2 distinct rows"):
        model = estimator(4, random_state=0).fit(layout(col(0, 0, 0, 5, 5, 5)))
    assert model.inertia_ == 0
    assert model.cluster_centers_.shape == (4, 1)
    assert np.isfinite(model.cluster_centers_).all()


@pytest.mark.parametrize("effort", [0, 1])
def test_float32_sums_do_not_drift(effort):
    X = np.r_[np.random.RandomState(0).randn(20000, 1), np.full((5, 1), 1000)].astype(np.float32)
    model = KMeans(2, effort=effort, random_state=0).fit(X)
    np.testing.assert_allclose(
        sorted(model.cluster_centers_.ravel()), [-0.0037229, 1000], atol=1e-7
    )
    assert model.inertia_ == pytest.approx(19618.58, abs=0.01)
    X = np.tile(col(100.1, 0.1, dtype=np.float32), (500_000, 1))
    model = KMeans(2, effort=effort, random_state=0).fit(X)
    assert sorted(model.cluster_centers_.ravel()) == [np.float32(0.1), np.float32(100.1)]


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("unit", [np.float32(1e20), np.float32(1e-25), 1e100, 1e-100])
def test_units_change_nothing(estimator, layout, unit):
    X = layout(np.tile(col(0, 1, 10, 11, dtype=type(unit)) * unit, 2))
    model = estimator(2, random_state=0).fit(X)
    assert adjusted_rand_score(model.labels_, [0, 0, 1, 1]) == 1
    assert model.transform(X).max() / unit == pytest.approx(10.5 * 2**0.5, rel=0.05)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("unit", [1e160, 1e-170])
def test_squares_beyond_float64_are_refused(layout, unit):
    with pytest.raises(ValueError, match="out of the range of float64"):
        KMeans(2).fit(layout(col(0, 1, 10, 11) * unit))


def test_any_array_gives_what_a_plain_copy_does():
    X = blobs().astype(np.float32).astype(np.float64)
    expected = KMeans(6, init=X[:6]).fit(X)
    frozen = X.copy()
    frozen.flags.writeable = False
    wide = scipy.sparse.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    for variant in (frozen, strided, np.asfortranarray(X), wide, X.tolist(), X.astype(">f8")):
        np.testing.assert_array_equal(KMeans(6, init=X[:6]).fit_predict(variant), expected.labels_)
    single = KMeans(6, init=X[:6]).fit(X.astype(np.float32))
    assert single.cluster_centers_.dtype == np.float32
    np.testing.assert_array_equal(single.predict(X), single.labels_)
    np.testing.assert_array_equal(expected.predict(X.astype(np.float32)), expected.labels_)
    np.testing.assert_array_equal(X, frozen)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("d", [1, 3, 150])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_is_named(estimator, layout, d, bad):
    X = blobs(4000, d)
    model = estimator(50, random_state=0, max_iter=2).fit(X[:200])
    X[3777, d - 1] = bad
    for call in (model.predict, model.transform, model.score, model.fit):
        with pytest.raises(ValueError, match=f"row 3777, column {d - 1}"):
            call(layout(X))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_clusters": 0}, "n_clusters is 0"),
        ({"n_clusters": 601}, "n_samples=600 should be >= n_clusters=601"),
        ({"n_clusters": 2.5}, "n_clusters is 2.5"),
        ({"init": "best"}, "init is 'best'"),
        ({"init": np.zeros((3, 5))}, "number of clusters 8"),
        ({"init": np.zeros((8, 4))}, "number of features of the data 5"),
        ({"init": np.full((8, 5), np.nan)}, "init contains NaN"),
        ({"n_init": 0}, "n_init is 0"),
        ({"max_iter": 0}, "max_iter is 0"),
        ({"tol": -1}, "tol is -1"),
        ({"effort": -1}, "effort is -1"),
        ({"metric": "manhattan"}, "metric is 'manhattan'"),
        ({"n_threads": -3}, "n_threads is -3"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**parameters).fit(blobs())


def test_other_misuse_is_named():
    X = blobs()
    with pytest.raises(NotFittedError):
        KMeans().predict(X)
    with pytest.raises(ValueError, match="sample_weight is -1 at row 599"):
        KMeans().fit(X, sample_weight=np.r_[np.ones(599), -1])
    with pytest.raises(ValueError, match=r"X has 4 features.*expecting 5"):
        KMeans().fit(X).predict(X[:, :4].copy())
