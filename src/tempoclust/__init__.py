"""Cluster genes by how they change over time, on AnnData."""

from importlib import import_module
from importlib.metadata import version
from types import ModuleType
from typing import TYPE_CHECKING

from ._settings import settings

if TYPE_CHECKING:
    from . import datasets, get, pl, pp, tl

__all__ = ["datasets", "get", "pl", "pp", "settings", "tl"]
__version__ = version("tempoclust")


def __getattr__(name: str) -> ModuleType:
    # numba and matplotlib take longer to import than most analyses take to run.
    if name in __all__:
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
