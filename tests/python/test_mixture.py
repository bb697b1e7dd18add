"""Gaussian mixtures against scikit-learn, SciPy, closed forms and published figures."""

import pickle
import warnings

import numpy as np
import pytest
import sklearn.mixture
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_estimator

from covey.mixture import BayesianGaussianMixture, GaussianMixture
from support.mixtures import ALT, assert_same, blobs, every_kind, start, with_gaps

pytestmark = pytest.mark.filterwarnings("ignore:.*did not converge")


def matrices(model):
    k, d = model.means_.shape
    if model.covariance_type_ in ("full", "tied"):
        return np.broadcast_to(model.covariances_, (k, d, d))
    return model.covariances_.reshape(k, -1, 1) * np.eye(d)


@every_kind
@pytest.mark.parametrize("d", [1, 3, 17])
def test_iterates_match_scikit_learn(kind, d):
    X = blobs(700, d, spread=5)
    settings = start(X, 4, kind) | {"reg_covar": 1e-3}
    ours = GaussianMixture(**settings).fit(X)
    theirs = sklearn.mixture.GaussianMixture(**settings).fit(X)
    assert_same(ours, theirs, [name for name in vars(theirs) if name.endswith("_")])
    for method in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), 1e-8, 1e-8)


def test_a_number_for_tol_stops_where_scikit_learn_does():
    settings = start(blobs(), 3, "full", 100) | {"tol": 1e-4, "reg_covar": 1e-6}
    theirs = sklearn.mixture.GaussianMixture(**settings).fit(blobs())
    assert_same(GaussianMixture(**settings).fit(blobs()), theirs, ["n_iter_", "converged_"])


@every_kind
@pytest.mark.parametrize("prior", ["dirichlet_process", "dirichlet_distribution"])
def test_variational_iterates_match_scikit_learn(kind, prior):
    X = blobs(spread=4)
    settings = {
        "n_components": 4,
        "covariance_type": kind,
        "weight_concentration_prior_type": prior,
        "mean_precision_prior": 0.3,
        "reg_covar": 0.01,
        "tol": 0,
        "max_iter": 3,
        "warm_start": True,
    }
    theirs = sklearn.mixture.BayesianGaussianMixture(**settings, random_state=0).fit(X)
    ours = BayesianGaussianMixture(**settings)
    fitted = {name: value for name, value in vars(theirs).items() if name.endswith("_")}
    vars(ours).update(fitted)
    assert_same(ours.fit(X), theirs.fit(X), fitted)
    for method in ("predict_proba", "score_samples"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), 1e-8, 1e-8)


def test_a_variational_fit_drops_spare_components():
    model = BayesianGaussianMixture(n_components=10, random_state=0).fit(blobs(2000, spread=1))
    assert model.converged_
    assert (model.weights_ > 0.01).sum() == 3


@every_kind
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_the_objective_never_falls(kind, gaps):
    for seed in range(5):
        X = with_gaps(blobs(80, 1 + seed, seed=seed), gaps)
        settings = {
            "n_components": 3,
            "covariance_type": kind,
            "tol": 0,
            "max_iter": 40,
            "n_init": 1,
        }
        # scikit-learn's variational updates for tied and spherical covariances are not exact.
        for cls in [GaussianMixture] + [BayesianGaussianMixture] * (kind == "full"):
            with warnings.catch_warnings(action="ignore"):
                model = cls(**settings, random_state=seed).fit(X)
            assert np.diff(model.lower_bounds_).min() > -1e-9


@every_kind
def test_float32_agrees_with_float64(kind):
    X = (blobs(6000, 20, spread=8) + 1000).astype(np.float32)
    single = GaussianMixture(**start(X, 3, kind)).fit(X)
    double = GaussianMixture(**start(X, 3, kind)).fit(X.astype(np.float64))
    assert_same(single, double, tolerance=1e-3)
    assert single.predict_proba(X).dtype == single.score_samples(X).dtype == np.float32
    assert_allclose(double.score_samples(X), double.score_samples(X.astype(np.float64)), 1e-5)


