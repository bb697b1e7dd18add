"""The scores of a partition. The objective is the score."""

from __future__ import annotations

import importlib
from functools import partial

from datasets import distinct_rows
from harness import Contender, Data, Trial
from shapes import Shape

IN_COMMAND = ()
IN_LIBRARY = ("silhouette", "calinski_harabasz", "davies_bouldin")
MODULES = {"covey": "covey.metrics", "scikit-learn": "sklearn.metrics"}


def make_data(shape: Shape) -> Data:
    X = shape.make_rows()
    centers = distinct_rows(X, shape.k)
    return {"X": X, "labels": ((centers**2).sum(axis=1) - 2 * X @ centers.T).argmin(axis=1)}


def trial(operation: str, module: str, data: Data) -> Trial:
    score = getattr(importlib.import_module(module), f"{operation}_score")
    return Trial(lambda: score(data["X"], data["labels"]), float)


def contenders(operation: str, shape: Shape) -> dict[str, Contender]:
    return {library: partial(trial, operation, module) for library, module in MODULES.items()}
