"""The HMM of several columns of symbols, against the enumeration of every path."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import covey
from covey.hmm import MultiCategoricalHMM
from support import printed_table

START, TRANSITIONS = np.array([0.6, 0.4]), np.array([[0.9, 0.1], [0.2, 0.8]])
SYMBOLS = [["blue", "red"], [1, 5, 7]]
TABLES = [np.array([[0.9, 0.1], [0.2, 0.8]]), np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]])]
ROWS = [["red", 7], ["blue", None], [None, 5], ["red", 1], ["blue", 7]]


def known(**options):
    model = MultiCategoricalHMM(2, init_params="", **options)
    model.startprob_, model.transmat_ = START, TRANSITIONS
    model.symbols_, model.emissionprob_ = SYMBOLS, TABLES
    return model


def joint(path):
    emitted = [
        TABLES[c][state, SYMBOLS[c].index(symbol)]
        for state, row in zip(path, ROWS, strict=True)
        for c, symbol in enumerate(row)
        if symbol is not None
    ]
    return START[path[0]] * TRANSITIONS[path[:-1], path[1:]].prod() * np.prod(emitted)


PATHS = np.array(list(itertools.product(range(2), repeat=len(ROWS))))
JOINTS = np.array([joint(path) for path in PATHS])
POSTERIORS = np.einsum("p,pts->ts", JOINTS / JOINTS.sum(), np.eye(2)[PATHS])


@pytest.mark.parametrize("X", [ROWS, pd.DataFrame(ROWS), pd.DataFrame(ROWS).convert_dtypes()])
def test_inference(X):
    assert known().score(X) == pytest.approx(np.log(JOINTS.sum()))
    assert_array_equal(known().predict(X), PATHS[JOINTS.argmax()])
    assert_allclose(known().predict_proba(X), POSTERIORS)


def test_filtering_and_forecasting():
    online = known().online_filter()
    assert_allclose([online.update(row) for row in ROWS][-1], POSTERIORS[-1])
    expected = POSTERIORS[-1] @ TRANSITIONS @ np.hstack(TABLES)
    assert_allclose(known().forecast(ROWS).observations, [expected])


def test_a_step_with_a_prior():
    model = known(n_iter=1, tol=0, emissionprob_prior=1.5).fit(ROWS)
    for c, table in enumerate(model.emissionprob_):
        counts = 0.5 + POSTERIORS.T @ [[row[c] == name for name in SYMBOLS[c]] for row in ROWS]
        assert_allclose(table, counts / counts.sum(axis=1, keepdims=True))


def test_defaults_recover_the_truth_and_go_on_learning():
    X, _ = known().sample(5000, random_state=0)
    model = MultiCategoricalHMM(2, random_state=0, learning_decay=1).fit(X).partial_fit(X[:9])
    assert [list(names) for names in model.symbols_] == SYMBOLS
    order = np.argsort(model.emissionprob_[0][:, 1])
    assert_allclose(np.hstack(model.emissionprob_)[order], np.hstack(TABLES), atol=0.03)
    assert model.aic(X) == pytest.approx(2 * (1 + 2 + 2 + 4) - 2 * model.score(X))


def test_errors_name_their_place():
    with pytest.raises(ValueError, match="symbol 4 at row 1, column 1"):
        known().score([["red", 1], ["red", 4]])
    assert known(handle_unknown="missing").score([["red", 4]]) == known().score([["red", None]])
    with pytest.raises(ValueError, match="3 columns; the model expects 2"):
        known().score([["red", 1, 1]])


def test_the_command_and_python_read_each_others_files(cli, tmp_path):
    frame = pd.DataFrame(known().sample(300, random_state=0)[0], columns=["colour", "size"])
    frame.to_csv(tmp_path / "x.csv", index=False)
    cli(
        "fit",
        "hmm",
        "x.csv",
        "--family",
        "categorical",
        "--columns",
        "colour,size",
        "-k",
        2,
        "-o",
        "a.json",
    )
    covey.save(MultiCategoricalHMM(2, random_state=0).fit(frame), tmp_path / "b.json")
    for name in ("a.json", "b.json"):
        model = covey.load(tmp_path / name)
        printed = printed_table(cli("predict", name, "x.csv", "--probabilities"))
        assert_allclose(model.predict_proba(frame[["size", "colour"]]), printed[["p0", "p1"]])
