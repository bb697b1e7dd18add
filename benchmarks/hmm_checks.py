"""Checks HMM fits against published results and known models, and the memory of a long sequence."""

from __future__ import annotations

import argparse
import contextlib
import csv
import importlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from covey import hmm
from families import hmm as family
from measure import memory_mb
from shapes import Shape

SEEDS = 20
MODELS = 100
Check = tuple[str, bool]


def published(data: Path) -> dict[tuple[str, int, str], float]:
    with (data / "published.csv").open() as file:
        rows = [row for row in csv.reader(file) if "hmm" in row[1]]
    return {(row[1], int(row[2]), row[3]): float(row[4]) for row in rows}


def series(data: Path, name: str) -> NDArray[np.float64]:
    return np.genfromtxt(data / "series" / f"{name}.csv", delimiter=",", skip_header=1)[:, 1:]


def earthquakes(data: Path) -> Iterator[Check]:
    X = series(data, "earthquakes")
    for (kind, k, figure), target in published(data).items():
        if not kind.startswith("poisson_hmm") or not figure.startswith("loglik"):
            continue
        tied = kind.endswith("stationary")
        fits = (
            hmm.PoissonHMM(k, stationary_start=tied, random_state=s).fit(X) for s in range(SEEDS)
        )
        scores = np.array([fit.score(X) for fit in fits])
        reached = int(np.sum(scores >= target - 1e-4))
        text = f"{kind}, {k} states: {reached} of {SEEDS} seeds reach {target}"
        yield (
            f"{text}; median {np.median(scores):.4f}",
            reached >= (SEEDS - 1 if k < 4 else SEEDS / 2),
        )


def federal_funds(data: Path) -> Iterator[Check]:
    X = series(data, "fedfunds")
    stata = {
        key[2]: value for key, value in published(data).items() if key[0].startswith("gaussian")
    }
    expected = series(data, "fedfunds_stata_probabilities")
    fitted = hmm.GaussianHMM(2, "tied", stationary_start=True, random_state=0).fit(X)
    score = fitted.score(X)
    yield (
        f"federal funds: {score:.5f}, published {stata['loglik']}",
        abs(score - stata["loglik"]) < 1e-4,
    )
    given = hmm.GaussianHMM(2, "tied", stationary_start=True)
    given.transmat_ = np.array([[stata[p], 1 - stata[p]] for p in ("p11", "p21")])
    given.means_ = np.array([[stata["mean1"]], [stata["mean2"]]])
    given.covars_ = np.array([[stata["sigma"] ** 2]])
    for name, model, limit in [
        ("Stata's parameters", given, 1e-5),
        ("the default fit", fitted, 2e-3),
    ]:
        gap = np.abs(np.c_[model.filter(X), model.predict_proba(X)] - expected[:, 2:]).max()
        yield f"filtered and smoothed probabilities under {name}: within {gap:.1e}", gap < limit


def known_models() -> Iterator[Check]:
    """The best fit is at least as likely as the model that the rows were drawn from."""
    rng = np.random.default_rng(0)
    reached = dict.fromkeys(("covey.hmm", "hmmlearn.hmm"), 0)
    for seed in range(MODELS):
        kind = ("categorical", "poisson", "diag", "full")[seed % 4]
        rows, k = round(10 ** rng.uniform(3, 4.5)), int(rng.integers(2, 10))
        cols = int(rng.integers(4, 30) if kind == "categorical" else rng.integers(1, 8))
        options = {"kind": kind, "chain": rng.choice(["dense", "sticky"])}
        data = family.make_data(Shape("hmm", rows, cols, k, seed=seed, options=options))
        truth = family.covey_model(data).score(data["X"])
        for module in reached:
            default = getattr(importlib.import_module(module), family.CLASSES[kind])
            own = {"covariance_type": "full"} if kind == "full" else {}
            with contextlib.suppress(ValueError):  # hmmlearn's fit may not be a valid model
                fit = default(k, random_state=0, **own).fit(data["X"])
                reached[module] += fit.score(data["X"]) >= truth
    ours, theirs = reached.values()
    text = f"of {MODELS} random models, {ours} default fits reach the truth's likelihood"
    yield f"{text}, and {theirs} of hmmlearn's", ours >= 0.95 * MODELS


def long_sequence() -> Iterator[Check]:
    rng = np.random.default_rng(0)
    model = hmm.CategoricalHMM(8, init_params="", n_iter=1, tol=0)
    model.startprob_ = np.full(8, 1 / 8)
    model.transmat_ = 0.5 * np.eye(8) + 0.5 * rng.dirichlet(np.ones(8), 8)
    model.emissionprob_ = rng.dirichlet(np.ones(4), 8)
    X = rng.integers(4, size=10**8, dtype=np.uint8)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = memory_mb("VmRSS"), time.perf_counter()
    model.fit(X)
    seconds, extra = time.perf_counter() - start, memory_mb("VmHWM") - before
    yield (
        f"one iteration on 1e8 symbols, 8 states: {seconds:.2f} s, {extra:.0f} MB beyond the input",
        extra < 200,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data sets")
    data = parser.parse_args().data
    checks = [*earthquakes(data), *federal_funds(data), *known_models(), *long_sequence()]
    for text, passed in checks:
        print("ok    " if passed else "FAILED", text)
    sys.exit(not all(passed for _, passed in checks))


if __name__ == "__main__":
    main()
