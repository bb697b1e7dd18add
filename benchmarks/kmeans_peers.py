"""The contenders of the k-means suites. Each is given the same rows, start and iterations."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from harness import Data, Trial, Unavailable, threads

Contender = Callable[[Data], Trial]

MODULES = {
    "covey": "covey.cluster",
    "scikit-learn": "sklearn.cluster",
    "scikit-learn-intelex": "sklearnex.cluster",
}


def nearest_sse(X: Any, centers: NDArray[Any]) -> float:
    """The SSE about each row's nearest centre, in float64."""
    centers = np.asarray(centers, dtype=np.float64)
    norms = np.einsum("ij,ij->i", centers, centers)
    total = 0.0
    for first in range(0, X.shape[0], 2048):
        block = X[first : first + 2048].astype(np.float64)
        squares = block.multiply(block) if scipy.sparse.issparse(block) else block * block
        total += squares.sum() + (norms - 2 * (block @ centers.T)).min(axis=1).sum()
    return total


def estimator(library: str, name: str = "KMeans", **parameters: Any) -> Contender:
    """A whole fit with ``data["k"]`` clusters, judged by the SSE that it reports."""

    def contender(data: Data) -> Trial:
        model = getattr(importlib.import_module(MODULES[library]), name)
        settings = {"random_state": 0} | parameters
        if "start" in data:
            settings |= {
                "init": data["start"],
                "n_init": 1,
                "max_iter": data["iterations"],
                "tol": 0,
            }
        if settings.get("algorithm") == "elkan" and data["X"].shape[0] * data["k"] > 5e8:
            raise Unavailable("its n x k bounds take gigabytes")
        return Trial(lambda: model(data["k"], **settings).fit(data["X"]), lambda fit: fit.inertia_)

    return contender


def float32_rows(data: Data) -> NDArray[np.float32]:
    if data["X"].dtype != np.float32:
        raise Unavailable("float32 only")
    return data["X"]


def faiss_lloyd(data: Data) -> Trial:
    import faiss

    X = float32_rows(data)

    def run() -> NDArray[np.float32]:
        model = faiss.Kmeans(
            X.shape[1],
            data["k"],
            niter=data["iterations"],
            max_points_per_centroid=len(X),
            min_points_per_centroid=1,
        )
        model.train(X, init_centroids=data["start"])
        return np.asarray(model.centroids)

    return Trial(run, lambda centers: nearest_sse(X, centers))


def superkmeans_lloyd(data: Data) -> Trial:
    """It takes no start, so it draws its own random rows."""
    from superkmeans import SuperKMeans

    X = float32_rows(data)

    def run() -> NDArray[np.float32]:
        return SuperKMeans(
            data["k"],
            X.shape[1],
            hierarchical=False,
            iters=data["iterations"],
            sampling_fraction=1.0,
            max_points_per_cluster=len(X),
            early_termination=False,
            n_threads=threads(),
        ).train(X)

    return Trial(run, lambda centers: nearest_sse(X, centers))


LLOYD: dict[str, Contender] = {
    "covey": estimator("covey"),
    "scikit-learn": estimator("scikit-learn"),
    "scikit-learn Elkan": estimator("scikit-learn", algorithm="elkan"),
    "scikit-learn-intelex": estimator("scikit-learn-intelex"),
    "faiss": faiss_lloyd,
    "superkmeans": superkmeans_lloyd,
}

DEFAULT_FIT = {library: estimator(library) for library in MODULES}


def labeling(data: Data, run: Callable[[], NDArray[Any]]) -> Trial:
    def sse(labels: NDArray[Any]) -> float:
        gaps = data["X"] - data["start"][labels.ravel()]
        return float(np.einsum("ij,ij->", gaps, gaps, dtype=np.float64))

    return Trial(run, sse)


def estimator_predict(library: str) -> Contender:
    def contender(data: Data) -> Trial:
        centers = data["start"]
        model = importlib.import_module(MODULES[library]).KMeans
        # Each row twice, since scikit-learn-intelex hands a fit with k rows to scikit-learn.
        fitted = model(len(centers), init=centers, n_init=1, max_iter=1).fit(centers.repeat(2, 0))
        return labeling(data, lambda: fitted.predict(data["X"]))

    return contender


def faiss_predict(data: Data) -> Trial:
    import faiss

    X = float32_rows(data)
    index = faiss.IndexFlatL2(X.shape[1])
    index.add(data["start"])
    return labeling(data, lambda: index.search(X, 1)[1])


def superkmeans_predict(data: Data) -> Trial:
    from superkmeans import SuperKMeans

    X = float32_rows(data)
    model = SuperKMeans(data["k"], X.shape[1], hierarchical=False, n_threads=threads())
    return labeling(data, lambda: model.assign(X, data["start"]))


PREDICT = {library: estimator_predict(library) for library in MODULES} | {
    "faiss": faiss_predict,
    "superkmeans": superkmeans_predict,
}


def seeding(library: str) -> Contender:
    def contender(data: Data) -> Trial:
        seed = importlib.import_module(MODULES[library]).kmeans_plusplus
        return Trial(
            lambda: seed(data["X"], data["k"], random_state=0)[0],
            lambda centers: nearest_sse(data["X"], centers),
        )

    return contender


def intelex_seeding(data: Data) -> Trial:
    from onedal.cluster import kmeans_plusplus

    return Trial(
        lambda: kmeans_plusplus(data["X"], data["k"], random_state=0)[0],
        lambda centers: nearest_sse(data["X"], centers),
    )


SEEDING = {
    "covey": seeding("covey"),
    "scikit-learn": seeding("scikit-learn"),
    "scikit-learn-intelex": intelex_seeding,
}
