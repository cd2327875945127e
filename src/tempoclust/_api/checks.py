"""Checks of the numbers that tools take."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._cluster.medoids.pam import Medoids


def require_distinct(labels: np.ndarray, k: int) -> None:
    """Refuse a partition with fewer clusters than were asked for."""
    if (found := np.count_nonzero(np.bincount(labels))) < k:
        raise ValueError(
            f"n_clusters={k} is more than the {found:,} distinct trajectories: the others are at "
            "distance 0 from these. Lower n_clusters."
        )


def require_shares(**shares: Any) -> None:
    """Refuse a value that is not above 0 and at most 1."""
    for name, share in shares.items():
        if not (isinstance(share, Real) and 0 < float(share) <= 1):
            raise ValueError(f"{name} must be above 0 and at most 1, not {share!r}.")


def require_counts(
    given: Any,
    default: range,
    least: int,
    most: int,
    of: str = "trajectories",
    name: str = "n_clusters",
) -> list[int]:
    """Return the numbers of clusters to try, ascending."""
    if given is None:
        given = [k for k in default if k <= most] or [least]
    ks = {
        require_count(name, k, least, most, of)
        for k in (given if isinstance(given, Iterable) else [given])
    }
    if not ks:
        raise ValueError(f"{name} is empty. Pass the numbers to try, such as range(2, 9).")
    return sorted(ks)


def require_count(
    name: str, value: Any, least: int, most: float = math.inf, of: str = "trajectories"
) -> int:
    """Return a count that lies between `least` and the number of items at hand."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    if int(value) > most:
        raise ValueError(
            f"{name}={value} is more than the {most:,} {of} that can be used. Lower {name}."
        )
    return int(value)


def require_medoids(partition: Medoids, name: str, k: int) -> None:
    """Refuse a partition with fewer medoids than were asked for."""
    if len(partition.medoids) < k:
        raise ValueError(
            f"{name}={k} is more than the {len(partition.medoids):,} distinct trajectories: the "
            f"others are at distance 0 from these under this metric, or weigh 0. Lower {name}."
        )
