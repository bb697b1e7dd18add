"""Gaussian mixtures: EM iterations, scoring, and whole default fits."""

from __future__ import annotations

import csv
import ctypes
import importlib
import os
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from datasets import distinct_rows, overlapping
from harness import Case, Data, Trial, Unavailable, data_folder

KINDS = ("full", "tied", "diag", "spherical")
LIBRARIES = {"covey": "covey.mixture", "scikit-learn": "sklearn.mixture"}
JUDGED_ROWS = 20_000


def problem(
    groups: int, rows: int, cols: int, dtype: str, k: int, kind: str, iterations: int = 10
) -> Data:
    """Overlapping groups, and a start of distinct rows with the data's variances."""
    X = overlapping(groups, rows, cols, dtype)
    variances = X.var(axis=0, dtype=np.float64).astype(dtype)
    covariances = {
        "full": np.tile(np.diag(variances), (k, 1, 1)),
        "tied": np.diag(variances),
        "diag": np.tile(variances, (k, 1)),
        "spherical": np.full(k, variances.mean()),
    }[kind]
    start = SimpleNamespace(
        weights_=np.full(k, 1 / k, dtype), means_=distinct_rows(X, k), covariances_=covariances
    )
    return {"X": X, "k": k, "kind": kind, "start": start, "iterations": iterations}


