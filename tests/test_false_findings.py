"""Noise with the flaws of real experiments gives no finding, and the flaws cost no true one."""

import numpy as np
import pytest
from helpers import by_time
from simulations import counts

import tempoclust as tc

N = 3000
TIMES, MICE = np.repeat(np.arange(6), 3), np.tile(["a", "b", "c"], 6)


def logs(rng, n_samples, n=N):
    return rng.normal(size=(n, n_samples)) * 0.3 * rng.lognormal(0, 0.25, (n, 1))


def normalized(values, times):
    return tc.pp.normalize(by_time(values, times), copy=True)


def one_shallow_library(rng):
    return normalized(counts(rng, N, np.where(np.arange(18) == 7, 0.02, 1)), TIMES)


def one_shallow_library_without_replicates(rng):
    return normalized(counts(rng, N, np.where(np.arange(12) == 7, 0.02, 1)), np.arange(12))


def unequal_depth(rng):
    return normalized(counts(rng, N, rng.lognormal(0, 0.7, 12)), np.arange(12))


def unequal_depth_divided_out(rng):
    depth = rng.lognormal(0, 0.7, 12)
    return normalized(counts(rng, N, depth) / depth, np.arange(12))


def two_lanes(rng):
    values = 8 + np.repeat(logs(rng, 18), 2, axis=1) + logs(rng, 36) / 5
    return by_time(values, np.repeat(TIMES, 2), replicate=np.repeat(np.arange(18), 2))


def batch(rng):
    second = np.array([0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1, 1, 1])
    values = 8 + logs(rng, 18) + rng.normal(0, 0.6, (N, 1)) * second
    return by_time(values, TIMES, batch=np.array(["A", "B"])[second])


def staggered_subjects(rng):
    subject = np.repeat(np.arange(6), 4)
    times = np.concatenate([[0, 1, 2, 4], [0, 2, 3, 5]] * 3)
    return by_time(
        8 + logs(rng, 24) + rng.normal(size=(N, 6))[:, subject], times, replicate=subject
    )


def lasting_noise(rng):
    lags = np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
    values = logs(rng, 32) @ np.kron(np.eye(4), np.linalg.cholesky(0.8**lags).T)
    return by_time(8 + values, np.tile(np.arange(8), 4), replicate=np.repeat(np.arange(4), 8))


def noisy_first_sample(rng):
    return by_time(8 + logs(rng, 12) * np.r_[3, np.ones(11)])


def noisy_ends_of_a_short_course(rng):
    return by_time(8 + logs(rng, 8) * np.r_[3, np.ones(6), 2.5])


def noise_that_grows_with_time(rng):
    return by_time(8 + logs(rng, 18) * np.array([1, 1.2, 1.6, 2, 3.2, 6.3])[TIMES], TIMES)


NOISE = [
    one_shallow_library,
    one_shallow_library_without_replicates,
    unequal_depth,
    unequal_depth_divided_out,
    two_lanes,
    batch,
    staggered_subjects,
    lasting_noise,
    noisy_first_sample,
    noise_that_grows_with_time,
    noisy_ends_of_a_short_course,
]


@pytest.mark.parametrize("make", NOISE)
def test_noise_gives_nothing(make):
    adata = make(np.random.default_rng(0))
    tc.pp.dynamic(adata)
    tc.tl.modules(adata)
    assert adata.obs["dynamic"].sum() <= 2
    assert 0.005 < (adata.obs["dynamic_pvalue"] < 0.05).mean() < 0.07
    assert (adata.obs["modules"].dropna() == "scattered").mean() >= 0.98


def test_zeros_of_shallow_libraries_make_no_module():
    values = counts(np.random.default_rng(0), 5000, np.geomspace(0.3, 3, 6), level=2.5)
    adata = tc.tl.modules(normalized(values, np.arange(6)), copy=True)
    assert (adata.obs["modules"].dropna() == "scattered").mean() >= 0.98


@pytest.mark.parametrize("log", [np.log2, np.log])
def test_nor_do_they_once_logged_elsewhere(log):
    rng = np.random.default_rng(12)
    values = counts(rng, 5000, rng.lognormal(0, 0.7, 12), level=3)
    adata = tc.tl.modules(by_time(log(values / values.sum(axis=0) * 1e6 + 1)), copy=True)
    assert (adata.obs["modules"].dropna() == "scattered").mean() >= 0.98


def test_flat_subjects_at_different_times_are_flat():
    adata = by_time([[5, 5, 5, 9, 9, 9]], [0, 1, 2, 0, 2, 3], replicate=list("aaabbb"))
    np.testing.assert_allclose(tc.get.trajectories(adata), 7)


def test_the_correlation_within_subjects_is_found():
    adata = tc.pp.dynamic(lasting_noise(np.random.default_rng(1)), copy=True)
    assert adata.uns["dynamic"]["correlation"] == pytest.approx(0.8, abs=0.05)


