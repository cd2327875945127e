"""Cluster genes by how they change over time, on AnnData."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from ._settings import settings

if TYPE_CHECKING:
    from . import datasets, get, io, pl, pp, tl
    from .io import read_long, read_table

__all__ = ["datasets", "get", "io", "pl", "pp", "read_long", "read_table", "settings", "tl"]
__version__ = version("tempoclust")


def __getattr__(name: str) -> Any:
    # numba and matplotlib take longer to import than most analyses take to run.
    if name in ("read_long", "read_table"):
        return getattr(import_module(".io", __name__), name)
    if name in __all__:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
