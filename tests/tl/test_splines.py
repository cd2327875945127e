import numpy as np
import pytest
from helpers import assert_same, by_time, real_table, reloaded, same_partition, walks
from scipy.cluster import hierarchy
from scipy.interpolate import make_smoothing_spline
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

import tempoclust as tc

FASTING = np.array([0.0, 3, 6, 9, 12, 18, 24, 36, 48, 60, 72])
UNBALANCED = FASTING.repeat([4, 1, 2, 3, 1, 1, 4, 2, 2, 3, 1])


def by_scipy(times, values, lam, grid):
    """The spline and its derivative, continued as a line beyond the observations."""
    seen = ~np.isnan(values)
    knots, at, counts = np.unique(times[seen], return_inverse=True, return_counts=True)
    spline = make_smoothing_spline(
        knots, np.bincount(at, values[seen]) / counts, counts, lam * len(times)
    )
    inside = grid.clip(knots[0], knots[-1])
    return spline(inside) + spline(inside, 1) * (grid - inside), spline(inside, 1)


def hat_matrix(times, lam, n_design):
    """The smoother of single observations, from the dense penalty."""
    knots, at = np.unique(times, return_inverse=True)
    h, m = np.diff(knots), len(knots)
    q = np.diff(np.diff(np.eye(m), axis=0) / h[:, None], axis=0)
    r = (np.diag(2 * (h[1:] + h[:-1])) + np.diag(h[1:-1], 1) + np.diag(h[1:-1], -1)) / 6
    x = np.eye(m)[at]
    penalty = np.sqrt(lam * n_design) * np.linalg.solve(np.linalg.cholesky(r), q)
    return x @ np.linalg.pinv(np.vstack([x, penalty]))[:, : len(times)]


def noisy(times, n=40, lost=0.0):
    rng = np.random.default_rng(0)
    values = rng.normal(np.sin(times / 12 + rng.random((n, 1)) * 6), 0.4) + rng.normal(0, 3, (n, 1))
    return np.where(rng.random(values.shape) < lost, np.nan, values)


@pytest.mark.parametrize("lam", [0, 0.3, 40, 1e5])
@pytest.mark.parametrize("lost", [0, 0.15])
@pytest.mark.parametrize("times", [FASTING, UNBALANCED])
def test_equals_scipy(times, lost, lam):
    adata = by_time(noisy(times, lost=lost), times)
    tc.tl.smooth(adata, lam=lam)
    fitted = np.flatnonzero(~np.isnan(adata.obsm["spline"][:, 0]))
    assert len(fitted) > 30
    for i in fitted:
        found = adata.obsm["spline"][i], adata.obsm["spline_derivative"][i]
        expected = by_scipy(times, adata.X[i], lam, np.linspace(times[0], times[-1], 20))
        np.testing.assert_allclose(found, expected, atol=1e-8, rtol=0)


@pytest.mark.parametrize("lam", [0.3, 40, 1e5])
def test_stiff_designs_equal_least_squares(lam):
    # scipy's equations lose digits here: 1e-5 at the largest λ, against 50-digit arithmetic.
    times = np.geomspace(0.5, 900, 67)
    adata = by_time(noisy(times), times)
    tc.tl.smooth(adata, lam=lam, n_points=2)
    expected = adata.X @ hat_matrix(times, lam, 67)[[0, -1]].T
    np.testing.assert_allclose(adata.obsm["spline"], expected, atol=1e-8, rtol=0)


def test_equals_r(reference):
    adata, expected = by_time(reference["values"], reference["time"]), reference["spline_df4"]
    tc.tl.smooth(adata, df=4)
    np.testing.assert_allclose(adata.uns["spline"]["times"], expected["grid"])
    np.testing.assert_allclose(adata.obsm["spline_derivative"], expected["derivative"], atol=2e-3)
    tc.tl.spline_clusters(adata, 4, df=4)
    tc.tl.spline_clusters(adata, 4, use_rep="spline_derivative", key_added="reused")
    for key in ("spline_clusters", "reused"):
        assert same_partition(adata.obs[f"{key}_ward"], expected["ward_k4"])
        assert same_partition(adata.obs[key], expected["kmeans_k4"])


@pytest.mark.parametrize("df", [2, 2.5, 6, 11])
def test_df_is_the_trace(df):
    adata = by_time(noisy(UNBALANCED), UNBALANCED)
    tc.tl.smooth(adata, df=df)
    assert adata.uns["spline"]["df"] == pytest.approx(df)
    if df == 2:
        slopes = np.polyfit(UNBALANCED, adata.X.T, 1)[0]
        np.testing.assert_allclose(adata.obsm["spline_derivative"][:, 7], slopes, atol=1e-9)
    else:
        hat = hat_matrix(UNBALANCED, adata.uns["spline"]["lam"], len(UNBALANCED))
        assert np.trace(hat) == pytest.approx(df)


