"""Hierarchical clustering. The objective is the sum of the merge heights."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from datasets import overlapping
from harness import Case, Data, Trial, threads

VECTOR_METHODS = ("single", "ward", "centroid", "median")


def covey_estimator(data: Data) -> Trial:
    from covey.cluster import AgglomerativeClustering

    model = AgglomerativeClustering(20, n_threads=threads(), **data["options"])
    return Trial(lambda: model.fit(data["X"]), lambda fit: fit.distances_.sum())


def covey_condensed(data: Data) -> Trial:
    from covey.cluster import linkage

    method = data["options"]["linkage"]
    return Trial(lambda: linkage(data["X"], method, n_threads=threads()), heights)


def heights(tree: Any) -> float:
    return tree[:, 2].sum()


def fastcluster_on(function: str) -> Callable[[Data], Trial]:
    def contender(data: Data) -> Trial:
        import fastcluster

        build, options = getattr(fastcluster, function), data["options"]
        metric = options.get("metric", "euclidean")
        return Trial(lambda: build(data["X"], options["linkage"], metric), heights)

    return contender


def quitefastmst(data: Data) -> Trial:
    """The spanning tree alone, without the linkage matrix or a cut."""
    from quitefastmst import mst_euclid

    return Trial(lambda: mst_euclid(data["X"]), lambda tree: tree[0].sum())


def scikit_learn(data: Data) -> Trial:
    from sklearn.cluster import AgglomerativeClustering

    model = AgglomerativeClustering(20, compute_distances=True, **data["options"])
    return Trial(lambda: model.fit(data["X"]), lambda fit: fit.distances_.sum())


def on_rows(
    name: str, method: str, rows: int, cols: int, target: float = 3, metric: str = "euclidean"
) -> Case:
    contenders: dict[str, Callable[[Data], Trial]] = {"covey": covey_estimator}
    if rows <= 20_000 and (method not in VECTOR_METHODS or cols > 8):
        contenders["fastcluster"] = fastcluster_on("linkage")
    if rows <= 40_000 and method in VECTOR_METHODS:
        contenders["fastcluster (vector)"] = fastcluster_on("linkage_vector")
    # A3's target is on fastcluster; A3-mst sets the same rows beside quitefastmst.
    if method == "single" and metric == "euclidean" and name != "A3":
        contenders["quitefastmst"] = quitefastmst
    return Case(
        name,
        f"{method} linkage, {metric}; overlapping(20) {rows:,} x {cols}",
        lambda: {
            "X": overlapping(20, rows, cols),
            "options": {"linkage": method, "metric": metric},
        },
        contenders,
        target,
    )


def on_condensed(name: str, method: str, rows: int) -> Case:
    def make_data() -> Data:
        from scipy.spatial.distance import pdist

        return {"X": pdist(overlapping(20, rows, 16)), "options": {"linkage": method}}

    contenders = {"covey": covey_condensed, "fastcluster": fastcluster_on("linkage")}
    return Case(name, f"{method} linkage; distances of {rows:,} rows", make_data, contenders, 3)


def on_graph(name: str, method: str, rows: int) -> Case:
    def make_data() -> Data:
        from sklearn.neighbors import kneighbors_graph

        X = overlapping(20, rows, 3).astype(np.float64)
        return {"X": X, "options": {"linkage": method, "connectivity": kneighbors_graph(X, 10)}}

    contenders = {"covey": covey_estimator, "scikit-learn": scikit_learn}
    return Case(name, f"{method} linkage; 10 neighbours of {rows:,} x 3", make_data, contenders, 3)


CASES = [
    on_rows("A1", "ward", 20_000, 8, target=5),
    on_rows("A2", "average", 10_000, 32, target=4),
    on_rows("A3", "single", 40_000, 3, target=20),
    on_rows("A3-mst", "single", 40_000, 3, target=1),
    on_rows("A-ward-tiny", "ward", 150, 4),
    on_rows("A-ward-wide", "ward", 4_000, 256),
    on_rows("A-single-wide", "single", 8_000, 64),
    on_rows("A-single-manhattan", "single", 20_000, 6, metric="cityblock"),
    on_rows("A-centroid", "centroid", 20_000, 3),
    on_rows("A-median-wide", "median", 5_000, 64),
    on_rows("A-centroid-wide", "centroid", 4_000, 200),
    on_rows("A-complete", "complete", 8_000, 2),
    on_rows("A-average-small", "average", 1_000, 10),
    on_rows("A-weighted-cosine", "weighted", 4_000, 300, metric="cosine"),
    on_condensed("A-given-single", "single", 6_000),
    on_condensed("A-given-average", "average", 6_000),
    on_condensed("A-given-ward", "ward", 6_000),
    on_condensed("A-given-centroid", "centroid", 6_000),
    on_graph("A-graph-ward", "ward", 20_000),
    on_graph("A-graph-average", "average", 20_000),
    on_rows("A-ward-100k", "ward", 100_000, 3),
    on_rows("A-ward-1M", "ward", 1_000_000, 3),
    on_rows("A-single-100k", "single", 100_000, 3),
    on_rows("A-single-1M", "single", 1_000_000, 3),
]
