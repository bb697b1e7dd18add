import pickle

import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster
from sklearn.datasets import make_blobs

from covey.cluster import KMeans, MiniBatchKMeans

X = make_blobs(6000, 6, centers=15, cluster_std=2, random_state=0)[0]


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_array])
def test_partial_fit_takes_the_peers_steps(layout):
    settings = {"init": X[:5], "n_init": 1, "reassignment_ratio": 0}
    ours, peer = MiniBatchKMeans(5, **settings), sklearn.cluster.MiniBatchKMeans(5, **settings)
    weights = np.random.default_rng(0).random(len(X))
    for rows in np.array_split(np.arange(len(X)), 7):
        ours = pickle.loads(pickle.dumps(ours)).partial_fit(layout(X[rows]), None, weights[rows])
        peer.partial_fit(X[rows], None, weights[rows])
        np.testing.assert_allclose(ours.cluster_centers_, peer.cluster_centers_)
        assert ours.inertia_ == pytest.approx(peer.inertia_)
    assert ours.n_steps_ == 7
    assert ours.cluster_weights_.sum() == pytest.approx(weights.sum())


def test_a_default_fit_comes_close_to_a_full_one():
    model = MiniBatchKMeans(15, random_state=0).fit(X)
    assert model.inertia_ < 1.005 * KMeans(15, random_state=0).fit(X).inertia_
    assert model.summary_.converged
    estimate = MiniBatchKMeans(15, random_state=0, compute_labels=False).fit(X)
    assert not hasattr(estimate, "labels_")
    assert estimate.inertia_ == pytest.approx(model.inertia_, rel=0.05)


def test_without_early_stopping_it_makes_every_pass():
    model = MiniBatchKMeans(3, max_iter=4, batch_size=500, max_no_improvement=None).fit(X)
    assert (model.n_iter_, model.n_steps_, model.summary_.converged) == (4, 48, False)


def test_batches_follow_the_weights():
    rows = np.array([[0.0], [10], [1000]])
    model = MiniBatchKMeans(1, n_init=1, max_no_improvement=None, max_iter=2000, random_state=0)
    assert model.fit(rows, sample_weight=[3, 1, 0]).cluster_centers_ == pytest.approx(2.5, abs=0.2)


def test_a_starved_centre_moves_unless_it_is_needed():
    start = np.r_[X[:3], np.full((1, 6), 1e4)]
    assert MiniBatchKMeans(4, init=start, random_state=0).fit(X).cluster_centers_.max() < 100
    model = MiniBatchKMeans(4, init=start, random_state=0).partial_fit(np.r_[X, start[3:]])
    for batch in np.split(X, 10):
        assert model.partial_fit(batch).cluster_centers_.max() == 1e4


def test_a_bad_batch_leaves_the_model_as_it_was():
    model = MiniBatchKMeans(3, random_state=0).partial_fit(X)
    before = model.cluster_centers_.copy()
    with pytest.raises(ValueError, match="NaN at row 1"):
        model.partial_fit(np.r_[X[:1], np.full((1, 6), np.nan)])
    np.testing.assert_array_equal(model.cluster_centers_, before)
    assert model.partial_fit(X[:1]).n_steps_ == 2
