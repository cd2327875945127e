import os
import subprocess
import sys
from functools import partial

import naive
import numpy as np
import pytest
from helpers import by_time, walks
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

import tempoclust as tc
from tempoclust._metrics.table import METRICS

TIMES = np.array([0, 0.5, 2, 3, 12, 48])


def distances(adata, metric, options=None, **kwargs):
    tc.tl.distance(adata, metric, metric_kwds=options, **kwargs)
    return adata.obsp[f"{metric}_distances"]


@pytest.mark.parametrize(
    ("name", "metric", "options"),
    [
        ("slope", "slope", {}),
        ("frechet_time_scale_1", "frechet", {"time_scale": 1}),
        ("frechet_default", "frechet", {}),
        ("dtw_default", "dtw", {}),
        ("dtw_window_1", "dtw", {"window": 1}),
        ("dtw_symmetric1", "dtw", {"step": "symmetric1"}),
        ("dtw_symmetric1_squared", "dtw", {"step": "symmetric1", "cost": "squared"}),
    ],
)
def test_equals_r(reference, name, metric, options):
    found = distances(by_time(reference["values"], reference["time"]), metric, options)
    np.testing.assert_allclose(squareform(found), reference["distances"][name], atol=1e-9, rtol=0)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("euclidean", [21.24, 58.00, 39.41]),
        ("frechet", [16, 29, 24]),
        ("dtw", [42, 158, 104]),
        ("slope", [6.71, 0, 6.71]),
    ],
)
def test_worked_trajectories(metric, expected):
    adata = by_time([[10, 15, 17, 25], [5, 8, 6, 9], [-19, -14, -12, -4]], [1, 2, 3, 4])
    np.testing.assert_allclose(squareform(distances(adata, metric)), expected, atol=0.005)


@pytest.mark.parametrize("n_times", [2, 3, 6])
@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("slope", {}),
        ("slope", {"weighted": True}),
        ("lagged", {}),
        ("wasserstein", {}),
        *[("frechet", {"time_scale": scale}) for scale in (None, 0, 0.05, 3)],
        *[
            ("dtw", {"step": step, "cost": cost, "window": window})
            for step in ("symmetric1", "symmetric2")
            for cost in ("absolute", "squared")
            for window in (None, 0, 1, 2)
        ],
    ],
)
def test_equals_the_definition(metric, options, n_times):
    values, times = walks(19, n_times, seed=n_times), TIMES[:n_times]
    expected = naive.matrix(values, partial(getattr(naive, metric), times=times, **options))
    np.testing.assert_allclose(
        distances(by_time(values, times), metric, options), expected, atol=1e-12
    )
    single = distances(by_time(values.astype("float32"), times), metric, options)
    assert single.dtype == np.float32
    np.testing.assert_allclose(single, expected, atol=1e-5)


@pytest.mark.parametrize("n", [1, 63, 65, 1100])
def test_ordinary_metrics_equal_scipy(n):
    values = walks(n, 7)
    names = {"euclidean": "euclidean", "manhattan": "cityblock", "correlation": "correlation"}
    for ours, theirs in names.items():
        expected = squareform(pdist(values, theirs))
        np.testing.assert_allclose(distances(by_time(values), ours), expected, atol=1e-12)


def test_spearman_equals_scipy_with_ties():
    values = walks(20, 9).round()
    expected = 1 - spearmanr(values, axis=1).statistic
    np.testing.assert_allclose(distances(by_time(values), "spearman"), expected, atol=1e-12)


@pytest.mark.parametrize("metric", ["frechet", "dtw"])
def test_tiles_of_a_large_matrix(metric):
    values, rng = walks(777, 30), np.random.default_rng(0)
    found = distances(by_time(values), metric)
    np.testing.assert_array_equal(found, found.T)
    for i, j in rng.integers(777, size=(60, 2)):
        expected = getattr(naive, metric)(values[i], values[j], np.arange(30))
        assert found[i, j] == pytest.approx(expected)


@pytest.mark.parametrize("max_lag", [None, 0, 5])
def test_lagged_on_uneven_times(max_lag):
    values, times = walks(40, 13), np.arange(13.0) ** 2
    values[0, 3:] = 1  # constant in some overlaps
    expected = naive.matrix(values, partial(naive.lagged, times=times, max_lag=max_lag))
    found = distances(by_time(values, times), "lagged", {"max_lag": max_lag})
    np.testing.assert_allclose(found, expected, atol=1e-12)
    np.testing.assert_array_equal(found, found.T)
    assert not found.diagonal().any()


def test_lagged_shifts_within_conditions():
    # Shifted across the border, the second would match the first exactly.
    values = [[0, 0, 0, 9, 0, 0, 0, 0], [0, 0, 0, 0, 9, 0, 0, 0]]
    adata = by_time(values, [0, 1, 2, 3] * 2, condition=list("aaaabbbb"))
    assert distances(adata, "lagged")[0, 1] >= 1


