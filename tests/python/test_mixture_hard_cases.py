"""Gaussian mixtures on offsets, units, degenerate data and bad input."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score

from covey.mixture import BayesianGaussianMixture, GaussianMixture
from support.mixtures import ALT, GROUPS, TWO, blobs, every_kind, start

pytestmark = pytest.mark.filterwarnings("ignore:.*did not converge")


def test_a_small_distant_group_is_found_among_many_rows():
    X = np.r_[blobs(60_000, 2, 3, spread=1), blobs(20, 2, 1) + 500]
    labels = GaussianMixture(4, random_state=0).fit_predict(X)
    assert np.bincount(labels)[labels[-1]] == 20


def test_no_collapsed_component_wins():
    X = np.r_[TWO, np.tile([[4.0, 0.5]], (4, 1))]
    for seed in range(10):
        assert not GaussianMixture(3, effort=3, random_state=seed).fit(X).summary_.collapsed
    with pytest.warns(ConvergenceWarning, match="collapsed"):
        GaussianMixture(2, random_state=0).fit(ALT)


@every_kind
@pytest.mark.parametrize("copies", [1, 50])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1e8)])
def test_an_offset_costs_no_digits(kind, copies, dtype, offset):
    X = np.tile(ALT + offset, (copies, 1)).astype(dtype)
    far = start(X, 1, kind, 1) | {"means_init": [[0]]}
    for model in (GaussianMixture(covariance_type=kind).fit(X), GaussianMixture(**far).fit(X)):
        assert model.means_.item() == pytest.approx(offset, abs=1e-7)
        assert model.covariances_.item() == pytest.approx(1, abs=1e-7)
        assert model.score(X) == pytest.approx(-1.4189385, abs=1e-6)


@pytest.mark.parametrize("kind", ["full", "tied", "diag"])
@pytest.mark.parametrize("cls", [GaussianMixture, BayesianGaussianMixture])
@pytest.mark.parametrize(
    ("units", "dtype"),
    [
        ([1e-6, 1e-6], float),
        ([1e-6, 1e6], float),
        ([1e-100, 1e100], float),
        ([1e-25, 1e25], np.float32),
    ],
)
def test_units_change_nothing(kind, cls, units, dtype):
    model = cls(n_components=2, covariance_type=kind, random_state=0)
    assert adjusted_rand_score(model.fit_predict((TWO * units).astype(dtype)), GROUPS) == 1


@every_kind
def test_distant_groups_keep_their_variance(kind):
    X = np.tile(np.r_[ALT, ALT + 1e7], (20, 1))
    for dtype in (np.float32, np.float64):
        model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X.astype(dtype))
        assert_allclose(model.covariances_, 1, 1e-6)


@pytest.mark.parametrize("init", ["k-means++", "random_from_data", "random", "kmeans"])
def test_a_saddle_is_not_convergence(init):
    for seed in range(30):
        model = GaussianMixture(2, covariance_type="tied", init_params=init, random_state=seed).fit(
            TWO
        )
        assert not model.converged_ or model.score(TWO) == pytest.approx(-3.4881, abs=1e-4)


def test_restarts_under_a_given_reg_covar_avoid_a_collapse_and_do_not_warn():
    X = np.r_[TWO, np.tile([[4.0, 0.5]], (4, 1))]
    with warnings.catch_warnings(action="error"):
        model = GaussianMixture(3, reg_covar=1e-6, n_init=20, random_state=0).fit(X)
        GaussianMixture(2, reg_covar=50, n_init=2, random_state=0).fit(X)
    assert np.linalg.eigvalsh(model.covariances_).min() > 1e-3


def test_running_out_of_iterations_is_reported():
    with pytest.warns(ConvergenceWarning, match="did not converge in 2"):
        assert not GaussianMixture(5, max_iter=2, random_state=0).fit(blobs()).converged_


@pytest.mark.parametrize("units", [1e-9, 1, 1e9])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("extra", [np.full(200, 0.7), TWO[:, 0], TWO @ [2, -1]])
@pytest.mark.parametrize("kind", ["full", "tied"])
def test_redundant_columns_give_a_finite_model(units, dtype, extra, kind):
    X = (np.c_[TWO, extra] * units).astype(dtype)
    with pytest.warns(ConvergenceWarning, match="constant, duplicated or collinear"):
        model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    assert np.isfinite(model.score(X)) and model.converged_
    assert adjusted_rand_score(model.predict(X), GROUPS) == 1


@every_kind
@pytest.mark.parametrize("cls", [GaussianMixture, BayesianGaussianMixture])
@pytest.mark.parametrize("reg_covar", ["auto", 0, 1e-6])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_degenerate_data_gives_a_valid_model(kind, cls, reg_covar):
    for X in (np.zeros((5, 2)), np.eye(3), np.repeat([[0.0, 1], [5, 5]], 3, axis=0), blobs(4, 9)):
        model = cls(n_components=3, covariance_type=kind, reg_covar=reg_covar, random_state=0).fit(
            X
        )
        assert np.isfinite(model.score(X))
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"n_components": 0}, "n_components is 0"),
        ({"n_components": 2.5}, "n_components is 2.5"),
        ({"n_components": 500}, "n_samples is 200"),
        ({"covariance_type": "round"}, "covariance_type is 'round'"),
        ({"tol": -1}, "tol is -1"),
        ({"reg_covar": -1}, "reg_covar holds -1"),
        ({"n_init": 0}, "n_init is 0"),
        ({"effort": np.nan}, "effort is nan"),
        ({"init_params": "best"}, "init_params is 'best'"),
        ({"weights_init": [0.5]}, "sum of the weights is 0.5"),
        ({"means_init": [1, 2]}, r"means_init has shape \(2,\)"),
        ({"precisions_init": [[[1, 2], [2, 1]]]}, "precisions_init is not"),
        ({"frozen": ["means"]}, "needs an initial value"),
        ({"frozen": ["mean"]}, "frozen is"),
    ],
)
def test_a_bad_parameter_is_named_and_nothing_is_lost(params, message):
    model = GaussianMixture().fit(ALT)
    with pytest.raises(ValueError, match=message):
        model.set_params(**params).fit(TWO)
    assert model.n_features_in_ == 1 and model.covariances_.item() == 1


def test_bad_data_is_located():
    with pytest.raises(NotFittedError):
        GaussianMixture().predict(TWO)
    model = GaussianMixture(2, random_state=0).fit(TWO)
    X = TWO.copy()
    X[7, 1] = np.inf
    for call in (
        model.fit,
        model.predict,
        model.predict_proba,
        model.score,
        model.impute,
        model.partial_fit,
    ):
        with pytest.raises(ValueError, match="infinity at row 7, column 1"):
            call(X)
    with pytest.raises(ValueError, match="sample_weight is -1 at row 0"):
        model.fit(TWO, sample_weight=-1)
    with pytest.raises(ValueError, match="column 1 has no values"):
        model.fit(TWO * [1, np.nan])
    with pytest.raises(ValueError, match="variance of column 0 is out of range"):
        model.fit(TWO * 1e160)
    assert model.score_samples([[1e200, 0]]) == -np.inf
    assert model.predict_proba(np.float32([[1e30, 0]])).sum() == 1


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
@pytest.mark.parametrize("value", [99, 999_999, 1e9])
@pytest.mark.parametrize("copies", [1, 60])
def test_a_distant_code_gets_a_component_and_spoils_no_other(kind, value, copies):
    groups = np.r_[np.arange(900) % 3, [3] * copies]
    X = np.array([[0, 0], [8, 0], [0, 8], [value, value]], dtype=float)[groups]
    X[:900] += np.random.default_rng(0).normal(size=(900, 2))
    for count in (4, "auto"):
        with pytest.warns(ConvergenceWarning, match="look for outliers") as caught:
            model = GaussianMixture(count, covariance_type=kind, random_state=0).fit(X)
        assert adjusted_rand_score(model.predict(X), groups) > 0.99
        assert (len(caught), model.n_components_, model.summary_.collapsed) == (1, 4, False)
    given = GaussianMixture(4, covariance_type=kind, reg_covar=1e-6, random_state=0)
    assert adjusted_rand_score(given.fit_predict(X), groups) > 0.99


def test_a_distant_group_of_whole_numbers_is_not_cut_into_slices():
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(size=300), 100 + rng.binomial(4, 0.5, 300)][:, None]
    assert GaussianMixture("auto", random_state=0).fit(X).covariances_.min() > 0.01


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_outlier_beside_a_constant_column_empties_no_component():
    groups = np.r_[np.arange(900) % 3, 3]
    X = np.array([[0, 0, 0], [8, 0, 0], [0, 8, 0], [9999, 9999, 0]], dtype=float)[groups]
    X[:900, :2] += np.random.default_rng(0).normal(size=(900, 2))
    model = GaussianMixture(4, random_state=0).fit(X)
    assert adjusted_rand_score(model.predict(X), groups) > 0.99
    assert (model.summary_.floored, model.summary_.collapsed) == (3 + 3, False)
