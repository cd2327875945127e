from functools import partial

import numpy as np
import traj_dist_rs
from dtaidistance import dtw
from scipy.spatial.distance import pdist, squareform
from sklearn.neighbors import NearestNeighbors
from timing import by_time, compare

import tempoclust as tc

LIKE_DTAIDISTANCE = {"step": "symmetric1", "cost": "squared"}


def walks(n, n_times):
    return np.random.default_rng(n + n_times).normal(size=(n, n_times)).cumsum(axis=1)


def bench_dtw():
    for n, n_times, targets in [(4000, 12, (25, 40)), (1000, 48, (25, 40)), (5000, 4, (10, 10))]:
        values = walks(n, n_times)
        peer = partial(dtw.distance_matrix_fast, values, parallel=True)
        check = tc.tl.distance(by_time(values), "dtw", metric_kwds=LIKE_DTAIDISTANCE, copy=True)
        np.testing.assert_allclose(check.obsp["dtw_distances"], peer(), atol=1e-9)
        for dtype, options, target in [
            ("float64", LIKE_DTAIDISTANCE, targets[0]),
            ("float64", None, targets[0]),
            ("float32", LIKE_DTAIDISTANCE, targets[1]),
            ("float32", None, targets[1]),
        ]:
            adata = by_time(values.astype(dtype))
            ours = partial(tc.tl.distance, adata, "dtw", metric_kwds=options)
            note = "the peer's definition" if options else "R's definition"
            compare(f"DTW, {n:,} × {n_times}, {dtype}", ours, "dtaidistance", peer, target, note)


def bench_frechet():
    values = walks(4000, 12)
    curves = [np.column_stack([np.arange(12.0), row]) for row in values]
    metric = traj_dist_rs.Metric.discret_frechet(type_d="euclidean")
    peer = partial(traj_dist_rs.pdist, curves, metric=metric, parallel=True)
    adata = by_time(values)
    ours = partial(tc.tl.distance, adata, "frechet")
    compare("Fréchet, 4,000 × 12", ours, "traj-dist-rs", peer, 30)
    np.testing.assert_allclose(squareform(adata.obsp["frechet_distances"]), peer(), atol=1e-9)


def bench_slope():
    values = walks(4000, 12)
    ours = partial(tc.tl.distance, by_time(values), "slope")
    compare("slope, 4,000 × 12", ours, "scipy", lambda: squareform(pdist(np.diff(values))), 2)


def bench_neighbors():
    values = walks(20_000, 12)
    ours = partial(tc.tl.neighbors, by_time(values))

    def peer():
        NearestNeighbors(n_neighbors=14, algorithm="brute").fit(np.diff(values)).kneighbors()

    compare(
        "15 neighbours, 20,000 × 12, slope", ours, "scikit-learn", peer, note="ours with weights"
    )


def bench_lagged():
    ours, peer = (partial(tc.tl.distance, by_time(walks(4000, 12)), m) for m in ("lagged", "dtw"))
    compare("lagged, 4,000 × 12", ours, "our DTW", peer, 1)
