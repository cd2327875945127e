"""Which numeric columns of a table are its samples.

Values decide, and not words: a column that could be a sample is one, or stops the call. Words only
spare the question where a column calls itself a statistic, and its values or its place agree.
"""

import fnmatch
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import takewhile
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from .._parse.times import REPLICATE, is_contrast, is_plain_zero, looks_like_time, without_times
from .._runtime.text import argument, listing, shared_ends
from ._grid import Grid
from ._head import IDENTIFIER

_STATISTIC = re.compile(
    r"(?<![a-z])(?:(?:base|a)?mean|ave(?:rage|expr)?|avg|median|sum|total|m(?:in|ax)(?:imum)?|sd|sem?"
    r"|std(?:ev)?|var(?:iance)?|cv|l?fc(?:se)?|log\d*_?(?:fc|fold.*)|fold.?change|vs|versus|stat"
    r"|[pq].?val(?:ue)?s?|p.?adj|adj|fdr|score|rank|(?:effective)?length|width|pos|cluster|module|id)"
    r"(?![a-z]|\d+[a-z])|^[pq]$",
    re.I,
)
#: Where families of columns differ in such a word, they may be one experiment in two measures.
_MEASURE = re.compile(
    r"mean|avg|average|median|intensity|lfq|ibaq|abundances?|counts?|norm(ali[sz]ed)?|[ct]pm"
    r"|[fr]pkm",
    re.I,
)


def is_statistic(name: str) -> bool:
    """Tell whether a name has a word such as "mean" or "padj". That of "30 min" is none."""
    return bool(_STATISTIC.search(name) and _STATISTIC.search(without_times(name)))


def numeric_columns(grid: Grid) -> list[int]:
    """Return the named columns that hold numbers, other than positions on a chromosome."""
    names = [name.lower() for name in grid.names]
    has_place = {"chr", "chrom", "chromosome", "seqnames", "strand"} & set(names)
    skipped = ("", "start", "end", "stop", "chr", "chrom", "chromosome") if has_place else ("",)
    return [i for i, name in enumerate(names) if name not in skipped and grid.is_numeric(i)]


def _values(grid: Grid, columns: Sequence[int]) -> np.ndarray:
    """Return a sample of the rows × columns."""
    return np.array([grid.sampled(i) for i in columns]).T


def _agreement(own: np.ndarray, pool: np.ndarray) -> float:
    """Return how well some columns rank the genes as the samples do; about 1 for another sample.

    It is NaN where that says nothing: among few genes, or where the samples disagree.
    """
    if len(pool) < 50 or pool.shape[1] < 2:
        return np.nan
    halves = [pd.DataFrame(x).mean(axis=1) for x in (pool[:, ::2], pool[:, 1::2], own)]
    usual, found = pd.concat(halves, axis=1).corr("spearman", min_periods=50).to_numpy()[0, 1:]
    return float(found / usual) if usual > 0.7 else np.nan


def _are_unlike(own: np.ndarray, pool: np.ndarray) -> bool:
    """Tell whether two sets of columns plainly hold different quantities."""
    a, b = (np.sort(x[np.isfinite(x)]) for x in (own, pool))
    least = min(len(a), len(b))
    if least < 8 or not (a.any() and b.any()):  # too few to tell, or a baseline of log ratios
        return False
    # Counts beside real numbers, p-values beside anything else, amounts beside log ratios: one
    # side has often what the other never has, and not by chance.
    shares = np.array([np.mean([x % 1 != 0, (x < 0) | (x > 1), x < 0], axis=1) for x in (a, b)])
    often = max(0.25, 1 - 0.001 ** (1 / least))
    if ((shares.min(axis=0) == 0) & (shares.max(axis=0) > often)).any():
        return True
    # Kolmogorov and Smirnov's distance. A library with a tenth of the depth reaches about a half.
    both = np.r_[a, b]
    apart = np.searchsorted(a, both, "right") / len(a) - np.searchsorted(b, both, "right") / len(b)
    if np.abs(apart).max() <= 0.5 + least**-0.5:
        return False
    # A still shallower one ranks the genes as the others do.
    are_counts = not shares[:, [0, 2]].any() and 1e-3 < a.mean() / b.mean() < 1e3
    return not (are_counts and _agreement(own, pool) > 0.8)


def _is_spread(own: np.ndarray, pool: np.ndarray) -> bool:
    """Tell whether real values are below the samples' in nearly all genes, as their SD would be.

    Counts may be so through depth alone, and log ratios through a weak response.
    """
    a, b = (pd.DataFrame(x).mean(axis=1).to_numpy() for x in (own, pool))
    rows = b > 0
    if (a[rows] >= 0).sum() < 8 or (own < 0).any() or (pool < 0).any() or not (own % 1 > 0).any():
        return False
    half, most = np.nanquantile(a[rows] / b[rows], [0.5, 0.9])
    return bool(half < 0.5 and most < 1)


