import numpy as np
import pandas as pd
import pytest
from helpers import real_file

import tempoclust as tc

ROLES = {"gene": "id", "time": "when", "value": "level"}


@pytest.fixture
def long():
    parts = [list("abc"), ["wt", "ko"], ["0h", "30min", "12h"], [1, 2]]
    long = pd.MultiIndex.from_product(parts, names=["id", "strain", "when", "rep"]).to_frame(False)
    long["level"] = np.random.default_rng(0).normal(size=len(long))
    long["symbol"], long["batch"] = long["id"].str.upper(), long["rep"] * 10
    return long.sample(frac=1, random_state=0)[1:]


def test_equals_a_pivot(long, tmp_path):
    long.to_csv(tmp_path / "long.csv", sep=";", decimal=",", index=False)
    hours = long.assign(when=long["when"].map({"0h": 0, "30min": 0.5, "12h": 12}))
    expected = hours.pivot(index="id", columns=["strain", "when", "rep"], values="level")
    for source in (long, tmp_path / "long.csv"):
        adata = tc.read_long(source, **ROLES, replicate="rep", condition="strain")[list("abc")]
        np.testing.assert_allclose(adata.X, expected.sort_index(axis=1))
        assert list(adata.var["time"][:6]) == [0, 0, 0.5, 0.5, 12, 12]
        assert list(adata.obs["symbol"]) == list("ABC")
        assert list(adata.var["batch"]) == [10, 20] * 6


def test_repeats_are_replicates_unless_a_condition_tells_them_apart(long):
    assert tc.read_long(long, **ROLES, condition="strain").shape == (3, 12)
    for options in ({}, {"replicate": "rep"}):
        with pytest.raises(ValueError, match=r"several values.*condition='strain'"):
            tc.read_long(long, **ROLES, **options)


def test_an_unknown_column(long):
    with pytest.raises(ValueError, match=r"value='tpm'.*'level'"):
        tc.read_long(long, gene="id", time="when", value="tpm")


def test_zebrafish():
    roles = {"gene": "mirbase_id", "time": "time_point", "replicate": "replicate_id"}
    adata = tc.read_long(real_file("as-saved/zebrafish_long.txt"), value="count", **roles)
    assert (adata.shape, adata.X[0, 0]) == ((338, 22), 3972)


@pytest.mark.parametrize(("first", "value"), [("NA", np.nan), ("", np.nan), ("１．５", 1.5)])
def test_a_first_row_without_a_number_is_no_header(first, value, tmp_path):
    text = f"id,when,mouse,level\na,0h,m,{first}\na,2h,m,2\nb,0h,m,3\nb,2h,m,4\n"
    (tmp_path / "long.csv").write_text(text, "utf-8")
    np.testing.assert_array_equal(
        tc.read_long(tmp_path / "long.csv", **ROLES).X, [[value, 2], [3, 4]]
    )


@pytest.mark.parametrize(("column", "typed"), [("id", "A"), ("id", "a."), ("strain", "WT")])
def test_a_name_that_is_typed_two_ways_is_refused(long, column, typed):
    long.loc[2, column] = typed
    with pytest.raises(ValueError, match=f"'{typed}'.* differ in spelling alone"):
        tc.read_long(long, **ROLES, replicate="rep", condition="strain")


def test_genes_may_differ_in_case_alone(long):
    adata = tc.read_long(long.replace({"id": {"a": "Dl", "b": "dl"}}), **ROLES, condition="strain")
    assert sorted(adata.obs_names) == ["Dl", "c", "dl"]


def test_a_row_of_totals_is_left_out(tmp_path):
    (tmp_path / "t.csv").write_text("id,when,level\na,0,1\na,2,2\nb,0,3\nb,2,4\nTotal,,10\n")
    assert tc.read_long(tmp_path / "t.csv", **ROLES).X.tolist() == [[1, 2], [3, 4]]
