"""Hidden Markov models of symbols and counts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey import _core
from covey._symbols import UNKNOWN, holds_text
from covey._validation import Doubles, RandomState, as_int, one_of
from covey.hmm import _sequences
from covey.hmm._base import BaseHMM
from covey.hmm._parameters import Getter, prior, shaped
from covey.hmm._sequences import Sequences

_LARGE_TABLE = 1 << 17


def _as_floats(symbols: ArrayLike) -> list[float] | None:
    try:
        return np.asarray(symbols, dtype=np.float64).tolist()
    except ValueError:
        return None


class CategoricalHMM(BaseHMM):
    """Each state emits one symbol: a number from 0, or a string.

    ``X`` is a column or a flat list of symbols, or a list of such sequences. One ``str`` is a
    sequence of characters. NaN and None are missing. See :class:`BaseHMM` for the rest.

    Parameters
    ----------
    emissionprob_prior : float or array of shape (n_components, n_features)
        Dirichlet concentrations; 1 is no prior. The letter in ``params`` is "e".
    n_features : int or None
        The number of numeric symbols. If None, ``fit`` sets it from the largest one.
    handle_unknown : {"error", "missing"}
        What a string is that ``fit`` never saw.

    Attributes
    ----------
    emissionprob_ : array of shape (n_components, n_features)
    symbols_ : array of str
        The strings, in the order of the columns of ``emissionprob_``. Set by a fit on strings, and
        may be assigned.
    """

    _attributes: ClassVar[dict[str, str]] = BaseHMM._attributes | {"e": "emissionprob_"}

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: ArrayLike = 1.0,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int | str = "auto",
        tol: float | str = "auto",
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "auto",
        implementation: str = "log",
        handle_unknown: str = "error",
        n_init: int | str = "auto",
        effort: float | str = "auto",
        topology: str = "ergodic",
        max_jump: int = 1,
        end_states: ArrayLike | None = None,
        stationary_start: bool = False,
        training: str = "baum_welch",
        learning_decay: float = 0.6,
        n_threads: int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def _has_one_column(self) -> bool:
        return True

    def _learn_columns(self, data: Sequences) -> None:
        if hasattr(self, "emissionprob_") and not self._starts_afresh("e"):
            return
        if self.n_features == self.__dict__.pop("_found_features", None):
            self.n_features = None
        fitted = hasattr(self, "_online")
        if holds_text(data.rows):
            if fitted or not hasattr(self, "symbols_"):
                self.symbols_ = _sequences.names_in(data.rows)
        elif fitted:
            self.__dict__.pop("symbols_", None)
        if hasattr(self, "symbols_"):
            self.n_features = self._found_features = len(self.symbols_)
        elif self.n_features is None and data.rows.size:
            largest = np.fmax.reduce(_sequences.as_numbers(data.rows), axis=None)
            if 0 <= largest < 2**24:  # the extension names anything else
                self.n_features = self._found_features = int(largest) + 1

    def _encode(self, data: Sequences) -> None:
        strict = one_of("handle_unknown", self.handle_unknown, ("error", "missing")) == "error"
        if data.rows.shape[1] != 1:
            raise ValueError(
                f"X has {data.rows.shape[1]} columns; expected 1, or a list of sequences. "
                "MultiCategoricalHMM takes several"
            )
        symbols = getattr(self, "symbols_", None)
        rows = data.rows
        if holds_text(rows):
            if symbols is None:
                raise ValueError(
                    "X holds strings, but the model's symbols are numbers; assign symbols_"
                )
        else:
            # Numbers are codes, unless the symbols are numbers too, such as the faces of a die.
            symbols = None if symbols is None else _as_floats(symbols)
            if symbols is None:
                return
            rows = _sequences.as_numbers(rows).astype(np.float64)
        data.rows = _sequences.encode(rows, symbols, "symbol", strict)[:, None]
        data.missing_value = UNKNOWN

    def _table(self, get: Getter) -> Doubles | None:
        count = len(self.symbols_) if hasattr(self, "symbols_") else self.n_features
        return shaped("emissionprob_", get("emissionprob_"), self.n_components, count)

    def _set_emission(self, model: _core.HmmModel, get: Getter) -> None:
        model.set_categorical([self._table(get)])

    def _native_problem(self, data: Sequences) -> tuple[_core.HmmModel, _core.Sequences]:
        """A few rows do not pay for a copy of a large vocabulary: the other symbols become one."""
        if np.size(self._required("emissionprob_")) < _LARGE_TABLE or data.rows.dtype.kind != "i":
            return super()._native_problem(data)
        table, codes = self._table(self._required), data.rows.ravel()
        if (
            table is None
            or not 0 < 8 * len(codes) < table.shape[1]
            or codes.min() < 0
            or codes.max() >= table.shape[1]
        ):
            return super()._native_problem(data)
        used, places = np.unique(codes, return_inverse=True)
        # BLAS sums on all threads, and those sums are most of such a call.
        sums, kept = table @ np.ones(table.shape[1]), table[:, used]
        if not np.abs(sums - 1).max() < 1e-6 or kept.min() < 0:
            return super()._native_problem(data)  # which names the entry
        others = np.maximum(sums - kept.sum(axis=1), 0)
        model = self._chain()
        model.set_categorical([np.ascontiguousarray(np.column_stack([kept, others]))])
        return model, replace(data, rows=places[:, None]).native()

    def _set_emission_options(self, options: _core.HmmOptions, params: str) -> None:
        count = self.n_features
        if count is None:
            count = np.shape(self.emissionprob_)[-1] if hasattr(self, "emissionprob_") else 0
        options.n_symbols = as_int("n_features", count)
        counts = prior(
            "emissionprob_prior", self.emissionprob_prior, self.n_components, max(count, 0), minus=1
        )
        options.set_categorical("e" in params, [counts])

    def _sums_of(self, rows: NDArray[Any], posteriors: Doubles) -> dict[str, Doubles]:
        seen = ~np.isnan(rows[:, 0])
        symbols, count = rows[seen, 0].astype(np.intp), self.emissionprob_.shape[1]
        return {"obs": np.array([np.bincount(symbols, w, count) for w in posteriors[seen].T])}

    def _take_emission(self, named: dict[str, Any]) -> None:
        self.emissionprob_: Doubles = named["tables"][0]
        if self.n_features is None:
            self.n_features = self._found_features = self.emissionprob_.shape[1]

    def _draw(self, states: NDArray[np.int32], seed: int) -> NDArray[Any]:
        codes = super()._draw(states, seed).astype(np.int64)
        return np.asarray(self.symbols_)[codes] if hasattr(self, "symbols_") else codes


class MultinomialHMM(BaseHMM):
    """Each row counts the outcomes of some trials. A row with a NaN is missing.

    See :class:`BaseHMM` for the rest.

    Parameters
    ----------
    n_trials : int, array or None
        The total of each row, which ``fit`` checks. ``sample`` needs one number: this, or the total
        that all rows of the last fit had.

    Attributes
    ----------
    emissionprob_ : array of shape (n_components, n_features)
        The letter in ``params`` is "e".
    """

    _attributes: ClassVar[dict[str, str]] = BaseHMM._attributes | {"e": "emissionprob_"}

    def __init__(
        self,
        n_components: int = 1,
        n_trials: ArrayLike | None = None,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int | str = "auto",
        tol: float | str = "auto",
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "auto",
        implementation: str = "log",
        *,
        n_init: int | str = "auto",
        effort: float | str = "auto",
        topology: str = "ergodic",
        max_jump: int = 1,
        end_states: ArrayLike | None = None,
        stationary_start: bool = False,
        training: str = "baum_welch",
        learning_decay: float = 0.6,
        n_threads: int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def _learn_columns(self, data: Sequences) -> None:
        super()._learn_columns(data)
        self._found_trials = 0
        if np.ndim(self.n_trials) > 0 and np.size(self.n_trials) > 1:
            totals = _sequences.as_numbers(data.rows).sum(axis=1, dtype=np.float64)
            if (
                np.shape(self.n_trials) != totals.shape
                or (np.abs(totals - self.n_trials) > 0).any()
            ):
                raise ValueError("n_trials must be the total count of each row")

    def _set_emission(self, model: _core.HmmModel, get: Getter) -> None:
        given = np.unique(() if self.n_trials is None else self.n_trials)
        trials = (
            as_int("n_trials", given[0]) if given.size == 1 else getattr(self, "_found_trials", 0)
        )
        model.set_multinomial(
            shaped("emissionprob_", get("emissionprob_"), self.n_components, None), trials
        )

    def _set_emission_options(self, options: _core.HmmOptions, params: str) -> None:
        options.set_categorical("e" in params, [])

    def _take_emission(self, named: dict[str, Any]) -> None:
        self.emissionprob_: Doubles = named["probabilities"]
        self.n_features = self.emissionprob_.shape[1]
        self._found_trials = named["n_trials"]

    def _draw(self, states: NDArray[np.int32], seed: int) -> NDArray[Any]:
        return super()._draw(states, seed).astype(np.int64)


class PoissonHMM(BaseHMM):
    """Each state emits independent Poisson counts. See :class:`BaseHMM` for the rest.

    Parameters
    ----------
    lambdas_prior, lambdas_weight : float or array of shape (n_components, n_features)
        A Gamma prior: each rate is estimated as if it had ``lambdas_weight`` more rows, whose
        counts sum to ``lambdas_prior``.

    Attributes
    ----------
    lambdas_ : array of shape (n_components, n_features)
        The rates. The letter in ``params`` is "l".
    """

    _attributes: ClassVar[dict[str, str]] = BaseHMM._attributes | {"l": "lambdas_"}

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        lambdas_prior: ArrayLike = 0.0,
        lambdas_weight: ArrayLike = 0.0,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int | str = "auto",
        tol: float | str = "auto",
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "auto",
        implementation: str = "log",
        *,
        n_init: int | str = "auto",
        effort: float | str = "auto",
        topology: str = "ergodic",
        max_jump: int = 1,
        end_states: ArrayLike | None = None,
        stationary_start: bool = False,
        training: str = "baum_welch",
        learning_decay: float = 0.6,
        n_threads: int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def _set_emission(self, model: _core.HmmModel, get: Getter) -> None:
        model.set_poisson(shaped("lambdas_", get("lambdas_"), self.n_components, None))

    def _set_emission_options(self, options: _core.HmmOptions, params: str) -> None:
        shape = (self.n_components, self._width("lambdas_"))
        options.set_poisson(
            "l" in params,
            prior("lambdas_prior", self.lambdas_prior, *shape),
            prior("lambdas_weight", self.lambdas_weight, *shape),
        )

    def _take_emission(self, named: dict[str, Any]) -> None:
        self.lambdas_: Doubles = named["rates"]
        self.n_features = self.lambdas_.shape[1]

    def _draw(self, states: NDArray[np.int32], seed: int) -> NDArray[Any]:
        return super()._draw(states, seed).astype(np.int64)
