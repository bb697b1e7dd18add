"""Fitting: in the extension, or step by step where a subclass has hooks of its own."""

from __future__ import annotations

import string
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

import covey
from covey import _core
from covey._summary import summarize, warn
from covey._validation import (
    ParameterError,
    RandomState,
    as_choice,
    as_float,
    as_int,
    as_seed,
    is_auto,
    is_too_large,
    one_of,
    unchanged_on_error,
)
from covey.hmm._hooks import FIT_HOOKS, Hooks
from covey.hmm._monitor import ConvergenceMonitor
from covey.hmm._parameters import letters, prior
from covey.hmm._sequences import Sequences

_AUTO_ITERATIONS = 1000
_AUTO_GAIN_PER_ROW = 1e-7
#: ``monitor_.tol`` before there are rows. hmmlearn's recipe for a monitor of your own copies it.
_AUTO_GAIN = 1e-4
Model = TypeVar("Model", bound="BaseHMM")


class BaseHMM(Hooks):
    """A hidden Markov model whose emission is your own.

    As it stands, ``X`` is a table of log-likelihoods with one column for each state, and ``fit``
    learns the chain. A subclass overrides ``_compute_log_likelihood`` and, to learn its emission,
    ``_init``, ``_initialize_sufficient_statistics``, ``_accumulate_sufficient_statistics`` and
    ``_do_mstep``, as in hmmlearn.

    Parameters
    ----------
    n_components : int
        The number of states.
    startprob_prior, transmat_prior : float or array
        Dirichlet concentrations; 1 is no prior.
    algorithm : {"viterbi", "map"}
        The decoder of ``decode`` and ``predict``.
    random_state : int, RandomState, Generator or None
    n_iter : int or "auto"
        The most iterations; "auto" is 1000.
    tol : float or "auto"
        Stop when an iteration gains less log-likelihood than this; with 0, run all ``n_iter``.
        "auto" stops when the gain still to come is below 1e-7 a row.
    verbose : bool
        Print the iterations to standard error.
    params : str
        The parameters to learn: "s" for the start, "t" for the transitions, and the emission's.
    init_params : str
        The parameters to start from the data; the others start as they were assigned. "auto" is
        all of them, with restarts.
    implementation : {"log", "scaling"}
        Both give the same exact result.
    n_init : int or "auto"
        Starts, each run to the end. With "auto", starts race within a budget of work.
    effort : float or "auto"
        Scales that budget. "auto" is 1, or 0 (one start) if ``init_params`` is given.
    topology : {"ergodic", "left_to_right", "banded"}
        The transitions that a fit may use, unless it starts from a given ``transmat_``.
    max_jump : int
        How many states a step may move under the last two topologies.
    end_states : list of int, or None
        The states in which a sequence may end. Floats are a weight from 0 to 1 for each state.
    stationary_start : bool
        Tie the start to the stationary distribution of the transitions.
    training : {"baum_welch", "viterbi"}
        Count every path by its probability, or the best path alone.
    learning_decay : float
        For ``partial_fit``: 1 weighs all batches alike, and down to 0.5 forgets early ones faster.
    n_threads : int or None

    Attributes
    ----------
    startprob_ : array of shape (n_components,)
    transmat_ : array of shape (n_components, n_components)
        A SciPy sparse matrix may be assigned, and stays sparse.
    state_names_ : array of str
        Only after a fit whose ``states`` were text.
    monitor_ : ConvergenceMonitor
    summary_ : what the last fit did, and any repairs
    """

    _model_type = _core.HmmModel

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: ArrayLike = 1.0,
        transmat_prior: ArrayLike = 1.0,
        algorithm: str = "viterbi",
        random_state: RandomState = None,
        n_iter: int | str = "auto",
        tol: float | str = "auto",
        verbose: bool = False,
        params: str = string.ascii_letters,
        init_params: str = string.ascii_letters,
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
        self.n_components = n_components
        self.startprob_prior = startprob_prior
        self.transmat_prior = transmat_prior
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_iter = n_iter
        self.tol = tol
        self.verbose = verbose
        self.params = params
        self.init_params = init_params
        self.implementation = implementation
        self.n_init = n_init
        self.effort = effort
        self.topology = topology
        self.max_jump = max_jump
        self.end_states = end_states
        self.stationary_start = stationary_start
        self.training = training
        self.learning_decay = learning_decay
        self.n_threads = n_threads
        self.monitor_ = ConvergenceMonitor(
            _AUTO_GAIN if isinstance(tol, str) else tol,
            _AUTO_ITERATIONS if isinstance(n_iter, str) else n_iter,
            verbose,
        )

    def _keep_arguments(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's ``locals()``."""
        own = {
            name: value for name, value in arguments.items() if name not in ("self", "__class__")
        }
        BaseHMM.__init__(self, n_iter=own["n_iter"], tol=own["tol"], verbose=own["verbose"])
        self.__dict__.update(own)

    def fit(
        self,
        X: Any,
        lengths: ArrayLike | None = None,
        *,
        states: Any = None,
        sequence_weight: ArrayLike | None = None,
    ) -> Self:
        """Learns the parameters. If it fails, the model is as it was.

        With ``states`` for every row this is supervised learning, and with some it is partly so.
        A sequence of weight w counts as w copies of it.
        """
        plain = states is None and sequence_weight is None
        if is_too_large(X) and plain and not self._fits_by_hooks():
            return covey.outofcore.fit(self, X, lengths)
        with unchanged_on_error(self):
            self._forget_last_fit()
            data = self._sequences(X, lengths, states, sequence_weight, learn=True)
            if self._fits_by_hooks():
                if type(self.monitor_) is ConvergenceMonitor:
                    self.monitor_ = self._new_monitor(data)
                self._fit_by_hooks(data, self._new_monitor(data))
            else:
                options = self._seeded_options()
                self._take_fit(
                    _core.hmm_fit(self._outline(), data.native(), options, self._threads()), data
                )
        return self

    def partial_fit(
        self,
        X: Any,
        lengths: ArrayLike | None = None,
        *,
        states: Any = None,
        sequence_weight: ArrayLike | None = None,
    ) -> Self:
        """One step of online EM on a batch of whole sequences, from the parameters as they are.

        Parameters that are not yet set are fitted to the batch first.
        """
        if self._overrides(*FIT_HOOKS):
            raise TypeError("partial_fit cannot run a subclass's own emission; use fit")
        with unchanged_on_error(self):
            first = not hasattr(self, "transmat_")
            data = self._sequences(X, lengths, states, sequence_weight, learn=first)
            model = self._model(lambda name: getattr(self, name, None))
            state = _core.OnlineHmm(model, *getattr(self, "_online", (np.empty(0), 0.0, [])))
            decay = as_float("learning_decay", self.learning_decay)
            options = self._seeded_options()
            objective = _core.hmm_partial_fit(state, data.native(), options, decay, self._threads())
            self._take_state(state, data)
            self.monitor_.report(objective)
        return self

    def aic(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """Akaike's information criterion; lower is better."""
        return self._criteria(X, lengths).aic()

    def bic(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """The Bayesian information criterion; lower is better."""
        return self._criteria(X, lengths).bic()

    def _criteria(self, X: Any, lengths: ArrayLike | None) -> _core.HmmCriteria:
        problem = self._problem(self._sequences(X, lengths))
        found = _core.hmm_criteria(*problem, _core.HmmOptions(), self._threads())
        found.n_parameters = int(sum(self._get_n_fit_scalars_per_param().values()))
        return found

    def _forget_last_fit(self) -> None:
        replaced = [
            n for c, n in self._attributes.items() if self._starts_afresh(c) and hasattr(self, n)
        ]
        if replaced and not hasattr(self, "summary_") and not hasattr(self, "_online"):
            names = ", ".join(name.lstrip("_") for name in replaced)
            warn(
                f"fit replaces {names}; to start from them, leave their letters out of init_params"
            )
        if len(replaced) == len(self._attributes):
            self.__dict__.pop("state_names_", None)

    def _outline(self) -> _core.HmmModel:
        fresh = {name for letter, name in self._attributes.items() if self._starts_afresh(letter)}
        return self._model(lambda name: None if name in fresh else getattr(self, name, None))

    def _set_emission_options(self, options: _core.HmmOptions, params: str) -> None:
        pass

    def _seeded_options(self) -> _core.HmmOptions:
        options = self._options(letters("params", self.params))
        options.seed = as_seed(self.random_state)
        return options

    def _options(self, params: str) -> _core.HmmOptions:
        one_of("implementation", self.implementation, ("log", "scaling"))
        options = _core.HmmOptions()
        options.n_states = k = as_int("n_components", self.n_components)
        options.training = as_choice("training", self.training, _core.Training)
        options.max_iter = (
            _AUTO_ITERATIONS if is_auto(self.n_iter) else as_int("n_iter", self.n_iter)
        )
        if options.max_iter < 0:
            raise ParameterError(f"n_iter is {self.n_iter}; expected 0 or more")
        if not is_auto(self.tol):
            options.tol = max(as_float("tol", self.tol), 0.0)
        if not is_auto(self.n_init):
            options.n_init = as_int("n_init", self.n_init)
        if not is_auto(self.effort):
            options.effort = as_float("effort", self.effort)
        elif not is_auto(self.init_params):
            options.effort = 0.0
        if one_of("topology", self.topology, ("ergodic", "left_to_right", "banded")) != "ergodic":
            jump = as_int("max_jump", self.max_jump)
            options.set_band(jump if self.topology == "banded" else 0, jump)
        side = k if np.ndim(self.transmat_prior) else 1
        options.set_chain(
            "s" in params,
            "t" in params,
            bool(self.stationary_start),
            prior("startprob_prior", self.startprob_prior, k, minus=1),
            prior("transmat_prior", self.transmat_prior, side, side, minus=1),
        )
        self._set_emission_options(options, params)
        return options

    def _take_state(self, state: _core.OnlineHmm, data: Sequences) -> None:
        self._take(state.model)
        self._online = (state.average(), state.weight_seen, state.min_variance)
        self.n_features_in_ = data.rows.shape[1]

    def _take_interrupted(self, model: _core.HmmModel) -> None:
        self._take(model)

    def _new_monitor(self, data: Sequences) -> ConvergenceMonitor:
        tol = _AUTO_GAIN_PER_ROW * len(data.rows) if is_auto(self.tol) else float(self.tol)
        return ConvergenceMonitor(
            tol, _AUTO_ITERATIONS if is_auto(self.n_iter) else int(self.n_iter), self.verbose
        )

    def _take_fit(self, fit: _core.HmmFit, data: Sequences) -> None:
        self._take_state(fit, data)
        self.summary_ = summarize(fit.summary)
        self.monitor_ = self._new_monitor(data)
        for objective in self.summary_.objective_history:
            self.monitor_.report(objective)
        self.monitor_._verdict = self.summary_.converged


def choose_states(
    model: Model,
    X: Any,
    lengths: ArrayLike | None = None,
    *,
    candidates: Iterable[int] = range(1, 7),
    sequence_weight: ArrayLike | None = None,
) -> Model:
    """A copy of ``model``, fitted with the number of states that has the lowest BIC.

    Its ``candidates_`` lists each count's ``n_components``, ``n_parameters``, ``log_likelihood``,
    ``aic`` and ``bic``. A fit in which a variance collapsed wins only if all did.
    """
    best = clone(model)
    if best._fits_by_hooks():
        raise TypeError("choose_states cannot run a subclass's own emission; compare bic instead")
    counts = [as_int("a candidate", count) for count in candidates]
    data = best._sequences(X, lengths, None, sequence_weight, learn=True)
    fit, tried = _core.hmm_choose(
        best._outline(), data.native(), counts, best._seeded_options(), best._threads()
    )
    best.n_components = len(fit.model.start())
    best._take_fit(fit, data)
    best.candidates_ = [
        SimpleNamespace(
            n_components=c.n_states,
            n_parameters=c.n_parameters,
            log_likelihood=c.log_likelihood,
            aic=c.aic(),
            bic=c.bic(),
        )
        for c in tried
    ]
    return best
