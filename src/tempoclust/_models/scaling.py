"""Whether values are linear or logged, and the way from one to the other."""

import numpy as np

#: log2 of the largest intensities stays below this.
_LARGEST_LOG = 50
#: Size factors need at least this many genes to take a median over.
LEAST_GENES = 10


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // 5000 + 1]


def _is_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def _skew(values: np.ndarray) -> float:
    low, middle, high = np.quantile(values, [0.02, 0.5, 0.98])
    return float((high + low - 2 * middle) / ((high - low) or 1))


def sign_of_logs(values: np.ndarray) -> str | None:
    """Return what shows that genes × samples are logged already; None if they look linear."""
    known = values[~np.isnan(values)]
    if known.size == 0 or known.min() < 0:
        return "some are negative" if known.size else "all are missing"
    if not 1 < known.max() <= _LARGEST_LOG or _is_whole(known):
        return None
    known = _sample(known[:, None])
    positive = known[known > 0]
    # Ratios lie around 1, are never 0, and are symmetric only once logged.
    around_one = len(positive) > 0.9 * len(known) and 0.75 < np.median(positive) < 1.33
    if around_one and abs(_skew(np.log(positive))) < _skew(positive):
        return None
    # In linear data the stronger genes vary more, in proportion; in logs they do not.
    some = _sample(values[~np.isnan(values).any(axis=1)])
    mean, spread = some.mean(axis=1), some.std(axis=1)
    strong = (mean >= np.median(mean)) & (spread > 0) if len(some) else mean > 0
    if strong.sum() >= LEAST_GENES and np.ptp(mean[strong]) > 0:
        line = np.log(mean[strong]), np.log(spread[strong])
        if np.polyfit(*line, 1)[0] > 0.7 and np.corrcoef(*line)[0, 1] > 0.5:
            return None
    return f"they are no counts, and the largest is {known.max():.3g}"


def size_factors(values: np.ndarray) -> np.ndarray | None:
    """Return median-of-ratios size factors (Anders and Huber 2010); None from too few genes."""
    seen = values > 0
    measured = seen.any(axis=0)
    seen, factors = seen[:, measured], np.ones(values.shape[1])
    # Whole genes if there are enough. Else also those with gaps, and last those with zeros, which
    # make shallow samples look deeper.
    mostly = seen.mean(axis=1) >= 0.5
    for usable in (seen.all(axis=1), mostly & (values != 0).all(axis=1), mostly):
        if usable.sum() >= np.clip(len(values) / 10, LEAST_GENES, 200):
            break
    if usable.sum() < LEAST_GENES:
        return None
    seen = seen[usable].T
    logs = np.log(values[usable][:, measured].T, where=seen, out=np.zeros(seen.shape))
    offsets = np.zeros(len(logs))
    # With gaps, a gene's mean depends on which samples it was seen in, so the two alternate.
    for _ in range(1 if seen.all() else 10):
        ratios = logs - ((logs - offsets[:, None]) * seen).sum(axis=0) / seen.sum(axis=0)
        offsets = np.array(
            [np.median(r[s]) if s.any() else 0 for r, s in zip(ratios, seen, strict=True)]
        )
        offsets -= 0 if seen.all() else offsets.mean()
    factors[measured] = np.exp(offsets)
    return factors


def pseudocount(values: np.ndarray) -> float:
    """Return what to add before the log, so that zeros are finite and no deeper than need be."""
    positive = values[values > 0]
    if positive.size == 0:
        return 1.0
    least = float(positive.min()) if (values == 0).any() else 0.0
    if _is_whole(positive):
        return least if least > _LARGEST_LOG else 1.0
    # Adding 1 would flatten ratios and fractions. It is nothing to intensities, whose 0 means
    # "below detection".
    is_small = np.median(positive) < 2 and np.quantile(positive, 0.99) < _LARGEST_LOG
    return least if is_small else max(least, 1.0)
