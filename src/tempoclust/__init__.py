"""Cluster genes by how they change over time, on AnnData."""

from importlib.metadata import version

import lazy_loader

# numba and matplotlib take longer to import than most analyses take to run.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = version("tempoclust")
