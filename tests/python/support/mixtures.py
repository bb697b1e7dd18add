"""Data, starts and comparisons for the tests of Gaussian mixtures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs

every_kind = pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])

ALT = np.tile([-1.0, 1.0], 50)[:, None]
GROUPS = np.repeat([0, 1], 100)
_normal = np.random.RandomState(0).randn
TWO = np.c_[_normal(200) + 10 * GROUPS, _normal(200)]


def blobs(n=400, d=3, k=3, seed=0, spread=2.0):
    return make_blobs(n, d, centers=k, cluster_std=spread, random_state=seed)[0]


def start(X, k, kind, iterations=8):
    d = X.shape[1]
    ones = {
        "full": np.tile(np.eye(d), (k, 1, 1)),
        "tied": np.eye(d),
        "diag": np.ones((k, d)),
        "spherical": np.ones(k),
    }
    return {
        "n_components": k,
        "covariance_type": kind,
        "weights_init": np.full(k, 1 / k),
        "means_init": np.nan_to_num(X[:k]),
        "precisions_init": ones[kind] / 20,
        "max_iter": iterations,
        "tol": 0,
    }


def assert_same(ours, theirs, names=("weights_", "means_", "covariances_"), tolerance=1e-8):
    for name in names:
        assert np.shape(getattr(ours, name)) == np.shape(getattr(theirs, name)) or "bound" in name
        actual, expected = np.ravel(getattr(ours, name)), np.ravel(getattr(theirs, name))
        assert_allclose(actual, expected, tolerance, tolerance, err_msg=name)


def with_gaps(X, share, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)
