from . import datasets, get, io, pl, pp, tl
from ._runtime.settings import settings
from .io import read_long, read_table

__all__ = ["datasets", "get", "io", "pl", "pp", "read_long", "read_table", "settings", "tl"]
__version__: str
