"""Fast, exact clustering, mixture models and hidden Markov models."""

from covey import cluster, em, hmm, metrics, mixture, outofcore, speech, tagging
from covey._choose_k import KChoice, choose_k
from covey._model_files import load, save
from covey._report import Report, report
from covey._scaled import ScaledModel

__all__ = [
    "KChoice",
    "Report",
    "ScaledModel",
    "choose_k",
    "cluster",
    "em",
    "hmm",
    "load",
    "metrics",
    "mixture",
    "outofcore",
    "report",
    "save",
    "speech",
    "tagging",
]
