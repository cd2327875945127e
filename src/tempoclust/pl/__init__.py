"""Plots."""

from ._choose_k import choose_k
from ._coupling import coupling
from ._crosstab import crosstab
from ._dendrogram import dendrogram
from ._smoothing import smoothing_scan, spline_fits
from ._spline_clusters import spline_clusters, spline_pca
from ._trajectories import trajectories

__all__ = [
    "choose_k",
    "coupling",
    "crosstab",
    "dendrogram",
    "smoothing_scan",
    "spline_clusters",
    "spline_fits",
    "spline_pca",
    "trajectories",
]
