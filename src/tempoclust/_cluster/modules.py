"""Modules: fit a mixture to a sample of the genes, then label all of them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import helmert

from .._parallel import Workers, spans
from .._timecourse import TimeCourse
from . import background
from .continuum import continuum
from .mixture import Data, Fit, Mixture
from .pruning import TAILS, Search, grow
from .resample import draw

#: Modules are sought in a sample of this size, and then take all genes.
MOST_ROWS = 12_000
#: Genes stray from their module as smoothly as the background does, or less. The search is run with
#: each of these shares of that smoothness taken out, and the best fit is kept.
_WHITENINGS = (0.0, 0.4, 0.8)


@dataclass(frozen=True)
class Modules:
    """The module of each gene, or −1, and the chance that this is right."""

    codes: np.ndarray
    confidence: np.ndarray
    tails: float


@dataclass(frozen=True)
class _View:
    """Directions after a linear map, in which the scatter about a module's centre is round."""

    lens: np.ndarray
    whiteners: np.ndarray

    def data(self, x: np.ndarray, bounds: np.ndarray) -> tuple[Data, float]:
        """Return directions as seen, and what the map adds to their log likelihood."""
        seen = x @ self.lens.astype(x.dtype)
        lengths = np.linalg.norm(seen, axis=1)
        stretch = np.log(lengths) * -x.shape[1]
        noise = background.log_densities(x, self.whiteners) - stretch
        return Data.of(seen / lengths[:, None], bounds, noise), float(stretch.sum(dtype=float))


def _labels(fit: Fit) -> np.ndarray:
    return np.where(fit.background < 0.5, fit.chances.argmax(axis=0), -1)


def _strata(strength: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Return classes of strength, each of which has genes in the sample."""
    count = int(np.clip(len(sample) // 150, 1, 6))
    edges = np.quantile(strength[sample], np.arange(1, count) / count, method="lower")
    return np.searchsorted(np.unique(edges[edges < strength[sample].max()]), strength)


def find(
    course: TimeCourse,
    counts: np.ndarray | None,
    strength: np.ndarray,
    count: int | None,
    resolution: float,
    rng: np.random.Generator,
    workers: Workers,
) -> Modules:
    """Find the modules of z-scored trajectories.

    `counts` are the replicates of each time point; None where noise has no known form. `strength`
    ranks the genes by how clearly they change.
    """
    n, n_columns = course.values.shape
    basis, d = helmert(n_columns).T, n_columns - 1

    def directions(rows: np.ndarray) -> np.ndarray:
        return (course.values[rows] @ (basis / np.sqrt(n_columns))).astype(np.float32)

    sample = draw(rng, n, MOST_ROWS / n)
    strata = _strata(strength, sample)
    sample = sample[np.argsort(strata[sample], kind="stable")]
    x, whole, every = directions(sample), np.array([0, len(sample)]), np.arange(strata.max() + 2)
    if course.axis is None or counts is None:
        spread = x.T.astype(float) @ x * (d / len(x))
        family = np.array([np.eye(d) + weight * spread for weight in (0, 1, 4)])
    else:
        family = np.array(
            [basis.T @ c @ basis for c in background.covariances(course.axis, counts)]
        )
    whiteners = np.array([background.whitener(c) for c in family])
    even = np.full(len(family), 1 / len(family))
    empty = Mixture(x[:0], np.empty(0), np.empty(0), even, TAILS[2], np.ones(1), np.zeros(1))
    empty, _ = empty.settle(_View(np.eye(d), whiteners).data(x, whole)[0], 10)
    typical = np.tensordot(empty.noise_weights / np.trace(family, axis1=1, axis2=2), family, 1)

    def attempt(job: tuple[float, np.random.Generator]) -> tuple[float, _View, Data, Mixture]:
        view = _View(background.whitener(typical, job[0]), whiteners)
        data, stretch = view.data(x, whole)
        search = Search(data, np.linalg.inv(view.lens), count, resolution, job[1], workers.serial())
        mixture, fit = grow(search, empty)
        return fit.log_likelihood + stretch - search.price * len(mixture), view, data, mixture

    jobs = list(zip(_WHITENINGS, rng.spawn(len(_WHITENINGS)), strict=True))
    _, view, data, mixture = max(workers.map(attempt, jobs, "modules"), key=lambda found: found[0])
    if len(mixture) == 0:
        return Modules(np.full(n, -1), np.ones(n), mixture.tails)

    # Strength enters only now. In smooth noise the strong genes are alike, and would seed modules.
    by_stratum = replace(
        mixture, scattered=mixture.scattered.repeat(every[-1]), sharpening=np.zeros(every[-1])
    )
    data = replace(data, bounds=np.searchsorted(strata[sample], every))
    mixture, fit = by_stratum.settle(data, 20)
    cloud = continuum(
        x, strength[sample], _labels(fit), count is not None, len(mixture), resolution, rng, workers
    )
    used = mixture.noise_weights > 1e-3 * mixture.noise_weights.max()
    mixture = replace(mixture, noise_weights=mixture.noise_weights[used])
    view, codes, confidence = (
        replace(view, whiteners=whiteners[used]),
        np.empty(n, int),
        np.empty(n),
    )

    def assign(block: slice) -> np.ndarray:
        rows = block.start + np.argsort(strata[block], kind="stable")
        some = directions(rows)
        fit = mixture.explain(view.data(some, np.searchsorted(strata[rows], every))[0])
        found, sure = _labels(fit), np.maximum(fit.chances.max(axis=0), fit.background)
        if cloud is not None:
            at = np.flatnonzero(np.isin(found, [-1, *cloud.components]))
            shares, merit = cloud.judge(some[at], strength[rows[at]])
            # The odds of being in a core grow with the merit, and are even at its edge.
            inside = 1 / (1 + (cloud.bar / np.maximum(merit, 1e-9)) ** 4)
            chances = shares * inside
            own = cloud.codes < len(mixture)
            fit.chances[cloud.codes[own, None], at] = chances[own]
            core = merit >= cloud.bar
            found[at] = np.where(core, cloud.codes[chances.argmax(axis=0)], -1)
            sure[at] = np.where(core, chances.max(axis=0), 1 - inside)
        codes[rows], confidence[rows] = found, sure
        return np.c_[fit.chances.max(axis=1), rows[fit.chances.argmax(axis=1)]]

    blocks = np.array(workers.map(assign, spans(n, 2**18 // n_columns + 1), "assigning"))
    # A module that was asked for holds at least its surest gene.
    for c in np.setdiff1d(np.arange(len(mixture) if count else 0), codes):
        chance, row = blocks[blocks[:, c, 0].argmax(), c]
        codes[int(row)], confidence[int(row)] = c, chance
    return Modules(codes, confidence, mixture.tails)
