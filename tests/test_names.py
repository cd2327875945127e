import numpy as np
import pytest

from tempoclust._parse.errors import AmbiguousTimesError, NoTimesError
from tempoclust._parse.names import read_names

TIMES = [
    ("0h|30min|2h|12h|2d", [0, 0.5, 2, 12, 48], "h"),
    ("0.5h|1H|2 h", [0.5, 1, 2], "h"),
    ("2 min|10 min|1 hr", [2, 10, 60], "min"),
    ("Day 7|Day 0|day 14", [7, 0, 14], "Day"),
    ("ZT04|ZT00|ZT12", [4, 0, 12], "ZT"),
    ("X12h|X0h|X0.5h", [12, 0, 0.5], "h"),
    ("-2h|0h|2h", [-2, 0, 2], "h"),
    ("wt-2h|wt-0h|wt-4h", [2, 0, 4], "h"),
    ("day-1|day0|day3", [-1, 0, 3], "day"),
    ("24hpf|36hpf|3dpf", [24, 36, 72], "hpf"),
    ("cdc28_0|cdc28_10|cdc28_160", [0, 10, 160], ""),
    ("A549_1h|A549_2h", [1, 2], "h"),
    ("0|30min|1h|2h", [0, 0.5, 1, 2], "h"),
    ("T1|T2|T3", [1, 2, 3], ""),
    ("0|15|60", [0, 15, 60], ""),
    ("0,5h|1h|1,5h", [0.5, 1, 1.5], "h"),
    ("0p5h|1h|1h30min", [0.5, 1, 1.5], "h"),
    ("E10.5|E11.5|E16.5", [10.5, 11.5, 16.5], "E"),
    ("0 cycles|5 cycles|20 cycles", [0, 5, 20], "cycles"),
    ("15|15.1|15.2|30|30.1", [15, 15, 15, 30, 30], ""),
    ("X0|X0.1|X15|X15.1", [0, 0, 15, 15], ""),
    ("0h|0h.1|0.5h|0.5h.1", [0, 0, 0.5, 0.5], "h"),
    ("0.5|0.5.1|2|2.1", [0.5, 0.5, 2, 2], ""),
    ("0|0.1|0.5|0.5.1|1|1.1", [0, 0, 0.5, 0.5, 1, 1], ""),
    ("0h|0h-1|2h|2h-1", [0, 0, 2, 2], "h"),
    ("0...2|0...3|6...4", [0, 0, 6], ""),
    ("0|0.25|0.5|1", [0, 0.25, 0.5, 1], ""),
]


@pytest.mark.parametrize(("names", "times", "unit"), TIMES)
def test_times_in_any_order(names, times, unit):
    names = names.split("|")
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(names))
        found = read_names([names[i] for i in order])
        assert (list(found.times), found.unit) == ([times[i] for i in order], unit)
        assert found.conditions is None


@pytest.mark.parametrize(
    ("pattern", "conditions", "replicates"),
    [
        ("ZT{t:02}_rep{r}", [""], "12"),
        ("{c}_{t}_r{r}", ["wt", "mut"], "123"),
        ("{c}.{t}h.{r}", ["WT", "KO"], "AB"),
        ("{t}h{r}", [""], "ABC"),
        ("Rep{r} {c} Day {t}", ["ctrl", "drug"], "12"),
        ("{c}{r}_{t}min", ["wt", "ko"], "12"),
        ("{c}_{t}h_{r}", ["wt", "double_ko"], "12"),
        ("{c}_{t}h", ["cdc25", "cdc28"], [""]),
        ("{c}_{t}h_{r}", ["A", "B"], "12"),
        ("{c}_{t}h_rep{r}", ["0uM", "10uM"], "12"),
        ("MCF7_{t}_{r}", [""], "123"),
    ],
)
def test_replicates_and_conditions(pattern, conditions, replicates):
    design = [(c, t, r) for c in conditions for t in (0, 4, 15) for r in replicates]
    found = read_names([pattern.format(c=c, t=t, r=r) for c, t, r in design])
    blank = [""] * len(design)
    parts = found.conditions or blank, found.times, found.replicates or blank
    assert list(zip(*parts, strict=True)) == design


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("t00|t05|t1|t5", "5 or 0.5"),
        ("0|0.1|0.5|1", "a time of its own, or a repeat"),
        ("|".join(f"{i / 10:g}" for i in range(21)), "a time of its own, or a repeat"),
        ("1d_0h|1d_6h|2d_0h|3d_6h", "could be"),
        ("5m|2d|1y", "minutes or in months"),
        ("X.2h|X0h|X2h", "-2 or of .2"),
    ],
)
def test_two_readings_are_both_named(names, message):
    with pytest.raises(AmbiguousTimesError, match=message):
        read_names(names.split("|"))


@pytest.mark.parametrize(
    "names", ["0|1|2", "sample1|sample5|sample9", "E10.5|P3|P9", "0h|2h|Adult", "D1|D2|D3"]
)
def test_positions_and_stages_are_no_times(names):
    with pytest.raises(NoTimesError):
        read_names(names.split("|"))
