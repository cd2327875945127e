"""Names and labels as text, for comparing them and for messages."""

from collections.abc import Iterable
from typing import Any


def as_text(label: Any) -> str:
    """Write a label as users would type it: replicate 1.0 is "1"."""
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def listing(names: Iterable[Any], most: int = 6) -> str:
    """Quote the first few names."""
    items = list(names)
    shown = ", ".join(repr(as_text(name)) for name in items[:most]) or "none"
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def as_texts(given: Any) -> list[str]:
    """Return one label or several as a list of text."""
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [as_text(label) for label in (given if several else [given])]