@every_kind
def test_a_weight_is_as_many_copies(kind):
    X = with_gaps(blobs(), 0.1)
    counts = np.random.default_rng(0).integers(4, size=len(X))
    weighted = GaussianMixture(**start(X, 3, kind)).fit(X, sample_weight=counts)
    copies = np.repeat(X, counts, axis=0)
    assert_same(weighted, GaussianMixture(**start(X, 3, kind)).fit(copies))
    assert weighted.bic(X, counts) == pytest.approx(weighted.bic(copies))
    assert_same(weighted, GaussianMixture(**start(X, 3, kind)).fit(X, sample_weight=counts * 1e-90))


@every_kind
def test_missing_values_are_marginalised_and_imputed(kind):
    X = with_gaps(blobs(60, 4), 0.35)
    X[0] = np.nan
    model = GaussianMixture(**start(X, 2, kind, 2)).fit(X)
    for row, score, filled in zip(X, model.score_samples(X), model.impute(X), strict=True):
        seen = ~np.isnan(row)
        logs, guesses = np.log(model.weights_), model.means_.copy()
        for j, covariance in enumerate(matrices(model) if seen.any() else []):
            gap, block = (row - guesses[j])[seen], covariance[np.ix_(seen, seen)]
            logs[j] += multivariate_normal(cov=block).logpdf(gap)
            guesses[j] += covariance[:, seen] @ np.linalg.solve(block, gap)
        assert score == pytest.approx(logsumexp(logs), abs=1e-10)
        assert_allclose(filled, np.exp(logs - logsumexp(logs)) @ guesses, atol=1e-9)


def test_what_is_masked_is_missing():
    X = with_gaps(blobs(), 0.1)
    masked = np.ma.array(np.nan_to_num(X, nan=-999), mask=np.isnan(X))
    model = GaussianMixture(3, random_state=0)
    assert model.fit(masked).score(masked) == model.fit(X).score(X)


def test_a_fit_with_missing_values_reaches_the_closed_form():
    # With only the second column incomplete, the maximum is a regression on the first.
    x, y = np.random.default_rng(0).multivariate_normal([1, 2], [[2, 1], [1, 1]], 500).T
    seen = x < 1.5
    slope, intercept = np.polyfit(x[seen], y[seen], 1)
    model = GaussianMixture(tol=1e-15).fit(np.c_[x, np.where(seen, y, np.nan)])
    assert_allclose(model.means_[0], [x.mean(), intercept + slope * x.mean()], 1e-5)
    assert model.covariances_[0, 0, 1] == pytest.approx(slope * x.var(), 1e-5)


@every_kind
def test_online_em_approaches_the_batch_fit(kind):
    X = blobs(20_000, spread=1.5)
    online = GaussianMixture(3, covariance_type=kind, random_state=0)
    for batch in np.split(X, 100):
        online.partial_fit(batch)
    online.partial_fit(X[:1])
    assert online.weight_seen_ == len(X) + 1
    assert (
        online.score(X)
        > GaussianMixture(3, covariance_type=kind, random_state=0).fit(X).score(X) - 0.005
    )

    exact = GaussianMixture(covariance_type=kind, learning_decay=1, reg_covar=0.5)
    for batch in np.split(X[:500], [50, 51, 300]):
        exact.partial_fit(batch)
    assert_same(exact, GaussianMixture(covariance_type=kind, reg_covar=0.5).fit(X[:500]))


