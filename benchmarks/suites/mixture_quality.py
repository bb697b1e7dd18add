"""Default fits of Gaussian mixtures to public data."""

from __future__ import annotations

import csv
import importlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from families.mixture import COVARIANCES, MODULES, mean_log_likelihood
from harness import Case, Data, Trial, data_folder

PUBLIC = [
    ("tables/faithful.csv", 2, 2, "full"),
    ("mssc/iris.csv", 4, 3, "full"),
    ("clustering/s3.csv", 2, 15, "full"),
    ("clustering/a3.csv", 2, 50, "diag"),
    ("vectors/sift5k.csv.gz", 128, 16, "spherical"),
]


def public_data(path: str, cols: int, k: int, kind: str) -> Data:
    X = np.loadtxt(data_folder() / path, delimiter=",", skiprows=1, usecols=range(cols), ndmin=2)
    return {"X": X, "k": k, "kind": kind}


def fit(module: str, data: Data, seed: int = 0) -> Any:
    cls = importlib.import_module(module).GaussianMixture
    return cls(data["k"], covariance_type=data["kind"], random_state=seed).fit(data["X"])


def one_seed(module: str, data: Data) -> Trial:
    importlib.import_module(module)
    return Trial(partial(fit, module, data), partial(mean_log_likelihood, data["X"], data["kind"]))


def published_fits() -> Data:
    files = {"iris": ("mssc/iris.csv", 4), "faithful": ("tables/faithful.csv", 2)}
    with open(data_folder() / "published.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["quantity"] == "loglik"]
    fits = [
        public_data(*files[row["dataset"]], int(row["k"]), kind)
        | {"published": float(row["value"])}
        for row in rows
        if (kind := row["model"].removeprefix("gmm_")) in COVARIANCES
    ]
    return {"fits": fits}


def twenty_seeds(module: str, data: Data) -> Trial:
    """The objective is the worst total log-likelihood, less the published one."""

    def worst(results: list[tuple[Data, Any]]) -> float:
        return min(
            mean_log_likelihood(one["X"], one["kind"], model) * len(one["X"]) - one["published"]
            for one, model in results
        )

    importlib.import_module(module)
    return Trial(
        lambda: [(one, fit(module, one, seed)) for one in data["fits"] for seed in range(20)], worst
    )


CASES = [
    Case(
        "G-published",
        "default fits of 20 seeds; worst gap to a published log-likelihood",
        published_fits,
        {library: partial(twenty_seeds, module) for library, module in MODULES.items()},
    ),
    *(
        Case(
            f"G-{Path(path).name.split('.')[0]}",
            f"default fit; {path}, {k} {kind}",
            partial(public_data, path, cols, k, kind),
            {library: partial(one_seed, module) for library, module in MODULES.items()},
        )
        for path, cols, k, kind in PUBLIC
    ),
]
