"""Gathers what the report shows from a fitted estimator. The page itself is drawn in C++."""

from __future__ import annotations

import contextlib
import copy
import html
import os
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClusterMixin, DensityMixin, clone
from sklearn.utils.validation import check_is_fitted

from covey import _core
from covey._scaled import ScaledModel
from covey._summary import quietly
from covey._symbols import places_of_texts, texts_in
from covey._validation import (
    Floats,
    as_dense,
    as_labels,
    as_threads,
    select_columns,
    set_column_names,
)
from covey.hmm import BaseHMM, CategoricalHMM, MultiCategoricalHMM
from covey.hmm._sequences import join
from covey.mixture import CategoricalMixture

_MAX_LEVELS = 1000
_MAX_TEXT_COLUMNS = 50
#: Parameters that tie an estimator to its own k, or to its own rows.
_STARTS = ("init", "weights_init", "means_init", "precisions_init", "connectivity")


class Report(str):
    """The text of an HTML page. A notebook shows the page."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the page to ``path``, which is replaced in one step or left as it was."""
        try:
            _core.write_text(os.fspath(path), self)
        except ValueError as error:
            raise OSError(str(error)) from None

    def __repr__(self) -> str:
        return f"<covey report of {len(self):,} characters; save(path) writes it>"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and the notebook's apart.
        return (
            '<iframe sandbox title="covey report" style="width:100%;height:800px;border:0" '
            f'srcdoc="{html.escape(self)}"></iframe>'
        )


class _Input(NamedTuple):
    features: Any  #: as the estimator takes them
    rows: Floats | None  #: the same as numbers, unless they are symbols
    lengths: dict[str, Any]  #: the keyword argument for an HMM, if given


def report(
    model: Any,
    X: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    lengths: ArrayLike | None = None,
    title: str | None = None,
    compare_k: bool = True,
) -> Report:
    """A page that explains how a fitted ``model`` divides the rows of ``X``.

    ``X`` is an array, or a data frame that may have text columns beside the model's own.
    An HMM also takes ``lengths``, or a list of sequences. With ``compare_k``, copies of the model
    are fitted for nearby values of k. With a ``path``, the page is saved too.
    """
    estimator = model.estimator if isinstance(model, ScaledModel) else model
    if not isinstance(estimator, ClusterMixin | DensityMixin | BaseHMM):
        raise TypeError(
            f"a {type(estimator).__name__} has no report; expected clusters, a mixture or an HMM"
        )
    check_is_fitted(estimator)
    if scipy.sparse.issparse(X) or "precomputed" in _metric(estimator):
        raise ValueError("a report needs the dense rows themselves, not sparse rows or distances")
    if _is_hmm(estimator) and not hasattr(X, "columns"):
        sequences = join(
            estimator._by_column_names(X, learn=False), lengths, estimator._has_one_column()
        )
        X, lengths = sequences.rows, sequences.lengths
    chosen = _feature_columns(model, X)
    given = _as_input(model, chosen, lengths)
    # The columns are matched, so the estimator need not miss their names.
    estimator = copy.copy(estimator)
    set_column_names(estimator, None)
    labels = _labels(estimator, given)

    page = _core.Report()
    page.k = _cluster_count(estimator)
    page.label_name = "state" if _is_hmm(estimator) else "cluster"
    page.title = title or f"{page.k} {page.label_name}{'s' * (page.k != 1)}"
    page.cluster_names = [str(name) for name in getattr(estimator, "state_names_", [])]
    page.columns = columns = [str(name) for name in getattr(chosen, "columns", [])] or list(
        getattr(model, "feature_names_in_", [])
    )
    page.facts = _facts(model, estimator, labels, columns)
    if isinstance(model, ScaledModel):
        page.scaling = model._scaling()
    if summary := getattr(estimator, "summary_", None):
        page.notes = summary.warnings
        page.objective_history = summary.objective_history
    for name, column in _text_columns(X, chosen, given)[:_MAX_TEXT_COLUMNS]:
        _add_categories(page, name, column)
    _add_details(page.details, estimator, given)
    if compare_k:
        _add_comparison(page, estimator, given, labels)

    threads = as_threads(getattr(estimator, "n_threads", None))
    result = Report(page.render(labels, given.rows, threads))
    if path is not None:
        result.save(path)
    return result


