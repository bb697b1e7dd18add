import json
import pickle

import numpy as np
import pytest
import scipy.cluster.hierarchy as scipy_hierarchy
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

from covey import load, save
from covey.cluster import AgglomerativeClustering, cophenet, cut, leaves_list, linkage

METHODS = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
X = np.random.RandomState(0).randn(120, 4) + 3 * (np.arange(120) % 3)[:, None]


def assert_same_partition(a, b):
    assert adjusted_rand_score(a, b) == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(2, 1), (1200, 2), (900, 20), (200, 150)])
def test_gives_scipys_matrix(method, shape):
    rows = np.random.RandomState(1).randn(*shape)
    expected = scipy_hierarchy.linkage(rows, method)
    assert_allclose(linkage(rows, method), expected, rtol=1e-10)
    assert_allclose(linkage(pdist(rows), method), expected, rtol=1e-10)


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize(
    "metric", ["sqeuclidean", "cityblock", "chebyshev", "cosine", "correlation", "seuclidean"]
)
def test_metrics_are_scipys(method, metric):
    rows = np.random.RandomState(2).randn(850, 5)
    expected = scipy_hierarchy.linkage(rows, method, metric)
    assert_allclose(linkage(rows, method, metric), expected, rtol=1e-8)


def test_callable_metric_and_optimal_ordering():
    def metric(a, b):
        return np.abs(a - b).sum()

    expected = scipy_hierarchy.linkage(X[:30], "average", "cityblock", optimal_ordering=True)
    assert_allclose(linkage(X[:30], "average", metric, True), expected)
    assert_allclose(linkage(X[:30], "average", "manhattan", True), expected)


@pytest.mark.parametrize("method", ["average", "centroid"])
def test_reading_a_tree_agrees_with_scipy(method):
    tree = linkage(X, method)
    assert_array_equal(leaves_list(tree), scipy_hierarchy.leaves_list(tree))
    correlation, distances = cophenet(tree, pdist(X))
    assert_array_equal(distances, scipy_hierarchy.cophenet(tree))
    assert correlation == pytest.approx(scipy_hierarchy.cophenet(tree, pdist(X))[0])
    for height in tree[::7, 2]:
        expected = scipy_hierarchy.fcluster(tree, height, "distance")
        assert_same_partition(cut(tree, height=height), expected)
    assert [cut(tree, k).max() + 1 for k in range(1, 121)] == list(range(1, 121))


@pytest.mark.filterwarnings("ignore:the number of connected", "ignore:the connectivity graph")
@pytest.mark.parametrize("method", ["ward", "complete", "average", "single"])
@pytest.mark.parametrize("neighbors", [None, 1, 8])
def test_estimator_agrees_with_scikit_learn(method, neighbors):
    graph = neighbors and kneighbors_graph(X, neighbors)
    cases = [(X, "euclidean")]
    if method != "ward":
        cases += [(X, "manhattan"), (squareform(pdist(X)), "precomputed")]
    for data, metric in cases:
        options = dict(linkage=method, metric=metric, connectivity=graph, compute_distances=True)
        ours = AgglomerativeClustering(5, **options).fit(data)
        theirs = sklearn.cluster.AgglomerativeClustering(5, **options).fit(data)
        assert_same_partition(ours.labels_, theirs.labels_)
        assert_allclose(ours.distances_, theirs.distances_)
        assert_array_equal(ours.children_, np.sort(theirs.children_))
        assert ours.n_connected_components_ == theirs.n_connected_components_
        assert (ours.n_leaves_, ours.n_clusters_) == (120, 5)


def test_a_graph_in_pieces_gives_a_warning():
    model = AgglomerativeClustering(connectivity=lambda rows: np.eye(len(rows)))
    with pytest.warns(UserWarning, match="20 connected components"):
        model.fit(X[:20])


def test_square_distances_passed_as_rows_give_a_warning():
    with pytest.warns(UserWarning, match="squareform"):
        linkage(squareform(pdist(X)))


@pytest.mark.parametrize("values", [X, pdist(X)], ids=["rows", "distances"])
def test_masked_values_are_refused(values):
    with pytest.raises(ValueError, match="NaN"):
        linkage(np.ma.masked_greater(values, 5))


def test_threshold_leaves_a_merge_at_that_height_unmade():
    model = AgglomerativeClustering(None, linkage="single", distance_threshold=2)
    assert model.fit_predict([[0], [1], [3], [4]]).tolist() == [0, 0, 1, 1]
    assert model.n_clusters_ == 2


@pytest.mark.parametrize("metric", ["cosine", "seuclidean", "mahalanobis", pairwise_distances])
def test_training_rows_predict_their_own_labels(metric):
    model = AgglomerativeClustering(6, linkage="average", metric=metric).fit(X)
    assert_array_equal(model.predict(X[:40] + 1e-9), model.labels_[:40])


