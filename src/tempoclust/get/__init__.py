"""Data and results as tables."""

from ._clusters import clusters, profiles
from ._consensus import consensus_matrix
from ._trajectories import trajectories

__all__ = ["clusters", "consensus_matrix", "profiles", "trajectories"]
