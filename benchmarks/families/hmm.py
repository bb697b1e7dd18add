"""Hidden Markov models, on sequences drawn from them. The objective is the log-probability a row.

A shape's columns count the symbols of a categorical model. The option ``kind`` is a key of
``CLASSES``, ``length`` that of each sequence, ``chain`` "sticky" or "left-to-right" if it is not
dense, and ``n_mix`` the Gaussians of a state.
"""

from __future__ import annotations

import importlib
from functools import partial
from typing import Any

import numpy as np

from harness import Contender, Data, Trial
from shapes import Shape

IN_COMMAND = ("fit", "iterate", "predict", "predict_proba", "score", "sample", "load", "report")
IN_LIBRARY = (*IN_COMMAND, "save")

CLASSES = {
    "categorical": "CategoricalHMM",
    "diag": "GaussianHMM",
    "full": "GaussianHMM",
    "gmm": "GMMHMM",
    "poisson": "PoissonHMM",
    "multinomial": "MultinomialHMM",
}
ITERATIONS = 3
#: hmmlearn draws one row at a time.
ROWS_A_SAMPLED_ROW = 50


def make_chain(k: int, kind: str, rng: np.random.Generator) -> Data:
    if kind == "left-to-right":
        transitions = 0.9 * np.eye(k) + 0.1 * np.eye(k, k=1)
        transitions[-1, -1] = 1
        return {"startprob_": np.eye(k)[0], "transmat_": transitions}
    stay = 0.999 if kind == "sticky" else 0.5
    transitions = stay * np.eye(k) + (1 - stay) * rng.dirichlet(np.ones(k), k)
    return {"startprob_": np.full(k, 1 / k), "transmat_": transitions}


def make_emission(shape: Shape, rng: np.random.Generator) -> tuple[Data, Data]:
    """The constructor's arguments, and the parameters."""
    kind, k, d = shape.options["kind"], shape.k, shape.cols
    if kind in ("categorical", "multinomial"):
        arguments = {"n_features": d} if kind == "categorical" else {"n_trials": 20}
        return arguments, {"emissionprob_": rng.dirichlet(np.ones(d), k)}
    if kind == "poisson":
        return {}, {"lambdas_": rng.gamma(3, 3, (k, d))}
    if kind == "gmm":
        m = shape.options["n_mix"]
        parameters = {"weights_": np.full((k, m), 1 / m), "means_": rng.standard_normal((k, m, d))}
        return {"n_mix": m}, parameters | {"covars_": np.ones((k, m, d))}
    unit = np.eye(d) if kind == "full" else np.ones(d)
    return (
        {"covariance_type": kind, "covars_prior": 0.01 * unit if kind == "full" else 0.01},
        {"means_": rng.standard_normal((k, d)), "covars_": np.stack([unit] * k)},
    )


def make_data(shape: Shape) -> Data:
    rng = np.random.default_rng(shape.seed)
    chain = make_chain(shape.k, shape.options.get("chain", "dense"), rng)
    arguments, emission = make_emission(shape, rng)
    data: Data = {"shape": shape, "arguments": arguments, "parameters": chain | emission}
    length = min(shape.options.get("length", shape.rows), shape.rows)
    lengths = np.diff([*range(0, shape.rows, length), shape.rows])
    model = covey_model(data)
    X = np.concatenate([model.sample(n, random_state=i)[0] for i, n in enumerate(lengths)])
    n_samples = max(20, shape.rows // ROWS_A_SAMPLED_ROW)
    return data | {"X": X, "lengths": lengths, "iterations": ITERATIONS, "n_samples": n_samples}


def fit_arguments(operation: str, shape: Shape) -> list[object]:
    if operation == "fit":
        return ["hmm", "-k", shape.k, "--family", shape.options["kind"].replace("diag", "gaussian")]
    return ["hmm", "--start", "MODEL", "--max-iter", ITERATIONS, "--tol", 0]


def build(module: str, data: Data, **options: Any) -> Any:
    shape = data["shape"]
    model = getattr(importlib.import_module(module), CLASSES[shape.options["kind"]])(
        shape.k, n_iter=ITERATIONS, tol=0, init_params="", **data["arguments"], **options
    )
    for name, value in data["parameters"].items():
        setattr(model, name, value.copy())
    if shape.options["kind"] == "gmm" and module == "hmmlearn.hmm":
        model._init = lambda *_: None  # it would run k-means, and discard the result
    return model


def covey_model(data: Data) -> Any:
    return build("covey.hmm", data)


def trial(operation: str, module: str, data: Data, **options: Any) -> Trial:
    X, lengths = data["X"], data["lengths"]
    model = build(module, data, **options)
    if operation == "fit":
        default = partial(model.__class__, data["shape"].k, random_state=0, **options)
        return Trial(lambda: default().fit(X, lengths), lambda fit: fit.score(X, lengths) / len(X))
    if operation == "iterate":
        return Trial(
            lambda: build(module, data, **options).fit(X, lengths),
            lambda fit: fit.monitor_.history[-1] / len(X),
        )
    if operation == "sample":
        return Trial(lambda: model.sample(data["n_samples"], random_state=0))
    if operation == "score":
        return Trial(lambda: model.score(X, lengths), lambda total: total / len(X))
    call = model.decode if operation == "predict" else model.score_samples
    return Trial(lambda: call(X, lengths), lambda result: result[0] / len(X))


def contenders(operation: str, shape: Shape) -> dict[str, Contender]:
    peer = partial(trial, operation, "hmmlearn.hmm")
    found: dict[str, Contender] = {
        "covey": partial(trial, operation, "covey.hmm"),
        "hmmlearn": partial(peer, implementation="scaling"),
    }
    # Viterbi and sampling have one form. The log form can only win where calls cost the most.
    if operation not in ("predict", "sample") and shape.rows * shape.k <= 2000:
        found["hmmlearn log"] = partial(peer, implementation="log")
    return found
