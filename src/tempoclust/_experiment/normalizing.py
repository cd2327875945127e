"""From linear values to logs: size factors, the pseudocount, and what is known of the counts."""

from dataclasses import dataclass, replace

import numpy as np

from .._arrays import compacted
from .._models import scaling
from .._models.counts import CountNoise, dispersion
from .._models.size_factors import LEAST_GENES, lack_steady_majority, size_factors
from .._runtime import log
from .format import is_ours
from .matrices import dense
from .precision import original_of
from .quality import depth_and_detected, shallow_samples
from .scale import sign_of_logged, was_replaced
from .stored import StoredValues


@dataclass(frozen=True)
class Logged:
    """Rows × samples of log2(value / size factor + pseudocount)."""

    logs: np.ndarray
    factors: np.ndarray
    pseudocount: float
    #: For each sample: its total, and the number of genes that it has.
    depth: np.ndarray
    detected: np.ndarray
    counts: CountNoise | None
    #: Why there are no size factors, if none could be estimated or trusted.
    lack: str = ""


def linear_values(stored: StoredValues) -> list[np.ndarray] | None:
    """Return the layers of linear values that are these, or lie behind them, if there are any."""
    if was_replaced(stored, "normalize"):
        layers = stored.adata.layers
        return [dense(layers[original_of(layer, "normalize")]) for layer in stored.places.layers]
    return None if sign_of_logged(stored) else stored.matrices


def _estimated(values: np.ndarray, units: np.ndarray | None, good: np.ndarray) -> np.ndarray | None:
    """Return size factors from the good samples. A failed one gets the ratio of its total."""
    if good.all() or good.sum() < 2:
        return size_factors(values, units)
    of_good = size_factors(values[:, good], None if units is None else units[good])
    if of_good is None:
        return None
    totals = np.nansum(values, axis=0)
    factors = np.where(totals > 0, totals / np.median(totals[good] / of_good), 1)
    factors[good] = of_good
    return factors


def normalized(
    stored: StoredValues, given: bool | np.ndarray | None, pseudocount: float | None
) -> Logged:
    """Take logs, with size factors that are `given`, forced by True, or else estimated if safe."""
    values, point = stored.values, stored.samples.point
    if (n_negative := np.count_nonzero(values < 0)) > 0:
        log.warning(f"took {n_negative:,} negative values for 0")
        values = np.maximum(values, 0)
    added = scaling.pseudocount(values) if pseudocount is None else pseudocount
    if not 0 <= added < np.inf or (not added and 0 in values):
        raise ValueError(
            f"pseudocount must be above 0, or 0 if there are no zeros, not {pseudocount!r}."
        )
    units = scaling.count_units(values) if added else None
    depth, detected = depth_and_detected(values, units, is_linear=True)
    good = ~shallow_samples(stored, depth, detected) & (detected > 0)

    def logs_with(factors: np.ndarray) -> np.ndarray:
        logs = values / factors
        logs += added
        return np.log2(logs, out=logs)

    factors, lack = given if isinstance(given, np.ndarray) else None, ""
    if factors is None and (given is None or given):
        factors = _estimated(values, units, good)
        lack = f"fewer than {LEAST_GENES} genes are above 0 in most samples" * (factors is None)
    logs = logs_with(np.ones(len(point)) if factors is None else factors)
    if factors is not None and given is None and len(set(point[good])) > 1:
        some = logs if good.all() else logs[:, good]
        if lack_steady_majority(some, factors[good], compacted(point[good])):
            factors, lack = None, "most genes change, so that none can stand for the depth"
            logs = logs_with(np.ones(len(point)))
    factors, counts = np.ones(len(point)) if factors is None else factors, None
    if units is not None and good.sum() > 1:
        counted = factors / units
        spread = dispersion(values[:, good] / units[good], counted[good], point[good])
        counts = CountNoise(counted, float(np.median(counted[good])), float(added), spread)
    return Logged(logs, factors, float(added), depth, detected, counts, lack)


def well_measured(stored: StoredValues, min_count: float) -> tuple[np.ndarray, int]:
    """Return in how many replicates each gene is measured well, and the fewest that a point has."""
    linear = linear_values(stored)
    values = stored.values if linear is None else replace(stored, matrices=linear).values
    units = None if linear is None else scaling.count_units(values)
    depth, detected = depth_and_detected(values, units, linear is not None)
    usable = ~shallow_samples(stored, depth, detected) & (detected > 0)
    is_good = ~np.isnan(values) if linear is None else values > 0
    if units is not None:
        is_good = values >= min_count * units * depth / np.median(depth[usable])
    samples = stored.samples.take(usable)
    starts = np.flatnonzero(~samples.is_repeat)
    n_good = np.logical_or.reduceat(is_good[:, usable], starts, axis=1).sum(axis=1)
    return n_good, int(np.bincount(samples.point[starts]).min())


def as_logged(stored: StoredValues) -> Logged:
    """Return the values as logs, be they that already, with the depth if it can be known."""
    if (linear := linear_values(stored)) is None:
        return Logged(
            stored.values, np.empty(0), 0, *depth_and_detected(stored.values, None, False), None
        )
    before, entry = replace(stored, matrices=linear), stored.adata.uns.get("normalize")
    if linear is not stored.matrices and is_ours(entry) and entry["size_factors"].index.is_unique:
        factors = entry["size_factors"]["size_factor"].reindex(stored.places.names(stored.adata))
        if factors.notna().all():
            return normalized(before, factors.to_numpy(), entry["pseudocount"])
    return normalized(before, None, None)
