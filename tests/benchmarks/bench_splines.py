from functools import partial

import numpy as np
from scipy.interpolate import make_smoothing_spline
from timing import compare, report, seconds

import tempoclust as tc

TIMES = np.array([0.0, 3, 6, 9, 12, 18, 24, 36, 48, 60, 72])


def bench_smooth():
    adata, grid = tc.datasets.simulate(20_000, times=TIMES), np.linspace(0, 72, 20)

    def batched():
        spline = make_smoothing_spline(TIMES, adata.X.T, lam=11.0)
        return spline(grid), spline(grid, 1)

    fixed = partial(tc.tl.smooth, adata, lam=1)
    compare("smooth, 20,000 × 11, fixed λ", fixed, "scipy, batched", batched, 2, rounds=15)
    mine = np.median([seconds(partial(tc.tl.smooth, adata)) for _ in range(6)][1:])
    theirs = 100 * seconds(lambda: [make_smoothing_spline(TIMES, row) for row in adata.X[:200]])
    report(
        "the same with GCV", mine, "scipy, per gene", theirs, 100, "the peer on 200 genes, × 100"
    )
    lossy = tc.datasets.simulate(20_000, times=TIMES, missing=0.05)
    for name, options in [("fixed λ", {"lam": 1}), ("GCV", {})]:
        ours, complete = (partial(tc.tl.smooth, x, **options) for x in (lossy, adata))
        compare(f"5% missing, {name}", ours, "our complete case", complete, 0.1, rounds=7)