def test_a_noisy_sample_gets_its_weight():
    runs = [
        tc.pp.dynamic(noisy_first_sample(np.random.default_rng(i)), copy=True) for i in range(8)
    ]
    weights = np.mean([x.uns["dynamic"]["sample_weights"]["weight"] for x in runs], axis=0)
    assert weights == pytest.approx(np.r_[1 / 9, np.ones(11)], rel=0.15)


@pytest.mark.parametrize(("shape", "share"), [("step", 0.25), ("trend", 0.3), ("trend", 0.9)])
def test_a_response_is_not_taken_for_a_noisy_sample(shape, share):
    rng, times = np.random.default_rng(0), np.arange(10)
    sizes = rng.choice([-3, 3], (N, 1)) * (rng.random((N, 1)) < share)
    adata = by_time(8 + logs(rng, 10) + sizes * {"step": times > 0, "trend": times / 9}[shape])
    ours, plain = (tc.pp.dynamic(adata, noise=x, copy=True).obs["dynamic"] for x in (True, False))
    assert ours.sum() >= 0.95 * plain.sum() > 0.3 * share * N


def test_what_a_curve_cannot_follow_is_no_noise_of_a_sample():
    rng, times = np.random.default_rng(0), np.arange(12)
    sizes = rng.normal(0, 4, (N, 1)) * (np.arange(N) < N // 2)[:, None]
    adata = by_time(8 + logs(rng, 12) + sizes * (times >= 3))
    assert "sample_weights" not in tc.pp.dynamic(adata, copy=True).uns["dynamic"]


def test_a_batch_is_taken_out_of_the_trajectories():
    adata = batch(np.random.default_rng(2))
    design = np.c_[np.eye(6)[TIMES], adata.var["batch"] == "B"]
    expected = np.linalg.lstsq(design, adata.X.T, rcond=None)[0][:6].T
    np.testing.assert_allclose(np.diff(tc.get.trajectories(adata)), np.diff(expected), atol=1e-8)


def test_a_batch_for_each_time_is_named():
    adata = by_time(logs(np.random.default_rng(0), 18, 100), TIMES, run=TIMES.astype(str))
    with pytest.raises(ValueError, match="'run'"):
        tc.pp.dynamic(tc.pp.setup(adata, covariates="run", copy=True))


@pytest.mark.parametrize("tool", [tc.tl.modules, tc.pp.dynamic, tc.pp.standardize])
@pytest.mark.parametrize(("level", "most"), [(3, 900), (-1, 30)])
def test_plain_counts_are_refused_unless_meant(tool, level, most):
    adata = by_time(counts(np.random.default_rng(0), 300, np.ones(18), level) % most, TIMES)
    with pytest.raises(ValueError, match="normalize"):
        tool(adata)
    tc.pp.setup(adata, scale="linear")
    assert tool(adata, copy=True).shape == adata.shape


def proteins(rng, follow_intensity):
    level = np.r_[rng.normal(26, 1, 200), rng.normal(24, 2, (N - 200))][:, None]
    values = level + logs(rng, 18)
    chance = 1 / (1 + np.exp((values - 21) * 1.5)) if follow_intensity else 0.1
    values[rng.random(values.shape) < chance] = np.nan
    return values


def test_proteins_below_detection_are_dynamic(log):
    values = proteins(np.random.default_rng(0), follow_intensity=True)
    values[:200, :6] = np.nan
    adata = by_time(values, TIMES)
    tc.pp.dynamic(adata)
    assert sum("below detection" in message for message in log) == 1
    found = adata.obs["dynamic"].to_numpy()
    assert found[:200].mean() >= 0.9
    assert found[200:].sum() <= 0.08 * found.sum()
    before = tc.get.trajectories(adata).iloc[:200]
    assert (before.iloc[:, 2] - before.iloc[:, 0]).median() > 3
    tc.pp.dynamic(adata, subset=True)
    after = tc.get.trajectories(adata).reindex(before.index).dropna()
    np.testing.assert_allclose(after, before.loc[after.index])
    assert len(after) >= 180


def test_so_they_are_without_replicates():
    values = proteins(np.random.default_rng(0), follow_intensity=True)[:, ::3]
    values[:200, :2] = np.nan
    found = tc.pp.dynamic(by_time(values), copy=True).obs["dynamic"].to_numpy()
    assert found[:200].mean() >= 0.9
    assert found[200:].sum() <= 0.08 * found.sum()


def test_gaps_at_random_are_not_low():
    values = proteins(np.random.default_rng(0), follow_intensity=False)
    values[:200, :6] = np.nan
    assert tc.pp.dynamic(by_time(values, TIMES), copy=True).obs["dynamic"].sum() <= 2
