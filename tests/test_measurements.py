import anndata as ad
import dask.array
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same, by_time, contents, layered, named, reloaded, walks
from scipy import sparse

import tempoclust as tc

NAN = np.nan


def read(adata, **options):
    return tc.get.trajectories(adata, **options).to_numpy()


@pytest.mark.parametrize(
    "wrap", [sparse.csr_matrix, sparse.csc_array, dask.array.from_array, np.asfortranarray]
)
@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_kinds_of_matrix(wrap, dtype):
    values = (walks(9, 4) * 3).astype(dtype)
    found = read(by_time(wrap(values)))
    assert found.dtype == (dtype if dtype == "float32" else "float64")
    np.testing.assert_array_equal(found, values)


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_matrix])
def test_backed_and_its_views(wrap, tmp_path):
    backed = reloaded(by_time(wrap(walks(9, 4))), tmp_path, backed="r")
    np.testing.assert_array_equal(read(backed), walks(9, 4))
    backed.to_memory()
    np.testing.assert_array_equal(read(backed[2:5]), walks(9, 4)[2:5])
    backed.file.close()


def test_unbalanced_replicates_equal_pandas():
    times = [8, 0, 2, 0, 8, 8, 24]
    expected = pd.DataFrame(walks(5, 7).T).groupby(np.array(times)).mean().T
    found = tc.get.trajectories(by_time(walks(5, 7), times))
    assert list(found.columns) == [0, 2, 8, 24]
    np.testing.assert_allclose(found, expected)


def test_conditions_lie_side_by_side():
    adata = named([[1, 2, 3, 4, 5]], ["wt_2h", "ko_0h", "wt_0h", "ko_2h", "ko_6h"])
    found = tc.get.trajectories(adata)
    assert list(found.columns) == [("ko", 0), ("ko", 2), ("ko", 6), ("wt", 0), ("wt", 2)]
    assert found.to_numpy().tolist() == [[2, 4, 5, 3, 1]]
    assert read(adata, condition="wt").tolist() == [[3, 1]]
    with pytest.raises(ValueError, match="'ko', 'wt'"):
        read(adata, condition="het")


def test_conditions_in_by_sample():
    adata = layered({"0h": np.array([[1.0, 3, 10]]), "1h": np.array([[5.0, 7, 20]])}, list("xyz"))
    adata.var["condition"] = ["a", "a", "b"]
    assert read(adata).tolist() == [[2, 6, 10, 20]]


def test_a_sample_by_name_or_position(tmp_path):
    values = {name: walks(3, 2, seed) for seed, name in enumerate(["m1", "m2", "m10"])}
    as_layers = reloaded(layered(values, ["0h", "1h"]), tmp_path)
    cube = np.stack(list(values.values()), axis=1)
    as_columns = layered({"0h": cube[..., 0], "1h": cube[..., 1]}, list(values))
    as_replicates = by_time(cube.reshape(3, 6), [0, 1] * 3, replicate=np.repeat(list(values), 2))
    for adata in (as_layers, as_columns, as_replicates):
        for sample in ("m10", 2, -1):
            np.testing.assert_array_equal(read(adata, sample=sample), values["m10"])
        np.testing.assert_allclose(read(adata), cube.mean(axis=1))
        for sample in ("m3", 3):
            with pytest.raises(ValueError, match="'m1', 'm2', 'm10'"):
                read(adata, sample=sample)


def test_a_number_that_is_both_a_name_and_a_position():
    adata = by_time(walks(2, 4), [0, 1, 0, 1], replicate=[1, 1, 2, 2])
    with pytest.raises(ValueError, match="sample='1' or sample='2'"):
        read(adata, sample=1)


