"""Trajectories made ready for one metric: the one interface behind every distance."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Space:
    """Points, and a kernel that measures between any two sets of them."""

    #: C-contiguous and writable, so that numba compiles each kernel once for a dtype.
    points: np.ndarray
    #: ``kernel(x, y, out, top, left, *args)`` writes x against y to ``out[top:, left:]``.
    kernel: Callable[..., None]
    args: tuple[Any, ...]
    #: Steps of the kernel for one pair. Drivers size their tasks by it.
    work: int
    #: What the points were divided by, and distances must be multiplied by.
    scale: float = 1.0

    def __len__(self) -> int:
        return len(self.points)

    def take(self, rows: np.ndarray) -> Self:
        """Keep some of the points."""
        return replace(self, points=self.points[rows])

    def fill(self, x: np.ndarray, y: np.ndarray, out: np.ndarray, top: int, left: int) -> None:
        """Write the distances between two sets of points into a C-contiguous matrix."""
        self.kernel(x, y, out, top, left, *self.args)
        if self.scale != 1:
            out[top : top + len(x), left : left + len(y)] *= self.scale

    def between(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the distances between two sets of points. `y` should be the larger."""
        out = np.empty((len(x), len(y)), self.points.dtype)
        self.fill(x, y, out, 0, 0)
        return out


def safe_to_square(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Return points whose squares neither overflow nor vanish, and what they were divided by.

    The divisor is a power of two, which changes no digit, and 1 for data of any ordinary size.
    """
    points = np.require(values, requirements=["C", "W"])
    exponent = int(np.frexp(max(points.max(), -points.min()))[1])
    if abs(exponent) <= np.finfo(points.dtype).maxexp // 4:
        return points, 1.0
    return np.ldexp(points, 1 - exponent), 2.0 ** (exponent - 1)
