import numpy as np
import pytest
import scipy.sparse
import sklearn.metrics
from sklearn.datasets import make_blobs

import covey
from covey import metrics

X, TRUTH = make_blobs(333, 7, centers=4, cluster_std=1.5, random_state=0)
LABELS = np.r_[-1, TRUTH[1:] * 7]  # with gaps, and a row alone in its cluster
SCORES = ["silhouette_score", "calinski_harabasz_score", "davies_bouldin_score"]


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array, np.float32])
def test_scores_agree_with_the_peers(name, layout):
    expected = getattr(sklearn.metrics, name)(X, LABELS)
    tolerance = 1e-5 if layout is np.float32 else 1e-8
    assert getattr(metrics, name)(layout(X), LABELS) == pytest.approx(expected, rel=tolerance)


@pytest.mark.parametrize("name", SCORES)
def test_scores_ignore_offsets_units_names_and_threads(name):
    score = getattr(metrics, name)
    expected = score(X, LABELS, n_threads=1)
    assert score(X + 1e9, LABELS) == pytest.approx(expected, rel=1e-6)
    assert score(np.float32(X * 1e-25), LABELS.astype(str)) == pytest.approx(expected, rel=1e-5)
    assert score(X, LABELS, n_threads=5) == expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_each_rows_silhouette(metric):
    rows = np.r_[X[:-1], np.zeros((1, 7))]
    expected = sklearn.metrics.silhouette_samples(rows, LABELS, metric=metric)
    np.testing.assert_allclose(
        metrics.silhouette_samples(rows, LABELS, metric=metric), expected, atol=1e-10
    )


def test_a_silhouette_by_hand():
    values = metrics.silhouette_samples([[0], [1], [5]], ["a", "a", "b"])
    np.testing.assert_allclose(values, [4 / 5, 3 / 4, 0])


def test_a_sample_is_the_peers():
    expected = sklearn.metrics.silhouette_score(X, TRUTH, sample_size=50, random_state=3)
    assert metrics.silhouette_score(X, TRUTH, sample_size=50, random_state=3) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("name", SCORES)
def test_bad_input_is_named(name):
    score = getattr(metrics, name)
    with pytest.raises(ValueError, match="Number of labels is 1"):
        score(X, np.zeros(333))
    with pytest.raises(ValueError, match="332 labels for 333 rows"):
        score(X, TRUTH[1:])
    with pytest.raises(ValueError, match="NaN at row 332"):
        score(np.r_[X[1:], np.full((1, 7), np.nan)], TRUTH)


@pytest.mark.parametrize("estimator", [None, covey.cluster.AgglomerativeClustering()])
def test_choose_k_finds_the_blobs_and_says_why(estimator):
    choice = covey.choose_k(X, range(1, 8), estimator)
    assert choice.k == choice.estimator.n_clusters == 4
    assert "k = 4 has the highest silhouette" in str(choice)
    assert [entry.k for entry in choice.criteria] == list(range(1, 8))
    assert np.isnan(choice.criteria[0].silhouette)
    assert choice.criteria[0].sse == pytest.approx(X.var(axis=0).sum() * len(X))
    assert choice.criteria[3].silhouette == pytest.approx(
        sklearn.metrics.silhouette_score(X, TRUTH)
    )


def test_choose_k_samples_many_rows():
    rows, truth = make_blobs(20000, 2, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    choice = covey.choose_k(rows, range(2, 5))
    assert choice.k == 3
    assert choice.criteria[1].silhouette == pytest.approx(
        metrics.silhouette_score(rows, truth), abs=0.02
    )


def test_other_spellings_and_arguments_of_a_metric():
    expected = sklearn.metrics.silhouette_score(X, TRUTH)
    assert metrics.silhouette_score(X + 1e9, TRUTH, metric="l2") == pytest.approx(expected)
    assert metrics.silhouette_score(X, TRUTH, squared=True) == pytest.approx(
        sklearn.metrics.silhouette_score(X, TRUTH, metric="sqeuclidean")
    )


@pytest.mark.parametrize("options", [{}, {"sample_size": 333}, {"metric": "manhattan"}])
def test_what_is_masked_is_not_used(options):
    with pytest.raises(ValueError, match="NaN"):
        metrics.silhouette_score(np.ma.masked_less(X, -9), TRUTH, **options)


def test_bad_counts_are_named():
    for size in (-5, 0, 0.5):
        with pytest.raises(ValueError, match=f"sample_size is {size}"):
            metrics.silhouette_score(X, TRUTH, sample_size=size)
    with pytest.raises(ValueError, match="k is 5; expected consecutive values"):
        covey.choose_k(X, 5)
