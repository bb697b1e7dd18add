"""Fits that must give the same in parts as in memory."""

import copy

import numpy as np
from numpy.testing import assert_allclose

from covey.cluster import KMeans
from covey.hmm import (
    GMMHMM,
    CategoricalHMM,
    GaussianHMM,
    MultiCategoricalHMM,
    MultinomialHMM,
    PoissonHMM,
)
from covey.mixture import (
    BayesianGaussianMixture,
    CategoricalMixture,
    GaussianMixture,
    PoissonMixture,
)

RNG = np.random.default_rng(0)
STATES = np.cumsum(RNG.random(3000) < 0.1) % 3
POINTS = RNG.standard_normal((3000, 3)) + 2.0 * np.eye(3)[STATES] + 100
GAPPY = np.where(RNG.random(POINTS.shape) < 0.05, np.nan, POINTS)
COUNTS = RNG.poisson(1.0 + 3 * np.eye(3)[STATES])
SYMBOLS = np.minimum(COUNTS[:, :1], 6)
SYMBOLS[-1] = 9  # in one part only
WORDS = np.array(list("abcdefghij"))[np.minimum(COUNTS, 4) + (np.arange(3000) > 2900)[:, None]]
LENGTHS = np.array([1, 499, 250, 750, 2, 998, 500])
WEIGHTS = RNG.integers(0, 3, 3000) * (np.arange(3000) // 700 != 1)  # none in some parts
PARAMETERS = (
    *("cluster_centers_", "inertia_", "n_iter_", "weights_", "means_", "covariances_", "rates_"),
    *("lower_bound_", "startprob_", "transmat_", "covars_", "emissionprob_", "lambdas_"),
)


def warmed(mixture, X):
    return mixture.set_params(random_state=0).fit(X).set_params(warm_start=True, max_iter=4, tol=0)


def started(hmm, X):
    hmm.set_params(random_state=0, n_iter=1, effort=0).fit(X, LENGTHS)
    return hmm.set_params(init_params="", n_iter=4, tol=0)


#: Estimators that hold a whole start, with their rows and the other arguments of `fit`.
CASES = {
    "kmeans": lambda: (KMeans(7, init=POINTS[:7], tol=0, max_iter=8), POINTS, {}),
    "weighted": lambda: (KMeans(3, init=POINTS[:3], tol=0.01), POINTS, {"sample_weight": WEIGHTS}),
    "integers": lambda: (KMeans(3, init=4 * np.eye(3) + 0.1), COUNTS, {}),
    "full": lambda: (warmed(GaussianMixture(3, max_iter=1), POINTS), GAPPY, {}),
    "means": lambda: (
        GaussianMixture(3, covariance_type="tied", means_init=POINTS[:3], max_iter=5, tol=0),
        POINTS,
        {"sample_weight": WEIGHTS + 0.5},
    ),
    "bayesian": lambda: (warmed(BayesianGaussianMixture(n_components=4), POINTS[:99]), POINTS, {}),
    "poisson": lambda: (warmed(PoissonMixture(3, max_iter=1), COUNTS), COUNTS, {}),
    "classes": lambda: (warmed(CategoricalMixture(2, max_iter=1), WORDS), WORDS, {}),
    **{
        name: lambda hmm=hmm, X=X: (started(copy.deepcopy(hmm), X), X, {"lengths": LENGTHS})
        for name, hmm, X in [
            ("gaussian_hmm", GaussianHMM(3, "full"), GAPPY),
            ("gmm_hmm", GMMHMM(2, n_mix=2, topology="left_to_right"), POINTS),
            ("symbol_hmm", CategoricalHMM(3), SYMBOLS),
            ("word_hmm", CategoricalHMM(2, training="viterbi"), WORDS[:, :1]),
            ("words_hmm", MultiCategoricalHMM(2), WORDS),
            ("poisson_hmm", PoissonHMM(3, stationary_start=True), COUNTS),
            ("multinomial_hmm", MultinomialHMM(2), COUNTS),
        ]
    },
}


def assert_same(found, wanted, rtol=1e-9):
    names = [name for name in PARAMETERS if hasattr(wanted, name)]
    assert len(names) >= 3
    for name in names:
        assert_allclose(getattr(found, name), getattr(wanted, name), rtol, rtol / 10, err_msg=name)


def in_memory(estimator, X, **arguments):
    return copy.deepcopy(estimator).fit(X, **arguments)


def labels_of(estimator, X, arguments):
    return estimator.predict(X, *([arguments["lengths"]] if "lengths" in arguments else []))
