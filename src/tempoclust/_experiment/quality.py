"""The quality of every sample of an experiment, as a table."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from .._models.counts import CountNoise
from .._models.noise import FEWEST_GENES, MOST_SAMPLES
from .._models.offsets import adjusted_means
from .._models.quality import Quality, assess, too_low, too_shallow
from .change import change_model
from .precision import user_weights
from .samples import Samples
from .stored import StoredValues

#: The genes that samples are compared by.
_MOST_GENES = 5000
#: Samples within this factor of the worst one's noise are no mere effect of it.
_AS_BAD = 4


def genes_by_level(logs: np.ndarray) -> np.ndarray:
    """Return rows that are measured in most samples, from weak to strong; in any order alike."""
    seen = ~np.isnan(logs)
    level = np.einsum("ij->i", np.where(seen, logs, 0)) / np.maximum(seen.sum(axis=1), 1)
    rows = np.flatnonzero(2 * seen.sum(axis=1) > logs.shape[1])
    rows = rows[np.argsort(level[rows])]
    return rows[:: len(rows) // _MOST_GENES + 1]


def depth_and_detected(
    values: np.ndarray, units: np.ndarray | None, is_linear: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's total, in counts if those are known, and the genes that it has."""
    if not is_linear:
        return np.full(values.shape[1], np.nan), np.count_nonzero(~np.isnan(values), axis=0)
    depth = np.add.reduce(values, axis=0, dtype=np.float64, where=values > 0)
    return depth / (1 if units is None else units), np.count_nonzero(values > 0, axis=0)


def shallow_samples(stored: StoredValues, depth: np.ndarray, detected: np.ndarray) -> np.ndarray:
    """Tell which samples hold too little to be used."""
    samples, measured = stored.samples, detected > 0
    failed = ~measured
    # A bin of few cells is shallow by design, and its weights allow for that.
    if "n_cells" in stored.adata.var:
        return np.zeros(len(samples), bool)
    if measured.any() and len(stored.rows) >= FEWEST_GENES:
        where = samples.point[measured], samples.condition[measured]
        failed[measured] = too_low(detected[measured], *where)
        if not np.isnan(depth).any():
            failed[measured] |= too_shallow(depth[measured], detected[measured], *where)
    return failed


def _assessed(logs: np.ndarray, samples: Samples, usable: np.ndarray) -> Quality:
    """Assess the samples, and again without the worst, which spoil their subjects' offsets."""
    strong = np.where(usable, logs[len(logs) // 2 :], np.nan)
    effects = np.empty(strong.shape)
    adjusted_means(strong, None, samples.point, samples.nuisance, effects)
    found = assess(logs, strong - effects, samples.point, samples.condition, usable)
    badness = np.where(found.is_unrelated, np.inf, np.nan_to_num(found.noise))
    worst = found.has_failed & (_AS_BAD * badness >= badness[found.has_failed].max(initial=0))
    if not worst.any() or (usable & ~worst).sum() < 2:
        return found
    rest = _assessed(logs, samples, usable & ~worst)
    return Quality(*(np.where(worst, own, other) for own, other in zip(found, rest, strict=True)))


def sample_quality(
    stored: StoredValues, logs: np.ndarray, depth: np.ndarray, detected: np.ndarray
) -> pd.DataFrame:
    """Return a row for each sample, with what is wrong with it, or "", and whether it passes."""
    samples, axis, m = stored.samples, stored.samples.time_axis, len(stored.samples)
    shallow, rows = shallow_samples(stored, depth, detected), genes_by_level(logs)
    usable, reasons = ~shallow & (detected > 0), np.full(m, "", object)
    for i in np.flatnonzero(shallow):
        amount = (
            ""
            if np.isnan(depth[i])
            else f"depth {depth[i]:,.0f}, {depth[i] / (np.median(depth) or 1):.1%} of the median; "
        )
        reasons[i] = f"{amount}{detected[i]:,} genes detected"
    table = pd.DataFrame({"depth": depth, "detected": detected}, stored.places.names(stored.adata))
    failed = shallow
    table[["replicate_correlation", "neighbour_correlation", "noise"]] = np.nan
    if len(rows) >= FEWEST_GENES and m <= MOST_SAMPLES:
        found = _assessed(logs[rows], samples, usable)
        table.iloc[:, 2:] = np.c_[found.replicates, found.neighbours, found.noise]
        failed = shallow | found.has_failed
        for i in np.flatnonzero(found.is_noisy):
            reasons[i] = f"{found.noise[i]:.0f} times the usual variance from its replicates"
        reasons[found.is_unrelated] = "it correlates with no other sample"
        for i in np.flatnonzero(found.resembles >= 0):
            point = found.resembles[i]
            condition = axis.conditions[np.searchsorted(axis.bounds, point, "right") - 1 :]
            condition = condition[: len(axis.conditions) > 1]
            where = " ".join([*condition, "at", axis.name_of(axis.times[point]), axis.unit]).strip()
            reasons[i] = f"a likely swap: it resembles the samples {'of ' * len(condition)}{where}"
    return table.assign(reason=reasons, **{"pass": ~failed})


def sample_weights(
    stored: StoredValues, logs: np.ndarray, counts: CountNoise | None, passed: np.ndarray
) -> np.ndarray:
    """Return the factor that each sample's own noise puts on its weights; 0 if it failed."""
    weights, samples = passed.astype(float), stored.samples.take(passed)
    rows = genes_by_level(logs)
    values, known = logs[rows][:, passed], user_weights(replace(stored.keep(passed), rows=rows))
    if counts is not None:
        counts = replace(counts, depth=counts.depth[passed])
        bias, own = counts.of(counts.levels(values))
        values, known = values - bias, own if known is None else own * known
    # Lanes of one replicate agree closely, and so would all seem precise.
    first = ~samples.is_repeat
    with suppress(ValueError):  # the design may leave nothing by which to tell noise
        model = change_model(samples.merged(), None, None)
        found = model.noise(
            samples.merged(), values[:, first], None if known is None else known[..., first]
        )
        if found.weights is not None:
            weights[passed] = found.weights[np.cumsum(first) - 1]
    return weights
