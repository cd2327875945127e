"""What values look like, where nothing is on record: logs, counts or other linear ones."""

import numpy as np

#: log2 of the largest intensities stays below this.
_LARGEST_LOG = 50
#: Fewer rows of whole numbers are an example that someone typed.
_FEWEST_ROWS = 20


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // 5000 + 1]


def _n_odd(values: np.ndarray) -> int:
    """Return how many values may be typing errors or codes, and so must change no verdict."""
    return 0 if values.size < 20 else max(values.size // 1000, 1)


def _top(known: np.ndarray) -> float:
    """Return the largest value but for the odd ones."""
    return float(np.partition(known, -1 - _n_odd(known))[-1 - _n_odd(known)])


def _is_whole(values: np.ndarray) -> bool:
    return bool(np.count_nonzero(values != np.round(values)) <= _n_odd(values))


def are_counts(values: np.ndarray) -> bool:
    """Tell whether genes × samples are plainly counts, be it that some are estimates."""
    some = _sample(values)
    positive = some[some > 0]
    if len(values) < _FEWEST_ROWS or positive.size == 0 or (some < 0).sum() > _n_odd(some):
        return False
    if _top(positive) > _LARGEST_LOG:
        return bool((positive == np.round(positive)).mean() > 0.5)
    # Small counts are skewed and have zeros, unlike grades or rounded logs.
    known = some[some >= 0]
    return (
        _is_whole(positive)
        and len(positive) < len(known)
        and _skew(known) > 0.25
        and _top(known) > 2
    )


def count_units(values: np.ndarray) -> np.ndarray | None:
    """Return the value of one count in each sample, if all are counts or multiples of them."""
    some = _sample(values)
    if _is_whole(some[some > 0]) or are_counts(values):
        return np.ones(values.shape[1]) if (some[some > 0] < _LARGEST_LOG).any() else None
    units = np.where(values > 0, values, np.inf).min(axis=0)
    multiples = some / units
    # Tables are rounded, so only small multiples can be told from any other number.
    small = multiples[(multiples > 1.5) & (multiples < 10)]
    is_counted = len(small) >= 50 and (np.abs(small - small.round()) < 0.05).mean() > 0.9
    return np.where(np.isfinite(units), units, 1) if is_counted else None


def _skew(values: np.ndarray) -> float:
    low, middle, high = np.quantile(values, [0.02, 0.5, 0.98])
    return float((high + low - 2 * middle) / ((high - low) or 1))


def sign_of_logs(values: np.ndarray) -> str | None:
    """Return what shows that genes × samples are logged already; None if they look linear."""
    values = _sample(values)
    known = values[~np.isnan(values)]
    if known.size == 0:
        return "all are missing"
    top, n_negative = _top(known), np.count_nonzero(known < 0)
    # Subtracting a background leaves some intensities below 0, but not a third as centring does.
    if n_negative > (_n_odd(known) if top <= _LARGEST_LOG else known.size / 3):
        return "some are negative"
    if not 1 < top <= _LARGEST_LOG or _is_whole(known):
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
    if strong.sum() >= 10 and np.ptp(mean[strong]) > 0:
        line = np.log(mean[strong]), np.log(spread[strong])
        if np.polyfit(*line, 1)[0] > 0.7 and np.corrcoef(*line)[0, 1] > 0.5:
            return None
    return f"they are no counts, and the largest are about {top:.3g}"


def pseudocount(values: np.ndarray) -> float:
    """Return what to add before the log, so that zeros are finite and no deeper than need be."""
    smallest = values.min(where=values > 0, initial=np.inf)
    positive = (some := _sample(values))[some > 0]
    if positive.size == 0:
        return 1.0
    least = float(smallest) if (values == 0).any() else 0.0
    if _is_whole(positive):
        return least if least > _LARGEST_LOG else 1.0
    # Adding 1 would flatten ratios and fractions. It is nothing to intensities, whose 0 means
    # "below detection".
    is_small = np.median(positive) < 2 and np.quantile(positive, 0.99) < _LARGEST_LOG
    return least if is_small else max(least, 1.0)


def are_small(known: np.ndarray) -> bool:
    """Tell whether values stay in the range of logs."""
    return _top(known) <= _LARGEST_LOG