def test_predicts_from_distances_and_from_its_own_copy():
    rows, new = X.copy(), X + 0.7
    model = AgglomerativeClustering(6, linkage="average").fit(rows)
    rows[:] = 0
    given = AgglomerativeClustering(6, linkage="average", metric="precomputed")
    distances = pairwise_distances(new, X)
    expected = model.labels_[distances.argmin(axis=1)]
    assert_array_equal(model.predict(new), expected)
    assert_array_equal(given.fit(pairwise_distances(X)).predict(distances), expected)


def test_memory_caches_the_tree(tmp_path):
    labels = [AgglomerativeClustering(k, memory=str(tmp_path)).fit_predict(X) for k in (2, 3)]
    assert len(list(tmp_path.rglob("output.pkl"))) == 1
    assert_same_partition(labels[1], AgglomerativeClustering(3).fit_predict(X))


def test_ward_on_a_long_line_needs_no_matrix():
    tree = linkage(np.arange(70000.0)[:, None], "ward")
    # Half the sum of the squared heights is the total sum of squares.
    assert (tree[:, 2] ** 2).sum() / 2 == pytest.approx(70000 * (70000**2 - 1) / 12)


def test_equal_rows_give_a_tree_that_can_be_drawn():
    tree = linkage(np.ones((1500, 2)), "ward")
    assert_array_equal(tree[:, 2], np.zeros(1499))
    assert scipy_hierarchy.dendrogram(tree, no_plot=True)["leaves"] == leaves_list(tree).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 121}, "n_clusters is 121"),
        ({"distance_threshold": 1}, "Exactly one"),
        ({"n_clusters": None, "distance_threshold": -1}, "distance_threshold is -1"),
        ({"linkage": "mean"}, "linkage is 'mean'"),
        ({"metric": "cosine"}, "only with euclidean"),
        ({"metric": "nonsense", "linkage": "single"}, "nonsense"),
        ({"metric": "precomputed", "linkage": "single"}, "120 x 4; expected a square"),
        ({"connectivity": np.eye(3)}, r"shape \(3, 3\)"),
    ],
)
def test_a_bad_parameter_is_named_and_changes_nothing(options, message):
    model = AgglomerativeClustering().fit(X[:9, :2])
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(X)
    assert (model.n_leaves_, model.n_features_in_) == (9, 2)


@pytest.mark.parametrize("metric", ["euclidean", "canberra"])
def test_a_matrix_that_cannot_fit_is_refused_with_the_alternatives(metric):
    with pytest.raises(ValueError, match=r"3725\.3 GiB.*single, ward"):
        linkage(np.arange(1e6)[:, None], "complete", metric)


@pytest.mark.parametrize("options", [{}, {"n_clusters": None, "distance_threshold": 3.0}])
def test_model_files_and_pickles(tmp_path, options):
    model = AgglomerativeClustering(linkage="complete", metric="l1", **options).fit(X)
    save(model, tmp_path / "model.json")
    for copy in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.linkage_matrix_, model.linkage_matrix_)
        assert_array_equal(copy.predict(X + 0.5), model.predict(X + 0.5))
        assert_array_equal(copy.fit_predict(X), model.labels_)


def test_a_typed_model_file_is_read_and_checked(tmp_path):
    fields = {"format_version": 1, "kind": "hierarchy", "linkage": "single", "metric": "euclidean"}
    fields |= {"rows": [[0], [1], [5]], "labels": [0, 0, 1], "merges": [[0, 1, 1, 2], [2, 3, 4, 3]]}
    path = tmp_path / "model.json"
    path.write_text(json.dumps(fields))
    assert load(path).predict([[2.9], [3.1]]).tolist() == [0, 1]
    for change, message in [
        ({"labels": [0, 0, 2]}, "skips cluster 1"),
        ({"merges": [[0, 1, 1, 2], [2, 4, 4, 3]]}, "merge 1 joins node 4"),
    ]:
        path.write_text(json.dumps(fields | change))
        with pytest.raises(ValueError, match=message):
            load(path)


def test_command_line(cli, tmp_path):
    np.savetxt(tmp_path / "x.csv", X, delimiter=",", header="a,b,c,d", comments="")
    expected = AgglomerativeClustering(3, linkage="average").fit(X)
    fit = ("fit", "hierarchy", "x.csv", "--linkage", "average", "--json")
    summary = json.loads(cli(*fit, "-k", 3, "-o", "m.json").stdout)
    sse = sum(((rows := X[expected.labels_ == c]).var(axis=0).sum() * len(rows)) for c in range(3))
    assert summary["sse"] == pytest.approx(sse)
    assert json.loads(cli("score", "m.json", "x.csv", "--json").stdout)["sse"] == summary["sse"]
    predicted = [line.split(",")[-1] for line in cli("predict", "m.json", "x.csv").stdout.split()]
    assert predicted[1:] == list(map(str, expected.labels_))
    assert "average, euclidean" in cli("show", "m.json").stdout
    assert json.loads(cli(*fit, "--height", expected.distances_[-4]).stdout)["k"] == 4
    assert json.loads(cli(*fit, "-k", "3..6").stdout)["k"] == 3
    assert "not both" in cli(*fit, "-k", 2, "--height", 1, status=2).stderr


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_check_estimator():
    check_estimator(AgglomerativeClustering())
