"""Scoring, decoding, filtering, forecasting and sampling."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from covey import _core
from covey._validation import Doubles, ParameterError, RandomState, as_choice, as_int, as_seed
from covey.hmm._parameters import Parameters
from covey.hmm._sequences import Sequences, as_rows

Path = NDArray[np.int64]


class Forecast(NamedTuple):
    """One row for each step ahead."""

    #: The probability of each state.
    states: Doubles
    #: The expected observation; for symbols, the probability of each.
    observations: Doubles


class Inference(Parameters):
    """The methods that use a model as it is.

    ``X`` is an (n_samples, n_features) array, with ``lengths`` if it holds several sequences, or a
    list of sequences. NaN is a missing value. ``states`` gives each row's state where it is known,
    and -1 or None elsewhere; only the paths that agree with it count.
    """

    algorithm: str
    random_state: RandomState

    def score(
        self,
        X: Any,
        lengths: ArrayLike | None = None,
        *,
        states: Any = None,
        sequence_weight: ArrayLike | None = None,
    ) -> float:
        """The total log-likelihood; -inf if a sequence is impossible."""
        data = self._sequences(X, lengths, states, sequence_weight)
        return _core.hmm_score(*self._problem(data), self._threads())

    def score_sequences(
        self, X: Any, lengths: ArrayLike | None = None, *, states: Any = None
    ) -> Doubles:
        """Each sequence's log-likelihood."""
        return _core.hmm_scores(
            *self._problem(self._sequences(X, lengths, states)), self._threads()
        )

    def score_samples(
        self, X: Any, lengths: ArrayLike | None = None, *, states: Any = None
    ) -> tuple[float, Doubles]:
        """The total log-likelihood, and ``predict_proba``."""
        return self._probabilities(self._sequences(X, lengths, states), causal=False)

    def predict_proba(
        self, X: Any, lengths: ArrayLike | None = None, *, states: Any = None
    ) -> Doubles:
        """The probability of each state in each row, given the row's whole sequence."""
        return self.score_samples(X, lengths, states=states)[1]

    def filter(self, X: Any, lengths: ArrayLike | None = None, *, states: Any = None) -> Doubles:
        """The probability of each state in each row, given only the observations up to it."""
        return self._probabilities(self._sequences(X, lengths, states), causal=True)[1]

    def decode(
        self,
        X: Any,
        lengths: ArrayLike | None = None,
        algorithm: str | None = None,
        *,
        states: Any = None,
    ) -> tuple[float, Path]:
        """The joint log-probability of a path and the observations, and that path.

        "viterbi" gives the most probable path, and "map" each row's most probable state.
        """
        decoder = as_choice("algorithm", algorithm or self.algorithm, _core.Decoder)
        data = self._sequences(X, lengths, states)
        path = np.empty(len(data.rows), dtype=np.int64)
        scores = _core.hmm_decode(*self._problem(data), decoder, path, self._threads())
        return float(scores.sum()), path

    def predict(self, X: Any, lengths: ArrayLike | None = None, *, states: Any = None) -> Path:
        """The path that ``decode`` gives."""
        return self.decode(X, lengths, states=states)[1]

    def decode_nbest(self, X: Any, n: int, *, states: Any = None) -> tuple[Doubles, Path]:
        """The log-probabilities and, as rows, the ``n`` most probable paths of one sequence."""
        problem = self._problem(self._sequences(X, None, states))
        scores, paths = zip(
            *_core.hmm_best_paths(*problem, as_int("n", n), self._threads()), strict=True
        )
        return np.array(scores), np.array(paths, dtype=np.int64)

    def forecast(self, X: Any, lengths: ArrayLike | None = None, *, n_steps: int = 1) -> Forecast:
        """What follows the last sequence of ``X``."""
        data = self._sequences(X, lengths)
        problem = (
            self._problem(data) if self._has_own_densities() else (self._model(), data.native())
        )
        return Forecast(*_core.hmm_forecast(*problem, as_int("n_steps", n_steps), self._threads()))

    def online_filter(self) -> OnlineFilter:
        """A filter that takes observations as they arrive, with the parameters as they are now."""
        return OnlineFilter(self)

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None, currstate: int | None = None
    ) -> tuple[NDArray[Any], Path]:
        """One sequence and its states. ``currstate``, if given, is the first state."""
        self._check_hook()
        seed = as_seed(self.random_state if random_state is None else random_state)
        chain = self._chain()
        if currstate is not None:
            if not 0 <= as_int("currstate", currstate) < self.n_components:
                raise ParameterError(
                    f"currstate is {currstate}; expected 0 to {self.n_components - 1}"
                )
            chain.set_start((np.arange(self.n_components) == currstate).astype(np.float64))
        states = _core.hmm_sample_path(chain, as_int("n_samples", n_samples), seed)
        if self._overrides(
            "_generate_sample_from_state", "_compute_log_likelihood", "_compute_likelihood"
        ):
            generator = np.random.RandomState(seed % 2**32)
            rows = np.array(
                [np.ravel(self._generate_sample_from_state(s, generator)) for s in states]
            )
        else:
            rows = self._draw(states, seed)
        return rows, states.astype(np.int64)

    def get_stationary_distribution(self) -> Doubles:
        """The distribution of the states that the transitions leave unchanged."""
        return self._bare_chain().stationary_distribution()

    def get_expected_durations(self) -> Doubles:
        """The mean number of consecutive steps spent in each state."""
        return self._bare_chain().expected_durations()

    # Hooks for subclasses, as in hmmlearn.

    def _check(self) -> None:
        """Raises if the parameters are not valid."""
        self._model().validate()

    def _compute_log_likelihood(self, X: NDArray[Any]) -> Doubles:
        """The log-density of each row of one sequence under each state."""
        if self._overrides("_compute_likelihood"):
            with np.errstate(divide="ignore"):
                return np.log(self._compute_likelihood(X))
        return self._own_log_likelihood(X)

    def _compute_likelihood(self, X: NDArray[Any]) -> Doubles:
        if self._overrides("_compute_log_likelihood") and not self._overrides(
            "_compute_likelihood"
        ):
            return np.exp(self._compute_log_likelihood(X))
        return np.exp(self._own_log_likelihood(X))

    def _generate_sample_from_state(self, state: int, random_state: RandomState = None) -> Any:
        """One row, drawn from that state."""
        return self._draw(np.array([state], dtype=np.int32), as_seed(random_state))[0]

    def _own_log_likelihood(self, X: NDArray[Any]) -> Doubles:
        return _core.hmm_log_densities(self._model(), Sequences(X).native(), self._threads())

    def _draw(self, states: NDArray[np.int32], seed: int) -> NDArray[Any]:
        if not self._has_emission():
            return np.empty((len(states), 0))
        return _core.hmm_sample_rows(self._model(), states, seed)

    def _bare_chain(self) -> _core.HmmModel:
        uniform = np.full(self.n_components, 1 / self.n_components)
        return self._chain(lambda name: uniform if name == "startprob_" else self._required(name))

    def _check_hook(self) -> None:
        if self._overrides("_check"):
            self._check()

    def _has_own_densities(self) -> bool:
        return self._overrides("_compute_log_likelihood", "_compute_likelihood")

    def _tabulated(self, data: Sequences) -> Sequences:
        rows = data.for_hooks()
        table = np.empty((len(rows), self.n_components))
        for part in data.slices():
            densities = np.asarray(self._compute_log_likelihood(rows[part]))
            if densities.shape != table[part].shape:
                raise ValueError(
                    f"log-likelihoods of shape {densities.shape}; expected {table[part].shape}"
                )
            table[part] = densities
        return replace(data, rows=table, missing_value=None)

    def _native_problem(self, data: Sequences) -> tuple[_core.HmmModel, _core.Sequences]:
        return self._model(), data.native()

    def _problem(self, data: Sequences) -> tuple[_core.HmmModel, _core.Sequences]:
        """A model that explains these rows as this one does, and the rows."""
        self._check_hook()
        if self._has_own_densities():
            return self._chain(), self._tabulated(data).native()
        return self._native_problem(data)

    def _probabilities(self, data: Sequences, causal: bool) -> tuple[float, Doubles]:
        problem = self._problem(data)
        table = np.empty((len(data.rows), self.n_components))
        scores = _core.hmm_probabilities(*problem, causal, table, self._threads())
        return float(scores.sum()), table


