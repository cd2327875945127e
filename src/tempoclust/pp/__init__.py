"""Preprocessing."""

from ._aggregate import aggregate
from ._dynamic import dynamic
from ._filter_genes import filter_genes
from ._normalize import normalize
from ._qc import qc
from ._setup import setup
from ._standardize import standardize

__all__ = ["aggregate", "dynamic", "filter_genes", "normalize", "qc", "setup", "standardize"]