def _is_hmm(estimator: Any) -> bool:
    return isinstance(estimator, BaseHMM)


def _goes_by_distance(estimator: Any) -> bool:
    return not hasattr(estimator, "predict_proba")


def _takes_symbols(estimator: Any) -> bool:
    return isinstance(estimator, CategoricalHMM | MultiCategoricalHMM | CategoricalMixture)


def _metric(estimator: Any) -> str:
    metric = getattr(estimator, "metric", getattr(estimator, "affinity", ""))
    return metric if isinstance(metric, str) else ""


def _cluster_count(estimator: Any) -> int:
    if _is_hmm(estimator):
        return int(estimator.transmat_.shape[0])
    if hasattr(estimator, "n_clusters_"):
        return int(estimator.n_clusters_)
    return len(estimator.cluster_centers_ if _goes_by_distance(estimator) else estimator.weights_)


def _is_numeric(column: Any) -> bool:
    return np.asarray(column).dtype.kind in "fiu"


def _feature_columns(model: Any, X: Any) -> Any:
    if hasattr(model, "feature_names_in_"):
        return select_columns(X, list(model.feature_names_in_))
    if hasattr(X, "columns") and len(X.columns) != getattr(model, "n_features_in_", None):
        return X[[name for name in X.columns if _is_numeric(X[name])]]
    return X


def _as_input(model: Any, chosen: Any, lengths: ArrayLike | None) -> _Input:
    keywords = {} if lengths is None else {"lengths": lengths}
    if _takes_symbols(model):
        return _Input(np.asarray(chosen), None, keywords)
    if isinstance(model, ScaledModel):
        rows: Floats = model.scaled(chosen)
    else:
        rows = as_dense(np.reshape(chosen, (-1, 1)) if np.ndim(chosen) == 1 else chosen)
    return _Input(rows, rows, keywords)


def _labels(estimator: Any, given: _Input) -> NDArray[np.int32]:
    """-1 for a row that a method based on distances cannot place."""
    if given.rows is None or not _goes_by_distance(estimator):
        return estimator.predict(given.features, **given.lengths).astype(np.int32)
    complete = ~np.isnan(given.rows).any(axis=1)
    labels = np.full(len(given.rows), -1, dtype=np.int32)
    labels[complete] = estimator.predict(given.rows if complete.all() else given.rows[complete])
    return labels


def _facts(
    model: Any, estimator: Any, labels: NDArray[np.int32], columns: list[str]
) -> list[tuple[str, str]]:
    left_out = int(np.count_nonzero(labels < 0))
    rows = f"{len(labels) - left_out:,} used"
    facts = [
        ("Method", " ".join(repr(estimator).split())),
        ("Rows", f"{rows}, {left_out:,} left out for a missing value" if left_out else rows),
    ]
    if columns:
        more = f" and {len(columns) - 40} more" if len(columns) > 40 else ""
        facts.append(("Columns", ", ".join(name[:80] for name in columns[:40]) + more))
    if isinstance(model, ScaledModel):
        facts.append(("Scaling", model.kind))
    return facts


def _text_columns(X: Any, chosen: Any, given: _Input) -> list[tuple[str, Any]]:
    used = list(getattr(chosen, "columns", []))
    names = [name for name in getattr(X, "columns", []) if name not in used]
    columns = [(str(name), X[name]) for name in names if np.asarray(X[name]).dtype.kind in "OUSb"]
    if given.rows is None:
        symbols = given.features.reshape(len(given.features), -1).T
        names = used or [f"column{j + 1}" for j in range(len(symbols))]
        columns[:0] = zip(map(str, names), symbols, strict=True)
    return columns


def _add_categories(page: _core.Report, name: str, column: Any) -> None:
    values = np.asarray(column)
    # Most columns with too many values show that in their first rows.
    if len(texts_in(values[: 4 * _MAX_LEVELS])) > _MAX_LEVELS + 1:
        return
    levels = [text for text in texts_in(values) if text]
    if len(levels) <= _MAX_LEVELS:
        page.add_categories(name, levels, places_of_texts(values, levels))


