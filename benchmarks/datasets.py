"""Inputs that several suites share."""

from __future__ import annotations

import gzip
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from harness import Unavailable

FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")


def overlapping(
    groups: int, rows: int, cols: int, dtype: DTypeLike = np.float64, seed: int = 0
) -> NDArray[Any]:
    """Normal rows, each plus one of ``groups`` normal centres; column j over sqrt(j); rotated."""
    rng = np.random.default_rng(seed)
    centers = rng.standard_normal((groups, cols)).astype(dtype)
    X = rng.standard_normal((rows, cols)).astype(dtype, copy=False)
    X += centers[rng.integers(groups, size=rows)]
    rotation = np.linalg.qr(rng.standard_normal((cols, cols)))[0]
    return X @ (rotation / np.sqrt(np.arange(1, cols + 1))[:, None]).astype(dtype)


def documents(topics: int, rows: int, words: int, seed: int = 0) -> Any:
    """CSR rows of length 1 that count 100 words: half by a common Zipf law, half by a topic's."""
    import scipy.sparse

    rng = np.random.default_rng(seed)
    ranks = (words ** rng.random((rows, 100))).astype(np.int64) - 1
    ranks[:, 50:] += rng.integers(words, size=topics)[rng.integers(topics, size=rows), None]
    entries = np.ones(ranks.size), (np.arange(rows).repeat(100), ranks.ravel() % words)
    counts = scipy.sparse.csr_matrix(entries, (rows, words))
    return (
        scipy.sparse.diags(1 / scipy.sparse.linalg.norm(counts, axis=1)) @ counts
    ).sorted_indices()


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


def distinct_rows(X: NDArray[Any], count: int, seed: int = 0) -> NDArray[Any]:
    """``count`` random rows of which no two are equal."""
    drawn = X[np.random.default_rng(seed).permutation(len(X))[: 20 * count]]
    first_seen = np.sort(np.unique(drawn, axis=0, return_index=True)[1])
    return drawn[first_seen[:count]]
