from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score
from timing import compare, in_new_process, in_r, report, seconds

import tempoclust as tc


def bench_consensus():
    from peers import consensus

    adata = tc.datasets.simulate(2000, noise=0.45)
    values = tc.get.trajectories(adata, standardize=True).to_numpy()
    ours = partial(tc.tl.consensus, adata, n_references=0)
    peer = partial(consensus, values)
    compare("consensus, 2,000 × 12, k = 2…8", ours, "pyckmeans", peer, 10, rounds=2)
    theirs, *classes = in_r(
        values,
        "ConsensusClusterPlus",
        'ConsensusClusterPlus(t(x), 8, 100, clusterAlg = "km", distance = "euclidean", seed = 1)',
        "fit[[5]]$consensusClass",
    )
    mine = np.median([seconds(ours) for _ in range(5)])
    ari = adjusted_rand_score(classes, adata.obs["consensus_5"])
    note = f"ARI between the two at the planted k: {ari:.3f}"
    report("the same consensus", mine, "ConsensusClusterPlus", theirs, 80, note)
    compare("the same, calibrated", partial(tc.tl.consensus, adata), "ours, not", ours, 0.1)


def bench_consensus_at_scale():
    for n in (20_000, 200_000):
        (elapsed, drawing), peak = in_new_process(
            f"import time, tempoclust as tc; a = tc.datasets.simulate({n}, noise=0.45); tc.pl; "
            "t = time.perf_counter(); tc.tl.consensus(a, n_references=0); u = time.perf_counter(); "
            "tc.pl.consensus(a, show=False)[0].figure.canvas.draw(); "
            "print(u - t, time.perf_counter() - u)"
        )
        note = f"peak {peak:.0f} MB; the overview plot takes {float(drawing):.1f} s"
        report(f"consensus, {n:,} × 12", float(elapsed), note=note)


def bench_consensus_error():
    adata = tc.datasets.simulate(15_000, noise=0.8)
    tc.tl.consensus(adata, n_references=0, max_leaves=15_000, key_added="exact")
    mine = seconds(partial(tc.tl.consensus, adata, n_references=0))
    errors = (adata.uns["consensus"]["scores"] - adata.uns["exact"]["scores"]).abs().max()
    ari = [
        adjusted_rand_score(*(adata.obs[f"{x}_{k}"] for x in ("consensus", "exact")))
        for k in range(2, 9)
    ]
    note = f"largest error of PAC {errors['pac']:.3f}, of the area {errors['area']:.3f}; "
    note += f"ARI {ari[3]:.3f} at the planted k, at least {min(ari):.2f} at the others"
    report("5,000 leaves for 15,000 items, against all", mine, note=note)
