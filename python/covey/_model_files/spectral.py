"""Model files of spectral clustering."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from covey import _core
from covey.cluster import SpectralClustering

KINDS = ("spectral",)


def to_file(estimator: Any) -> _core.ModelFile | None:
    if not isinstance(estimator, SpectralClustering):
        return None
    check_is_fitted(estimator, "labels_")
    if not isinstance(estimator._rows, np.ndarray):
        raise ValueError(
            "a model file needs dense training rows, not sparse ones or a precomputed matrix; "
            "pickle this estimator instead"
        )
    rows = estimator._rows.astype(np.float64, copy=False)
    return _core.spectral_to_file(estimator.eigenvalues_, rows, estimator.labels_)


def from_file(file: _core.ModelFile) -> SpectralClustering:
    eigenvalues, rows, labels = _core.spectral_from_file(file)
    estimator = SpectralClustering()
    estimator._set_fitted(labels, eigenvalues, rows)
    estimator.n_features_in_ = rows.shape[1]
    estimator.n_clusters = estimator.n_clusters_
    return estimator
