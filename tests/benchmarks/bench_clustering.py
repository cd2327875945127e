from functools import partial

import numpy as np
from scipy.cluster import hierarchy
from sklearn.cluster import KMeans
from timing import compare, in_new_process, report, side_by_side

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
