"""Data and results as tables."""

from ._consensus import consensus_matrix
from ._trajectories import trajectories

__all__ = ["consensus_matrix", "trajectories"]
