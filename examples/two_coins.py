"""Fits a model of your own with covey's EM loop.

One of two biased coins is picked at random and tossed ten times. That is done five times, and only
the number of heads is written down. What are the biases?
"""

import numpy as np
from scipy.stats import binom

from covey.em import run_em

HEADS = np.array([5, 9, 8, 4, 7])
TOSSES = 10


def collect(biases):
    joint = 0.5 * binom.pmf(HEADS[:, None], TOSSES, biases)
    likelihoods = joint.sum(axis=1, keepdims=True)
    shares = joint / likelihoods
    return (HEADS @ shares, TOSSES * shares.sum(axis=0)), np.log(likelihoods).sum()


def update(biases, statistics):
    heads, tosses = statistics
    return heads / tosses


biases, summary = run_em(np.array([0.6, 0.5]), collect, update)
print(f"biases {biases[0]:.2f} and {biases[1]:.2f} after {summary.iterations} iterations")
