"""Which numeric columns of a table are its samples.

Values decide, and not words: a column that could be a sample is one, or stops the call. Words only
spare the question where a column calls itself a statistic, and its values or its place agree.
"""

import fnmatch
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .._parse.times import REPLICATE, is_plain_zero, looks_like_time, without_times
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
    r"mean|avg|average|median|intensity|lfq|ibaq|abundances?|counts?|raw|norm\w*|[ct]pm|[fr]pkm",
    re.I,
)


def is_statistic(name: str) -> bool:
    """Tell whether a name has a word such as "mean" or "padj"."""
    return bool(_STATISTIC.search(name))


def numeric_columns(grid: Grid) -> list[int]:
    """Return the named columns that hold numbers, other than positions on a chromosome."""
    names = [name.lower() for name in grid.names]
    has_place = {"chr", "chrom", "chromosome", "seqnames", "strand"} & set(names)
    skipped = ("", "start", "end", "stop", "chr", "chrom", "chromosome") if has_place else ("",)
    return [i for i, name in enumerate(names) if name not in skipped and grid.is_numeric(i)]


def _values(grid: Grid, columns: Sequence[int]) -> np.ndarray:
    """Return a sample of the rows × columns."""
    return np.array([grid.sampled(i)[0].to_numpy(float, na_value=np.nan) for i in columns]).T


def _are_unlike(a: np.ndarray, b: np.ndarray) -> bool:
    """Tell whether two sets of values are plainly different quantities."""
    a, b = (np.sort(x[np.isfinite(x)]) for x in (a, b))
    least = min(len(a), len(b))
    if least < 8 or not (a.any() and b.any()):  # too few to tell, or a baseline of log ratios
        return False
    fractions = [np.mean(x % 1 != 0) for x in (a, b)]
    outside = [np.mean((x < 0) | (x > 1)) for x in (a, b)]
    # Counts beside real numbers; p-values beside anything else.
    if any(min(shares) == 0 and max(shares) > 0.25 for shares in (fractions, outside)):
        return True
    # Kolmogorov and Smirnov's distance. A library with a tenth of the depth reaches about a half.
    both = np.r_[a, b]
    apart = np.searchsorted(a, both, "right") / len(a) - np.searchsorted(b, both, "right") / len(b)
    return bool(np.abs(apart).max() > 0.5 + least**-0.5)


def like_samples(grid: Grid, columns: Sequence[int], samples: Sequence[int]) -> list[int]:
    """Return those of some columns that could be samples too."""
    titles = grid.header.titles
    forms = Counter(re.sub(r"\d+", "0", titles[i]) for i in columns)
    stem = shared_ends([titles[i] for i in samples])[0].strip(" ._-")

    def could_be(i: int) -> bool:
        if is_statistic(titles[i]) or IDENTIFIER.fullmatch(titles[i]) or titles[i] == stem:
            return False
        own = _values(grid, [i])
        if i == 0 and len(own) > 2 and (np.diff(own[:, 0]) > 0).all():  # it numbers the rows
            return False
        is_replicated = forms[re.sub(r"\d+", "0", titles[i])] > 1 and REPLICATE.search(titles[i])
        return bool(is_replicated) or not _are_unlike(own, pool)

    pool = _values(grid, samples[:: len(samples) // 50 + 1]) if columns else np.empty(0)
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
        words = re.findall(r"[^\W\d_]{2,}", without_times(grid.header.titles[i])[0])
        families[tuple(word.lower() for word in words)].append(i)
    return families


def _is_derived(grid: Grid, family: list[int], samples: list[int], replicated: bool) -> bool:
    """Tell whether columns that call themselves statistics are such, beside plain samples."""
    titles, own, pool = grid.header.titles, _values(grid, family), _values(grid, samples)
    if len(family) == 1 or without_times(titles[family[0]])[1] > 1:  # no course, or a contrast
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
    values = {
        words: _values(grid, columns) for words, columns in families.items() if len(columns) > 1
    }
    measures = {frozenset(filter(_MEASURE.fullmatch, words)) for words in values}

    def merit(words: tuple[str, ...]) -> tuple[bool, bool, bool, float]:
        size = np.nan_to_num(np.abs(values[words]))
        return bool((size > 1).any()), "lfq" in words, not words, float(size.mean())

    best = max(values, key=merit, default=())
    if len(measures) > 1 or any(_are_unlike(values[best], other) for other in values.values()):
        examples = listing((grid.names[families[words][0]] for words in values), 12)
        raise ValueError(
            f"The columns seem to hold different quantities, such as {examples}. Pick one family, "
            f"as with {argument('columns', _pattern_for(grid, families[best]))}. If all are "
            "conditions of one quantity, give a pattern that matches them all."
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
    return next(filter(None, ([i for i in numeric if test(grid.names[i])] for test in tests)), [])


def _has_match(pattern: str | re.Pattern[str], name: str) -> bool:
    try:
        return bool(re.search(pattern, name))
    except re.error:  # it was meant as a prefix or a glob
        return False


def match_columns(grid: Grid, wanted: Sequence[str]) -> list[int | None]:
    """Find columns by name, by what R would have made of it, or as a part of a file's path."""

    def loose(name: str) -> str:
        return re.sub(r"^x(?=[\d.])", "", re.sub(r"[\W_]", ".", name.lower()))

    exact = {name: i for i, name in enumerate(grid.names)}
    keys = [loose(name) for name in grid.names]
    counts = Counter(keys)
    near = {key: i for i, key in enumerate(keys) if counts[key] == 1}
    paths = {i: f".{key}." for i, key in enumerate(keys) if _is_path(grid.names[i])}

    def within(name: str) -> int | None:
        own = f".{loose(name)}."
        if _is_path(name):
            found = [i for i, key in enumerate(keys) if key and f".{key}." in own]
        else:
            found = [i for i, path in paths.items() if own in path]
            # STAR puts its own words straight after the prefix that it is given.
            found = found or [i for i, path in paths.items() if f"{own[:-1]}aligned" in path]
        whole = [i for i in found if name in re.split(r"[/\\.]", grid.names[i])]
        return (whole or found)[0] if len(whole or found) == 1 else None

    return [
        exact[n] if n in exact else near[loose(n)] if loose(n) in near else within(n)
        for n in wanted
    ]


def _is_path(name: str) -> bool:
    return bool(re.search(r"[/\\].*[a-z]|\.[a-z]\w{0,6}$", name, re.I))


def require_match(grid: Grid, wanted: Sequence[str], what: str, others: list[int]) -> list[int]:
    """Return the columns that `what` names. None of the `others` may be a sample that it lacks."""
    found = match_columns(grid, wanted)
    absent = [name for name, i in zip(wanted, found, strict=True) if i is None]
    chosen = [i for i in found if i is not None]
    spare = [i for i in others if i not in set(chosen)]
    if chosen:
        form = partial(re.sub, r"[\W\d_]+", "0")
        forms, alike = (
            {form(grid.names[i].lower()) for i in chosen},
            like_samples(grid, spare, chosen),
        )
        spare = [i for i in spare if i in alike or form(grid.names[i].lower()) in forms]
    if absent or spare:
        raise ValueError(
            f"The table and {what} do not match. Only in {what}: {listing(absent, 50)}. Only in "
            f"the table: {listing((grid.names[i] for i in spare), 50)}. Correct the names, or pick "
            f"the samples to read with "
            f"{argument('columns', [grid.names[i] for i in chosen] or [...])}."
        )
    return chosen
