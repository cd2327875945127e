"""Tools: they read trajectories, and write distances, graphs and clusters."""

from ._cells import annotate_genes, score_cells
from ._combine import combine
from ._distance import distance
from ._neighbors import neighbors
from ._pam import pam
from ._senators import senators

__all__ = ["annotate_genes", "combine", "distance", "neighbors", "pam", "score_cells", "senators"]
