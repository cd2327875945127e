"""The version of what we store in `uns`."""

from collections.abc import Mapping
from typing import Any

#: Raise it when an entry changes its meaning, and migrate older entries in `_results/migration.py`.
FORMAT = 2


def readable(entry: Any, key: str) -> Any:
    """Return one of our entries, or refuse one from a later release."""
    if entry.get("format", FORMAT) > FORMAT:
        raise ValueError(
            f"uns[{key!r}] has the format {entry['format']}, and this tempoclust reads up to "
            f"{FORMAT}. Upgrade tempoclust, or run the call again."
        )
    return entry


def is_ours(entry: Any) -> bool:
    """Tell whether an entry of `uns` is the record of one of our calls."""
    return isinstance(entry, Mapping) and str(entry.get("tool")).startswith("tempoclust.")
