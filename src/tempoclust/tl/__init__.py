"""Tools: they read trajectories, and write distances, graphs and clusters."""

from ._combine import combine
from ._distance import distance
from ._neighbors import neighbors
from ._pam import pam
from ._senators import senators

__all__ = ["combine", "distance", "neighbors", "pam", "senators"]
