"""Mixtures. The objective is the mean log-likelihood.

The option ``kind`` is a covariance type, "bayesian", "poisson" or "categorical", and ``missing``
is the share of values to leave out.
"""

from __future__ import annotations

import ctypes
import importlib
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from datasets import distinct_rows
from harness import Contender, Data, Trial, native_library
from shapes import Shape

IN_COMMAND = ("fit", "predict", "predict_proba", "score", "sample", "load", "report")
IN_LIBRARY = (*IN_COMMAND, "iterate", "save")

COVARIANCES = ("full", "tied", "diag", "spherical")
MODULES = {"covey": "covey.mixture", "scikit-learn": "sklearn.mixture"}
DISCRETE = {"poisson": "PoissonMixture", "categorical": "CategoricalMixture"}
JUDGED_ROWS = 20_000


def discrete_rows(shape: Shape) -> NDArray[np.float64]:
    rng = np.random.default_rng(shape.seed)
    means = rng.gamma(3, 2, (shape.k, shape.cols))[rng.integers(shape.k, size=shape.rows)]
    counts = rng.poisson(means).astype(np.float64)
    return counts if shape.options["kind"] == "poisson" else np.minimum(counts // 3, 3)


def make_data(shape: Shape) -> Data:
    """With a start of distinct rows and the data's variances."""
    kind, k = shape.options["kind"], shape.k
    data: Data = {"iterations": shape.options.get("iterations", 5), "n_samples": shape.rows}
    if kind in DISCRETE:
        return data | {"X": discrete_rows(shape)}
    X = shape.make_rows()
    variances = X.var(axis=0, dtype=np.float64).astype(X.dtype)
    covariances = {
        "tied": np.diag(variances),
        "diag": np.tile(variances, (k, 1)),
        "spherical": np.full(k, variances.mean()),
    }.get(kind, np.tile(np.diag(variances), (k, 1, 1)))
    start = SimpleNamespace(
        weights_=np.full(k, 1 / k, X.dtype), means_=distinct_rows(X, k), covariances_=covariances
    )
    if share := shape.options.get("missing"):
        X[np.random.default_rng(shape.seed).random(X.shape) < share] = np.nan
    return data | {"X": X, "start": start}


def fit_arguments(operation: str, shape: Shape) -> list[object]:
    kind = shape.options["kind"]
    option = "--family" if kind in DISCRETE else "--covariance"
    return ["mixture", "-k", shape.k, *(["--bayesian"] if kind == "bayesian" else [option, kind])]


def mean_log_likelihood(X: NDArray[Any], kind: str, model: Any) -> float:
    """Of evenly spaced rows, in float64, by plain NumPy."""
    X = X[:: -(-len(X) // JUDGED_ROWS)].astype(np.float64)
    total = np.full(len(X), -np.inf)
    for j, (weight, mean) in enumerate(zip(model.weights_, model.means_, strict=True)):
        covariance = np.asarray(
            model.covariances_ if kind == "tied" else model.covariances_[j], np.float64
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


def has_peers(shape: Shape) -> bool:
    return shape.options["kind"] not in DISCRETE and "missing" not in shape.options


def judge(data: Data, model: Any) -> float:
    if has_peers(data["shape"]):
        return mean_log_likelihood(data["X"], data["shape"].options["kind"], model)
    return model.score(data["X"])


def estimator(library: str, data: Data, iterations: int = 0) -> Any:
    """With default settings, or set to take so many iterations from the start."""
    module, shape = importlib.import_module(MODULES[library]), data["shape"]
    kind = shape.options["kind"]
    settings: Data = {"random_state": 0}
    if iterations:
        settings |= {"max_iter": iterations, "tol": 0, "init_params": "random_from_data"}
    if not has_start(shape):
        return getattr(module, DISCRETE.get(kind, "BayesianGaussianMixture"))(
            n_components=shape.k, **settings
        )
    if iterations:
        start, invert = data["start"], np.linalg.inv if kind in ("full", "tied") else np.reciprocal
        settings |= {"weights_init": start.weights_, "means_init": start.means_}
        settings |= {"precisions_init": invert(start.covariances_), "reg_covar": 1e-6}
    return module.GaussianMixture(shape.k, covariance_type=kind, **settings)


def fitted(library: str, data: Data) -> Any:
    """After one iteration on the first rows, so that no covariance is diagonal by chance."""
    shape = data["shape"]
    return estimator(library, data, 1).fit(data["X"][: 10 * shape.k * max(shape.cols, 10)])


def covey_model(data: Data) -> Any:
    return fitted("covey", data)


def has_start(shape: Shape) -> bool:
    """The others start from random rows."""
    return shape.options["kind"] in COVARIANCES


def covey_start(data: Data) -> Any:
    from covey.mixture import GaussianMixture

    start, kind = data["start"], data["shape"].options["kind"]
    return GaussianMixture.from_parameters(start.weights_, start.means_, start.covariances_, kind)


def through_class(operation: str, library: str, data: Data) -> Trial:
    X = data["X"]
    if operation in ("fit", "iterate"):
        model = estimator(library, data, data["iterations"] * (operation == "iterate"))
        return Trial(lambda: model.fit(X), partial(judge, data))
    model = fitted(library, data)
    if operation == "sample":
        return Trial(lambda: model.sample(data["n_samples"]))
    if operation == "score":
        return Trial(lambda: model.score_samples(X), lambda scores: scores.mean(dtype=np.float64))
    return Trial(partial(getattr(model, operation), X))


def armadillo(data: Data) -> Trial:
    fit_gmm = native_library("armadillo_gmm", "-DARMA_NO_DEBUG", "-larmadillo").fit_gmm
    X, shape = data["X"], data["shape"]

    def run() -> SimpleNamespace:
        arrays = {name: value.astype(X.dtype) for name, value in vars(data["start"]).items()}
        rows, *parameters = (ctypes.c_void_p(array.ctypes.data) for array in (X, *arrays.values()))
        sizes, full = map(ctypes.c_long, (*X.shape, shape.k)), shape.options["kind"] == "full"
        fit_gmm(X.dtype == np.float32, rows, *sizes, full, data["iterations"], *parameters)
        return SimpleNamespace(**arrays)

    return Trial(run, partial(judge, data))


def contenders(operation: str, shape: Shape) -> dict[str, Contender]:
    libraries = MODULES if has_peers(shape) else ["covey"]
    found: dict[str, Contender] = {
        library: partial(through_class, operation, library) for library in libraries
    }
    if operation == "iterate" and has_peers(shape) and shape.options["kind"] in ("full", "diag"):
        found["Armadillo"] = armadillo
    return found
