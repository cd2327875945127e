"""Preprocessing."""

from ._aggregate import aggregate
from ._dynamic import dynamic
from ._normalize import normalize
from ._setup import setup
from ._standardize import standardize

__all__ = ["aggregate", "dynamic", "normalize", "setup", "standardize"]
