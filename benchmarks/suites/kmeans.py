"""K-means and its relatives on fixed inputs."""

from __future__ import annotations

import gzip
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from datasets import distinct_rows, overlapping
from harness import Case, Data, Trial, Unavailable
from kmeans_peers import DEFAULT_FIT, LLOYD, PREDICT, SEEDING, Contender, estimator

FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")


def china() -> NDArray[np.float32]:
    from sklearn.datasets import load_sample_image

    return load_sample_image("china.jpg").reshape(-1, 3).astype(np.float32) / 255


def fashion() -> NDArray[np.float32]:
    if not FASHION.exists():
        raise Unavailable("needs Debian's dataset-fashion-mnist")
    pixels = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
    return np.divide(pixels.reshape(-1, 784), 255, dtype=np.float32)


def iris() -> NDArray[np.float64]:
    from sklearn.datasets import load_iris

    return load_iris().data


def documents(rows: int, words: int, topics: int) -> scipy.sparse.csr_matrix:
    """Unit-length counts of 100 words a row: half by a common Zipf law, half by a topic's."""
    rng = np.random.default_rng(0)
    ranks = (words ** rng.random((rows, 100))).astype(np.int64) - 1
    ranks[:, 50:] += rng.integers(words, size=topics)[rng.integers(topics, size=rows), None]
    entries = np.ones(ranks.size), (np.arange(rows).repeat(100), ranks.ravel() % words)
    counts = scipy.sparse.csr_matrix(entries, (rows, words))
    return scipy.sparse.diags(1 / scipy.sparse.linalg.norm(counts, axis=1)) @ counts


def started(rows: Callable[[], Any], k: int, iterations: int = 20) -> Callable[[], Data]:
    def make() -> Data:
        X = rows()
        start = X[:k].toarray() if scipy.sparse.issparse(X) else distinct_rows(X, k)
        return {"X": X, "k": k, "start": start, "iterations": iterations}

    return make


def unstarted(rows: Callable[[], Any], k: int) -> Callable[[], Data]:
    return lambda: {"X": rows(), "k": k}


def beside_scikit_learn(name: str) -> dict[str, Contender]:
    return {library: estimator(library, name) for library in ("covey", "scikit-learn")}


def silhouette(module: str) -> Contender:
    def contender(data: Data) -> Trial:
        score = importlib.import_module(module).silhouette_score
        labels = np.arange(len(data["X"])) % data["k"]
        return Trial(lambda: score(data["X"], labels), float)

    return contender


def mid() -> NDArray[np.float32]:
    return overlapping(100, 300_000, 39, np.float32)


def wide() -> NDArray[np.float32]:
    return overlapping(2000, 100_000, 768, np.float32)


def text() -> scipy.sparse.csr_matrix:
    return documents(30_000, 30_000, 20)


SILHOUETTE = {"covey": silhouette("covey.metrics"), "scikit-learn": silhouette("sklearn.metrics")}

CASES = [
    Case("K1", "20 iterations; china.jpg, 273k x 3 f32, k=64", started(china, 64), LLOYD, 6),
    Case(
        "K2",
        "20 iterations; 1M x 16 f64, k=8",
        started(lambda: overlapping(8, 1_000_000, 16), 8),
        LLOYD,
        3,
    ),
    Case("K3", "20 iterations; 300k x 39 f32, k=256", started(mid, 256), LLOYD, 2.5),
    Case("K4", "20 iterations; Fashion-MNIST, 60k x 784 f32, k=10", started(fashion, 10), LLOYD, 4),
    Case("K5", "20 iterations; Fashion-MNIST, k=256", started(fashion, 256), LLOYD, 5),
    Case("K6", "10 iterations; 100k x 768 f32, k=1024", started(wide, 1024, 10), LLOYD, 2.5),
    Case("K7", "default fit; iris, k=3", unstarted(iris, 3), DEFAULT_FIT),
    Case(
        "K8",
        "default fit; 100k x 64 f64, k=100",
        unstarted(lambda: overlapping(100, 100_000, 64), 100),
        DEFAULT_FIT,
    ),
    Case(
        "B1",
        "default bisecting fit; 200k x 32 f64, k=64",
        unstarted(lambda: overlapping(64, 200_000, 32), 64),
        beside_scikit_learn("BisectingKMeans"),
    ),
    Case("predict1", "predict; china.jpg, k=64", started(china, 64), PREDICT),
    Case("predict2", "predict; 300k x 39 f32, k=256", started(mid, 256), PREDICT),
    Case("predict3", "predict; Fashion-MNIST, k=10", started(fashion, 10), PREDICT),
    Case("predict4", "predict; 100k x 768 f32, k=1024", started(wide, 1024), PREDICT),
    Case("seed1", "k-means++; china.jpg, k=64", unstarted(china, 64), SEEDING),
    Case("seed2", "k-means++; 300k x 39 f32, k=256", unstarted(mid, 256), SEEDING),
    Case("seed3", "k-means++; Fashion-MNIST, k=10", unstarted(fashion, 10), SEEDING),
    Case(
        "batch1",
        "default mini-batch fit; china.jpg, k=64",
        unstarted(china, 64),
        beside_scikit_learn("MiniBatchKMeans"),
    ),
    Case(
        "batch2",
        "default mini-batch fit; 300k x 39 f32, k=256",
        unstarted(mid, 256),
        beside_scikit_learn("MiniBatchKMeans"),
    ),
    Case(
        "batch3",
        "default mini-batch fit; Fashion-MNIST, k=10",
        unstarted(fashion, 10),
        beside_scikit_learn("MiniBatchKMeans"),
    ),
    Case("sparse1", "20 iterations; CSR 30k x 30k, k=20", started(text, 20), DEFAULT_FIT),
    Case("sparse2", "default fit; the same", unstarted(text, 20), DEFAULT_FIT),
    Case(
        "sparse3",
        "default bisecting fit; the same",
        unstarted(text, 20),
        beside_scikit_learn("BisectingKMeans"),
    ),
    Case(
        "sparse4",
        "default mini-batch fit; the same",
        unstarted(text, 20),
        beside_scikit_learn("MiniBatchKMeans"),
    ),
    Case(
        "silhouette1",
        "silhouette; 20k x 8 f64",
        unstarted(lambda: overlapping(10, 20_000, 8), 10),
        SILHOUETTE,
        5,
    ),
    Case(
        "silhouette2",
        "silhouette; 10k x 128 f32",
        unstarted(lambda: overlapping(10, 10_000, 128, np.float32), 10),
        SILHOUETTE,
        5,
    ),
]