class OnlineFilter:
    """Follows one sequence as it arrives, in constant memory. Made by ``online_filter``."""

    def __init__(self, model: Inference) -> None:
        model._check_hook()
        self._model = copy.deepcopy(model)
        self._tabulates = model._has_own_densities()
        self._filter = _core.HmmFilter(model._chain() if self._tabulates else model._model())

    def update(self, observation: Any) -> Doubles:
        """Takes one observation, and gives the probability of each state now. None is missing."""
        if hasattr(observation, "iloc"):  # a row of a data frame, whose names count
            return self.extend(observation.to_frame().T if observation.ndim == 1 else observation)[
                0
            ]
        if observation is None:
            observation = np.full(
                1 if self._model._has_one_column() else self._model.n_features, np.nan
            )
        elif isinstance(observation, list | tuple):
            observation = as_rows(observation)  # which keeps numbers beside strings as they are
        return self.extend(np.reshape(observation, (1, -1)))[0]

    def extend(self, X: Any) -> Doubles:
        """As ``update``, for each row of ``X`` in turn."""
        data = self._model._sequences(X, None)
        return self._filter.update(
            (self._model._tabulated(data) if self._tabulates else data).native()
        )

    def forecast(self, n_steps: int = 1) -> Forecast:
        """What follows the observations so far."""
        return Forecast(*self._filter.forecast(as_int("n_steps", n_steps)))

    @property
    def log_likelihood(self) -> float:
        """Of the observations so far."""
        return self._filter.log_likelihood()

    def reset(self) -> None:
        """Starts a new sequence."""
        self._filter.reset()
