"""Data to try the package on."""

from ._public import dexamethasone, fission_stress, lps_dendritic_cells, yeast_cell_cycle
from ._simulated import simulate, toy

__all__ = [
    "dexamethasone",
    "fission_stress",
    "lps_dendritic_cells",
    "simulate",
    "toy",
    "yeast_cell_cycle",
]
