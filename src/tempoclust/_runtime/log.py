"""Messages that follow scanpy's verbosity without paying for scanpy's import."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

#: What the public call under way has logged.
_said: ContextVar[set[str] | None] = ContextVar("said", default=None)
_is_quiet = ContextVar("is_quiet", default=False)


@contextmanager
def without_repeats() -> Iterator[None]:
    """Log each message once, although a call may read the same data several times."""
    said = _said.get()
    token = _said.set(set() if said is None else said)
    try:
        yield
    finally:
        _said.reset(token)


@contextmanager
def quiet() -> Iterator[None]:
    """Log nothing of a reading that the user did not ask for."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def _is_new(message: str) -> bool:
    said = _said.get()
    if said is None or _is_quiet.get():
        return not _is_quiet.get()
    is_new = message not in said
    said.add(message)
    return is_new


def _logger() -> Any:
    # Nobody can have set scanpy's verbosity before importing it. Until then the standard library
    # does what scanpy's default does: it shows warnings and nothing below.
    return getattr(sys.modules.get("scanpy"), "logging", None) or logging.getLogger("tempoclust")


def info(message: str) -> None:
    """Log what a call understood or did."""
    if _is_new(message):
        _logger().info(message)


def warning(message: str) -> None:
    """Log what users should know although they did not ask."""
    if _is_new(message):
        _logger().warning(message)


def is_silenced() -> bool:
    """Tell whether the user asked scanpy for errors only."""
    scanpy = sys.modules.get("scanpy")
    return scanpy is not None and scanpy.settings.verbosity == 0
