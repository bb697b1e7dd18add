"""The hidden Markov model of several columns of symbols."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey import _core
from covey._symbols import categories_in, codes_of_table, table_of_codes
from covey._validation import Doubles, RandomState, as_float, one_of
from covey.hmm._base import BaseHMM
from covey.hmm._parameters import Getter, prior, shaped
from covey.hmm._sequences import Sequences


class MultiCategoricalHMM(BaseHMM):
    """Each state emits an independent symbol in each column. See :class:`BaseHMM` for the rest.

    Each column holds numbers or strings. NaN and None are missing.

    Parameters
    ----------
    emissionprob_prior : float
        A Dirichlet concentration; 1 is no prior. The letter in ``params`` is "e".
    handle_unknown : {"error", "missing"}
        What a symbol is that ``fit`` never saw in its column.

    Attributes
    ----------
    symbols_ : list of arrays
        Each column's symbols, which ``fit`` sorts. If only ``emissionprob_`` was assigned, they
        count from 0.
    emissionprob_ : list of arrays
        For each column, n_components x its number of symbols.
    """

    _attributes: ClassVar[dict[str, str]] = BaseHMM._attributes | {"e": "emissionprob_"}

    emissionprob_prior: float
    handle_unknown: str

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        *,
        emissionprob_prior: float = 1.0,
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

    def _symbols(self) -> list[NDArray[Any]]:
        if hasattr(self, "symbols_"):
            return [np.asarray(names) for names in self.symbols_]
        return [np.arange(np.shape(table)[-1]) for table in self._required("emissionprob_")]

    def _learn_columns(self, data: Sequences) -> None:
        super()._learn_columns(data)
        if self._starts_afresh("e") or not hasattr(self, "emissionprob_"):
            self.symbols_ = categories_in(data.rows)

    def _encode(self, data: Sequences) -> None:
        strict = one_of("handle_unknown", self.handle_unknown, ("error", "missing")) == "error"
        table, symbols = data.rows, self._symbols()
        if table.shape[1] != len(symbols):
            raise ValueError(f"X has {table.shape[1]} columns; the model expects {len(symbols)}")
        data.rows, stranger = codes_of_table(table, symbols)
        if strict and stranger >= 0:
            row, column = divmod(stranger, table.shape[1])
            raise ValueError(
                f"the model does not have the symbol {table[row].tolist()[column]!r} at row {row}, "
                f"column {column}"
            )

    def _set_emission(self, model: _core.HmmModel, get: Getter) -> None:
        if (tables := get("emissionprob_")) is None:
            model.set_categorical([])
            return
        widths = [len(names) for names in self._symbols()]
        if len(tables) != len(widths):
            raise ValueError(f"emissionprob_ needs a table for each column, of widths {widths}")
        k = self.n_components
        model.set_categorical(
            [shaped(f"emissionprob_[{c}]", tables[c], k, n) for c, n in enumerate(widths)]
        )

    def _set_emission_options(self, options: _core.HmmOptions, params: str) -> None:
        name, k = "emissionprob_prior", self.n_components
        given = as_float(name, self.emissionprob_prior)
        counts = [prior(name, given, k, len(names), minus=1) for names in self._symbols()]
        options.set_categorical("e" in params, counts)

    def _take_emission(self, named: dict[str, Any]) -> None:
        self.emissionprob_: list[Doubles] = named["tables"]
        self.n_features = len(self.emissionprob_)

    def _draw(self, states: NDArray[np.int32], seed: int) -> NDArray[Any]:
        return table_of_codes(super()._draw(states, seed), self._symbols())
