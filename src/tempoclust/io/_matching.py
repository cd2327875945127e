"""Finding the columns of a table that a sample sheet or an argument names."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from .._runtime.text import argument, listing, shared_ends
from ._columns import ask_for_one_family, like_samples
from ._grid import Grid


def _loose(name: str) -> str:
    """Return what R would make of a name, in lower case."""
    return re.sub(r"^x(?=[\d.])", "", re.sub(r"[\W_]", ".", name.lower()))


def _is_path(name: str) -> bool:
    return bool(re.search(r"[/\\].*\.\w+$|\.[a-z]\w{0,6}$", name, re.I))


def without_path_words(titles: list[str]) -> list[str]:
    """Return titles that are paths less STAR's ending, and less folders that repeat the name."""
    if not all(map(_is_path, titles)):
        return titles
    # STAR puts its own words straight after the prefix that it is given.
    _, star, extensions = shared_ends(titles)[1].partition("Aligned.")
    parts = [re.split(r"[/\\]", title.removesuffix(star + extensions)) for title in titles]
    repeats = all(len(path) > 1 and path[-2] in path[-1] for path in parts)
    return ["/".join([*path[:-2], path[-1]] if repeats else path) for path in parts]


def _by_name(grid: Grid, wanted: Sequence[str], among: Sequence[int]) -> list[int | None]:
    """Find columns by their whole name, also after R has rewritten it."""
    exact = {grid.names[i]: i for i in among}
    if all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    keys = {i: _loose(grid.names[i]) for i in among}
    counts = Counter(keys.values())
    near = {key: i for i, key in keys.items() if counts[key] == 1}
    return [exact.get(name, near.get(_loose(name))) for name in wanted]


def _holders(grid: Grid, wanted: Sequence[str], among: Sequence[int]) -> list[list[int]]:
    """Return for each name its column; if none has one, all that hold it, as bam/S1.bam does."""
    found = _by_name(grid, wanted, among)
    if any(i is not None for i in found):  # then a name that is absent must not pass for S1_padj
        return [[] if i is None else [i] for i in found]
    names = [grid.names[i] for i in among]
    keys = {i: f".{_loose(name)}." for i, name in zip(among, names, strict=True)}
    for i in filter(lambda i: _is_path(grid.names[i]), among):
        keys[i] = keys[i].replace("aligned.", ".aligned.")  # STAR's, straight after the name

    def holding(name: str) -> list[int]:
        own = f".{_loose(name)}."
        if _is_path(name):  # then it is the sheet that has the longer names
            return [i for i, key in keys.items() if key != ".." and (key in own or own in key)]
        # A bare number would match any replicate's.
        some = [i for i, key in keys.items() if own in key] if name else []
        some = [i for i in some if not name.isdigit() or _is_path(grid.names[i])]
        return [i for i in some if name in re.split(r"[/\\.]", grid.names[i])] or some

    return list(map(holding, wanted))


def match_columns(grid: Grid, wanted: Sequence[str], among: Sequence[int]) -> list[int | None]:
    """Return the column that each name stands for; None where there is none, or several."""
    found = [some[0] if len(some) == 1 else None for some in _holders(grid, wanted, among)]
    # S1 and S1_b are both within S1_b.bam, which stands for the longer.
    longest = dict(sorted(zip(found, wanted, strict=True), key=lambda pair: len(pair[1])))
    return [i if longest[i] == name else None for name, i in zip(wanted, found, strict=True)]


def naming_column(sheet: Grid, table: Grid, among: Sequence[int]) -> int:
    """Return the column of a sample sheet that names most of the table's."""
    texts = [list(dict.fromkeys(sheet.text(i))) for i in range(len(sheet.names))]
    scores = [len(set(_by_name(table, names, among)) - {None}) for names in texts]
    if max(scores) < 2:
        scores = [sum(map(bool, _holders(table, names, among))) for names in texts]
    return scores.index(max(scores))


def _require_one_family(grid: Grid, wanted: Sequence[str], among: Sequence[int]) -> None:
    """Refuse a table that has several columns for each name, as MaxQuant's do."""
    families = defaultdict(list)
    for name, columns in zip(wanted, _holders(grid, wanted, among), strict=True):
        for i in columns:
            families[f".{_loose(grid.names[i])}.".replace(f".{_loose(name)}.", "*")].append(i)
    if len(whole := [sorted(f) for f in families.values() if len(f) == len(wanted) > 1]) > 1:
        ask_for_one_family(grid, whole)


def require_match(
    grid: Grid, wanted: Sequence[str], what: str, among: Sequence[int], others: Sequence[int]
) -> list[int]:
    """Return the columns that `what` names. None of the `others` may be a sample that it lacks."""
    found = match_columns(grid, wanted, among)
    absent = [name for name, i in zip(wanted, found, strict=True) if i is None]
    chosen = [i for i in found if i is not None]
    spare = sorted(set(others) - set(chosen))
    if absent:
        _require_one_family(grid, wanted, others)
    if chosen and spare:
        form = partial(re.sub, r"[\W\d_]+", "0")
        forms = {form(grid.names[i].lower()) for i in chosen}
        alike = like_samples(grid, spare, chosen)
        spare = [i for i in spare if i in alike or form(grid.names[i].lower()) in forms]
    if absent or spare:
        raise ValueError(
            f"The table and {what} do not match. Only in {what}: {listing(absent, 50)}. Only in "
            f"the table: {listing((grid.names[i] for i in spare), 50)}. Correct the names, or pick "
            "the samples to read with "
            f"{argument('columns', [grid.names[i] for i in chosen] if chosen[1:] else [...])}."
        )
    return chosen