def _is_among_statistics(titles: list[str], column: int, samples: set[int]) -> bool:
    """Tell whether a column has statistics on both sides, as edgeR's logCPM and LR do."""

    def has_one(side: range) -> bool:
        nearby = (titles[i] for i in takewhile(lambda i: i not in samples, side))
        # Sham_SD would be a statistic of the sample Sham.
        return any(is_statistic(title) and titles[column] not in title for title in nearby)

    return has_one(range(column - 1, 0, -1)) and has_one(range(column + 1, len(titles)))


def like_samples(grid: Grid, columns: Sequence[int], samples: Sequence[int]) -> list[int]:
    """Return those of some columns that could be samples too."""
    if not columns:
        return []
    titles, known = grid.header.titles, set(samples)
    pool = _values(grid, samples[:: len(samples) // 50 + 1])
    forms = Counter(re.sub(r"\d+", "0", titles[i]) for i in columns)
    stem = shared_ends([titles[i] for i in samples])[0]

    def could_be(i: int) -> bool:
        title, own = titles[i], _values(grid, [i])
        numbers_rows = i == 0 and len(own) > 2 and (np.diff(own[:, 0]) > 0).all()
        # MaxQuant's "Intensity" is the sum of the columns that start with it.
        is_total = stem.startswith(title) and _MEASURE.fullmatch(title)
        if numbers_rows or is_total or IDENTIFIER.fullmatch(title) or np.isnan(own).all():
            return False
        is_numbered = forms[re.sub(r"\d+", "0", title)] > 1
        if is_numbered and REPLICATE.search(title) and not is_statistic(title):
            return True
        if is_statistic(title) and (looks_like_time(title) or not is_numbered):
            return False  # SD_1 and SD_2 may be samples, so that their values decide
        if _are_unlike(own, pool):
            return False
        # A sample that failed agrees with no other, but its name then has a number.
        is_apart = _is_among_statistics(titles, i, known) or _agreement(own, pool) < 0.25
        return is_numbered or looks_like_time(title) or not is_apart

    return list(filter(could_be, columns))


def _timed(grid: Grid, numeric: list[int], stages: Sequence[str] | None) -> list[int]:
    """Return the columns that show a time, by the strongest evidence that two of them give."""
    titles = grid.header.titles
    tests: list[Callable[[str], Any]] = [
        looks_like_time,
        re.compile(r"(?<![^\W_xX])\d").search,
        re.compile(r"\d").search,
        lambda title: not (is_statistic(title) or IDENTIFIER.fullmatch(title)),
    ]
    if stages is not None:
        tests = [lambda title: any(s.casefold() in title.casefold() for s in stages), tests[-1]]
    for test in tests:
        found = [i for i in numeric if test(titles[i])]
        plain = [i for i in found if not is_statistic(titles[i])]
        # log2FC_6h beside the samples S1, S2 and S3 shows no time of theirs.
        if len(plain) > 1 or (
            len(found) > 1
            and all(is_statistic(titles[i]) or not like_samples(grid, [i], found) for i in numeric)
        ):
            zeros = [i for i in numeric if test is looks_like_time and is_plain_zero(titles[i])]
            return sorted({*found, *zeros})
    return found


def _families(grid: Grid, columns: list[int]) -> dict[tuple[str, ...], list[int]]:
    """Group columns by the words that they have beside their times and replicates."""
    families = defaultdict(list)
    for i in columns:
        words = re.findall(r"[^\W\d_]{2,}", without_times(grid.header.titles[i]))
        families[tuple(word.lower() for word in words)].append(i)
    return families


def _is_derived(grid: Grid, family: list[int], samples: list[int], replicated: bool) -> bool:
    """Tell whether columns that call themselves statistics are such, beside plain samples."""
    titles, own, pool = grid.header.titles, _values(grid, family), _values(grid, samples)
    if is_contrast(titles[family[0]]):
        return True
    if _is_spread(own, pool) and replicated and not REPLICATE.search(titles[family[0]]):
        return True
    if _are_unlike(own, pool):
        # Beside an unknown word, it may be the fold changes that are the data.
        return replicated or not ((own < 0) | (own > 1)).any()
    # The means or the sums of replicates are a linear function of those, as no sample is.
    rows = np.isfinite(np.c_[own, pool]).all(axis=1)
    if rows.sum() <= len(samples):
        return replicated and bool(re.search("mean|av[eg]", titles[family[0]], re.I))
    fit = pool[rows] @ np.linalg.lstsq(pool[rows], own[rows], rcond=None)[0]
    return bool(
        np.abs(own[rows] - fit).mean() < 0.002 * np.abs(own[rows] - own[rows].mean(axis=0)).mean()
    )


def sample_columns(grid: Grid, numeric: list[int], stages: Sequence[str] | None) -> list[int]:
    """Return the samples among numeric columns.

    Any that has no time is among them, so that reading the times fails instead of losing it.
    """
    titles, timed = grid.header.titles, _timed(grid, numeric, stages)
    families = _families(grid, timed)
    plain = {words: c for words, c in families.items() if not is_statistic(titles[c[0]])}
    if samples := [i for columns in plain.values() for i in columns]:
        for words in families.keys() - plain.keys():
            replicated = () in plain or max(map(len, plain.values())) > len(families[words])
            if _is_derived(grid, families[words], samples, replicated):
                del families[words]
    _require_one_quantity(grid, families)
    chosen = sorted(i for columns in families.values() for i in columns)
    strays = (
        like_samples(grid, [i for i in numeric if i not in set(timed)], chosen) if chosen else []
    )
    return sorted([*chosen, *strays])


def _require_one_quantity(grid: Grid, families: dict[tuple[str, ...], list[int]]) -> None:
    """Refuse families that are not conditions of one measure, such as means beside their SD."""
    if len(families) < 2:
        return
    courses = {words: columns for words, columns in families.items() if len(columns) > 1}
    measures = {frozenset(filter(_MEASURE.fullmatch, words)) for words in courses}
    values = [_values(grid, columns[:50]) for columns in courses.values()]
    largest = max(values, key=_magnitude, default=None)
    if len(measures) > 1 or any(
        _are_unlike(own, largest) or _is_spread(own, largest)
        for own in values
        if largest is not None and own is not largest
    ):
        ask_for_one_family(grid, list(courses.values()))


def _magnitude(values: np.ndarray) -> float:
    return float(np.nan_to_num(np.abs(values)).mean())


def ask_for_one_family(grid: Grid, families: list[list[int]]) -> NoReturn:
    """Refuse several families of columns, and offer the one that is likeliest to be the data."""

    def merit(family: list[int]) -> tuple[bool, bool, bool, bool, float]:
        values, title = _values(grid, family), without_times(grid.header.titles[family[0]]).lower()
        is_plain = not re.search(r"[^\W\d_]{2}", title)
        is_signed, is_large = bool((values < 0).any()), bool((values > 1).any())
        return is_signed or is_large, "lfq" in title, is_plain, is_signed, _magnitude(values)

    examples = listing((grid.names[family[0]] for family in families), 12)
    pattern = _pattern_for(grid, max(families, key=merit))
    raise ValueError(
        f"The columns seem to hold different quantities, such as {examples}. Pick one family, as "
        f"with {argument('columns', pattern)}. If all are conditions of one quantity, give a "
        "pattern that matches them all."
    )


def _pattern_for(grid: Grid, family: list[int]) -> str | list[str]:
    """Return a short pattern that matches exactly some columns, or else their names."""
    names = [grid.names[i] for i in family]
    start, end = shared_ends(names)
    start, end = start.rstrip("0123456789."), end.lstrip("0123456789")
    return f"{start}*{end}" if matching(grid, f"{start}*{end}") == family else names


def matching(grid: Grid, pattern: str | re.Pattern[str]) -> list[int]:
    """Return the numeric columns that start with a prefix, fit a glob, or hold a regex's match."""
    tests: list[Callable[[str], Any]] = [partial(_has_match, pattern)]
    if isinstance(pattern, str):
        # MaxQuant's "Intensity" is the sum of the columns that start with it.
        tests[:0] = [
            lambda name: name.startswith(pattern) and name != pattern.strip(" ._"),
            partial(fnmatch.fnmatchcase, pat=pattern),
        ]
    numeric = numeric_columns(grid)
    found = next(filter(None, ([i for i in numeric if test(grid.names[i])] for test in tests)), [])
    # "iBAQ peptides" only starts as the samples "iBAQ 0h" and "iBAQ 2h" do.
    numbered = [i for i in found if re.search(r"\d", grid.header.titles[i])]
    if not 1 < len(numbered) < len(found):
        return found
    pool = _values(grid, numbered[:50])
    return [i for i in found if i in numbered or not _are_unlike(_values(grid, [i]), pool)]


def _has_match(pattern: str | re.Pattern[str], name: str) -> bool:
    try:
        return bool(re.search(pattern, name))
    except re.error:  # it was meant as a prefix or a glob
        return False
