"""Inputs that are easy to get wrong, with values from closed forms or from enumeration."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from covey.hmm import GMMHMM, CategoricalHMM, GaussianHMM, MultinomialHMM, PoissonHMM

CHAIN = [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]
ONE_WAY = [1, 0], [[0.5, 0.5], [0, 1]]
ALTERNATING = np.tile([-1.0, 1], 50)[:, None]
TRUE_STATES = np.tile(np.repeat([0, 1], 25), 4)
SERIES = (np.random.RandomState(0).randn(200) + 8 * TRUE_STATES)[:, None]


def col(*values, dtype=None):
    return np.array(values, dtype=dtype)[:, None]


def symbols(chain=CHAIN, emissions=((0.7, 0.3), (0.1, 0.9)), **options):
    model = CategoricalHMM(len(chain[0]), init_params="", **options)
    model.startprob_, model.transmat_, model.emissionprob_ = map(np.array, (*chain, emissions))
    return model


def gaussians(chain=CHAIN, means=(0, 3), **options):
    model = GaussianHMM(len(means), init_params="", **options)
    model.startprob_, model.transmat_ = map(np.array, chain)
    model.means_, model.covars_ = col(*means), np.ones((len(means), 1))
    return model


def test_boxes_and_balls():
    chain = [0.2, 0.4, 0.4], [[0.5, 0.2, 0.3], [0.3, 0.5, 0.2], [0.2, 0.3, 0.5]]
    model = symbols(chain, [[0.5, 0.5], [0.4, 0.6], [0.7, 0.3]])
    assert np.exp(model.score(col(0, 1, 0))) == pytest.approx(0.130218)
    score, path = model.decode(col(0, 1, 0))
    assert (np.exp(score), list(path)) == (pytest.approx(0.0147), [2, 2, 2])


@pytest.mark.parametrize("implementation", ["log", "scaling"])
def test_a_state_that_underflows_and_returns(implementation):
    model = symbols(
        ([0.5, 0.5], np.eye(2)), [[0.9, 0.1], [0.1, 0.9]], implementation=implementation
    )
    X = np.repeat([0, 1], [400, 800])
    assert model.score(X) == pytest.approx(-1006.0155969044, abs=1e-9)
    assert_allclose(model.predict_proba(X), [[0, 1]] * 1200, atol=1e-12)
    sharp = gaussians(ONE_WAY, (0, 30), implementation=implementation)
    assert sharp.score(col(0, 30, 30, 0, 0, 0, 0, 0)) == pytest.approx(-912.20, abs=0.005)


def test_a_far_outlier():
    X = col(0, 100, 3)
    assert gaussians().score(X) == pytest.approx(-4710.387775752197, abs=1e-10)
    score, path = gaussians().decode(X)
    assert (score, list(path)) == (pytest.approx(-4710.475691424483, abs=1e-10), [0, 1, 1])


@pytest.mark.parametrize("method", ["decode", "predict_proba", "filter", "fit", "partial_fit"])
def test_an_impossible_sequence(method):
    model = symbols(ONE_WAY, np.eye(2))
    before = copy.deepcopy(vars(model))
    assert model.score(col(0, 1, 0)) == -np.inf
    with pytest.raises(ValueError, match=r"sequence 1 .* position 2"):
        getattr(model, method)(col(0, 0, 0, 1, 0), [2, 3])
    assert vars(model).keys() == before.keys()
    assert_array_equal(model.transmat_, before["transmat_"])


def test_a_state_without_data_keeps_its_parameters():
    model = gaussians((np.full(3, 1 / 3), np.full((3, 3), 1 / 3)), (0, 8, 99), n_iter=1, tol=0)
    with pytest.warns(ConvergenceWarning, match="no data") as caught:
        model.fit(SERIES)
    assert len(caught) == model.summary_.starved == 1
    assert (model.means_[2, 0], model.covars_[2, 0, 0]) == (99, 1)
    assert_allclose(model.transmat_.sum(axis=1), 1)


def test_a_mixtures_variance_is_about_its_new_mean():
    model = GMMHMM(1, 1, init_params="", n_iter=1, tol=0)
    model.startprob_, model.transmat_, model.weights_ = [1], [[1]], [[1]]
    model.means_, model.covars_ = [[[0]]], [[[1]]]
    model.fit(col(9, 11, 9, 11))
    assert (model.means_.item(), model.covars_.item()) == pytest.approx((10, 1))


@pytest.mark.parametrize(("dtype", "offset"), [("i2", 200), ("u1", 200), ("f4", 1e4), ("f8", 1e8)])
@pytest.mark.parametrize("covariance_type", ["diag", "spherical", "tied", "full"])
def test_offsets_and_narrow_types(dtype, offset, covariance_type):
    model = GaussianHMM(1, covariance_type).fit((ALTERNATING + offset).astype(dtype))
    assert model.covars_.item() == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("unit", [1, 1e-4])
def test_every_seed_finds_the_states_in_order(unit):
    for seed in range(30):
        model = GaussianHMM(2, random_state=seed).fit(SERIES * unit)
        assert_array_equal(model.predict(SERIES * unit), TRUE_STATES)


@pytest.mark.parametrize("covariance_type", ["diag", "tied", "full"])
def test_one_columns_unit_changes_nothing(covariance_type):
    X = np.c_[SERIES, np.random.RandomState(1).randn(200)] * [1e-6, 1e6] + [1, 1e9]
    assert_array_equal(
        GaussianHMM(2, covariance_type, random_state=0).fit(X).predict(X), TRUE_STATES
    )


@pytest.mark.parametrize("kind", [GaussianHMM, GMMHMM])
def test_min_covar_is_a_floor(kind):
    with pytest.warns(ConvergenceWarning, match="floor"):
        model = kind(2, min_covar=0.5, random_state=0).fit(np.repeat([0.0, 5], 50))
    assert_allclose(model.covars_, 0.5)


def test_constant_and_collinear_columns():
    with pytest.warns(ConvergenceWarning, match="floor"):
        model = GaussianHMM(2, "full", random_state=0).fit(
            X := np.c_[SERIES, 2 * SERIES, 0 * SERIES]
        )
    assert_array_equal(model.predict(X), TRUE_STATES)


def test_symbols_are_checked():
    for bad in (-1, 2, 0.5):
        with pytest.raises(ValueError, match=f"symbol {bad} at row 1"):
            symbols().score(col(0, bad))
    assert symbols().score(col(0.0, 1.0)) == pytest.approx(np.log(0.165))
    assert CategoricalHMM().fit(col(0, 255, 3, 255, dtype=np.uint8)).emissionprob_.shape == (1, 256)


def test_map_decoding_gives_its_paths_probability():
    score, path = symbols(algorithm="map").decode(col(0, 1, 1))
    assert (score, list(path)) == (pytest.approx(-3.7862718001225857), [0, 1, 1])
    score, path = symbols().decode(col(0, 1, 1))
    assert (score, list(path)) == (pytest.approx(-3.652740407498063), [1, 1, 1])


@pytest.mark.parametrize("covariance_type", ["diag", "spherical", "tied", "full"])
def test_covariances_can_be_assigned_back(covariance_type):
    X = np.c_[SERIES, np.random.RandomState(1).randn(200)]
    model = GaussianHMM(2, covariance_type, random_state=0).fit(X)
    before = model.score(X)
    model.covars_ = model.covars_
    assert model.covars_.shape == (2, 2, 2)
    assert model.score(X) == before


def test_errors_name_their_cause():
    with pytest.raises(ValueError, match="2 columns; the model expects 1"):
        gaussians().score(np.zeros((4, 2)))
    with pytest.raises(ValueError, match=r"start probabilities is 1\.5"):
        gaussians(([1.5, -0.5], CHAIN[1])).score(col(0))
    with pytest.raises(ValueError, match="transitions out of state 1"):
        gaussians((CHAIN[0], [[1, 0], [0.5, 0.6]])).score(col(0))
    for lengths, message in [
        ([5, -1], "5 for sequence 0"),
        ([4, -1], "-1 for sequence 1"),
        ([1, 2], "sums to 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            gaussians().score(np.zeros((4, 1)), lengths)
    for call in (gaussians().score, gaussians().decode, GaussianHMM(2).fit):
        with pytest.raises(ValueError, match=r"inf.* at row 1"):
            call(col(0, np.inf, 2))
    with pytest.raises(ValueError, match=r"1\.5 at row 2; expected a count"):
        PoissonHMM(2).fit(col(0, 1, 1.5))
    with pytest.raises(ValueError, match="row 1 do not add up"):
        MultinomialHMM(n_trials=3).fit([[1, 2], [2, 2]])
    with pytest.raises(ValueError, match="-1 at row 1"):
        GaussianHMM().fit(SERIES, [100, 100], sequence_weight=[1, -1])


def test_running_out_of_iterations_is_not_convergence():
    model = gaussians(means=(3.9, 4), n_iter=2)
    with pytest.warns(ConvergenceWarning, match="not converged"):
        model.fit(SERIES)
    assert (model.monitor_.converged, model.monitor_.iter) == (False, 2)
    assert model.set_params(n_iter=30, tol=0).fit(SERIES).monitor_.iter == 30


def test_a_missing_observation():
    score, posteriors = gaussians().score_samples(col(0, np.nan, 3))
    assert score == pytest.approx(-4.209842440698633)
    assert_allclose(posteriors[1], [0.5318632282, 0.4681367718])


def test_filtering_and_forecasting():
    X, expected = col(0, 1, 1, 0), [0.875, 0.5909090909, 0.3461538462, 0.8473684211]
    assert_allclose(symbols().filter(X)[:, 0], expected)
    online = symbols().online_filter()
    assert_allclose([online.update(symbol)[0] for symbol in X.ravel()], expected)
    assert online.log_likelihood == pytest.approx(symbols().score(X))
    for forecast in (symbols().forecast(X), online.forecast()):
        assert_allclose(forecast.observations, [[0.5758947368, 0.4241052632]])


def test_frozen_parameters_and_zeros_stay():
    model = gaussians(ONE_WAY, params="tc", transmat_prior=5).fit(SERIES[:50])
    assert_array_equal(model.means_, col(0, 3))
    assert_array_equal(model.startprob_, [1, 0])
    assert model.transmat_[1, 0] == 0