@every_kind
def test_a_model_from_parameters_samples_them(kind):
    fitted = GaussianMixture(3, covariance_type=kind, random_state=0).fit(blobs())
    model = GaussianMixture.from_parameters(
        fitted.weights_, fitted.means_, fitted.covariances_, kind, random_state=1
    )
    assert_array_equal(model.score_samples(blobs()), fitted.score_samples(blobs()))
    X, labels = model.sample(60_000)
    assert_allclose(np.bincount(labels) / len(X), model.weights_, atol=0.01)
    for j, covariance in enumerate(matrices(model)):
        assert_allclose(X[labels == j].mean(axis=0), model.means_[j], atol=0.06)
        assert_allclose(np.cov(X[labels == j].T), covariance, atol=0.2)

    assigned = GaussianMixture(3, covariance_type=kind)
    for name in ("weights_", "means_", "precisions_cholesky_"):
        setattr(assigned, name, getattr(fitted, name))
    assert_allclose(assigned.score_samples(X[:9]), fitted.score_samples(X[:9]))


@pytest.mark.parametrize("name", ["weights", "means", "covariances"])
def test_frozen_parameters_stay(name):
    X = blobs()
    before = GaussianMixture(**start(X, 3, "full", 0)).fit(X)
    model = GaussianMixture(**start(X, 3, "full"), frozen=[name], effort=1, random_state=0).fit(X)
    model.partial_fit(X)
    for other in ("weights", "means", "covariances"):
        assert np.array_equal(getattr(model, other + "_"), getattr(before, other + "_")) == (
            other == name
        )
    assert model.bic(X) < before.bic(X)


def test_a_parameter_changed_in_place_takes_effect():
    X = blobs(d=30)
    model = GaussianMixture().fit(X)
    model.score(X)
    model.covariances_ *= 2
    assert_allclose(
        model.score_samples(X),
        multivariate_normal(model.means_[0], model.covariances_[0]).logpdf(X),
    )


def test_a_frozen_mean_is_what_the_variance_is_taken_about():
    model = GaussianMixture(means_init=[[3]], frozen="means").fit(ALT)
    assert model.covariances_.item() == pytest.approx(10)


def test_bic_chooses_the_count_and_the_type():
    X = blobs(900, 4, 4, spread=1) @ np.triu(np.ones((4, 4)))
    model = GaussianMixture("auto", covariance_type="auto", random_state=0).fit(X)
    assert (model.n_components_, model.covariance_type_) == (4, "tied")
    assert len(model.candidates_) == 7 * 4
    assert min(candidate["bic"] for candidate in model.candidates_) == pytest.approx(model.bic(X))
    assert GaussianMixture(range(2, 4), random_state=0).fit(X).n_components_ == 3


# As published for Mplus in the vignette of R's tidyLPA.
@pytest.mark.parametrize(
    ("kind", "k", "published"),
    [
        ("tied", 2, -296.448),
        ("diag", 2, -386.185),
        ("full", 2, -214.355),
        ("tied", 3, -256.354),
        ("diag", 3, -307.178),
        ("full", 3, -180.185),
    ],
)
def test_every_seed_reaches_the_published_iris_fit(kind, k, published):
    X = load_iris().data
    for seed in range(20):
        model = GaussianMixture(k, covariance_type=kind, random_state=seed).fit(X)
        assert model.converged_ and not model.summary_.collapsed
        assert published - 0.1 < model.score(X) * len(X) < published + 0.4


@pytest.mark.parametrize("shape", [(300, 2), (30_000, 9)])
def test_a_seed_fixes_the_bits_for_any_thread_count(shape):
    X = with_gaps(blobs(*shape, 4, spread=5), 0.001).astype(np.float32)
    first, *others = (GaussianMixture(5, random_state=3, n_threads=n).fit(X) for n in (1, 2, 5))
    for other in others:
        assert_same(first, other, tolerance=0)


def test_warm_start_and_pickling_go_on_from_the_same_place():
    X = blobs(spread=4)
    model = GaussianMixture(**start(X, 3, "full", 4), warm_start=True).fit(X)
    assert_same(
        pickle.loads(pickle.dumps(model)).fit(X), GaussianMixture(**start(X, 3, "full")).fit(X)
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("cls", [GaussianMixture, BayesianGaussianMixture])
def test_scikit_learns_checks(cls):
    check_estimator(cls())
