"""The clusterers that can be run again and again, on resampled or reference data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._metrics import pairwise
from .._metrics.space import Space
from .._parallel import Workers
from .._settings import require_memory
from .kmeans import KMeans
from .pam import pam
from .tree import LINKAGES, cut, tree

METHODS = ("kmeans", "pam", "hierarchical")


@dataclass(frozen=True)
class Method:
    """A clusterer with its options."""

    name: str
    linkage: str = "ward"
    n_init: int = 1

    def __post_init__(self) -> None:
        if self.name not in METHODS:
            raise ValueError(f"Unknown method {self.name!r}. Choose from {', '.join(METHODS)}.")
        if self.linkage not in LINKAGES:
            raise ValueError(
                f"Unknown linkage {self.linkage!r}. Choose from {', '.join(LINKAGES)}."
            )

    @property
    def needs_vectors(self) -> bool:
        """Whether it averages points, which only a Euclidean space allows."""
        return self.name == "kmeans" or (self.name == "hierarchical" and self.linkage == "ward")

    def partitions(
        self, space: Space, ks: Sequence[int], rng: np.random.Generator, workers: Workers
    ) -> list[np.ndarray]:
        """Return labels from 0 for each k. There are fewer clusters if rows repeat too much."""
        if self.name == "kmeans":
            means = KMeans(space.points, workers)
            return [means.best(k, self.n_init, rng).labels for k in ks]
        if self.name == "hierarchical":
            merges = tree(space, self.linkage, workers)
            return [cut(merges, k) for k in ks]
        require_memory(
            len(space) ** 2 * space.points.itemsize,
            f"The distances for PAM on {len(space):,} rows",
            "Use method='kmeans'",
        )
        matrix = pairwise.matrix(space, workers)
        return [pam(matrix, k, np.ones(len(space)), workers).labels for k in ks]
