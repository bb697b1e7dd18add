"""An estimator together with the scaling of its columns."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from covey import _core
from covey._validation import Doubles, as_weights, select_columns, set_column_names, unmasked


class ScaledModel:
    """What :func:`covey.load` gives for a model that was fitted on scaled columns.

    Its methods take rows in the original units: a data frame that has the model's columns among
    others, or an array of just those. ``cluster_centers_``, ``means_``, samples and log-likelihoods
    are in the original units too. ``estimator`` is the model itself, in scaled units.
    """

    def __init__(
        self,
        estimator: Any,
        kind: str,
        offset: Sequence[float],
        scale: Sequence[float],
        shift: Sequence[float],
        columns: Sequence[str],
    ) -> None:
        self.estimator = estimator
        self.kind = kind
        self.offset = tuple(offset)
        self.scale = tuple(scale)
        self.shift = tuple(shift)
        self.n_features_in_ = len(offset)
        set_column_names(self, columns)

    def __repr__(self) -> str:
        return f"ScaledModel({self.estimator!r}, kind={self.kind!r})"

    def scaled(self, X: ArrayLike) -> Doubles:
        """The rows as ``estimator`` takes them."""
        names = list(getattr(self, "feature_names_in_", []))
        rows = np.ascontiguousarray(unmasked(select_columns(X, names)), dtype=np.float64)
        if rows.ndim != 2:
            raise ValueError(f"X has the shape {rows.shape}; expected rows and columns")
        return self._scaling().apply(rows, names)

    def unscaled(self, rows: ArrayLike) -> Doubles:
        """Rows or points of ``estimator``, in the original units."""
        values = np.ascontiguousarray(rows, dtype=np.float64)
        return self._scaling().undo(values.reshape(-1, values.shape[-1])).reshape(values.shape)

    @property
    def cluster_centers_(self) -> Doubles:
        return self.unscaled(self.estimator.cluster_centers_)

    @property
    def means_(self) -> Doubles:
        return self.unscaled(self.estimator.means_)

    def predict(self, X: ArrayLike, *args: Any, **kwargs: Any) -> Any:
        return self.estimator.predict(self.scaled(X), *args, **kwargs)

    def predict_proba(self, X: ArrayLike, *args: Any, **kwargs: Any) -> Any:
        return self.estimator.predict_proba(self.scaled(X), *args, **kwargs)

    def transform(self, X: ArrayLike) -> Any:
        """The distances to the centres, in scaled units."""
        return self.estimator.transform(self.scaled(X))

    def score(self, X: ArrayLike, *args: Any, **kwargs: Any) -> float:
        """As the estimator's: minus the SSE in scaled units, or a log-likelihood."""
        rows = self.scaled(X)
        score = float(self.estimator.score(rows, *args, **kwargs))
        if not hasattr(self.estimator, "score_samples"):
            return score
        jacobians = self._scaling().log_jacobians(rows)
        given = inspect.signature(self.estimator.score).bind(rows, *args, **kwargs).arguments
        if not self._is_hmm():
            weights = as_weights(given.get("sample_weight"), len(rows))
            return score + float(np.average(jacobians, weights=weights))
        if (weights := given.get("sequence_weight")) is not None:
            lengths = given.get("lengths")
            jacobians *= np.repeat(
                weights, len(rows) if lengths is None else np.array(lengths, int)
            )
        return score + float(jacobians.sum())

    def score_samples(self, X: ArrayLike, *args: Any, **kwargs: Any) -> Any:
        rows = self.scaled(X)
        scores = self.estimator.score_samples(rows, *args, **kwargs)
        jacobians = self._scaling().log_jacobians(rows)
        return (scores[0] + jacobians.sum(), scores[1]) if self._is_hmm() else scores + jacobians

    def sample(self, *args: Any, **kwargs: Any) -> tuple[Doubles, Any]:
        rows, labels = self.estimator.sample(*args, **kwargs)
        return self.unscaled(rows), labels

    def _is_hmm(self) -> bool:
        return hasattr(self.estimator, "transmat_")

    def _scaling(self) -> _core.Scaling:
        return _core.Scaling(_core.ScalingKind[self.kind], self.offset, self.scale, self.shift)
