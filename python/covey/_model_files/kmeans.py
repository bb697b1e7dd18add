from __future__ import annotations

from typing import Any

import numpy as np

from covey import _core
from covey.cluster import BisectingKMeans, KMeans, MiniBatchKMeans

KINDS = ("kmeans", "bisect")

_DOUBLE = np.dtype(np.float64)


def to_file(estimator: Any) -> _core.ModelFile | None:
    if isinstance(estimator, MiniBatchKMeans):
        return _core.kmeans_file(estimator._state())
    if isinstance(estimator, BisectingKMeans):
        return _core.kmeans_file(estimator._model())
    if isinstance(estimator, KMeans):
        return _core.kmeans_file(estimator._flat_model())
    return None


def from_file(file: _core.ModelFile) -> Any:
    estimator: Any
    if file.kind == "bisect":
        tree = _core.bisecting_model(file)
        estimator, flat = BisectingKMeans(refine=tree.refined), tree.flat
        estimator._set_model(tree, _DOUBLE)
    elif state := _core.minibatch_state(file):
        estimator, flat = MiniBatchKMeans(), state.model
        estimator._set_state(state, _DOUBLE)
    else:
        estimator, flat = KMeans(), _core.kmeans_model(file)
        estimator.cluster_centers_ = flat.centers
    estimator.n_clusters, estimator.n_features_in_ = estimator.cluster_centers_.shape
    estimator.metric = flat.metric.name
    return estimator
