"""Messages that follow scanpy's verbosity without paying for scanpy's import."""

import logging
import sys
from typing import Any


def _logger() -> Any:
    # Nobody can have set scanpy's verbosity before importing it. Until then the standard library
    # does what scanpy's default does: it shows warnings and nothing below.
    return getattr(sys.modules.get("scanpy"), "logging", None) or logging.getLogger("tempoclust")


def info(message: str) -> None:
    """Log what a call understood or did."""
    _logger().info(message)


def warning(message: str) -> None:
    """Log what users should know although they did not ask."""
    _logger().warning(message)


def is_silenced() -> bool:
    """Tell whether the user asked scanpy for errors only."""
    scanpy = sys.modules.get("scanpy")
    return scanpy is not None and scanpy.settings.verbosity == 0
