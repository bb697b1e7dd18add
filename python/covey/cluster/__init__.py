"""Clustering estimators with the interface of ``sklearn.cluster``."""