def test_layers_beside_x_are_no_samples_until_declared(log):
    x = walks(4, 3)
    adata = layered({"a": x + 2, "b": x + 4}, ["0h", "1h", "2h"], x)
    np.testing.assert_array_equal(read(adata), x)
    assert "ignored layers 'a', 'b'" in log[-1]
    np.testing.assert_array_equal(read(adata, sample="b"), x + 4)
    np.testing.assert_array_equal(read(adata, layer="a"), x + 2)
    tc.pp.setup(adata, layers=["a", "b"])
    np.testing.assert_allclose(read(adata), x + 3)


def test_layers_on_different_scales_are_not_averaged():
    counts = np.random.default_rng(0).negative_binomial(1, 0.01, (50, 3)).astype(float)
    adata = layered({"p": counts, "q": np.log1p(counts)}, ["0h", "1h", "2h"])
    with pytest.raises(ValueError, match="different scales"):
        read(adata)
    np.testing.assert_array_equal(read(adata, layer="p"), counts)


def test_a_lost_value_makes_no_dip():
    low, high = np.array([[5, 5, 5, 5.0]]), np.array([[9, NAN, 9, 9]])
    as_layers = layered({"a": low, "b": high}, ["0h", "1h", "2h", "3h"])
    as_columns = by_time(np.c_[low, high], [0, 1, 2, 3] * 2, replicate=list("aaaabbbb"))
    for adata in (as_layers, as_columns):
        np.testing.assert_allclose(read(adata), 7)


def test_unrelated_samples_are_simply_averaged():
    adata = by_time([[5, 9, 5, NAN, 5, 9]], [0, 0, 1, 1, 2, 2])
    np.testing.assert_allclose(read(adata), [[7, 5, 7]])


def test_gaps_are_interpolated_in_true_time(log):
    times = np.array([0, 1, 2, 4, 10, 11])
    adata = by_time(
        [[NAN, 1, 2, NAN, 18, 3], [0, NAN, NAN, NAN, 1, 1], [0, 1, 2, 3, 4, NAN]], times
    )
    before, found = contents(adata), read(adata)
    np.testing.assert_allclose(found, [[1, 1, 2, 6, 18, 3], [NAN] * 6, [0, 1, 2, 3, 4, 4]])
    assert "left out 1 of 3" in log[-1]
    assert_same(contents(adata), before)


def test_gaps_are_not_filled_from_another_condition():
    adata = by_time([[1, 2, NAN, 50, 60, 70]], [0, 1, 2] * 2, condition=list("aaabbb"))
    assert read(adata).tolist() == [[1, 2, 2, 50, 60, 70]]


def test_standardize_leaves_constant_rows_out():
    found = read(by_time([[1, 2, 3], [0.1, 0.1, 0.1]]), standardize=True)
    np.testing.assert_allclose(found, [[-(1.5**0.5), 0, 1.5**0.5], [NAN] * 3], atol=1e-15)


@pytest.mark.parametrize(
    ("adata", "options", "message"),
    [
        (ad.AnnData(walks(3, 4)), {}, "times are unknown.*pp.setup"),
        (named(walks(3, 3), ["S1", "S2", "S3"]), {}, "pp.setup"),
        (named(walks(3, 3), ["0h", "1h", "2h"]).T, {}, r"adata\.T"),
        (layered({"0h": walks(2, 2), "1h": walks(2, 2)}, ["1d", "2d"]), {}, "Say which"),
        (by_time(walks(3, 2), [5, 5]), {}, "fewer than two time points"),
        (by_time(walks(3, 2), [0, NAN]), {}, "time of 's1' is missing"),
        (by_time(walks(3, 2)), {"layer": "absent"}, "no layer 'absent'"),
        (by_time(walks(3, 2)), {"use_rep": "absent"}, "obsm"),
        (by_time(walks(3, 2)), {"use_rep": "X", "sample": 0}, "no meaning"),
        (by_time(walks(3, 2) * NAN), {}, "No trajectory can be used"),
    ],
)
def test_errors_name_the_cause(adata, options, message):
    with pytest.raises(ValueError, match=message):
        read(adata, **options)
