"""A mixture on the unit sphere: heavy-tailed modules over a background, fitted by EM.

A module's density falls as (1 + a·(1 − cos θ))^−(ν + d − 1)/2 with the angle θ from its centre,
which is Student's t bent onto the sphere. Genes may come in strata, such as weak and strong ones,
that have their own share of background and their own factor on every module's tightness a.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

#: The bounds on a module's mean 1 − cos θ.
_TIGHTEST, _LOOSEST = 0.003, 0.5


@dataclass(frozen=True)
class Integrals:
    """Integrals of a module's density, tabulated over log a."""

    power: float
    log_a: np.ndarray
    log_mass: np.ndarray
    #: The means of 1 − cos θ, and of the pull a·t / (1 + a·t) that the likelihood matches.
    spread: np.ndarray
    pull: np.ndarray

    def tightness(self, spread: np.ndarray | float) -> np.ndarray:
        """Return the log a that gives a mean 1 − cos θ, within the bounds."""
        return np.interp(-np.clip(spread, _TIGHTEST, _LOOSEST), -self.spread, self.log_a)


@lru_cache(maxsize=32)
def integrals(d: int, tails: float) -> Integrals:
    """Tabulate the density in d dimensions, with ν = `tails`."""
    edges = np.pi * np.linspace(0, 1, 1201) ** 2
    angle, power, log_a = (
        (edges[1:] + edges[:-1]) / 2,
        (tails + d - 1) / 2,
        np.linspace(-7, 14, 169),
    )
    area = np.log(np.diff(edges)) + (d - 2) * np.log(np.sin(angle))
    t = 1 - np.cos(angle)
    at = np.exp(log_a)[:, None] * t
    logs = area - np.logaddexp.reduce(area) - power * np.log1p(at)
    log_mass = np.logaddexp.reduce(logs, axis=1)
    weights = np.exp(logs - log_mass[:, None])
    return Integrals(power, log_a, log_mass, weights @ t, (weights * at / (1 + at)).sum(axis=1))


@dataclass(frozen=True)
class Data:
    """Directions, sorted by stratum, and how likely each is under every kind of noise."""

    x: np.ndarray
    #: The first row of each stratum, then the number of rows.
    bounds: np.ndarray
    #: Kinds × rows: densities, each row's divided by the largest, whose log is in `noise_top`.
    noise: np.ndarray
    noise_top: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, bounds: np.ndarray, log_noise: np.ndarray) -> Self:
        """Take the densities as logs."""
        top = log_noise.max(axis=0)
        return cls(x, bounds, np.exp(np.maximum(log_noise - top, -40)), top)


@dataclass(frozen=True)
class Fit:
    """What a mixture makes of data."""

    #: Modules × rows: the chance of membership, and a·(1 − cos θ).
    chances: np.ndarray
    reach: np.ndarray
    background: np.ndarray
    log_likelihood: float


