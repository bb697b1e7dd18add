import json
import pickle

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import laplacian
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

from covey import load, save
from covey.cluster import SpectralClustering
from support import col

X, Y = make_blobs(240, centers=[[0, 0], [4, 0], [2, 4]], cluster_std=0.9, random_state=0)


def dense(matrix):
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


@pytest.mark.parametrize("assign_labels", ["kmeans", "discretize", "cluster_qr"])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (X, {"gamma": 0.5}),
        (X, {"affinity": "rbf"}),
        (scipy.sparse.csr_array(X), {"affinity": "rbf"}),
        (X, {"affinity": "nearest_neighbors", "n_neighbors": 12}),
        (scipy.sparse.csr_array(X), {"affinity": "nearest_neighbors"}),
        (X, {"affinity": "laplacian", "gamma": 2}),
        (
            X[:60],
            {"affinity": lambda a, b, p: np.exp(-p * abs(a - b).max()), "kernel_params": {"p": 3}},
        ),
        (np.exp(-pairwise_distances(X)), {"affinity": "precomputed"}),
        (scipy.sparse.coo_array(pairwise_distances(X) < 2), {"affinity": "precomputed"}),
        (pairwise_distances(X), {"affinity": "precomputed_nearest_neighbors"}),
        (kneighbors_graph(X, 15, mode="distance"), {"affinity": "precomputed_nearest_neighbors"}),
    ],
)
def test_options_mean_what_they_do_in_scikit_learn(data, options, assign_labels):
    options = {"assign_labels": assign_labels, "random_state": 0, "n_init": 10, **options}
    ours = SpectralClustering(3, **options).fit(data)
    theirs = sklearn.cluster.SpectralClustering(3, **options).fit(data)
    weights = dense(theirs.affinity_matrix_)
    assert_allclose(dense(ours.affinity_matrix_), weights, atol=1e-12)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) > 0.98
    expected = scipy.linalg.eigvalsh(laplacian(weights, normed=True), subset_by_index=[0, 2])
    assert_allclose(ours.eigenvalues_, expected, rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("options", [{"affinity": "nearest_neighbors"}, {"gamma": 2.0}])
def test_the_cut_is_reported_and_is_lower_than_plain_kmeans_gives(options):
    data = np.random.RandomState(0).randn(600, 3)
    model = SpectralClustering(5, random_state=0, **options).fit(data)
    weights = dense(model.affinity_matrix_) * (1 - np.eye(600))
    masks = [model.labels_ == c for c in range(5)]
    cut = sum(weights[mask][:, ~mask].sum() / weights[mask].sum() for mask in masks)
    assert model.summary_.normalized_cut == pytest.approx(cut)
    assert cut < model.set_params(n_init=10).fit(data).summary_.normalized_cut


@pytest.mark.parametrize("rows", [300, 30000])
def test_the_default_separates_noisy_moons(rows):
    data, truth = make_moons(rows, noise=0.07, random_state=3)
    model = SpectralClustering(2, random_state=0).fit(data * 1e-5)
    assert adjusted_rand_score(model.labels_, truth) > 0.98
    assert model.affinity_matrix_.nnz < 21 * rows


def test_the_default_is_not_led_off_by_outliers_or_by_unequal_densities():
    rng = np.random.RandomState(0)
    truth = np.repeat([0, 1, 2], [800, 800, 80])
    spreads, centers = np.array([0.1, 0.1, 3]), np.array([[0, 0], [0.7, 0], [20, 0]])
    data = rng.randn(len(truth), 2) * spreads[truth, None] + centers[truth]
    outliers = [[1e3, 1e3], [1e3, 1e3 + 1], [-1e6, 0]]
    labels = SpectralClustering(3, random_state=0).fit_predict(np.vstack([data, outliers]))
    assert adjusted_rand_score(labels[:-3], truth) > 0.99


def test_the_default_takes_very_sparse_rows():
    rng = np.random.RandomState(0)
    truth = np.arange(300) % 3
    words = rng.randint(60, size=(300, 20)) + 50 * truth[:, None]
    entries = (np.ones(6000), (np.repeat(np.arange(300), 20), words.ravel() * 10**6))
    counts = scipy.sparse.csr_array(entries, shape=(300, 2 * 10**8))
    model = SpectralClustering(3, random_state=0).fit(counts)
    assert_array_equal(model.labels_, truth)
    assert_array_equal(model.predict(counts[:9]), truth[:9])


@pytest.mark.parametrize("options", [{}, {"affinity": "rbf"}])
def test_an_offset_changes_nothing(options):
    labels = SpectralClustering(2, **options).fit_predict(col(0, 1, 2, 10, 11, 12) + 1e10)
    assert labels.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("k", [2, 5, 9])
def test_the_eigengap_finds_the_count(k):
    centers = 7 * np.array([divmod(c, 3) for c in range(k)])
    data, _ = make_blobs(150 * k, centers=centers, random_state=0)
    assert SpectralClustering("auto", random_state=0).fit(data).n_clusters_ == k


def test_warnings():
    three_groups = col(*range(5), *range(50, 55), *range(100, 105))
    with pytest.warns(UserWarning, match="3 connected components.*raise n_neighbors"):
        SpectralClustering(2, affinity="nearest_neighbors", n_neighbors=3).fit(three_groups)
    for lopsided in (np.triu(np.ones((5, 5))), scipy.sparse.csr_array(np.eye(5, k=1))):
        with pytest.warns(UserWarning, match="not symmetric"):
            SpectralClustering(2, affinity="precomputed").fit(lopsided)
    with pytest.warns(ConvergenceWarning, match="not converged"):
        assert not SpectralClustering(3, max_iter=1).fit(X).summary_.converged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"affinity": "linear"}, "negative affinity -5 between rows 0 and 2"),
        ({"affinity": "near"}, "affinity is 'near'"),
        ({"affinity": "precomputed"}, "expected a square"),
        ({"n_clusters": 6}, "n_clusters is 6"),
        ({"n_components": 0}, "n_components is 0"),
        ({"n_neighbors": 0}, "n_neighbors is 0"),
        ({"eigen_solver": "eig"}, "eigen_solver is 'eig'"),
        ({"assign_labels": "qr"}, "assign_labels is 'qr'"),
    ],
)
def test_a_bad_parameter_is_named_and_changes_nothing(options, message):
    model = SpectralClustering(2).fit(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(col(-5, -4, 1, 2, 3))
    assert (len(model.labels_), model.n_features_in_) == (240, 2)


def test_predicts_from_the_nearest_training_row():
    new = X[:50] + 0.8
    distances = pairwise_distances(new, X)
    near = scipy.sparse.csr_array(distances * (distances < 3))
    for affinity, train, asked in [
        ("auto", X, new),
        ("precomputed", np.exp(-pairwise_distances(X)), np.exp(-distances)),
        ("precomputed_nearest_neighbors", pairwise_distances(X), distances),
        ("precomputed_nearest_neighbors", pairwise_distances(X), near),
    ]:
        model = SpectralClustering(3, affinity=affinity).fit(train)
        assert_array_equal(model.predict(asked), model.labels_[distances.argmin(axis=1)])
    with pytest.raises(ValueError, match="row 0 of X is linked to no training row"):
        model.predict(scipy.sparse.csr_array((1, 240)))


def test_model_files_and_pickles(tmp_path):
    model = SpectralClustering(3, random_state=1).fit(X)
    save(model, tmp_path / "model.json")
    for copy in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        assert_array_equal(copy.eigenvalues_, model.eigenvalues_)
        assert_array_equal(copy.predict(X + 0.5), model.predict(X + 0.5))
    with pytest.raises(ValueError, match="pickle"):
        save(SpectralClustering(2, affinity="precomputed").fit(np.ones((4, 4))), tmp_path / "m")


def test_command_line(cli, tmp_path):
    data, truth = make_moons(400, noise=0.05, random_state=0)
    np.savetxt(tmp_path / "x.csv", data, delimiter=",", header="a,b", comments="")
    summary = json.loads(cli("fit", "spectral", "x.csv", "-o", "m.json", "--json").stdout)
    assert (summary["k"], summary["converged"]) == (2, True)
    predicted = [line.split(",")[-1] for line in cli("predict", "m.json", "x.csv").stdout.split()]
    assert adjusted_rand_score(predicted[1:], truth) == 1
    assert "Eigenvalues" in cli("show", "m.json").stdout
    cli("fit", "spectral", "x.csv", "-k", 3, "--gamma", 30, "-o", "m.json")
    expected = SpectralClustering(3, gamma=30, random_state=0).fit_predict(data)
    assert_array_equal(load(tmp_path / "m.json").labels_, expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning", "ignore:only 1 distinct")
def test_check_estimator():
    check_estimator(SpectralClustering())
