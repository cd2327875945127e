"""Plots."""

from ._coupling import coupling
from ._crosstab import crosstab
from ._trajectories import trajectories

__all__ = ["coupling", "crosstab", "trajectories"]