@dataclass(frozen=True)
class Mixture:
    """The parameters."""

    centres: np.ndarray
    log_a: np.ndarray
    #: The modules' shares of the genes that are in any.
    weights: np.ndarray
    noise_weights: np.ndarray
    tails: float
    #: For each stratum: the share of background, and what is added to log a.
    scattered: np.ndarray
    sharpening: np.ndarray

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def integrals(self) -> Integrals:
        """The table for these dimensions and tails."""
        return integrals(self.centres.shape[1], self.tails)

    @property
    def spreads(self) -> np.ndarray:
        """Each module's mean 1 − cos θ."""
        return np.interp(self.log_a, self.integrals.log_a, self.integrals.spread)

    def keep(self, which: np.ndarray) -> Self:
        """Drop modules. Their genes go to the background, until the next step finds better."""
        weights = self.weights[which]
        return replace(
            self,
            centres=self.centres[which],
            log_a=self.log_a[which],
            weights=weights / (weights.sum() or 1),
            scattered=1 - (1 - self.scattered) * weights.sum(),
        )

    def explain(self, data: Data) -> Fit:
        """Return each row's chances: the E step."""
        table, single = self.integrals, data.x.dtype
        reach = self.centres.astype(single) @ data.x.T
        np.maximum(1 - reach, 0, out=reach)
        logs = np.empty_like(reach)
        noise = np.log(self.noise_weights.astype(single) @ data.noise) + data.noise_top
        for s, (start, stop) in enumerate(zip(data.bounds, data.bounds[1:], strict=False)):
            log_a, share = (
                self.log_a + self.sharpening[s],
                np.clip(self.scattered[s], 1e-6, 1 - 1e-6),
            )
            reach[:, start:stop] *= np.exp(log_a).astype(single)[:, None]
            offset = np.log(self.weights * (1 - share)) - np.interp(
                log_a, table.log_a, table.log_mass
            )
            logs[:, start:stop] = np.log(1 + reach[:, start:stop]) * -table.power
            logs[:, start:stop] += offset.astype(single)[:, None]
            noise[start:stop] += np.log(share)
        top = np.maximum(logs.max(axis=0, initial=-np.inf), noise)
        logs -= top
        # Below this, float32 turns denormal, and slow.
        chances = np.exp(np.maximum(logs, -30, out=logs), out=logs)
        background = np.exp(np.maximum(noise - top, -30))
        total = chances.sum(axis=0) + background
        chances /= total
        return Fit(
            chances, reach, background / total, float((np.log(total) + top).sum(dtype=float))
        )

    def improve(self, data: Data, fit: Fit) -> Self:
        """Return parameters that suit those chances better: the M step."""
        table, starts = self.integrals, data.bounds[:-1]
        near = fit.chances / (1 + fit.reach)
        sums = (near @ data.x).astype(float)
        counts, held = (
            np.add.reduceat(x, starts, axis=1).astype(float) for x in (fit.chances, near)
        )
        expected = counts * np.interp(
            self.log_a[:, None] + self.sharpening, table.log_a, table.pull
        )
        observed, sizes = np.maximum(counts - held, 1e-12), counts.sum(axis=1)
        log_a = self.log_a + np.log(expected.sum(axis=1) / observed.sum(axis=1))
        if len(self):
            # Two imaginary genes of typical spread keep a handful from closing in on themselves.
            spreads = np.interp(log_a, table.log_a, table.spread)
            log_a = table.tightness((sizes * spreads + 2 * np.median(spreads)) / (sizes + 2))
        sharpening = self.sharpening
        if len(starts) > 1 and len(self):
            slack = 10 * table.pull[-1]  # ten imaginary genes in each stratum
            step = np.log((expected.sum(axis=0) + slack) / (observed.sum(axis=0) + slack))
            sharpening = sharpening + step - np.average(step, weights=counts.sum(axis=0))
        noise_weights = self.noise_weights
        for _ in range(2):
            mixed = noise_weights.astype(data.x.dtype) @ data.noise
            noise_weights = noise_weights * (data.noise @ (fit.background / mixed)) + 1e-3
            noise_weights /= noise_weights.sum()
        outside = np.add.reduceat(fit.background, starts).astype(float)
        return replace(
            self,
            centres=sums / np.linalg.norm(sums, axis=1, keepdims=True),
            log_a=log_a,
            weights=sizes / (sizes.sum() or 1),
            noise_weights=noise_weights,
            scattered=(outside + 5 * fit.background.mean()) / (np.diff(data.bounds) + 5),
            sharpening=np.clip(sharpening, -1.5, 1.5),
        )

    def settle(self, data: Data, most: int, gain: float = 2e-4) -> tuple[Self, Fit]:
        """Take up to `most` steps, while each gains that much likelihood a row."""
        mixture, fit = self, self.explain(data)
        for _ in range(most):
            before, mixture = fit.log_likelihood, mixture.improve(data, fit)
            fit = mixture.explain(data)
            if abs(fit.log_likelihood - before) < gain * len(data.x):
                break
        return mixture, fit
