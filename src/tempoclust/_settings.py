"""The memory limit, and the refusal of work that exceeds it."""

import re

_UNITS = {"tb": 10**12, "gb": 10**9, "mb": 10**6, "kb": 10**3, "b": 1}


class Settings:
    """Package-wide settings, as ``tempoclust.settings``."""

    # Slots make a misspelt setting an error.
    __slots__ = ("_max_memory",)

    def __init__(self) -> None:
        self.max_memory = "4GB"

    @property
    def max_memory(self) -> int:
        """Size in bytes of the largest dense matrix that a call may allocate.

        Set it to a number of bytes or to text such as ``"16GB"``. The default, 4 GB, holds the
        distances of 22,360 trajectories in float64 or 31,622 in float32.
        """
        return self._max_memory

    @max_memory.setter
    def max_memory(self, value: float | str) -> None:
        match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d+)?) *([kmgt]?b)?", str(value).strip().lower())
        size = int(float(match[1]) * _UNITS[match[2] or "b"]) if match else 0
        if size <= 0:
            raise ValueError(
                f"max_memory must be a positive number of bytes or a size such as '8GB', "
                f"not {value!r}."
            )
        self._max_memory = size

    def __repr__(self) -> str:
        return f"Settings(max_memory='{format_bytes(self.max_memory)}')"


settings = Settings()


def format_bytes(size: int) -> str:
    """Write a size in the largest decimal unit that it reaches."""
    unit = next((unit for unit, factor in _UNITS.items() if size >= factor), "b")
    return f"{size / _UNITS[unit]:.4g} {unit.upper()}"


def require_memory(size: int, what: str, alternative: str) -> None:
    """Refuse an allocation of `size` bytes that is past the limit, before it is made."""
    if size > settings.max_memory:
        raise ValueError(
            f"{what} would take {format_bytes(size)}, over the limit of "
            f"{format_bytes(settings.max_memory)}. {alternative}, or raise the limit with "
            f"tc.settings.max_memory = '{size // 10**9 + 1}GB'."
        )
