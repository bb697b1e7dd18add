"""HMMs with emissions, hooks and monitors of the user's own."""

import copy

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
from hmmlearn import hmm as peer
from numpy.testing import assert_allclose

from covey import hmm
from support.hmms import KINDS, LENGTHS, assert_same_parameters, draw, random_model


def test_a_table_of_log_likelihoods():
    X, _ = draw("PoissonHMM")
    known = random_model(hmm, "PoissonHMM", params="st", n_iter=4, tol=0)
    table = scipy.stats.poisson.logpmf(X[:, None], known.lambdas_).sum(axis=2)
    own = hmm.BaseHMM(3, init_params="", n_iter=4, tol=0)
    own.startprob_, own.transmat_ = known.startprob_, known.transmat_
    assert_allclose(own.fit(table, LENGTHS).transmat_, known.fit(X, LENGTHS).transmat_)
    assert own.score(table) == pytest.approx(known.score(X))


class ExponentialHMM(hmm.BaseHMM):
    def _init(self, X, lengths=None):
        super()._init(X, lengths)
        self.scales_ = np.quantile(X, [0.3, 0.8])

    def _compute_log_likelihood(self, X):
        return -X / self.scales_ - np.log(self.scales_)

    def _generate_sample_from_state(self, state, random_state):
        return [random_state.exponential(self.scales_[state])]

    def _initialize_sufficient_statistics(self):
        return super()._initialize_sufficient_statistics() | {"post": 0, "obs": 0}

    def _accumulate_sufficient_statistics(self, stats, X, lattice, posteriors, fwd, bwd):
        super()._accumulate_sufficient_statistics(stats, X, lattice, posteriors, fwd, bwd)
        stats["post"] += posteriors.sum(axis=0)
        stats["obs"] += X[:, 0] @ posteriors

    def _do_mstep(self, stats):
        super()._do_mstep(stats)
        self.scales_ = stats["obs"] / stats["post"]


def test_a_subclass_with_its_own_emission():
    truth = ExponentialHMM(2)
    truth.startprob_, truth.transmat_ = [0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]]
    truth.scales_ = np.array([1.0, 12])
    X, states = truth.sample(3000, 0)
    model = ExponentialHMM(2).fit(X, [1000, 2000])
    assert model.monitor_.converged
    assert_allclose(model.scales_, [X[states == j].mean() for j in (0, 1)], rtol=0.05)
    assert_allclose(model.transmat_, truth.transmat_, atol=0.03)
    assert_allclose(model.online_filter().extend(X[:9]), model.filter(X[:9]))


def recording(base):
    class Recording(base):
        def _accumulate_sufficient_statistics(self, stats, X, lattice, posteriors, fwd, bwd):
            super()._accumulate_sufficient_statistics(stats, X, lattice, posteriors, fwd, bwd)
            self.seen = {"lattice": lattice, "fwd": np.array(fwd), "bwd": bwd[:], "sum": fwd + bwd}

        def _do_mstep(self, stats):
            self.seen |= stats
            super()._do_mstep(stats)

    return Recording


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind[0] != "GMMHMM"], ids=str)
def test_hooks_see_the_peers_lattices_and_sums(kind):
    ours, theirs = (random_model(library, *kind, n_iter=1, tol=0) for library in (hmm, peer))
    for model in (ours, theirs):
        model.__class__ = recording(type(model))
        model.fit(draw(*kind)[0], LENGTHS)
    for name, value in theirs.seen.items():
        if np.any(value):  # the peer leaves the squares at 0 where it has the products
            assert_allclose(ours.seen[name], value, rtol=1e-8, atol=1e-10, err_msg=name)


def test_the_lattices_do_not_underflow_and_follow_known_and_end_states():
    model = recording(hmm.CategoricalHMM)(2, n_iter=1, tol=0, params="", init_params="")
    model.startprob_, model.transmat_ = [0.5, 0.5], np.eye(2)
    model.emissionprob_ = [[0.9, 0.1], [0.1, 0.9]]
    X = np.repeat([0, 1], [400, 800])
    paths = np.log(0.5) + np.log(model.emissionprob_) @ [400, 800]
    assert_allclose(model.fit(X).seen["sum"], np.tile(paths, (1200, 1)))
    only_first = np.tile([paths[0], -np.inf], (1200, 1))
    assert_allclose(model.fit(X, states=[-1] * 9 + [0] + [-1] * 1190).seen["sum"], only_first)
    assert_allclose(model.set_params(end_states=[0]).fit(X).seen["sum"], only_first)


@pytest.mark.parametrize("kind", KINDS[:4] + KINDS[-1:], ids=str)
def test_hooks_and_monitors_give_the_same_iterations(kind):
    class StopAtFour(hmm.ConvergenceMonitor):
        converged = property(lambda self: self.iter == 4)

    X, _ = draw(*kind)
    plain = random_model(hmm, *kind, n_iter=4, tol=0)
    hooked = copy.deepcopy(plain).set_params(n_iter=99)
    hooked.monitor_ = StopAtFour(0, 99, False)
    for model in (plain, hooked):
        model.fit(X, LENGTHS, sequence_weight=[1, 2, 0.5, 3])
    assert_same_parameters(hooked, plain)
