"""Random HMMs of every kind, as covey's class or as hmmlearn's."""

import numpy as np
from numpy.testing import assert_allclose

from covey import hmm

TYPES = ["diag", "spherical", "tied", "full"]
CLASSES = ["CategoricalHMM", "MultinomialHMM", "PoissonHMM", "GaussianHMM", "GMMHMM"]
KINDS = [(name, None) for name in CLASSES[:3]] + [(n, t) for n in CLASSES[3:] for t in TYPES]
LENGTHS = [1, 140, 59, 100]


def random_model(module, name, covariance_type=None, **options):
    rng = np.random.default_rng(0)
    values = {
        "startprob_": rng.dirichlet([3] * 3),
        "transmat_": 0.6 * np.eye(3) + 0.4 * rng.dirichlet([3] * 3, 3),
    }
    if covariance_type:
        options["covariance_type"] = covariance_type
        parts = (3, 2) if name == "GMMHMM" else (3,)
        groups = parts[:-1] if covariance_type == "tied" else parts
        roots = rng.normal(size=(*groups, 2, 4))
        full = roots @ roots.swapaxes(-1, -2) / 4
        values["means_"] = 3 * rng.normal(size=(*parts, 2))
        values["covars_"] = {"diag": full[..., 0] ** 2 + 0.5, "spherical": full[..., 0, 0]}.get(
            covariance_type, full
        )
    if name == "GMMHMM":
        options["n_mix"], values["weights_"] = 2, rng.dirichlet([9, 9], 3)
    elif name == "PoissonHMM":
        values["lambdas_"] = rng.gamma(2, 5, (3, 2))
    elif name != "GaussianHMM":
        values["emissionprob_"] = rng.dirichlet([1] * 5, 3)
    if name == "MultinomialHMM":
        options["n_trials"] = 9
    model = getattr(module, name)(3, **{"init_params": "", **options})
    for attribute, value in values.items():
        setattr(model, attribute, value)
    return model


def draw(name, covariance_type=None, n=300):
    return random_model(hmm, name, covariance_type).sample(n, random_state=1)


def assert_same_parameters(model, other, **tolerance):
    for name in model._attributes.values():
        expected = getattr(other, name)
        if np.ndim(expected) > np.ndim(getattr(model, name)):  # the peer's fitted spherical form
            expected = expected[:, 0]
        assert_allclose(
            getattr(model, name),
            expected,
            err_msg=name,
            **{"rtol": 1e-8, "atol": 1e-12, **tolerance},
        )