@pytest.mark.parametrize("seed", range(5))
def test_three_pulses(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(3, 24))
    for row, start in enumerate([2, 19, 21]):
        values[row, start : start + 2] += 20
    shuffled = values[:, rng.permutation(24)]
    blind = distances(by_time(values), "correlation")
    assert (abs(squareform(blind) - 1) < 0.3).all()
    np.testing.assert_allclose(distances(by_time(shuffled), "correlation"), blind)
    for metric in ("frechet", "lagged", "wasserstein"):
        ab, ac, bc = found = squareform(distances(by_time(values), metric))
        assert bc < min(ab, ac) / 2
        assert not np.allclose(squareform(distances(by_time(shuffled), metric)), found, rtol=0.05)


def test_close_pairs_keep_their_digits():
    found = distances(by_time([[0, 1e8, 3e8], [0, 1e8, 3e8 + 2**-10]]), "slope")
    assert found[0, 1] == 2**-10


@pytest.mark.parametrize("factor", [1e-200, 1e200])
@pytest.mark.parametrize("metric", ["slope", "dtw", "euclidean"])
def test_extreme_magnitudes(metric, factor):
    values = walks(5, 4)
    found = distances(by_time(values * factor), metric)
    np.testing.assert_allclose(found / factor, distances(by_time(values), metric))


@pytest.mark.parametrize(
    ("metric", "join"),
    [("slope", np.hypot), ("frechet", np.maximum), ("dtw", np.add), ("wasserstein", np.add)],
)
def test_nothing_crosses_from_one_condition_to_the_next(metric, join):
    adata = by_time(walks(20, 7), [0, 1, 2, 5, 0, 3, 4], condition=list("aaaabbb"))
    apart = [distances(adata, metric, condition=name) for name in "ab"]
    np.testing.assert_allclose(distances(adata, metric), join(*apart))


@pytest.mark.parametrize("metric", METRICS)
def test_order_of_rows_and_integer_input(metric):
    values, order = (walks(40, 6) * 100).astype(int), np.random.default_rng(1).permutation(40)
    found = distances(by_time(values[order], TIMES), metric)
    assert found.dtype == np.float64
    expected = distances(by_time(values.astype(float), TIMES), metric)[np.ix_(order, order)]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_rows_left_out_are_nan():
    adata = by_time([[1, 2, 4], [5, 5, 5], [3, 2, 0], [1, np.nan, np.nan]])
    found = distances(adata, "correlation")
    assert np.isnan(found[[1, 3]]).all()
    assert np.isnan(found[:, [1, 3]]).all()
    np.testing.assert_allclose(found[np.ix_([0, 2], [0, 2])], [[0, 2], [2, 0]])


def test_refuses_past_the_limit():
    with pytest.raises(ValueError, match=r"320 GB.*4 GB.*tl\.pam.*max_memory"):
        tc.tl.distance(by_time(np.zeros((200_000, 3))))
    tc.settings.max_memory = "80kB"
    assert distances(by_time(walks(100, 3)), "slope").nbytes == 80_000
    with pytest.raises(ValueError, match="limit"):
        tc.tl.distance(by_time(walks(101, 3)))


@pytest.mark.parametrize(
    ("metric", "options", "message"),
    [
        ("cosine", {}, "Unknown metric.*slope"),
        ("slope", {"window": 1}, "no option 'window'.*weighted"),
        ("slope", {"weighted": "yes"}, "True or False"),
        ("lagged", {"max_lag": 2}, "from 0 to 1"),
        ("dtw", {"window": -1}, "at least 0"),
        ("dtw", {"step": "asymmetric"}, "symmetric2"),
        ("dtw", {"cost": "cubed"}, "absolute"),
        ("frechet", {"time_scale": np.nan}, "at least 0"),
    ],
)
def test_bad_options(metric, options, message):
    with pytest.raises(ValueError, match=message):
        distances(by_time(walks(3, 3)), metric, options)


def test_a_plain_matrix_has_no_time():
    adata = by_time(walks(6, 3))
    adata.obsm["pca"] = walks(6, 2)
    tc.tl.distance(adata, use_rep="pca")
    np.testing.assert_allclose(squareform(adata.obsp["euclidean_distances"]), pdist(walks(6, 2)))
    with pytest.raises(ValueError, match="needs a time axis"):
        tc.tl.distance(adata, "dtw", use_rep="X")


def test_kernels_on_a_cpu_without_wide_registers(tmp_path):
    script = (
        "import sys, numpy, tempoclust as tc; a = tc.datasets.toy(); tc.tl.distance(a, 'frechet');"
        "numpy.save(sys.argv[1], a.obsp['frechet_distances'])"
    )
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script, tmp_path / "d.npy"], env=env, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "d.npy"), distances(tc.datasets.toy(), "frechet"))


def test_a_course_so_long_that_tiles_are_cut(monkeypatch):
    adata = by_time(walks(150, 9))
    expected = tc.tl.distance(adata, "dtw", copy=True).obsp["dtw_distances"]
    monkeypatch.setattr("tempoclust._metrics.pairwise.TASK_WORK", 64 * 81 * 5)
    tc.tl.distance(adata, "dtw")
    tc.tl.neighbors(adata, 2, metric="dtw")
    np.testing.assert_array_equal(adata.obsp["dtw_distances"], expected)
    np.testing.assert_array_equal(adata.obsp["distances"].data, np.sort(expected)[:, 1])
