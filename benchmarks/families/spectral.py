"""Spectral clustering. The objective is the normalised cut on the contender's own affinities.

The option ``affinity`` is covey's; scikit-learn's nearest neighbours stand in for "self_tuning".
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from families.hierarchy import nearest_row
from harness import Contender, Data, Trial, threads
from shapes import Shape

IN_COMMAND = ("fit", "predict", "load", "report")
IN_LIBRARY = (*IN_COMMAND, "save")

#: ARPACK factorises the graph, which takes minutes beyond these rows unless the data is flat.
MOST_FOR_ARPACK = 3_000
MOST_FOR_PEERS = 100_000


def make_data(shape: Shape) -> Data:
    return {"X": shape.make_rows()}


def fit_arguments(operation: str, shape: Shape) -> list[object]:
    return ["spectral", "-k", shape.k, "--affinity", shape.options["affinity"]]


def normalized_cut(fit: Any) -> float:
    members = np.eye(fit.labels_.max() + 1)[fit.labels_]
    between = members.T @ (fit.affinity_matrix_ @ members)
    volumes = between.sum(axis=1) - members.T @ fit.affinity_matrix_.diagonal()
    return ((between.sum(axis=1) - between.diagonal()) / volumes).sum()


def estimator(shape: Shape) -> Any:
    from covey.cluster import SpectralClustering

    return SpectralClustering(shape.k, random_state=0, **shape.options)


def covey_model(data: Data) -> Any:
    return estimator(data["shape"]).fit(data["X"])


def scikit_learn(solver: str, data: Data) -> Trial:
    from sklearn.cluster import SpectralClustering

    shape = data["shape"]
    affinity = shape.options["affinity"].replace("self_tuning", "nearest_neighbors")
    model = SpectralClustering(
        shape.k, affinity=affinity, eigen_solver=solver, random_state=0, n_jobs=threads()
    )
    return Trial(partial(model.fit, data["X"]), normalized_cut)


def contenders(operation: str, shape: Shape) -> dict[str, Contender]:
    if operation == "predict":
        return {
            "covey": lambda data: Trial(partial(covey_model(data).predict, data["X"])),
            "scikit-learn": lambda data: nearest_row(covey_model(data).labels_, data),
        }
    found: dict[str, Contender] = {
        "covey": lambda data: Trial(partial(estimator(shape).fit, data["X"]), normalized_cut)
    }
    flat = shape.cols <= 2 and shape.options["affinity"] != "rbf"
    if shape.rows <= (MOST_FOR_PEERS if flat else MOST_FOR_ARPACK):
        found["scikit-learn"] = partial(scikit_learn, "arpack")
    if shape.rows <= (MOST_FOR_ARPACK if flat else MOST_FOR_PEERS):
        found["scikit-learn LOBPCG"] = partial(scikit_learn, "lobpcg")
    return found
