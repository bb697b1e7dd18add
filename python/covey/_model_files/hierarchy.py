"""Model files of hierarchical clustering."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from covey import _core
from covey.cluster import AgglomerativeClustering
from covey.cluster._linkage import native_distance

KINDS = ("hierarchy",)


def to_file(estimator: Any) -> _core.ModelFile | None:
    if not isinstance(estimator, AgglomerativeClustering):
        return None
    check_is_fitted(estimator, "labels_")
    distance = native_distance(estimator.metric)
    if distance is None or estimator._rows is None:
        raise ValueError(
            f"a model file cannot hold metric={estimator.metric!r}, only "
            f"{', '.join(_core.Distance.__members__)}; pickle this estimator instead"
        )
    return _core.hierarchy_to_file(
        _core.Linkage[estimator.linkage],
        distance,
        estimator.linkage_matrix_,
        estimator._rows.astype(np.float64, copy=False),
        estimator.labels_.astype(np.int32),
    )


def from_file(file: _core.ModelFile) -> AgglomerativeClustering:
    linkage, distance, tree, rows, labels = _core.hierarchy_from_file(file)
    estimator = AgglomerativeClustering(linkage=linkage.name, metric=distance.name)
    estimator._set_fitted(tree, labels, rows)
    estimator.n_features_in_ = rows.shape[1]
    # A cut by height is restored with the other recorded parameters, and excludes a count.
    record = json.loads(file.fit_json)
    by_height = isinstance(record, dict) and "distance_threshold" in record.get("parameters", ())
    estimator.n_clusters = None if by_height else estimator.n_clusters_
    return estimator
