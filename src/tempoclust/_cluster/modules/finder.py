"""Modules: fit a mixture to a sample of the genes, then label all of them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import helmert

from ..._arrays import varies, z_scores
from ..._runtime.parallel import Workers, spans
from ..._timecourse import TimeCourse
from ..sampling import draw
from .background import Background, whitener
from .continuum import continuum
from .mixture import Data, Fit, Mixture
from .pruning import TAILS, Search, grow

#: Modules are sought in a sample of this size, and then take all genes.
MOST_ROWS = 12_000
#: Genes stray from their module as smoothly as the background does, or less. The search is run with
#: each of these shares of that smoothness taken out, and the best fit is kept.
_WHITENINGS = (0.0, 0.4, 0.8)
#: If modules hold less than this share of many genes, that share of the strongest is searched too.
_STRONGEST, _MANY = 0.1, 2000
#: The background takes time that is cubic in the columns, so longer courses are binned to this.
_MOST_COLUMNS = 128
#: Fewer genes than this are no module.
_FEWEST = 3


@dataclass(frozen=True)
class Assignment:
    """The module of each gene, or −1, and the chance that this is right."""

    codes: np.ndarray
    confidence: np.ndarray
    tails: float
    #: The number of genes among which the modules were sought.
    n_searched: int


@dataclass(frozen=True)
class _Whitened:
    """Directions after a linear map, in which the scatter about a module's centre is round."""

    whitening: np.ndarray
    background: Background

    def data(self, x: np.ndarray, bounds: np.ndarray) -> tuple[Data, float]:
        """Return directions as seen, and what the map adds to their log likelihood."""
        seen = x @ self.whitening.astype(x.dtype)
        lengths = np.linalg.norm(seen, axis=1)
        stretch = np.log(lengths) * -x.shape[1]
        noise = self.background.log_densities(x) - stretch
        return Data.of(seen / lengths[:, None], bounds, noise), float(stretch.sum(dtype=float))


def _labels(fit: Fit) -> np.ndarray:
    return np.where(fit.background < 0.5, fit.chances.argmax(axis=0), -1)


