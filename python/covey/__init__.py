"""Fast, exact clustering, mixture models and hidden Markov models."""
