import numpy as np
import pytest
from helpers import assert_same, by_time, contents, layered, real_table, reloaded, walks
from scipy import sparse

import tempoclust as tc

DEPTH = np.array([1, 2, 0.5, 1.5, 1, 0.7])


def linear(kind):
    rng = np.random.default_rng(0)
    noise = rng.lognormal(0, 0.3, (4000, 6))
    level = rng.lognormal(3, 2, (4000, 1))
    return {
        "counts": rng.poisson(level * noise * DEPTH).astype(float),
        "tpm": np.where(level * noise < 1, 0, level * noise * DEPTH),
        "ratios": noise,
        "small": level**0.3 * noise,
        "intensities": np.where(rng.random((4000, 6)) < 0.1, 0, 1e6 * level * noise * DEPTH),
    }[kind]


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_matrix])
def test_counts_equal_the_median_of_ratios(wrap, tmp_path):
    counts = linear("counts")
    adata = by_time(wrap(counts), [5, 0, 2, 2, 0, 5])
    tc.pp.normalize(adata)
    logs = np.log(counts[(counts > 0).all(axis=1)])
    factors = np.exp(np.median(logs - logs.mean(axis=1, keepdims=True), axis=0))
    np.testing.assert_allclose(adata.X, np.log2(counts / factors + 1))
    np.testing.assert_array_equal(adata.layers["before_normalize"], counts)
    stored = reloaded(adata, tmp_path).uns["normalize"]["size_factors"]["size_factor"]
    np.testing.assert_allclose(stored[adata.var_names], factors)


@pytest.mark.parametrize("kind", ["counts", "tpm", "intensities"])
@pytest.mark.parametrize("lost", [0, 0.4])
def test_depth_is_removed_despite_zeros_and_gaps(kind, lost):
    values = linear(kind)
    values[np.random.default_rng(1).random(values.shape) < lost] = np.nan
    adata = by_time(values)
    tc.pp.normalize(adata)
    factors = adata.uns["normalize"]["size_factors"]["size_factor"].to_numpy()
    np.testing.assert_allclose(factors / factors[0], DEPTH, rtol=0.07)
    np.testing.assert_array_equal(np.isfinite(adata.X), ~np.isnan(values))
    assert np.nanmin(adata.X) == pytest.approx(np.log2(max(np.nanmin(values[values > 0]), 1)))


def test_ratios_are_symmetric_once_logged():
    adata = by_time(np.vstack([[0.25, 0.5, 1, 1, 2, 4], linear("ratios")]))
    tc.pp.normalize(adata, size_factors=False)
    assert list(adata.X[0]) == [-2, -1, 0, 0, 1, 2]


@pytest.mark.parametrize("kind", ["counts", "tpm", "ratios", "small", "intensities"])
def test_logs_are_refused(kind):
    adata = by_time(linear(kind))
    tc.pp.normalize(adata)
    for logged in (adata, by_time(adata.X.copy())):
        before = contents(logged)
        with pytest.raises(ValueError, match=r"logged.* already"):
            tc.pp.normalize(logged)
        assert_same(contents(logged), before)


@pytest.mark.parametrize(
    "name", ["shoemaker2015_influenza", "smith2004_arth800", "rangel2004_tcell10", "cho1998_384"]
)
def test_real_logs_are_refused(name):
    with pytest.raises(ValueError, match="logged"):
        tc.pp.normalize(real_table(name))


@pytest.mark.parametrize("step", [tc.pp.normalize, tc.pp.standardize])
def test_layouts_agree_and_originals_are_no_samples(step, tmp_path):
    values = linear("counts" if step is tc.pp.normalize else "small")
    cube, times = values.reshape(4000, 2, 3), ["0h", "2h", "12h"]
    plain = by_time(values.copy(), [0, 2, 12] * 2, replicate=list("aaabbb"))
    expected = tc.get.trajectories(step(plain, copy=True))
    for adata in (
        layered({name: cube[:, i] for i, name in enumerate("ab")}, times),
        layered({name: cube[..., i] for i, name in enumerate(times)}, list("ab")),
    ):
        step(adata)
        np.testing.assert_allclose(tc.get.trajectories(reloaded(adata, tmp_path)), expected)


@pytest.mark.parametrize("step", [tc.pp.normalize, tc.pp.standardize])
def test_a_view_leaves_its_parent_alone(step):
    adata = by_time(linear("tpm").astype("float32"))
    before, view = contents(adata), adata[100:]
    step(view)
    assert_same(contents(adata), before)
    assert view.X.dtype == np.float32
    assert_same(view.X, step(adata[100:].copy(), copy=True).X)


def test_z_scores_are_those_of_the_tools():
    adata = by_time(np.vstack([walks(5, 8), np.ones(8)]), [0, 1, 2, 3] * 2)
    adata.X[0, [1, 5]] = np.nan
    expected = tc.get.trajectories(adata, standardize=True)
    tc.pp.standardize(adata)
    np.testing.assert_allclose(tc.get.trajectories(adata), expected)


@pytest.mark.parametrize(
    ("method", "conditions", "expected"),
    [
        ("zscore", None, np.array([-3, -1, 1, 3]) / 5**0.5),
        ("zscore", "separate", [-1, 1, -1, 1]),
        ("change", None, [0, 2, 0, 2]),
        ("change", "joint", [-2, 0, 2, 4]),
    ],
)
def test_conditions(method, conditions, expected):
    adata = by_time([[1, 3, 5, 7], [1, 3, np.nan, np.nan]], [0, 1] * 2, condition=list("aabb"))
    tc.pp.standardize(adata, method, conditions=conditions)
    np.testing.assert_allclose(adata.X[0], expected)
    assert adata.X[1, 1] - adata.X[1, 0] == 2
    assert list(adata.layers["before_standardize"][0]) == [1, 3, 5, 7]
