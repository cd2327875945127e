"""What users can set for the whole package."""

import math
import re
from numbers import Integral, Real

_UNITS = {"tb": 10**12, "gb": 10**9, "mb": 10**6, "kb": 10**3, "b": 1}


class Settings:
    """Package-wide settings, as ``tempoclust.settings``."""

    # Slots make a misspelt setting an error.
    __slots__ = ("_max_exact_rows", "_max_memory", "_n_jobs")

    def __init__(self) -> None:
        self.max_memory, self.max_exact_rows = "4GB", 200_000
        self.n_jobs = None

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

    @property
    def max_exact_rows(self) -> int:
        """The most trajectories that exact neighbours and Ward's tree compare pair by pair.

        They need little memory, but four times as long for twice the rows. The default, 200,000,
        takes minutes.
        """
        return self._max_exact_rows

    @max_exact_rows.setter
    def max_exact_rows(self, value: float) -> None:
        if not (isinstance(value, Real) and 1 <= value < math.inf):
            raise ValueError(f"max_exact_rows must be a number such as 500_000, not {value!r}.")
        self._max_exact_rows: int = int(value)

    @property
    def n_jobs(self) -> int | None:
        """The threads of a call that is not given `n_jobs`; −1 for all cores.

        With None, the default, that is scanpy's ``settings.n_jobs`` if it was changed, and
        otherwise all cores.
        """
        return self._n_jobs

    @n_jobs.setter
    def n_jobs(self, value: int | None) -> None:
        require_n_jobs(value)
        self._n_jobs: int | None = value

    def __repr__(self) -> str:
        return (
            f"Settings(max_memory={format_bytes(self.max_memory)!r}, "
            f"max_exact_rows={self.max_exact_rows}, n_jobs={self.n_jobs})"
        )


def require_n_jobs(n_jobs: object) -> None:
    """Refuse what is no number of threads."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs is True or n_jobs == 0):
        raise ValueError(
            f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}."
        )


settings = Settings()


def format_bytes(size: int) -> str:
    """Write a size in the largest decimal unit that it reaches."""
    unit = next((unit for unit, factor in _UNITS.items() if size >= factor), "b")
    return f"{size / _UNITS[unit]:.4g} {unit.upper()}"
