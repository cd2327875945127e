from functools import partial

import numpy as np
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from timing import compare, in_new_process, report, seconds, side_by_side

import tempoclust as tc


def bench_kmeans():
    adata = tc.datasets.simulate(1600, scattered=0.4)
    values, ours, theirs = tc.get.trajectories(adata, standardize=True).to_numpy(), [], []
    fits = [(k, seed) for k in range(2, 9) for seed in range(100)]

    def peer():
        theirs[:] = [KMeans(k, n_init=1, random_state=i).fit(values).inertia_ for k, i in fits]

    times = side_by_side(lambda: [tc.tl.kmeans(adata, k, n_init=100) for k in range(2, 9)], peer)
    for k, seed in fits:
        tc.tl.kmeans(adata, k, n_init=1, random_state=seed)
        ours.append(adata.uns["kmeans"]["inertia"])
    note = f"as n_init=100; mean inertia {np.mean(ours) / np.mean(theirs) - 1:+.2%}"
    report("700 k-means fits, 1,600 × 12, k = 2…8", times[0], "scikit-learn", times[1], 5, note)


def bench_ward():
    adata = tc.datasets.simulate(10_000)
    peer = partial(hierarchy.ward, tc.get.trajectories(adata, standardize=True).to_numpy())
    compare("Ward, 10,000 × 12", partial(tc.tl.hierarchical, adata, 5), "scipy", peer)
    (elapsed,), peak = in_new_process(
        "import time, tempoclust as tc; a = tc.datasets.simulate(60_000); t = time.perf_counter(); "
        "tc.tl.hierarchical(a, 5); print(time.perf_counter() - t)"
    )
    report("Ward, 60,000 × 12", float(elapsed), note=f"peak {peak:.0f} MB")


def bench_fuzzy():
    from skfuzzy import cmeans

    adata = tc.datasets.simulate(20_000, n_clusters=16, scattered=0.3)
    values = tc.get.trajectories(adata, standardize=True).to_numpy()
    ours = partial(tc.tl.fuzzy, adata, 16, m=1.25, n_init=1, max_iter=100, tol=0)
    peer = partial(cmeans, values.T, 16, 1.25, 0, 100, seed=0)
    compare("fuzzy, 20,000 × 12, k = 16, 100 steps", ours, "scikit-fuzzy", peer, 4, rounds=2)


def bench_shape_kmeans():
    from tslearn.clustering import TimeSeriesKMeans

    adata = tc.datasets.simulate(2000, n_clusters=8, level_sd=0, noise=0.5)
    options = {"step": "symmetric1", "cost": "squared"}
    ours = partial(tc.tl.kmeans, adata, 8, metric="dtw", metric_kwds=options)
    peer = TimeSeriesKMeans(8, metric="dtw", random_state=0)
    peer.fit(adata.X[:50])
    mine = np.median([seconds(ours) for _ in range(4)][1:])
    theirs = seconds(partial(peer.fit, adata.X))
    cost = adata.uns["kmeans"]["inertia"] / 2000
    note = f"ten starts to its one; objective {cost:.3f}, its {peer.inertia_:.3f}"
    report("DTW k-means, 2,000 × 12, k = 8", mine, "tslearn", theirs, 20, note)


def bench_at_the_memory_limit():
    for call in ("distance(a)", "pam(a, 6)", "hierarchical(a, 6, linkage='average')"):
        (elapsed,), peak = in_new_process(
            f"import time, tempoclust as tc; a = tc.datasets.simulate(400); tc.tl.{call}; "
            "a = tc.datasets.simulate(22_360); t = time.perf_counter(); "
            f"tc.tl.{call}; print(time.perf_counter() - t)"
        )
        report(f"`{call}`, 22,360 × 12", float(elapsed), note=f"peak {peak:,.0f} MB")
