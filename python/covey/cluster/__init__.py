"""Clustering estimators with the interface of ``sklearn.cluster``."""

from covey.cluster._agglomerative import AgglomerativeClustering
from covey.cluster._bisecting import BisectingKMeans, BisectingTree
from covey.cluster._kmeans import KMeans, kmeans_plusplus
from covey.cluster._linkage import cophenet, cut, leaves_list, linkage
from covey.cluster._minibatch import MiniBatchKMeans
from covey.cluster._spectral import SpectralClustering

__all__ = [
    "AgglomerativeClustering",
    "BisectingKMeans",
    "BisectingTree",
    "KMeans",
    "MiniBatchKMeans",
    "SpectralClustering",
    "cophenet",
    "cut",
    "kmeans_plusplus",
    "leaves_list",
    "linkage",
]
