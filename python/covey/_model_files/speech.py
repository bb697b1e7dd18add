"""Model files of speech recognisers."""

from __future__ import annotations

from typing import Any

from covey import _core
from covey.speech import Recognizer

KINDS = ("speech",)


def to_file(estimator: Any) -> _core.ModelFile | None:
    return estimator._fitted().to_file() if isinstance(estimator, Recognizer) else None


def from_file(file: _core.ModelFile) -> Recognizer:
    prepared = _core.Recognizer(file)
    estimator = Recognizer(model_rate=prepared.model_rate, word_penalty=prepared.word_penalty)
    return estimator._set_fitted(prepared)
