"""Poisson and multinomial log-densities at any size, against 60-digit arithmetic."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose

from covey.hmm import MultinomialHMM, PoissonHMM
from covey.mixture import PoissonMixture

SIZES = [2e3, 4e6, 2e7, 1e9, 1e12, 4e15]


@pytest.fixture(autouse=True)
def many_digits():
    with localcontext(prec=60):
        yield


def log_factorial(count):
    if count < 1000:
        return sum(Decimal(n).ln() for n in range(1, int(count) + 1))
    n = Decimal(count)
    series = 1 / (12 * n) - 1 / (360 * n**3) + 1 / (1260 * n**5)
    return n * n.ln() - n + (2 * Decimal(np.pi) * n).ln() / 2 + series


def log_powers(counts, bases):
    """Of the product of base^count / count!."""
    pairs = [(x, b) for x, b in zip(counts, bases, strict=True) if x > 0]
    return sum(Decimal(x) * Decimal(b).ln() - log_factorial(x) for x, b in pairs)


def one_state(model, **emission):
    vars(model).update(startprob_=[1], transmat_=[[1]], **emission)
    return model


@pytest.mark.parametrize("size", SIZES)
def test_poisson(size):
    rates = np.array([size, 2.5, 0])
    near = size + size**0.5 * np.array([0, 1, -3])
    rows = np.array([[x, 4, 0] for x in np.round([*near, 1.019 * size, 1.021 * size, 7, 0])])
    rows[1, 1] = rows[2, 2] = np.nan
    expected = [
        float(log_powers(row, rates) - sum(map(Decimal, rates[~np.isnan(row)]))) for row in rows
    ]
    tolerance = {"rtol": 1e-11, "atol": 3e-8 if size < 1e7 else 0}
    mixture = PoissonMixture.from_parameters([1], [rates])
    assert_allclose(mixture.score_samples(rows), expected, **tolerance)
    chain = one_state(PoissonHMM(), lambdas_=[rates])
    assert_allclose(chain.score_sequences(rows, [1] * len(rows)), expected, **tolerance)
    assert mixture.score_samples([[size, 0, 1], [size, 0, 5000]]).tolist() == [-np.inf] * 2


@pytest.mark.parametrize("size", SIZES)
def test_multinomial(size):
    shares = [0.25, 0.75, 0]
    gaps = np.round([0, size**0.5, size / 8, -size / 4])
    rows = np.c_[size / 4 + gaps, 3 * size / 4 - gaps, 0 * gaps]
    expected = [float(log_factorial(size) + log_powers(row, shares)) for row in rows]
    chain = one_state(MultinomialHMM(), emissionprob_=[shares])
    found = chain.score_sequences(rows, [1] * len(rows))
    assert_allclose(found, expected, rtol=1e-11, atol=3e-8 if size < 1e7 else 0)


def test_rates_a_few_deviations_apart_are_told_apart():
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 50 % 2
    X = np.round(1e14 + 1e7 * (10 * groups + rng.normal(size=400)))[:, None]
    for model in (PoissonMixture(2, random_state=0), PoissonHMM(2, random_state=0)):
        labels = model.fit(X).predict(X)
        assert len({*zip(labels, groups, strict=True)}) == len(set(labels)) == 2
        assert model.summary_.converged