@pytest.mark.parametrize(("times", "lost"), [(FASTING, 0), (UNBALANCED, 0), (UNBALANCED, 0.1)])
def test_the_default_minimises_pooled_gcv(times, lost):
    adata = by_time(noisy(times, lost=lost), times)
    tc.tl.smooth(adata)

    def gcv(lam):
        squares = free = 0
        for row in adata.X:
            y, hat = row[~np.isnan(row)], hat_matrix(times[~np.isnan(row)], lam, len(times))
            squares, free = squares + np.square(y - hat @ y).sum(), free + len(y) - np.trace(hat)
        return squares / free**2

    lam = adata.uns["spline"]["lam"]
    assert all(gcv(lam) < gcv(lam * factor) for factor in (0.01, 0.2, 0.98, 1.02, 5, 100))


def test_three_times_suffice():
    adata = by_time([[0, 3, 1], [2, 2, 2]], [0, 1, 4])
    tc.tl.smooth(adata, lam=0.2, n_points=5)
    expected = hat_matrix(np.array([0.0, 1, 4]), 0.2, 3) @ adata.X[0]
    np.testing.assert_allclose(adata.obsm["spline"][0, [0, 1, 4]], expected)
    assert not adata.obsm["spline_derivative"][1].any()


def test_each_condition_on_its_own_and_its_axis_is_kept(tmp_path):
    times, conditions = np.r_[UNBALANCED, FASTING[:6]], ["a"] * 24 + ["b"] * 6
    adata = by_time(noisy(times), times, condition=conditions)
    tc.tl.smooth(adata)
    tc.tl.smooth(adata, condition="b", key_added="b")
    adata = reloaded(adata, tmp_path)[5:].copy()
    both = tc.get.trajectories(adata, use_rep="spline_derivative")
    assert_same(both["b"], tc.get.trajectories(adata, use_rep="b_derivative"))
    assert both["b"].columns[-1] == 18
    tc.tl.distance(adata, use_rep="spline", condition="b")
    expected = tc.tl.distance(by_time(adata.obsm["b"], np.linspace(0, 18, 20)), copy=True)
    assert_same(adata.obsp["slope_distances"], expected.obsp["slope_distances"])


@pytest.mark.parametrize(
    ("options", "metric", "standardized"),
    [
        ({}, "euclidean", True),
        ({"metric": "slope"}, "slope", False),
        ({"use_rep": "spline"}, "euclidean", True),
        ({"use_rep": "spline_derivative"}, "euclidean", False),
        ({"use_rep": "X"}, "euclidean", False),
    ],
)
def test_defaults_follow_the_input(options, metric, standardized):
    adata = by_time(walks(20, 6))
    tc.tl.smooth(adata)
    params = tc.tl.kmeans(adata, 2, copy=True, **options).uns["kmeans"]["params"]
    assert (params["metric"], params.get("standardize", False)) == (metric, standardized)


@pytest.mark.parametrize("seed", range(5))
def test_recovers_the_fasting_shapes_at_any_level(seed):
    rng, times = np.random.default_rng(seed), FASTING.repeat(4)
    rise, truth = 1 - np.exp(-times / 25), rng.integers(4, size=130)
    values = rng.normal(np.array([2.5, 1, 0, -1])[truth, None] * rise, 0.3)
    adata = by_time(values + rng.normal(0, 2, (130, 1)), times)
    tc.tl.spline_clusters(adata, 4)
    tc.tl.kmeans(adata, 4, standardize=False)
    assert adjusted_rand_score(truth, adata.obs["spline_clusters"]) >= 0.9
    assert adjusted_rand_score(truth, adata.obs["kmeans"]) < 0.3


def test_who_moved_on_real_data():
    adata = real_table("smith2004_arth800")
    tc.tl.spline_clusters(adata, 6)
    obs, slopes = adata.obs, adata.obsm["spline_clusters_spline_derivative"]
    assert same_partition(
        obs["spline_clusters_ward"], hierarchy.fcluster(hierarchy.ward(slopes), 6, "maxclust")
    )
    assert obs["spline_clusters_moved"].equals(
        obs["spline_clusters"] != obs["spline_clusters_ward"]
    )
    assert 0 < obs["spline_clusters_moved"].mean() < 0.3


def test_scan_equals_pca():
    adata = by_time(noisy(FASTING), FASTING)
    tc.tl.smoothing_scan(adata, df=[8, 2, 4])
    scan = adata.uns["smoothing_scan"]
    pca = PCA().fit(tc.tl.smooth(adata, df=4, copy=True).obsm["spline_derivative"])
    np.testing.assert_allclose(scan["variance_ratio"][1], pca.explained_variance_ratio_, atol=1e-12)
    np.testing.assert_allclose(abs(scan["eigenvectors"][1]), abs(pca.components_[:2]))
    assert scan["variance_ratio"][0, 0] == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"df": 1.5}, "from 2"),
        ({"df": 7}, "6 time points"),
        ({"df": 3, "lam": 1}, "one of them"),
        ({"lam": -1}, "at least 0"),
        ({"n_points": 1}, "n_points"),
        ({"use_rep": "X"}, "needs a time axis"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        tc.tl.smooth(by_time(walks(5, 6)), **options)


@pytest.mark.parametrize(("times", "said"), [(np.geomspace(1, 900, 30), 1), (range(30), 0)])
def test_times_that_the_grid_steps_over_are_reported(times, said, log):
    tc.tl.spline_clusters(tc.datasets.simulate(30, times=times), 2)
    assert sum("17 of the 30 times" in line for line in log) == said
