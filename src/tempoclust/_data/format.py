"""The version of what we store in `uns`."""

from typing import Any

#: Raise it when an entry changes its meaning, and migrate older entries in `readable`.
FORMAT = 1


def readable(entry: Any, key: str) -> Any:
    """Return one of our entries in today's format, or refuse one from a later release."""
    if entry.get("format", FORMAT) > FORMAT:
        raise ValueError(
            f"uns[{key!r}] has the format {entry['format']}, and this tempoclust reads up to "
            f"{FORMAT}. Upgrade tempoclust, or run the call again."
        )
    return entry
