"""Data and checks for the tests of the k-means family."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import make_blobs

from covey.cluster import BisectingKMeans, KMeans, MiniBatchKMeans

ESTIMATORS = [KMeans, BisectingKMeans, MiniBatchKMeans]
LAYOUTS = [np.asarray, scipy.sparse.csr_array]


def blobs(n=600, d=5, k=6, spread=2.0, seed=0):
    return make_blobs(n, d, centers=k, cluster_std=spread, random_state=seed)[0]


def squared_distances(X, centers):
    return ((X.astype(float)[:, None] - centers.astype(float)) ** 2).sum(axis=2)


def assert_consistent(model, X):
    distances = squared_distances(X, model.cluster_centers_)
    np.testing.assert_array_equal(model.labels_, distances.argmin(axis=1))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum(), rel=1e-12)
    assert model.score(X) == -model.inertia_
