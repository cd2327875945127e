import pandas as pd
import pytest
from helpers import assert_same, by_time, contents, layered, named, reloaded, walks

import tempoclust as tc


@pytest.mark.parametrize("time", [[4, 0, 2], "hour", {"c": 2, "a": 4, "b": 0}, ["4h", "0", "2h"]])
def test_ways_to_give_times(time):
    adata = named([[1, 2, 3]], list("abc"))
    adata.var["hour"] = [4, 0, 2]
    tc.pp.setup(adata, time=time)
    assert tc.get.trajectories(adata).iloc[0].to_dict() == {0: 2, 2: 3, 4: 1}


def test_dates_become_hours():
    adata = by_time(walks(1, 2), pd.to_datetime(["2020-03-01 12:00", "2020-03-03 00:00"]))
    assert list(tc.get.trajectories(adata).columns) == [0, 36]


@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_times_of_layers_survive_saving(kind, tmp_path):
    layers = {name: walks(4, 2, i) for i, name in enumerate(["start", "middle", "end", "other"])}
    adata = layered(layers, ["x", "y"])
    tc.pp.setup(adata, time={"start": 0, "middle": 5, "end": 30}, unit="min")
    found = tc.get.trajectories(reloaded(adata, tmp_path, kind)[:, ["y"]])
    assert list(found.columns) == [0, 5, 30]
    assert list(found[30]) == list(layers["end"][:, 1])


def test_times_are_not_paired_with_layers_that_saving_sorted(tmp_path):
    adata = layered({name: walks(4, 2) for name in ["start", "middle", "end"]}, ["x", "y"])
    with pytest.raises(ValueError, match="by name"):
        tc.pp.setup(reloaded(adata, tmp_path), time=[0, 5, 30])


def test_a_later_call_changes_only_what_it_states():
    adata = named(walks(2, 4), ["0h_1", "2h_1", "0h_2", "2h_2"])
    tc.pp.setup(adata)
    tc.pp.setup(adata, condition=list("aabb"))
    assert adata.uns["tempoclust"]["unit"] == "h"
    assert adata.var.to_dict("list") == {
        "time": [0, 2, 0, 2],
        "replicate": ["1", "1", "2", "2"],
        "condition": ["a", "a", "b", "b"],
    }


def test_a_column_that_is_replaced_is_kept():
    adata = by_time(walks(2, 2), ["early", "late"])
    tc.pp.setup(adata, time=[1, 9])
    assert list(adata.var["time_original"]) == ["early", "late"]


@pytest.mark.parametrize(
    "options",
    [
        {"layout": "wide"},
        {"time": [0, 1]},
        {"time": "absent"},
        {"time": {"0h": 0}},
        {"layers": ["absent"]},
        {"condition": ["a"]},
    ],
)
def test_failure_changes_nothing(options):
    adata = named(walks(2, 3), ["0h", "1h", "2h"])
    before = contents(adata)
    with pytest.raises(ValueError, match=next(iter(options))):
        tc.pp.setup(adata, **options)
    assert_same(contents(adata), before)
