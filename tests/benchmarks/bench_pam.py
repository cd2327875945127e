from functools import partial

import kmedoids
import numpy as np
from sklearn.metrics import adjusted_rand_score
from timing import in_new_process, in_r, report, seconds, side_by_side

import tempoclust as tc

COST = "tail(fit$objective, 1)"


def slopes(adata):
    return np.diff(tc.get.trajectories(adata).to_numpy())


def bench_pam():
    for kind, options in [("10 shapes", {"noise": 0.5}), ("no clusters", {"scattered": 0.99})]:
        adata = tc.datasets.simulate(5000, n_clusters=10, **options)
        tc.tl.distance(adata)
        peer = partial(kmedoids.fasterpam, adata.obsp["slope_distances"], 10, random_state=0)
        times = side_by_side(partial(tc.tl.pam, adata, 10, distances="slope_distances"), peer, 7)
        _, optimum = in_r(slopes(adata), "cluster", "pam(x, 10, pamonce = 3)", COST)
        cost = adata.uns["pam"]["mean_distance"]
        note = f"cost {cost:.6f}; R's {optimum:.6f}; the peer's {peer().loss / 5000:.6f}"
        report(f"PAM, 5,000 rows, k = 10, {kind}", times[0], "kmedoids", times[1], 4, note)


def bench_senators():
    adata = tc.datasets.simulate(1_000_000, times=8)

    def ours():
        tc.tl.senators(adata, 100)
        tc.tl.pam(adata, 5, senators="senators")

    mine = np.median([seconds(ours) for _ in range(6)][1:])
    theirs, cost = in_r(slopes(adata), "cluster", "clara(x, 100)", COST)
    _, peak = in_new_process(
        "import tempoclust as tc; a = tc.datasets.simulate(1_000_000, times=8); "
        "tc.tl.senators(a, 100); tc.tl.pam(a, 5, senators='senators')"
    )
    note = f"peak {peak:.0f} MB; cost {adata.uns['senators']['mean_distance']:.3f}; R's {cost:.3f}"
    report("100 senators + PAM, 1,000,000 × 8", mine, "R clara", theirs, 5, note)


def bench_senators_recovery():
    for noise in (0.3, 0.5, 0.7):
        scores, total = [], 0
        for seed in range(10):
            adata = tc.datasets.simulate(5000, times=8, noise=noise, random_state=seed)
            tc.tl.pam(adata, 5, key_added="exact")
            total += seconds(partial(tc.tl.senators, adata))
            total += seconds(partial(tc.tl.pam, adata, 5, senators="senators"))
            truth = adata.obs["true_cluster"]
            scores.append([adjusted_rand_score(truth, adata.obs[key]) for key in ("pam", "exact")])
        ours, exact = np.mean(scores, axis=0)
        note = f"ARI {ours:.3f} over 10 seeds, {ours / exact:.0%} of exact PAM's"
        report(f"100 senators + PAM, 5,000 × 8, noise {noise}", total / 10, note=note)
