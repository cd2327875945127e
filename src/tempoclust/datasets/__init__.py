"""Data to try the package on."""

from ._simulated import simulate, toy

__all__ = ["simulate", "toy"]
