"""Poisson and categorical mixtures against SciPy, a plain EM step and the truth."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax
from scipy.stats import poisson
from sklearn.base import clone
from sklearn.utils.estimator_checks import check_estimator

from covey.mixture import CategoricalMixture, PoissonMixture

pytestmark = pytest.mark.filterwarnings("ignore:.*did not converge")

WEIGHTS = np.array([0.6, 0.3, 0.1])
RATES = np.array([[1.0, 20, 3], [6, 2, 3], [40, 15, 0.2]])
TABLES = [np.random.default_rng(c).dirichlet(np.full(2 + c, 0.4), 3) for c in range(9)]
TRUTHS = [
    PoissonMixture.from_parameters(WEIGHTS, RATES, random_state=0),
    CategoricalMixture.from_parameters(WEIGHTS, TABLES, random_state=0),
]


def draw(truth, n, gaps=0.0):
    rng = np.random.default_rng(0)
    X = rng.permutation(truth.sample(n)[0])
    return np.where(rng.random(X.shape) < gaps, np.nan, X)


def test_a_poisson_step_matches_its_definition():
    X = draw(TRUTHS[0], 500, 0.2)
    counts = np.random.default_rng(1).random(len(X))
    joint = np.log(WEIGHTS) + np.nansum(poisson.logpmf(X[:, None], RATES), axis=2)
    assert_allclose(TRUTHS[0].score_samples(X), logsumexp(joint, axis=1), atol=1e-11)
    shares = softmax(joint, axis=1)
    assert_allclose(TRUTHS[0].impute(X), np.where(np.isnan(X), shares @ RATES, X))

    model = PoissonMixture(3, weights_init=WEIGHTS, rates_init=RATES, max_iter=1, pseudo_count=0.5)
    model.fit(X, sample_weight=counts)
    shares = shares.T * counts
    assert_allclose(model.weights_, shares.sum(axis=1) / counts.sum())
    assert_allclose(model.rates_, (shares @ np.nan_to_num(X) + 0.5) / (shares @ ~np.isnan(X)))


def test_a_categorical_step_matches_its_definition():
    X = draw(TRUTHS[1], 500, 0.2)
    indicators = [X[:, [c]] == np.arange(table.shape[1]) for c, table in enumerate(TABLES)]
    joint = np.log(WEIGHTS) + sum(
        hot @ np.log(t).T for hot, t in zip(indicators, TABLES, strict=True)
    )
    assert_allclose(TRUTHS[1].score_samples(X), logsumexp(joint, axis=1), atol=1e-11)
    shares = softmax(joint, axis=1)
    likeliest = np.column_stack([(shares @ table).argmax(axis=1) for table in TABLES])
    assert_array_equal(TRUTHS[1].impute(X), np.where(np.isnan(X), likeliest, X))

    settings = {"weights_init": WEIGHTS, "probabilities_init": TABLES, "max_iter": 1}
    model = CategoricalMixture(
        3, categories=TRUTHS[1].categories_, pseudo_count=0.5, **settings
    ).fit(X)
    for table, hot in zip(model.probabilities_, indicators, strict=True):
        expected = shares.T @ hot + 0.5
        assert_allclose(table, expected / expected.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("truth", TRUTHS)
def test_defaults_recover_the_truth(truth):
    X = draw(truth, 8000, 0.05)
    chosen = clone(truth).set_params(n_components="auto").fit(X)
    assert chosen.n_components_ == 3 and chosen.converged_
    assert chosen.score(X) > truth.score(X)
    assert_allclose(np.sort(chosen.weights_), np.sort(WEIGHTS), atol=0.02)

    online = clone(truth)
    if hasattr(truth, "categories_"):
        online.set_params(categories=truth.categories_)
    for batch in np.split(X, [3000, *range(3100, 8000, 100)]):
        online.partial_fit(batch)
    assert online.score(X) > chosen.score(X) - 0.02


def test_zeros_stay_zero_and_an_impossible_row_is_named():
    model = CategoricalMixture(
        2, probabilities_init=[[[1, 0, 0], [0.5, 0.5, 0]]], categories=[["a", "b", "c"]]
    )
    model.fit([["a"], ["b"], ["a"]])
    assert_array_equal(model.probabilities_[0] == 0, [[0, 1, 1], [0, 0, 1]])
    assert model.score_samples([["c"]]) == -np.inf
    with pytest.raises(ValueError, match="row 1 has probability 0"):
        model.predict([["a"], ["c"]])


def test_rare_symbols_survive_a_search_on_a_sample():
    X = np.random.default_rng(0).integers(2, size=(20_000, 3))
    X[:20, 0] = np.arange(2, 22)
    assert np.isfinite(CategoricalMixture(2, pseudo_count=0, random_state=0).fit(X).score(X))


def test_a_table_of_strings_numbers_and_gaps():
    rows = [["red", 1], ["red", 1], ["blue", 7], ["blue", 7], [None, 7], ["red", np.nan]]
    frame = pd.DataFrame(rows, columns=["colour", "size"])
    for X in (rows, frame, frame.convert_dtypes()):
        model = CategoricalMixture(2, random_state=0).fit(X)
        assert [list(names) for names in model.categories_] == [["blue", "red"], [1, 7]]
        assert model.impute(X)[4:].tolist() == [["blue", 7], ["red", 1]]
        assert {tuple(row) for row in model.sample(20)[0]} == {("blue", 7), ("red", 1)}

    model = CategoricalMixture(2, random_state=0).fit(rows)
    with pytest.raises(ValueError, match="row 0, column 0 holds 'green'"):
        model.predict([["green", 1]])
    model.set_params(handle_unknown="ignore")
    assert model.score([["green", 1]]) == model.score([[None, 1]])


@pytest.mark.parametrize("names", [[3, 1, 2], [0.5, -7, 1e300], [2**62 + 1, 2**62, -(2**62)]])
def test_numbers_find_their_categories_in_any_order(names):
    shares = [0.2, 0.3, 0.5]
    model = CategoricalMixture.from_parameters([1], [[shares]], categories=[names])
    assert_allclose(model.score_samples(np.c_[names[::-1]]), np.log(shares[::-1]), rtol=1e-6)
    with pytest.raises(ValueError, match="row 1, column 0 holds 4"):
        model.predict([[names[0]], [4]])


@pytest.mark.parametrize("value", [-1, 0.5, np.inf])
def test_what_is_no_count_is_located(value):
    for call in (PoissonMixture().fit, TRUTHS[0].score):
        with pytest.raises(ValueError, match="row 1, column 2"):
            call([[1, 2, 3], [1, 2, value]])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("cls", [PoissonMixture, CategoricalMixture])
def test_scikit_learns_checks(cls):
    reason = {"check_sample_weight_equivalence_on_dense_data": "its data is continuous"}
    check_estimator(cls(), expected_failed_checks=reason)
