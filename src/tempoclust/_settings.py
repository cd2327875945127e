"""What users can set for the whole package."""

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
        distances of 22,360 trajectories in float64 or 31,622 in float32. Under a job's or a
        container's cap, the memory that is left is a limit too.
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
