"""K-means; with the option ``method``, "minibatch" or "bisect". The objective is the SSE."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from datasets import distinct_rows
from harness import Contender, Data, Trial, Unavailable, threads
from shapes import Shape

IN_COMMAND = ("fit", "predict", "score", "load", "report")
IN_LIBRARY = (*IN_COMMAND, "iterate", "partial_fit", "seed", "transform", "save")

MODULES = {
    "covey": "covey.cluster",
    "scikit-learn": "sklearn.cluster",
    "scikit-learn-intelex": "sklearnex.cluster",
}
CLASSES = {"kmeans": "KMeans", "minibatch": "MiniBatchKMeans", "bisect": "BisectingKMeans"}


def method(shape: Shape) -> str:
    return shape.options.get("method", "kmeans")


def make_data(shape: Shape) -> Data:
    X = shape.make_rows()
    start = X[: shape.k].toarray() if shape.source == "documents" else distinct_rows(X, shape.k)
    return {"X": X, "start": start, "iterations": shape.options.get("iterations", 10)}


def fit_arguments(operation: str, shape: Shape) -> list[object]:
    return [method(shape), "-k", shape.k]


def nearest_sse(X: Any, centers: NDArray[Any]) -> float:
    """The SSE about each row's nearest centre, in float64."""
    centers = np.asarray(centers, dtype=np.float64)
    norms = np.einsum("ij,ij->i", centers, centers)
    total = 0.0
    for first in range(0, X.shape[0], 2048):
        block = X[first : first + 2048].astype(np.float64)
        squares = block * block if isinstance(block, np.ndarray) else block.multiply(block)
        total += squares.sum() + (norms - 2 * (block @ centers.T)).min(axis=1).sum()
    return total


def labeling(X: Any, centers: NDArray[Any], run: Callable[[], NDArray[Any]]) -> Trial:
    def sse(labels: NDArray[Any]) -> float:
        gaps = X - centers[labels.ravel()]
        return float(np.einsum("ij,ij->", gaps, gaps, dtype=np.float64))

    return Trial(run, sse) if isinstance(X, np.ndarray) else Trial(run)


def estimator(library: str, data: Data, **parameters: Any) -> Any:
    cls = getattr(importlib.import_module(MODULES[library]), CLASSES[method(data["shape"])])
    return cls(data["shape"].k, random_state=0, **parameters)


def fitted(library: str, data: Data) -> Any:
    """With the start as its centres. A tree cannot be given, so each library grows its own."""
    start = data["start"]
    if method(data["shape"]) == "bisect":
        return estimator(library, data).fit(data["X"][: 20 * len(start)])
    # Each row twice, since scikit-learn-intelex hands a fit with k rows to scikit-learn.
    return estimator(library, data, init=start, n_init=1, max_iter=1).fit(start.repeat(2, 0))


def covey_model(data: Data) -> Any:
    return fitted("covey", data)


def through_class(operation: str, library: str, data: Data, **parameters: Any) -> Trial:
    X = data["X"]
    if operation == "iterate":
        parameters |= {"init": data["start"], "n_init": 1, "max_iter": data["iterations"], "tol": 0}
    if operation in ("fit", "iterate"):
        model = estimator(library, data, **parameters)
        return Trial(lambda: model.fit(X), lambda fit: fit.inertia_)
    model = fitted(library, data)
    call = partial(getattr(model, operation), X)
    if operation == "predict":
        return labeling(X, model.cluster_centers_, call)
    if operation == "transform":
        return Trial(call, lambda table: np.square(table.min(axis=1), dtype=np.float64).sum())
    return Trial(call, lambda score: -score) if operation == "score" else Trial(call)


def seeding(module: str, data: Data) -> Trial:
    seed = importlib.import_module(module).kmeans_plusplus
    return Trial(
        lambda: seed(data["X"], data["shape"].k, random_state=0)[0], partial(nearest_sse, data["X"])
    )


def faiss_trial(operation: str, data: Data) -> Trial:
    import faiss

    X, start = data["X"], data["start"]
    if operation == "transform":
        return Trial(lambda: np.sqrt(table := faiss.pairwise_distances(X, start), out=table))
    if operation != "iterate":
        index = faiss.IndexFlatL2(X.shape[1])
        index.add(start)
        if operation == "score":
            return Trial(lambda: index.search(X, 1)[0].sum(dtype=np.float64), float)
        return labeling(X, start, lambda: index.search(X, 1)[1])

    def run() -> NDArray[np.float32]:
        model = faiss.Kmeans(
            X.shape[1],
            len(start),
            niter=data["iterations"],
            max_points_per_centroid=len(X),
            min_points_per_centroid=1,
        )
        model.train(X, init_centroids=start)
        return np.asarray(model.centroids)

    return Trial(run, partial(nearest_sse, X))


def superkmeans_trial(operation: str, data: Data) -> Trial:
    """It takes no start, so it draws its own random rows."""
    from superkmeans import SuperKMeans

    X, start = data["X"], data["start"]
    make = partial(SuperKMeans, len(start), X.shape[1], hierarchical=False, n_threads=threads())
    if operation == "predict":
        return labeling(X, start, partial(make().assign, X, start))
    settings = {"iters": data["iterations"], "early_termination": False}
    settings |= {"sampling_fraction": 1.0, "max_points_per_cluster": len(X)}
    return Trial(lambda: make(**settings).train(X), partial(nearest_sse, X))


def elkan(data: Data) -> Trial:
    if data["shape"].rows * data["shape"].k > 5e8:
        raise Unavailable("its n x k bounds take gigabytes")
    return through_class("iterate", "scikit-learn", data, algorithm="elkan")


def contenders(operation: str, shape: Shape) -> dict[str, Contender]:
    if operation == "seed":
        modules = MODULES | {"scikit-learn-intelex": "onedal.cluster"}
        return {library: partial(seeding, module) for library, module in modules.items()}
    flat = method(shape) == "kmeans"
    libraries = MODULES if flat else ("covey", "scikit-learn")
    found: dict[str, Contender] = {
        library: partial(through_class, operation, library) for library in libraries
    }
    if flat and operation == "iterate":
        found["scikit-learn Elkan"] = elkan
    if flat and shape.dtype == "float32" and operation != "fit":
        found["faiss"] = partial(faiss_trial, operation)
        if operation in ("iterate", "predict"):
            found["superkmeans"] = partial(superkmeans_trial, operation)
    return found