def _doubles(values: Any) -> NDArray[np.float64]:
    dense = values.toarray() if scipy.sparse.issparse(values) else values
    return np.ascontiguousarray(dense, dtype=np.float64)


def _covariances(estimator: Any) -> list[Any]:
    """A d x d or a diagonal 1 x d matrix for each Gaussian."""
    if np.ndim(getattr(estimator, "means_", 0)) != 2:
        return []
    if _is_hmm(estimator):
        return list(estimator.covars_)
    k, d = estimator.means_.shape
    if estimator.covariance_type_ in ("full", "tied"):
        return list(np.broadcast_to(estimator.covariances_, (k, d, d)))
    return list(np.broadcast_to(np.reshape(estimator.covariances_, (k, 1, -1)), (k, 1, d)))


def _add_details(details: _core.MethodDetails, estimator: Any, given: _Input) -> None:
    details.silhouettes = _goes_by_distance(estimator)
    details.cosine = _metric(estimator) == "cosine"
    details.eigenvalues = list(getattr(estimator, "eigenvalues_", []))
    for covariance in _covariances(estimator):
        details.means = _doubles(estimator.means_)
        details.add_covariance(_doubles(covariance))
    if hasattr(estimator, "linkage_matrix_"):
        details.linkage = _doubles(estimator.linkage_matrix_)
        details.leaf_labels = estimator.labels_.tolist()
    if _is_hmm(estimator):
        details.transitions = _doubles(estimator.transmat_)
        details.probabilities = estimator.predict_proba(given.features, **given.lengths)


def _add_comparison(
    page: _core.Report, estimator: Any, given: _Input, labels: NDArray[np.int32]
) -> None:
    """Adds nothing where the estimator's parameters allow no other k."""
    usable = np.flatnonzero(labels >= 0)
    plan = _core.plan_comparison(page.k, len(usable), not _is_hmm(estimator))
    if plan is None or not (hasattr(estimator, "bic") or _goes_by_distance(estimator)):
        return
    rows = given.features[
        np.sort(np.random.default_rng(0).choice(usable, plan.rows, replace=False))
    ]
    template = _free_of_its_start(estimator)
    with quietly(), contextlib.suppress(ValueError):
        if _goes_by_distance(estimator):
            evidence = _distance_evidence(template, rows, max(2, plan.min_k), plan.max_k)
        else:
            evidence = _bic_evidence(template, rows, given.lengths, plan.min_k, plan.max_k)
        evidence.reason = plan.preface + evidence.reason
        page.evidence = evidence
        if page.details.eigenvalues and plan.rows == len(usable):
            wider = template.set_params(n_clusters=plan.max_k).fit(rows)
            page.details.eigenvalues = max(
                page.details.eigenvalues, list(wider.eigenvalues_), key=len
            )


def _free_of_its_start(estimator: Any) -> Any:
    template = clone(estimator)
    defaults = type(estimator)().get_params()
    for name, value in template.get_params().items():
        if name == "distance_threshold" or (name in _STARTS and not isinstance(value, str)):
            template.set_params(**{name: defaults[name]})
        if name == "random_state" and not isinstance(value, int):
            template.set_params(random_state=0)
    return template


def _distance_evidence(template: Any, rows: Floats, min_k: int, max_k: int) -> _core.KEvidence:
    def cluster(k: int) -> NDArray[np.int32]:
        return as_labels(clone(template).set_params(n_clusters=k).fit_predict(rows))

    threads = as_threads(getattr(template, "n_threads", None))
    return _core.evidence_of(_core.choose_k(rows, min_k, max_k, 0, cluster, threads))


def _bic_evidence(
    template: Any, rows: Any, lengths: dict[str, Any], min_k: int, max_k: int
) -> _core.KEvidence:
    evidence = _core.KEvidence()
    evidence.k = list(range(min_k, max_k + 1))
    fits = (clone(template).set_params(n_components=k).fit(rows, **lengths) for k in evidence.k)
    scores = [float(fit.bic(rows, **lengths)) for fit in fits]
    evidence.add("BIC", scores)
    evidence.reason = f"k = {evidence.k[int(np.argmin(scores))]} has the lowest BIC."
    return evidence