def mean_log_likelihood(data: Data, model: Any) -> float:
    """Of evenly spaced rows, in float64, by plain NumPy."""
    X = data["X"][:: -(-len(data["X"]) // JUDGED_ROWS)].astype(np.float64)
    total = np.full(len(X), -np.inf)
    for j, (weight, mean) in enumerate(zip(model.weights_, model.means_, strict=True)):
        covariance = np.asarray(
            model.covariances_ if data["kind"] == "tied" else model.covariances_[j], np.float64
        )
        if covariance.ndim == 2:
            whitener = np.linalg.inv(np.linalg.cholesky(covariance))
            whitened, scales = (X - mean) @ whitener.T, np.diag(whitener)
        else:
            scales = np.broadcast_to(covariance**-0.5, mean.shape)
            whitened = (X - mean) * scales
        peak = np.log(weight) + np.log(scales / np.sqrt(2 * np.pi)).sum()
        total = np.logaddexp(total, peak - 0.5 * np.einsum("ij,ij->i", whitened, whitened))
    return float(total.mean())


def from_start(module: str, data: Data, iterations: int) -> Any:
    start = data["start"]
    invert = np.linalg.inv if data["kind"] in ("full", "tied") else np.reciprocal
    return importlib.import_module(module).GaussianMixture(
        data["k"],
        covariance_type=data["kind"],
        max_iter=iterations,
        tol=0,
        reg_covar=1e-6,
        weights_init=start.weights_,
        means_init=start.means_,
        precisions_init=invert(start.covariances_),
    )


def iterations(module: str, data: Data) -> Trial:
    model = from_start(module, data, data["iterations"])
    return Trial(lambda: model.fit(data["X"]), partial(mean_log_likelihood, data))


def scoring(method: str, module: str, data: Data) -> Trial:
    model = from_start(module, data, 0)
    vars(model).update(vars(data["start"]), precisions_cholesky_=np.sqrt(model.precisions_init))
    return Trial(
        lambda: getattr(model, method)(data["X"]),
        lambda result: result.reshape(len(result), -1).max(axis=1).mean(dtype=np.float64),
    )


def default_fit(module: str, data: Data) -> Trial:
    model = importlib.import_module(module).GaussianMixture(
        data["k"], covariance_type=data["kind"], random_state=0
    )
    return Trial(lambda: model.fit(data["X"]), partial(mean_log_likelihood, data))


def armadillo_library() -> ctypes.CDLL:
    source = Path(__file__).parents[1] / "peers" / "armadillo_gmm.cxx"
    library = Path(__file__).parents[2] / "build" / "armadillo_gmm.so"
    if not library.exists() or library.stat().st_mtime < source.stat().st_mtime:
        library.parent.mkdir(exist_ok=True)
        flags = [
            "-std=c++20",
            "-O3",
            "-march=native",
            "-fopenmp",
            "-DARMA_NO_DEBUG",
            "-shared",
            "-fPIC",
        ]
        command = [
            os.environ.get("CXX", "c++"),
            *flags,
            str(source),
            "-larmadillo",
            "-o",
            str(library),
        ]
        if subprocess.run(command, capture_output=True).returncode != 0:
            raise Unavailable("needs a C++ compiler and Armadillo (libarmadillo-dev)")
    return ctypes.CDLL(str(library))


def armadillo(data: Data) -> Trial:
    if data["kind"] not in ("full", "diag"):
        raise Unavailable(f"has no {data['kind']} covariances")
    fit_gmm, X = armadillo_library().fit_gmm, data["X"]

    def run() -> SimpleNamespace:
        arrays = {name: value.astype(X.dtype) for name, value in vars(data["start"]).items()}
        rows, *parameters = (ctypes.c_void_p(array.ctypes.data) for array in (X, *arrays.values()))
        sizes = map(ctypes.c_long, (*X.shape, data["k"]))
        fit_gmm(
            X.dtype == np.float32,
            rows,
            *sizes,
            data["kind"] == "full",
            data["iterations"],
            *parameters,
        )
        return SimpleNamespace(**arrays)

    return Trial(run, partial(mean_log_likelihood, data))


def both(trial: Callable[[str, Data], Trial]) -> dict[str, Callable[[Data], Trial]]:
    return {name: partial(trial, module) for name, module in LIBRARIES.items()}


def describe(groups: int, rows: int, cols: int, dtype: str, k: int, kind: str) -> str:
    return f"overlapping({groups}) {rows:,} x {cols} {dtype}, {k} {kind}"


def em_case(
    name: str, shape: tuple[int, int, int, str, int, str], target: float, count: int = 10
) -> Case:
    contenders = both(iterations) | {"Armadillo": armadillo}
    return Case(
        name,
        f"{count} EM iterations; {describe(*shape)}",
        partial(problem, *shape, iterations=count),
        contenders,
        target,
    )


def random_shape(seed: int) -> tuple[Any, ...]:
    """Any covariance type, 1 to 200 columns and 2 to 100 components."""
    rng = np.random.default_rng(seed)
    cols, k = (
        round(np.exp(rng.uniform(np.log(low), np.log(high)))) for low, high in ((1, 200), (2, 100))
    )
    kind = KINDS[seed % 4]
    work_per_row = (k + 2) * (30 + cols * (cols / 20 + 2 if kind in ("full", "tied") else 0.3))
    rows = int(np.clip(round(4e7 / work_per_row, -3), 2000, 500_000))
    return k, rows, cols, str(rng.choice(["float32", "float64"])), k, kind


def public_data(path: str, cols: int, k: int, kind: str) -> Data:
    X = np.loadtxt(data_folder() / path, delimiter=",", skiprows=1, usecols=range(cols), ndmin=2)
    return {"X": X, "k": k, "kind": kind}


def published_fits() -> Data:
    files = {"iris": ("mssc/iris.csv", 4), "faithful": ("tables/faithful.csv", 2)}
    with open(data_folder() / "published.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["quantity"] == "loglik"]
    fits = [
        public_data(*files[row["dataset"]], int(row["k"]), kind)
        | {"published": float(row["value"])}
        for row in rows
        if (kind := row["model"].removeprefix("gmm_")) in KINDS
    ]
    return {"fits": fits}


def twenty_seeds(module: str, data: Data) -> Trial:
    """The objective is the worst total log-likelihood, less the published one."""
    cls = importlib.import_module(module).GaussianMixture

    def run() -> list[tuple[Data, Any]]:
        return [
            (fit, cls(fit["k"], covariance_type=fit["kind"], random_state=seed).fit(fit["X"]))
            for fit in data["fits"]
            for seed in range(20)
        ]

    def worst(results: list[tuple[Data, Any]]) -> float:
        return min(
            mean_log_likelihood(fit, model) * len(fit["X"]) - fit["published"]
            for fit, model in results
        )

    return Trial(run, worst)


WIDEST = [(4, 10_000, 200, "float64", 4, kind) for kind in KINDS]
SHAPES = [*map(random_shape, range(12)), *WIDEST]
DEFAULT_SHAPES = [
    (3, 1000, 2, "float64", 3, "full"),
    (10, 10_000, 8, "float64", 10, "full"),
    (20, 50_000, 39, "float32", 20, "diag"),
    (5, 20_000, 100, "float64", 5, "full"),
    (10, 100_000, 10, "float64", 10, "tied"),
    (8, 1_000_000, 2, "float64", 8, "full"),
]
PUBLIC = [
    ("tables/faithful.csv", 2, 2, "full"),
    ("mssc/iris.csv", 4, 3, "full"),
    ("clustering/s3.csv", 2, 15, "full"),
    ("clustering/a3.csv", 2, 50, "diag"),
    ("vectors/sift5k.csv.gz", 128, 16, "spherical"),
]

CASES = [
    em_case("G1", (8, 500_000, 2, "float64", 8, "full"), 10),
    em_case("G2", (32, 100_000, 16, "float64", 32, "full"), 10),
    em_case("G3", (100, 100_000, 39, "float32", 256, "diag"), 20),
    Case(
        "G-published",
        "default fits of 20 seeds; worst gap to a published log-likelihood",
        published_fits,
        both(twenty_seeds),
        1,
    ),
    *(em_case(f"G-shape-{i}", shape, 4, 5) for i, shape in enumerate(SHAPES)),
    *(
        Case(
            f"G-{method}-{i}",
            f"{method}; {describe(*shape)}",
            partial(problem, *shape),
            both(partial(scoring, method)),
            4,
        )
        for method in ("score_samples", "predict_proba")
        for i, shape in enumerate(SHAPES)
    ),
    *(
        Case(
            f"G-default-{i}",
            f"default fit; {describe(*shape)}",
            partial(problem, *shape),
            both(default_fit),
            1,
        )
        for i, shape in enumerate(DEFAULT_SHAPES)
    ),
    *(
        Case(
            f"G-default-{Path(path).name.split('.')[0]}",
            f"default fit; {path}, {k} {kind}",
            partial(public_data, path, cols, k, kind),
            both(default_fit),
            1,
        )
        for path, cols, k, kind in PUBLIC
    ),
]
