"""Spectral clustering. The objective is the normalised cut on the contender's own affinities."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from datasets import overlapping
from harness import Case, Data, Trial, threads


def normalized_cut(fit: Any) -> float:
    members = np.eye(fit.labels_.max() + 1)[fit.labels_]
    between = members.T @ (fit.affinity_matrix_ @ members)
    volumes = between.sum(axis=1) - members.T @ fit.affinity_matrix_.diagonal()
    return ((between.sum(axis=1) - between.diagonal()) / volumes).sum()


def covey(data: Data) -> Trial:
    from covey.cluster import SpectralClustering

    model = SpectralClustering(random_state=0, n_threads=threads(), **data["options"])
    return Trial(lambda: model.fit(data["X"]), normalized_cut)


def scikit_learn(solver: str) -> Callable[[Data], Trial]:
    def contender(data: Data) -> Trial:
        from sklearn.cluster import SpectralClustering

        model = SpectralClustering(
            eigen_solver=solver, random_state=0, n_jobs=threads(), **data["options"]
        )
        return Trial(lambda: model.fit(data["X"]), normalized_cut)

    return contender


def case(
    name: str, rows: int, cols: int, solvers: list[str], target: float = 3, **options: Any
) -> Case:
    """``solvers`` leaves out those that take minutes on the shape."""
    options.setdefault("n_clusters", 10)
    settings = ", ".join(f"{key}={value}" for key, value in options.items())
    return Case(
        name,
        f"{settings}; overlapping(10) {rows:,} x {cols}",
        lambda: {"X": overlapping(10, rows, cols), "options": options},
        {"covey": covey} | {f"scikit-learn {solver}": scikit_learn(solver) for solver in solvers},
        target,
    )


BOTH = ["arpack", "lobpcg"]
NEAR = "nearest_neighbors"

CASES = [
    case("S1", 20_000, 8, ["lobpcg"], target=4, affinity=NEAR),
    case("S-tiny", 150, 4, BOTH, affinity=NEAR, n_clusters=3),
    case("S-small", 1_000, 2, BOTH, affinity=NEAR, n_clusters=4),
    case("S-flat", 50_000, 2, ["arpack"], affinity=NEAR),
    case("S-wide", 10_000, 256, ["lobpcg"], affinity=NEAR),
    case("S-many", 10_000, 8, ["lobpcg"], affinity=NEAR, n_clusters=50),
    case("S-rbf", 4_000, 8, BOTH, affinity="rbf", gamma=1.0),
    case("S-default-50k", 50_000, 3, []),
    case("S-default-500k", 500_000, 3, []),
]
