"""Mixture models, fitted by EM."""

from covey.mixture._bayesian import BayesianGaussianMixture
from covey.mixture._discrete import CategoricalMixture, PoissonMixture
from covey.mixture._gaussian import GaussianMixture

__all__ = ["BayesianGaussianMixture", "CategoricalMixture", "GaussianMixture", "PoissonMixture"]
