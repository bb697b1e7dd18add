"""Model files of taggers."""

from __future__ import annotations

from typing import Any

from covey import _core
from covey.tagging import Tagger

KINDS = ("tagger",)


def to_file(estimator: Any) -> _core.ModelFile | None:
    return estimator._fitted().to_file() if isinstance(estimator, Tagger) else None


def from_file(file: _core.ModelFile) -> Tagger:
    prepared = _core.Tagger(file)
    return Tagger(prepared.order)._set_fitted(prepared)
