"""Hidden Markov models: fixed shapes, and shapes drawn at random."""

from __future__ import annotations

import functools
import importlib
import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from harness import Case, Data, Trial

CLASSES = {
    "categorical": "CategoricalHMM",
    "gaussian": "GaussianHMM",
    "gmm": "GMMHMM",
    "poisson": "PoissonHMM",
    "multinomial": "MultinomialHMM",
}
ITERATIONS = 3


def make_chain(k: int, shape: str, rng: np.random.Generator) -> Data:
    if shape == "dense":
        transitions = 0.5 * np.eye(k) + 0.5 * rng.dirichlet(np.ones(k), k)
        return {"startprob_": np.full(k, 1 / k), "transmat_": transitions}
    if shape == "sticky":
        transitions = 0.999 * np.eye(k) + 0.001 * rng.dirichlet(np.ones(k), k)
        return {"startprob_": np.full(k, 1 / k), "transmat_": transitions}
    transitions = 0.9 * np.eye(k) + 0.1 * np.eye(k, k=1)
    transitions[-1, -1] = 1
    return {"startprob_": np.eye(k)[0], "transmat_": transitions}


def make_problem(
    family: str,
    k: int,
    width: int,
    lengths: list[int],
    chain: str = "dense",
    seed: int = 0,
    **arguments: Any,
) -> Data:
    """A random model, and sequences drawn from it. ``width`` counts the symbols or the columns."""
    from covey import hmm

    rng = np.random.default_rng(seed)
    parameters = make_chain(k, chain, rng)
    full = arguments.get("covariance_type") == "full"
    if family in ("categorical", "multinomial"):
        parameters["emissionprob_"] = rng.dirichlet(np.ones(width), k)
        arguments |= {"n_features": width} if family == "categorical" else {"n_trials": 20}
    elif family == "poisson":
        parameters["lambdas_"] = rng.gamma(3, 3, (k, width))
    elif family == "gaussian":
        parameters["means_"] = rng.standard_normal((k, width))
        parameters["covars_"] = np.tile(np.eye(width), (k, 1, 1)) if full else np.ones((k, width))
        arguments["covars_prior"] = 0.01 * np.eye(width) if full else 0.01
    else:
        m = arguments["n_mix"]
        parameters["weights_"] = np.full((k, m), 1 / m)
        parameters["means_"] = rng.standard_normal((k, m, width))
        parameters["covars_"] = np.ones((k, m, width))
    data: Data = {"family": family, "k": k, "arguments": arguments, "parameters": parameters}
    model = build(hmm, data)
    X = np.concatenate([model.sample(n, random_state=i)[0] for i, n in enumerate(lengths)])
    return data | {"X": X, "lengths": np.array(lengths)}


def build(module: Any, data: Data, **options: Any) -> Any:
    model = getattr(module, CLASSES[data["family"]])(
        data["k"], n_iter=ITERATIONS, tol=0, init_params="", **data["arguments"], **options
    )
    for name, value in data["parameters"].items():
        setattr(model, name, value.copy())
    if data["family"] == "gmm" and module.__name__.startswith("hmmlearn"):
        model._init = lambda *_: None  # it would run k-means, and discard the result
    return model


def contender(library: str, task: str, **options: Any) -> Callable[[Data], Trial]:
    def set_up(data: Data) -> Trial:
        logging.disable()
        module = importlib.import_module(library)
        X, lengths = data["X"], data["lengths"]
        if task == "fit":
            return Trial(
                lambda: build(module, data, **options).fit(X, lengths),
                lambda fitted: fitted.score(X, lengths),
            )
        call = getattr(build(module, data, **options), task)
        return Trial(
            lambda: call(X, lengths), lambda result: result if task == "score" else result[0]
        )

    return set_up


def case(name: str, task: str, target: float, *problem: Any, **arguments: Any) -> Case:
    family, k, width, lengths, *chain = problem
    work = {
        "fit": f"{ITERATIONS} iterations",
        "score": "likelihood",
        "decode": "Viterbi",
        "score_samples": "posteriors",
    }
    details = [f"{key} {value}" for key, value in arguments.items() if key != "seed"]
    contenders = {
        "covey": contender("covey.hmm", task),
        "hmmlearn scaling": contender("hmmlearn.hmm", task, implementation="scaling"),
    }
    # Viterbi has one form, and with many states the log form takes minutes.
    if task != "decode" and k <= 16:
        contenders["hmmlearn log"] = contender("hmmlearn.hmm", task, implementation="log")
    return Case(
        name,
        f"{work[task]}; {', '.join([f'{k} {family} states', *chain, *details])}, width {width}, "
        f"{sum(lengths):,} rows in {len(lengths):,} sequences",
        functools.partial(make_problem, *problem, **arguments),
        contenders,
        target,
    )


def random_case(seed: int) -> Case:
    """Sized so that the peer takes a fraction of a second."""
    rng = np.random.default_rng(seed)

    def between(low: float, high: float) -> int:
        return round(low * (high / low) ** rng.random())

    family = list(CLASSES)[seed % len(CLASSES)]
    task = ["score", "decode", "fit", "score_samples"][seed % 4]
    k = between(2, 1000)
    width = (
        between(2, 5000) if family == "categorical" else between(2, 30) - (family != "multinomial")
    )
    arguments: Data = {"seed": seed}
    if family == "gmm":
        arguments["n_mix"] = between(2, 8)
    if family == "gaussian" and k < 100:
        arguments["covariance_type"] = str(rng.choice(["diag", "full"]))
    per_state = 1 if family == "categorical" else 5 * width * arguments.get("n_mix", 1)
    rows = max(200, int(3e8 / (k * k + k * per_state + 50) / (6 if task == "fit" else 1) / 3))
    count = between(1, min(200, rows / 20))
    lengths = (1 + rng.dirichlet(np.ones(count)) * rows).astype(int).tolist()
    return case(f"R{seed}", task, 8, family, k, width, lengths, **arguments)


CASES = [
    case("H1", "score", 10, "categorical", 4, 4, [2_000_000]),
    case("H2", "decode", 5, "categorical", 4, 4, [2_000_000]),
    case("H3", "fit", 12, "categorical", 4, 4, [2_000_000]),
    case("H4", "fit", 30, "categorical", 48, 2000, [25] * 4000),
    case("H5", "decode", 50, "categorical", 256, 500, [1000] * 20),
    case("H6", "fit", 15, "gaussian", 16, 13, [200] * 1000),
    case("H7", "fit", 30, "gmm", 8, 39, [100] * 500, "left-to-right", n_mix=4),
    case("HS1", "score", 1, "categorical", 3, 2, [10]),
    case("HS2", "decode", 1, "gaussian", 4, 3, [20]),
    case("HS3", "decode", 1, "categorical", 45, 20_000, [20]),
    case("HL1", "fit", 8, "categorical", 2, 4, [2_000_000], "sticky"),
    case("HL2", "score", 8, "gaussian", 8, 3, [300_000], "left-to-right"),
    case("HL3", "fit", 8, "categorical", 300, 50, [500] * 4, "left-to-right"),
    *map(random_case, range(20)),
]
