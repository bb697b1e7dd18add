"""Clustering estimators with the interface of ``sklearn.cluster``."""

from covey.cluster._agglomerative import AgglomerativeClustering
from covey.cluster._linkage import cophenet, cut, leaves_list, linkage

__all__ = ["AgglomerativeClustering", "cophenet", "cut", "leaves_list", "linkage"]