def _strata(strength: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Return classes of strength, each of which has genes in the sample."""
    count = int(np.clip(len(sample) // 150, 1, 6))
    edges = np.quantile(strength[sample], np.arange(1, count) / count, method="lower")
    return np.searchsorted(np.unique(edges[edges < strength[sample].max()]), strength)


def _outstanding(values: np.ndarray) -> np.ndarray:
    """Tell which genes change most, measured against the covariance of all.

    The largest of smooth noise are all alike, and would pass for modules. By this measure they
    point in the same directions as the rest.
    """
    changes = values @ helmert(values.shape[1]).T
    changes /= np.abs(changes).max()
    sizes = np.einsum("ij,ij->i", changes, changes)
    for _ in range(8):  # Tyler's estimate, in which a strong gene counts no more than a weak one
        whitened = changes @ whitener(changes.T / np.maximum(sizes, 1e-200) @ changes)
        sizes = np.einsum("ij,ij->i", whitened, whitened)
    return sizes > np.quantile(sizes, 1 - _STRONGEST)


@dataclass(frozen=True)
class ModuleSearch:
    """What is asked of the modules."""

    #: The covariance that independent noise gives the columns; None where it has no known form.
    noise: np.ndarray | None
    count: int | None
    resolution: float
    rng: np.random.Generator
    workers: Workers

    def find(self, course: TimeCourse, strength: np.ndarray) -> Assignment:
        """Find the modules of trajectories that vary. `strength` is how clearly each changes."""
        if self.noise is None or len(self.noise) <= _MOST_COLUMNS:
            return self._among_all_or_strongest(course, strength)
        assert course.axis is not None
        most = max(_MOST_COLUMNS // len(course.axis.segments), 4)
        binned, in_bins = course.binned(most, 1 / np.diag(self.noise))
        if not (varied := varies(binned.values)).any():
            return self._among_all_or_strongest(course, strength)
        search = replace(self, noise=np.diag(1 / in_bins))
        found = search._among_all_or_strongest(binned.take(varied), strength[varied])
        # A gene that is flat once it is binned has no shape to share.
        codes, confidence = np.full(len(course), -1), np.ones(len(course))
        codes[varied], confidence[varied] = found.codes, found.confidence
        return replace(found, codes=codes, confidence=confidence)

    def _among_all_or_strongest(self, course: TimeCourse, strength: np.ndarray) -> Assignment:
        found = self._among(course, strength)
        if self.count or (found.codes >= 0).mean() > _STRONGEST or len(course) < _MANY:
            return found
        # Over few time points, thousands of flat genes take every shape, and drown the others.
        if not (strong := _outstanding(course.values)).any():
            return found
        some = self._among(course.take(strong), strength[strong])
        if len({-1, *some.codes}) <= len({-1, *found.codes}):
            return found
        found.codes[:] = -1
        found.codes[strong], found.confidence[strong] = some.codes, some.confidence
        return replace(some, codes=found.codes, confidence=found.confidence)

    def _search(self, x: np.ndarray, background: Background) -> tuple[_Whitened, Data, Mixture]:
        """Fit directions a mixture over a background."""
        whole, even = np.array([0, len(x)]), np.full(len(background), 1 / len(background))
        empty = Mixture(x[:0], np.empty(0), np.empty(0), even, TAILS[2], np.ones(1), np.zeros(1))
        empty, _ = empty.settle(_Whitened(np.eye(x.shape[1]), background).data(x, whole)[0], 10)
        typical = background.typical(empty.noise_weights)

        def attempt(
            job: tuple[float, np.random.Generator],
        ) -> tuple[float, _Whitened, Data, Mixture]:
            view = _Whitened(whitener(typical, job[0]), background)
            data, stretch = view.data(x, whole)
            unwhitening, serial = np.linalg.inv(view.whitening), self.workers.serial()
            search = Search(data, unwhitening, self.count, self.resolution, job[1], serial)
            mixture, fit = grow(search, empty)
            return (
                fit.log_likelihood + stretch - search.bic_penalty * len(mixture),
                view,
                data,
                mixture,
            )

        jobs = list(zip(_WHITENINGS, self.rng.spawn(len(_WHITENINGS)), strict=True))
        return max(self.workers.map(attempt, jobs, "modules"), key=lambda found: found[0])[1:]

    def _among(self, course: TimeCourse, strength: np.ndarray) -> Assignment:
        n, n_columns = course.values.shape
        basis = helmert(n_columns).T / np.sqrt(n_columns)

        def directions(rows: np.ndarray) -> np.ndarray:
            return (z_scores(course.values[rows]) @ basis).astype(np.float32)

        sample = draw(self.rng, n, MOST_ROWS / n)
        strata = _strata(strength, sample)
        sample = sample[np.argsort(strata[sample], kind="stable")]
        x, every = directions(sample), np.arange(strata.max() + 2)
        if course.axis is None or self.noise is None:
            background = Background.like(x)
        else:
            # A fitted kind guards against extra modules, of which a given count allows none.
            fitted = None if self.count else x
            background = Background.over_time(course.axis, self.noise, fitted)
        view, data, mixture = self._search(x, background)
        if len(mixture) == 0:
            return Assignment(np.full(n, -1), np.ones(n), mixture.tails, len(sample))

        # Strength enters only now. In smooth noise the strong genes are alike, and would seed
        # modules.
        by_stratum = replace(
            mixture, scattered=mixture.scattered.repeat(every[-1]), sharpening=np.zeros(every[-1])
        )
        data = replace(data, bounds=np.searchsorted(strata[sample], every))
        mixture, fit = by_stratum.settle(data, 20)
        asked = self.count is not None, len(mixture), self.resolution
        cloud = continuum(x, strength[sample], _labels(fit), *asked, self.rng, self.workers)
        background, weights = background.thinned(mixture.noise_weights)
        mixture, view = (
            replace(mixture, noise_weights=weights),
            _Whitened(view.whitening, background),
        )
        codes, confidence = np.empty(n, int), np.empty(n)

        def assign(block: slice) -> np.ndarray:
            rows = block.start + np.argsort(strata[block], kind="stable")
            some = directions(rows)
            fit = mixture.explain(view.data(some, np.searchsorted(strata[rows], every))[0])
            found, sure = _labels(fit), np.maximum(fit.chances.max(axis=0), fit.background)
            if cloud is not None:
                at = np.flatnonzero(np.isin(found, [-1, *cloud.components]))
                found[at], sure[at], chances = cloud.assign(some[at], strength[rows[at]])
                own = cloud.codes < len(mixture)
                fit.chances[cloud.codes[own, None], at] = chances[own]
            codes[rows], confidence[rows] = found, sure
            return np.c_[fit.chances.max(axis=1), rows[fit.chances.argmax(axis=1)]]

        blocks = np.array(self.workers.map(assign, spans(n, 2**18 // n_columns + 1), "assigning"))
        if self.count is None:
            codes[np.bincount(codes + 1)[codes + 1] < _FEWEST] = -1
        # A module that was asked for holds at least its surest gene.
        for c in np.setdiff1d(np.arange(len(mixture) if self.count else 0), codes):
            chance, row = blocks[blocks[:, c, 0].argmax(), c]
            codes[int(row)], confidence[int(row)] = c, chance
        return Assignment(codes, confidence, mixture.tails, len(sample))
