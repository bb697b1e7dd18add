import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import make_blobs

from covey.cluster import BisectingKMeans, KMeans


def sse(X):
    return ((X - X.mean(axis=0)) ** 2).sum()


def best_split(X, rows):
    """Tries every way to split a few rows in two."""
    bits = np.arange(1, 2 ** (len(rows) - 1))[:, None] >> np.arange(len(rows)) & 1
    side = min(bits.astype(bool), key=lambda side: sse(X[rows[side]]) + sse(X[rows[~side]]))
    return [rows[side], rows[~side]]


RULES = {
    "best_split": lambda X, rows: sse(X[rows]) - sum(sse(X[half]) for half in best_split(X, rows)),
    "biggest_inertia": lambda X, rows: sse(X[rows]),
}


@pytest.mark.parametrize("strategy", RULES)
@pytest.mark.parametrize("seed", range(6))
def test_each_split_is_the_one_that_the_naive_rule_makes(strategy, seed):
    X = np.random.default_rng(seed).normal(size=(10, 3))
    clusters = [np.arange(10)]
    for k in range(2, 8):
        splittable = [i for i, rows in enumerate(clusters) if len(rows) > 1]
        chosen = max(splittable, key=lambda i: RULES[strategy](X, clusters[i]))
        clusters += best_split(X, clusters.pop(chosen))
        # With this many starts, each 2-means of ten rows is the best split.
        model = BisectingKMeans(k, bisecting_strategy=strategy, n_init=300, tol=0, random_state=0)
        labels = model.fit_predict(X)
        found = {tuple(np.flatnonzero(labels == c)) for c in range(k)}
        assert found == {tuple(rows) for rows in clusters}


def test_best_split_and_biggest_inertia_can_differ():
    wide = np.random.default_rng(0).normal(size=(200, 20))
    pair = 100 + np.repeat([[0.0], [1.5]], 20, axis=0) * np.ones(20)
    X = np.r_[wide, pair]
    assert len(set(BisectingKMeans(3, random_state=0).fit_predict(X)[200:])) == 2
    by_inertia = BisectingKMeans(3, bisecting_strategy="biggest_inertia", random_state=0)
    assert len(set(by_inertia.fit_predict(X)[200:])) == 1


def test_largest_cluster_passes_over_one_that_cannot_be_split():
    X = np.array([0, 0, 0, 0, 0, 0, 10, 20, 30.0])[:, None]
    model = BisectingKMeans(4, bisecting_strategy="largest_cluster", random_state=0).fit(X)
    assert (len(set(model.labels_)), model.inertia_) == (4, 0)


def test_largest_cluster_splits_the_most_rows():
    X = np.r_[np.linspace(0, 1, 50), 100, 110][:, None]
    model = BisectingKMeans(3, bisecting_strategy="largest_cluster", random_state=0).fit(X)
    assert model.labels_[-1] == model.labels_[-2]


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
def test_the_tree_explains_the_labels(layout):
    X = make_blobs(5000, 4, centers=9, cluster_std=3, random_state=0)[0]
    model = BisectingKMeans(12, random_state=0).fit(layout(X))
    tree = model.tree_
    node = np.zeros(len(X), dtype=int)
    while (inner := tree.labels[node] < 0).any():
        children = tree.children[node[inner]]
        sides = ((X[inner, None] - tree.centers[children]) ** 2).sum(axis=2).argmin(axis=1)
        node[inner] = children[np.arange(len(sides)), sides]
    np.testing.assert_array_equal(model.labels_, tree.labels[node])
    np.testing.assert_array_equal(model.predict(layout(X)), model.labels_)
    leaves = tree.labels >= 0
    np.testing.assert_array_equal(
        tree.weights[leaves], np.bincount(model.labels_)[tree.labels[leaves]]
    )
    assert tree.sse[0] == pytest.approx(sse(X))
    assert tree.sse[leaves].sum() == pytest.approx(model.inertia_)
    assert model.score(layout(X)) == -model.inertia_


def test_refining_lowers_the_sse_and_labels_by_the_nearest_centre():
    X = np.random.default_rng(0).random((2000, 2))
    refined = BisectingKMeans(20, refine=True, random_state=0).fit(X)
    assert refined.inertia_ < 0.95 * BisectingKMeans(20, random_state=0).fit(X).inertia_
    assert refined.inertia_ < 1.01 * KMeans(20, random_state=0).fit(X).inertia_
    np.testing.assert_array_equal(refined.predict(X), refined.transform(X).argmin(axis=1))


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
def test_a_callable_starts_each_split_from_its_own_rows(layout):
    X, seen = np.array([[0.0], [1], [10], [11], [30], [31]]), []

    def extremes(rows, n_clusters, random_state):
        seen.append(rows.shape[0])
        assert n_clusters == 2 and isinstance(random_state, np.random.RandomState)
        return rows[[0, -1]]

    model = BisectingKMeans(3, init=extremes, bisecting_strategy="biggest_inertia").fit(layout(X))
    assert seen == [6, 4]
    assert model.inertia_ == 1.5
    with pytest.raises(ValueError, match="shape of the initial centers"):
        model.set_params(init=lambda rows, k, random_state: rows[:1]).fit(layout(X))
    with pytest.raises(ZeroDivisionError):
        model.set_params(init=lambda rows, k, random_state: 1 / 0).fit(layout(X))
    assert model.inertia_ == 1.5
