"""Times from names as people type them: ``0h``, ``Day 7``, ``ZT04_rep2``, ``wt_15_r1``.

Names are read as a set. Each kind of evidence is tried in turn, from a number with a unit down to a
bare number, and the first kind that every name shows decides. Numbers that are the same in all
names, or that merely count, are no times.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from .._runtime.text import listing
from .dates import read_dates
from .errors import AmbiguousTimesError, NoTimesError

_DAY = 86400
_SECONDS = {
    spelling: seconds
    for spellings, seconds in {
        "ms msec": 0.001,
        "s sec secs second seconds": 1,
        "m min mins minute minutes mpf mpi ' ′": 60,
        "h hr hrs hour hours hpf hpi hpa hpt hat hai hps": 3600,
        "d day days dpf dpi dpa dpc dpt dap dat dag dai div": _DAY,
        "w wk wks week weeks wpf wpi wpc pcw": 7 * _DAY,
        "mo month months": 365.25 / 12 * _DAY,
        "y yr yrs year years": 365.25 * _DAY,
    }.items()
    for spelling in spellings.split()
}
_UNIT = "|".join(sorted(_SECONDS, key=len, reverse=True))
#: Words that say that what they number is a replicate, or a nuisance.
SUBJECT_WORDS = "mouse|rat|animal|plant|donor|patient|subject|individual|participant"
BATCH_WORDS = "batch|run|lane|exp"
#: In R_6h and mouse_2d, the number is the time of a condition.
_COUNT = rf"(?:\d+|[ _.-]\d+(?!\d|(?:[.,]\d+)?(?:{_UNIT})(?![a-z\d])))"
REPLICATE = re.compile(
    rf"(?<![a-z])(?:(?P<word>(?:(?:bio|tech)[a-z]*[ _.-]?)?rep(?:licate|lica|l)?|bio|br|r|samples?"
    rf"|{SUBJECT_WORDS}|{BATCH_WORDS}){_COUNT}|rep[ _.-]?[a-z](?![a-z]))",
    re.I,
)
#: All that is numbered and is no time.
_COUNTED = re.compile(
    REPLICATE.pattern + r"|(?<![a-z\d])(?<!\d[ -])"  # the 2-cell stage counts no cells
    r"(?:gene|feature|peak|cell|var|col|column|layer|pc|unnamed:)"
    r"[ _.-]?\d+(?![\d.]| ?[a-z])",
    re.I,
)
_NUMBER = r"(?P<number>\d+(?:[.,p]\d+)?|(?<![\w.])\.\d+)"
#: A hyphen after a letter, a digit or a blanked replicate separates; elsewhere it is a sign.
_SIGN = r"(?:(?<![a-z\d#])(?P<sign>[-−]))?"
#: After a word such as "day" it may be either: see `_in_one_unit`.
_GAP = r"[ _.=]?(?P<hyphen>[-−])?"
#: A unit may run straight into a replicate letter, as in ``0hA``.
_END = r"(?:(?![^\W\d_])|(?<![ms])(?=(?-i:[A-F])(?![a-z])))"
#: In P1_day0 and rep_1_S4, the word belongs to the number after it.
_OWN_WORD = r"(?![ _.-][a-z]+\d)"
_WITH_UNIT = re.compile(
    rf"(?:(?<![a-z])(?:x|t|tp|time))?{_SIGN}(?<!\d){_NUMBER}"
    rf"(?:(?:hr?)(?P<minutes>[0-5]\d)(?:min|m)|{_OWN_WORD}[ _.-]?(?P<unit>{_UNIT})){_END}",
    re.I,
)
_AFTER_WORD = re.compile(
    r"(?<![a-z])(?P<unit>days?|d|weeks?|wk|w|hours?|hr|h|minutes?|min|months?|years?|div|dpi|hpi"
    rf"|zt|ct|e|p|timepoint|time|tp|t){_GAP}{_NUMBER}",
    re.I,
)
_ALONE = re.compile(
    rf"(?<![a-z\d])x?{_SIGN}{_NUMBER}(?: ?(?P<unit>[^\W\d_]{{2,}}|%))?(?!\d|[a-z]{{2}})", re.I
)
_IN_WORD = re.compile(rf"(?<![a-z])(?P<word>[a-z]+){_NUMBER}", re.I)
_PLAIN_ZERO = re.compile(r"(?<![a-z\d.,])[xt]?(?P<number>0+)(?![a-z\d]|[.,]\d)", re.I)
#: Without a unit, a number this large is an accession or a timestamp.
_LEAST_IDENTIFIER = 10**6
_NO_UNIT = ("t", "tp", "time", "timepoint")


@dataclass(frozen=True)
class Times:
    """What a set of names says of time."""

    values: np.ndarray
    unit: str
    #: Each name without its time.
    rests: list[str]
    #: Whether a unit or a word such as "day" marks the numbers as times.
    marked: bool


def read_times(names: Sequence[str], *, known_times: bool = False) -> Times:
    """Read a time from every name.

    With `known_times` the names are said to hold times, so that 0, 1, 2 are more than positions.
    """
    # Beside a time, a date is that of the library or of the run.
    if dated := read_dates(names, unless=looks_like_time):
        return Times(*dated, marked=True)
    bare = _without_repeat_suffixes([name.strip() for name in names])
    texts = [_blank_replicates(name) for name in bare]
    # Beside a numbered replicate, as in wt_1_r1 and wt_2_r1, even 1, 2, 3 are times.
    replicated = all(re.search(r"(?<![a-z])r(ep[a-z]*[ _.-]?)?\d", name, re.I) for name in bare)
    patterns = [_WITH_UNIT, _AFTER_WORD, _ALONE, _IN_WORD]
    with_unit = [match[0] for match in map(_WITH_UNIT.search, texts) if match]
    if len(set(with_unit)) > 1 and 2 * len(with_unit) > len(names):
        del patterns[2:]  # beside 2h_1 and 6h_1, the 1 of Mock_1 is no time
    for pattern in patterns:
        known = known_times or (replicated and pattern is not _IN_WORD)
        tracks = [t for t in _tracks(pattern, texts) if _tells_time(pattern, t, known)]
        if pattern is _WITH_UNIT and tracks:
            tracks += _sharing_the_word(tracks[0], texts)
        if tracks:
            track = _likeliest(names, tracks)
            _check_spelling(names, track)
            values, unit = _in_one_unit(names, track)
            rests = [f"{n[: m.start()]} {n[m.end() :]}" for n, m in zip(bare, track, strict=True)]
            return Times(values, unit, rests, pattern in (_WITH_UNIT, _AFTER_WORD))
    # The odd ones out lack the unit that most names have, or else any number that may be a time.
    odd = [name for name in names if not (looks_like_time(name) or is_plain_zero(name))]
    if 2 * len(odd) > len(names):
        short = r"(?<!\d)\d{1,6}(?!\d)"
        odd = [name for name, text in zip(names, texts, strict=True) if not re.search(short, text)]
    if 0 < len(odd) < len(names):
        raise NoTimesError(f"There is no time in {listing(odd)}.", odd)
    raise NoTimesError(f"The names {listing(names)} do not give times on one axis.")


def _likeliest(names: Sequence[str], tracks: list[list[re.Match[str]]]) -> list[re.Match[str]]:
    """Return the one of several series of numbers that does not look like a count of subjects."""
    # In P12_day1 the word outranks the letter, though the days count from one.
    spelt = [track for track in tracks if all(len(_part(match, "unit")) > 2 for match in track)]
    tracks = [track for track in tracks if not (spelt and _after_one_letter(track))]
    for is_unlikely in (_counts_from_one, _after_one_letter, _counts):
        if len(tracks) > 1:
            tracks = [track for track in tracks if not is_unlikely(track)] or tracks
    if len(tracks) > 1:
        a, b = ([match[0] for match in track] for track in tracks[:2])
        raise AmbiguousTimesError(
            f"In names such as {names[0]!r} the times could be "
            f"{listing(dict.fromkeys(a), 3)} or {listing(dict.fromkeys(b), 3)}."
        )
    return tracks[0]


def looks_like_time(name: str) -> bool:
    """Tell whether a name by itself has a number with a unit or after a word such as "day"."""
    text = _blank_replicates(name)
    return bool(_WITH_UNIT.search(text) or _AFTER_WORD.search(text))


def has_unit(name: str) -> bool:
    """Tell whether a name has a number with a unit."""
    return bool(_WITH_UNIT.search(_blank_replicates(name)))


def is_plain_zero(name: str) -> bool:
    """Tell whether a name has a 0 without a unit, which can stand among times that have one."""
    return bool(_PLAIN_ZERO.search(_blank_replicates(name)))


def without_times(name: str) -> str:
    """Return a name less its replicate and all that looks like a time."""
    return _AFTER_WORD.sub(" ", _WITH_UNIT.sub(" ", REPLICATE.sub(" ", name)))


def is_contrast(name: str) -> bool:
    """Tell whether a name has two times in one unit, as 6h_vs_0h does."""
    matches = [*_WITH_UNIT.finditer(name), *_AFTER_WORD.finditer(_WITH_UNIT.sub(" ", name))]
    units = [_part(match, "unit").lower() for match in matches]
    return len(set(units)) < len(units)


def unit_in(header: str) -> str:
    """Return the unit that the header of a column of times states: "Time (h)", "days"; or ""."""
    match = re.fullmatch(rf"(?:time\w*?[ _.(\[]+|(?=\w{{3}}))({_UNIT})[)\]]?", header, re.I)
    return match[1] if match else ""


def _blank_replicates(name: str) -> str:
    return _COUNTED.sub(lambda match: "#" * len(match[0]), name)


def _without_repeat_suffixes(names: list[str]) -> list[str]:
    """Undo the ``15, 15.1, 15.2`` that R, pandas and anndata make of repeated names."""
    names = [re.sub(r"\.\.\.\d+$", "", name) for name in names]  # readr's
    present = set(names)
    suffixes = defaultdict(set)
    for name in present:
        if match := re.fullmatch(r"(.+)([.-])([1-9]\d?)", name):
            suffixes[match[1], match[2]].add(int(match[3]))
    repeats = {
        f"{base}{mark}{i}": base
        for (base, mark), found in suffixes.items()
        if base in present
        for i in takewhile(found.__contains__, count(1))  # 0, 0.1, 0.5: only 0.1 can be a repeat
    }
    # Only after a whole number can a suffix be a fraction. One such case proves nothing, nor
    # do runs that all end at .9.
    doubtful = {name: base for name, base in repeats.items() if _ends_in_fraction(name)}
    tenths = set(Counter(doubtful.values()).values()) == {9}
    if (len(set(doubtful.values())) == 1 or tenths) and len(doubtful) == len(repeats):
        name = min(doubtful)
        if not _WITH_UNIT.search(name) and not REPLICATE.search(name):
            raise AmbiguousTimesError(
                f"{name!r} could be a time of its own, or a repeat of {doubtful[name]!r} that R or "
                "pandas renamed."
            )
    numbered = [found for (_, mark), found in suffixes.items() if mark == "."]
    if sum(map(len, numbered)) == len(names) and max(map(len, numbered), default=0) > 1:
        counted = all(found == set(range(1, len(found) + 1)) for found in numbered)
        if counted and len(numbered) > 1:  # 0.1, 0.2, 15.1, 15.2: time, then replicate
            return ["_".join(name.rsplit(".", 1)) for name in names]
    return [repeats.get(name, name) for name in names]


def _ends_in_fraction(name: str) -> bool:
    return bool(re.search(r"(?<![\d.])\d+\.\d+$|[a-z]\.\d+\.\d+$", name, re.I))


def _tracks(pattern: re.Pattern[str], texts: list[str]) -> list[list[re.Match[str]]]:
    """Return the first match of every name, then the second, as far as all names have them."""
    found = [list(pattern.finditer(text)) for text in texts]
    if pattern in (_WITH_UNIT, _AFTER_WORD) and any(found):
        # Zero needs no unit: 0, 30min, 1h.
        found = [m or list(_PLAIN_ZERO.finditer(t))[:1] for m, t in zip(found, texts, strict=True)]
    if not all(found):
        return []
    if len(set(map(len, found))) > 1:
        several = max(found, key=len)
        raise AmbiguousTimesError(
            f"The time of {several[0].string.replace('#', '')!r} could be "
            f"{several[0][0]!r} or {several[1][0]!r}."
        )
    return [list(track) for track in zip(*found, strict=True)]


def _part(match: re.Match[str], name: str) -> str:
    return match.groupdict().get(name) or ""


def _number(match: re.Match[str]) -> float:
    return float(re.sub("[,pP]", ".", match["number"]))


def _counts(track: list[re.Match[str]]) -> bool:
    """Tell whether the numbers are consecutive integers."""
    numbers = sorted({_number(match) for match in track})
    return all(n == int(numbers[0]) + i for i, n in enumerate(numbers))


def _counts_from_one(track: list[re.Match[str]]) -> bool:
    return _counts(track) and min(map(_number, track)) == 1


def _after_one_letter(track: list[re.Match[str]]) -> bool:
    """Tell whether the numbers follow a letter, as those of patients P12 and P31 do."""
    is_letter = track[0].re is _AFTER_WORD and all(len(_part(m, "unit")) == 1 for m in track)
    return is_letter and min(map(_number, track)) > 0


def _sharing_the_word(track: list[re.Match[str]], texts: list[str]) -> list[list[re.Match[str]]]:
    """Return the other reading of "2 day 7" or P2D7: the word goes with the next number."""
    found = []
    for match, text in zip(track, texts, strict=True):
        other = _part(match, "unit") and _AFTER_WORD.match(text, match.start("unit"))
        is_apart = not text[match.end("number") :][:1].isalpha() and len(_part(match, "unit")) > 2
        if not (other and (is_apart or text[: match.start()][-1:].isalpha())):
            return []
        found.append(other)
    return [found] if _tells_time(_AFTER_WORD, found, True) else []


def _tells_time(pattern: re.Pattern[str], track: list[re.Match[str]], known_times: bool) -> bool:
    if len({match[0].lower() for match in track}) < 2:
        return False
    words = {(_part(match, "unit") or _part(match, "word")).lower() for match in track}
    from_zero = min(map(_number, track)) == 0
    if pattern is _WITH_UNIT:
        return True
    if pattern is _AFTER_WORD:
        words -= {"", *_NO_UNIT} if from_zero else set()
        if len(words) > 1 and not words <= _SECONDS.keys():
            return False  # E10.5 and P9 count from different events
        # D1, D2, D3 are as often donors as days.
        letter = bool(words & set("dwhep"))
        return known_times or from_zero or not (letter and _counts(track))
    if len(words) > 1 or max(map(_number, track)) >= _LEAST_IDENTIFIER:
        return False
    if pattern is _ALONE:
        return known_times or words != {""} or not _counts(track)
    return known_times or (from_zero and not _counts(track))


def _check_spelling(names: Sequence[str], track: list[re.Match[str]]) -> None:
    """Refuse numbers whose decimal point may have been dropped, or may be something else."""
    shortest = {}
    for match in sorted(track, key=lambda match: -len(match["number"])):
        if match["number"].isdigit() and _number(match) > 0:
            shortest[_part(match, "unit").lower()] = match
    for name, match in zip(names, track, strict=True):
        digits, before = match["number"], match.string[: match.start("number")]
        other = shortest.get(_part(match, "unit").lower())
        if other and re.fullmatch(r"0+[1-9]\d*", digits) and len(other["number"]) < len(digits):
            raise AmbiguousTimesError(
                f"{name!r} could mean {int(digits)} or 0.{digits[1:]}: it has a leading zero, "
                f"and {other[0]!r} has none."
            )
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
            raise AmbiguousTimesError(
                f"{name!r} could mean {digits.replace(',', '')} or {digits.replace(',', '.')}."
            )
        if before == "X.":
            raise AmbiguousTimesError(
                f"{name!r} could be what R made of -{digits} or of .{digits}."
            )
        if re.search(r"(?<![a-z\d])0[_-]$", before, re.I) and any(
            not m.string.startswith(before) and m.start("number") < len(before) for m in track
        ):
            raise AmbiguousTimesError(f"{name!r} could mean {digits} or 0.{digits}.")
        if re.search(r"(?<![\w/])\d/$", before):
            raise AmbiguousTimesError(f"{name!r} could be a fraction, or two times.")
        if before.endswith(":") or match.string[match.end() :].startswith(":"):
            raise AmbiguousTimesError(f"{name!r} could be hours:minutes or minutes:seconds.")


def _in_one_unit(names: Sequence[str], track: list[re.Match[str]]) -> tuple[np.ndarray, str]:
    """Return the numbers of a track, with their signs, in one unit."""
    # day-1 beside day0 is negative; day-0 beside day-1 is not.
    hyphen_is_sign = not all(_part(match, "hyphen") for match in track)
    values, units = np.empty(len(track)), []
    for i, match in enumerate(track):
        minutes = _part(match, "minutes")
        negative = _part(match, "sign") or (hyphen_is_sign and _part(match, "hyphen"))
        values[i] = (_number(match) + int(minutes or 0) / 60) * (-1 if negative else 1) + 0.0
        unit = "h" if minutes else _part(match, "unit")
        units.append("" if unit.lower() in _NO_UNIT else unit)
    others = [_SECONDS.get(unit.lower(), 1) for unit in units if unit.lower() not in ("", "m")]
    doubtful = [name for name, unit in zip(names, units, strict=True) if unit.lower() == "m"]
    if doubtful and min(others, default=0) >= _DAY:
        raise AmbiguousTimesError(f"{doubtful[0]!r} could be in minutes or in months.")
    return to_one_unit(values, units)


def seconds_in(unit: str) -> float:
    """Return the length of a unit of time; 0 for a word that is none."""
    return _SECONDS.get(unit.lower(), 0)


def unit_of_length(seconds: float) -> str:
    """Return the usual name of a unit; "" if none is as long."""
    usual = ("ms", "s", "min", "h", "d", "wk", "mo", "yr")
    return next((unit for unit in usual if _SECONDS[unit] == seconds), "")


def to_one_unit(values: np.ndarray, units: Sequence[str]) -> tuple[np.ndarray, str]:
    """Convert to the unit that most values have, or the smaller of those that tie."""
    used = Counter(unit for unit in units if unit)
    sizes = {unit: _SECONDS.get(unit.lower(), 1) for unit in used}
    if not used:
        return values, ""
    votes = Counter(sizes[unit] for unit in units if unit)
    chosen = min(used, key=lambda unit: (-votes[sizes[unit]], sizes[unit], -used[unit], unit))
    factors = np.array([sizes.get(unit, sizes[chosen]) for unit in units])
    return np.where(factors == sizes[chosen], values, values * factors / sizes[chosen]), chosen


def read_stages(names: Sequence[str], stages: Sequence[str]) -> Times:
    """Find a stage in every name, in any letter case. Its time is its place among the stages."""
    places = {stage.casefold(): place for place, stage in enumerate(stages)}
    if len(places) < max(len(stages), 2):
        raise ValueError(f"stages must name two or more stages, each once, not {list(stages)}.")
    # The longest first, for "late morula" beside "morula". A number may follow a word: morula2.
    choices = (
        re.escape(s) + (r"(?!\.?\d)" if s[-1:].isdigit() else r"(?![a-z])")
        for s in sorted(stages, key=len, reverse=True)
    )
    pattern = re.compile(rf"(?<![a-z\d])(?:{'|'.join(choices)})", re.I)
    found = [pattern.search(name) for name in names]
    if lacking := [name for name, match in zip(names, found, strict=True) if not match]:
        raise NoTimesError(f"None of the stages {listing(stages, 20)} is in {listing(lacking)}.")
    values = np.array([places[match[0].casefold()] for match in found if match], float)
    return Times(values, "", [pattern.sub(" ", name, 1) for name in names], marked=True)
