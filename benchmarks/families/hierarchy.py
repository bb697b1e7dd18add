"""Hierarchical clustering. The objective is the sum of the merge heights.

"linkage" is the bare tree, and "fit" the tree and a cut. Besides ``linkage`` and ``metric``, the
options are ``given``, for condensed distances, and ``neighbors``, for a connectivity graph.
"""

from __future__ import annotations

import importlib
from functools import partial
from typing import Any

import numpy as np

from harness import Contender, Data, Trial
from shapes import Shape

IN_COMMAND = ("fit", "predict", "load", "report")
IN_LIBRARY = (*IN_COMMAND, "linkage", "save")

VECTOR_METHODS = ("single", "ward", "centroid", "median")
#: Beyond these rows fastcluster's two functions take many seconds, or gigabytes.
MOST_FOR_MATRIX = 20_000
MOST_FOR_VECTORS = 40_000
#: Beyond these rows scikit-learn, which calls SciPy, is well behind fastcluster.
MOST_FOR_SCIKIT_LEARN = 2_000


def make_data(shape: Shape) -> Data:
    X, options = shape.make_rows(), shape.options
    settings = {"linkage": options["linkage"], "metric": options.get("metric", "euclidean")}
    if "neighbors" in options:
        from sklearn.neighbors import kneighbors_graph

        settings["connectivity"] = kneighbors_graph(X, options["neighbors"])
    if "given" in options:
        from scipy.spatial.distance import pdist

        X = pdist(X)
    return {"X": X, "settings": settings}


def fit_arguments(operation: str, shape: Shape) -> list[object]:
    options = ["--metric", shape.options.get("metric", "euclidean")]
    return ["hierarchy", "-k", shape.k, "--linkage", shape.options["linkage"], *options]


def heights(tree: Any) -> float:
    return tree[:, 2].sum()


def estimator(module: str, data: Data) -> Any:
    cls = importlib.import_module(module).AgglomerativeClustering
    return cls(data["shape"].k, compute_distances=True, **data["settings"])


def covey_model(data: Data) -> Any:
    return estimator("covey.cluster", data).fit(data["X"])


def through_class(module: str, data: Data) -> Trial:
    return Trial(partial(estimator(module, data).fit, data["X"]), lambda fit: fit.distances_.sum())


def through_function(operation: str, module: str, function: str, data: Data) -> Trial:
    from scipy.cluster.hierarchy import fcluster

    build, settings = getattr(importlib.import_module(module), function), data["settings"]

    def run() -> Any:
        tree = build(data["X"], settings["linkage"], settings["metric"])
        if operation == "fit":
            fcluster(tree, data["shape"].k, "maxclust")
        return tree

    return Trial(run, heights)


def quitefastmst(data: Data) -> Trial:
    """The spanning tree alone, without the linkage matrix or a cut."""
    from quitefastmst import mst_euclid

    return Trial(lambda: mst_euclid(data["X"]), lambda tree: tree[0].sum())


def nearest_row(labels: Any, data: Data) -> Trial:
    """What a scikit-learn user does for a clustering that cannot predict."""
    from sklearn.neighbors import KNeighborsClassifier

    classifier = KNeighborsClassifier(1).fit(data["X"], labels)
    return Trial(partial(classifier.predict, data["X"]))


def reading(operation: str, library: str, data: Data) -> Trial:
    import scipy.cluster.hierarchy as scipy

    import covey.cluster as own

    tree, k = covey_model(data).linkage_matrix_, data["shape"].k
    if operation == "cophenet":
        return Trial(partial((own if library == "covey" else scipy).cophenet, tree), np.sum)
    if library == "covey":
        return Trial(partial(own.cut, tree, k), lambda labels: len(set(labels)))
    return Trial(partial(scipy.fcluster, tree, k, "maxclust"), lambda labels: len(set(labels)))


def contenders(operation: str, shape: Shape) -> dict[str, Contender]:
    if operation in ("cut", "cophenet"):
        return {library: partial(reading, operation, library) for library in ("covey", "SciPy")}
    if operation == "predict":
        return {
            "covey": lambda data: Trial(partial(covey_model(data).predict, data["X"])),
            "scikit-learn": lambda data: nearest_row(covey_model(data).labels_, data),
        }
    method, given = shape.options["linkage"], "given" in shape.options
    found: dict[str, Contender] = {"covey": partial(through_class, "covey.cluster")}
    if operation == "linkage":
        found["covey"] = partial(through_function, operation, "covey.cluster", "linkage")
    elif "neighbors" in shape.options or shape.rows <= MOST_FOR_SCIKIT_LEARN:
        found["scikit-learn"] = partial(through_class, "sklearn.cluster")
    if "neighbors" in shape.options:
        return found
    fastcluster = partial(through_function, operation, "fastcluster")
    has_vectors = method in VECTOR_METHODS and not given
    if shape.rows <= MOST_FOR_MATRIX and (not has_vectors or shape.cols > 8 or shape.rows < 1000):
        found["fastcluster"] = partial(fastcluster, "linkage")
    if shape.rows <= MOST_FOR_VECTORS and has_vectors and (shape.cols < 64 or method == "single"):
        found["fastcluster (vector)"] = partial(fastcluster, "linkage_vector")
    if (
        method == "single"
        and operation == "linkage"
        and not given
        and "metric" not in shape.options
    ):
        found["quitefastmst"] = quitefastmst
    return found
