"""Cutting a continuum into modules.

Where a mixture's components touch, they tile one cloud of shapes, and how they do so changes from
one replicate to the next. k-means cuts the cloud into as many parts of like width, which repeats
better. A cloud has no edges of its own, so each part keeps only its core.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from ..._arrays import cluster_means
from ..._runtime.parallel import Workers
from ..kmeans import KMeans

#: Two components touch if their centres are fewer of their standard deviations apart than this.
#: The halves of an even cloud are √12 apart.
_TOUCHING = 4.2
#: One that is this far from all others stays as it is.
_ISLAND = 8
#: The share of a continuum's genes that are in no core.
_FRINGE = 0.24
#: At resolution 1, parts are twins if 1 − r of their centres is below this.
_TWINS = 0.2


@dataclass(frozen=True)
class Continuum:
    """Components of a mixture, and the parts that take their place."""

    components: np.ndarray
    #: The code of each part.
    codes: np.ndarray
    centres: np.ndarray
    #: Of the genes about their centre, along the line to the next.
    variance: float
    #: The power of a gene's lead over its second-best part in its merit. At 0, ties cost nothing.
    tie_exponent: float
    #: The least merit of a gene in a core.
    least_merit: float = 0.0

    def shares_and_merit(
        self, x: np.ndarray, strength: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return parts × genes shares, and each gene's merit in its best part."""
        closeness = self.centres @ x.T - np.square(self.centres).sum(axis=1, keepdims=True) / 2
        second, first = np.sort(closeness, axis=0)[-2:]
        # A gene repeats in another experiment if it fits well, changes clearly, and is no tie.
        merit = (
            strength**0.25 * (first - second) ** self.tie_exponent / np.maximum(1 - 2 * first, 1e-3)
        )
        return softmax(closeness / self.variance, axis=0), merit

    def assign(self, x: np.ndarray, strength: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return each gene's code or −1, the chance that this is right, and that of every part."""
        shares, merit = self.shares_and_merit(x, strength)
        # The odds of being in a core grow with the merit, and are even at its edge.
        inside = 1 / (1 + (self.least_merit / np.maximum(merit, 1e-9)) ** 4)
        chances, core = shares * inside, merit >= self.least_merit
        codes = np.where(core, self.codes[chances.argmax(axis=0)], -1)
        return codes, np.where(core, chances.max(axis=0), 1 - inside), chances


def _separations(x: np.ndarray, labels: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each two clusters' squared distance, and their variance along the line between."""
    centres, sizes = cluster_means(x, labels, k), np.bincount(labels, minlength=k)
    squares = np.square(centres[:, None] - centres).sum(axis=2)
    reach = (x - centres[labels]) @ centres.T
    along = cluster_means(np.square(reach - reach[range(len(x)), labels, None]), labels, k)
    along *= sizes[:, None] / np.maximum(squares, 1e-12)
    return squares, (along + along.T) / np.maximum(np.add.outer(sizes, sizes), 1)


def _n_twins(centres: np.ndarray, resolution: float) -> int:
    """Count the centres that are too like another to be named apart."""
    shapes = centres / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-9)
    apart = 1 - shapes @ shapes.T + np.diag([np.inf] * len(shapes))
    return int((apart.min(axis=1) * resolution < _TWINS).sum())


def continuum(
    x: np.ndarray,
    strength: np.ndarray,
    codes: np.ndarray,
    fixed_count: bool,
    n_components: int,
    resolution: float,
    rng: np.random.Generator,
    workers: Workers,
) -> Continuum | None:
    """Cut the components anew if many genes are in ones that touch. Background has the code −1.

    If the user gave their number (`fixed_count`), the parts are not meant to be distinct, and a
    gene may lie between two. A continuum has no number of its own, so `resolution` scales that of
    the parts. Added ones get codes from `n_components` on.
    """
    present, labels = np.unique(codes[codes >= 0], return_inverse=True)
    if len(present) < 2:
        return None
    squares, variances = _separations(x[codes >= 0], labels, len(present))
    nearest = np.sqrt(squares / (variances + 1e-12) + np.diag([np.inf] * len(present))).min(axis=1)
    if (nearest < _TOUCHING)[labels].mean() < 1 / 3:
        return None
    components = present[nearest < _ISLAND]
    inside = np.isin(codes, components)
    most = max(int(inside.sum()) // 10, len(components))
    k = min(max(round(len(components) * resolution**0.5), 2), most)
    free = inside | (codes < 0)
    share = inside.sum() / free.sum()
    # A thin background is the rim of the cloud. A thick one is noise, which would pull the centres.
    fitted = x[free if share > 0.7 else inside]
    means = KMeans(fitted, workers)
    parts = means.best(k, 30, rng)
    while k > 2 and not fixed_count and (twins := _n_twins(parts.centres, resolution)):
        k = max(k - math.ceil(twins / 3), 2)  # a third at a time, since the others may then part
        parts = means.best(k, 30, rng)
    numbers = np.r_[components, n_components + np.arange(k)][:k]
    squares, variances = _separations(fitted, parts.labels, k)
    variance = variances[range(k), (squares + np.diag([np.inf] * k)).argmin(axis=1)].mean()
    cloud = Continuum(
        components, numbers, parts.centres, float(variance) + 1e-9, 0.0 if fixed_count else 0.5
    )
    least_merit = np.quantile(
        cloud.shares_and_merit(x[free], strength[free])[1], 1 - min(share, 1 - _FRINGE)
    )
    return replace(cloud, least_merit=float(least_merit))
