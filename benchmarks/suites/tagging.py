"""Tagging the test split of each corpus in one call. The objective is the accuracy."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from harness import Case, Data, Trial, data_folder

Rows = list[list[str]]


def corpus(name: str) -> Callable[[], Data]:
    def make() -> Data:
        from covey.tagging import read_tagged

        folder = data_folder() / "sequences"
        return {split: read_tagged(folder / f"{name}_{split}.tsv") for split in ("train", "test")}

    return make


def accuracy(found: Any, expected: Rows) -> float:
    return float(np.mean([a == b for a, b in zip(found, chain(*expected), strict=True)]))


def dense_tagger(X: Rows, y: Rows) -> Callable[[Rows], list[str]]:
    """A first-order hmmlearn model with add-lambda smoothing. Unseen symbols count as rare ones."""
    from hmmlearn.hmm import CategoricalHMM

    symbols, codes = np.unique(list(chain(*X)), return_inverse=True)
    tags, states = np.unique(list(chain(*y)), return_inverse=True)
    starts = np.cumsum([0, *map(len, y)])[:-1]
    later = np.setdiff1d(np.arange(len(states)), starts)
    start, transitions = np.full(len(tags), 0.01), np.full((len(tags), len(tags)), 0.01)
    emissions = np.zeros((len(tags), len(symbols) + 1))
    np.add.at(start, states[starts], 1)
    np.add.at(transitions, (states[later - 1], states[later]), 1)
    np.add.at(emissions, (states, codes), 1)
    emissions[:, -1] = 0.01 + emissions[:, :-1][:, np.bincount(codes) == 1].sum(axis=1)
    model = CategoricalHMM(len(tags), n_features=len(symbols) + 1)
    model.startprob_ = start / start.sum()
    model.transmat_ = transitions / transitions.sum(axis=1, keepdims=True)
    model.emissionprob_ = emissions / emissions.sum(axis=1, keepdims=True)
    code_of = {symbol: code for code, symbol in enumerate(symbols.tolist())}

    def predict(rows: Rows) -> list[str]:
        column = np.array([code_of.get(symbol, len(symbols)) for symbol in chain(*rows)])[:, None]
        return tags[model.predict(column, list(map(len, rows)))].tolist()

    return predict


def hmmlearn(data: Data) -> Trial:
    predict, (X, y) = dense_tagger(*data["train"]), data["test"]
    return Trial(lambda: predict(X), lambda found: accuracy(found, y))


def covey(**options: Any) -> Callable[[Data], Trial]:
    def contender(data: Data) -> Trial:
        from covey.tagging import Tagger

        tagger, (X, y) = Tagger(**options).fit(*data["train"]), data["test"]
        return Trial(lambda: tagger.predict(X), lambda found: accuracy(chain(*found), y))

    return contender


CONTENDERS = {
    "covey": covey(order=1, lexical_count=0),
    "covey, defaults": covey(),
    "hmmlearn": hmmlearn,
}

CASES = [
    Case("T1", "English parts of speech, first order, 25k words", corpus("en_pos"), CONTENDERS),
    Case(
        "T2", "Chinese word boundaries, first order, 19k characters", corpus("zh_bmes"), CONTENDERS
    ),
]
