"""Data and results as tables."""

from ._trajectories import trajectories

__all__ = ["trajectories"]
