"""Hidden Markov models, with the interface of hmmlearn."""

from covey.hmm._base import BaseHMM, choose_states
from covey.hmm._discrete import CategoricalHMM, MultinomialHMM, PoissonHMM
from covey.hmm._gaussian import GMMHMM, GaussianHMM
from covey.hmm._inference import Forecast, OnlineFilter
from covey.hmm._monitor import ConvergenceMonitor
from covey.hmm._multicategorical import MultiCategoricalHMM

__all__ = [
    "GMMHMM",
    "BaseHMM",
    "CategoricalHMM",
    "ConvergenceMonitor",
    "Forecast",
    "GaussianHMM",
    "MultiCategoricalHMM",
    "MultinomialHMM",
    "OnlineFilter",
    "PoissonHMM",
    "choose_states",
]
