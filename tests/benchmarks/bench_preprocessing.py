from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata as ad
import numpy as np
import pandas as pd
import scanpy as sc
from scipy import sparse, stats
from timing import compare, in_new_process, report, seconds

import tempoclust as tc


def bench_read_table():
    rng = np.random.default_rng(0)
    names = [f"{t}h_rep{r}" for t in range(25) for r in (1, 2, 3, 4)]
    values = rng.lognormal(3, 2, (60_000, 100))
    gappy = np.where(rng.random(values.shape) < 0.05, np.nan, values.round(3))
    for kind, numbers, dialect in [
        ("counts", values.astype(int), {}),
        ("decimals", values, {}),
        ("decimal commas, gaps", gappy, {"sep": ";", "decimal": ","}),
    ]:
        with TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            pd.DataFrame(numbers, [f"g{i}" for i in range(60_000)], names).to_csv(path, **dialect)
            ours, peer = (
                partial(tc.read_table, path),
                partial(pd.read_csv, path, index_col=0, **dialect),
            )
            compare(f"read_table, 60,000 × 100, {kind}", ours, "pandas", peer, 1 / 1.5)


def bench_dynamic():
    for missing in (0, 0.05):
        adata = tc.datasets.simulate(60_000, n_replicates=3, missing=missing)
        groups = np.nan_to_num(adata.X[:2000]).reshape(-1, 3, 12).transpose(0, 2, 1)
        theirs = 30 * seconds(lambda groups=groups: [stats.f_oneway(*gene) for gene in groups])
        mine = np.median([seconds(partial(tc.pp.dynamic, adata)) for _ in range(4)][1:])
        work = f"dynamic, 60,000 × 36, {missing:.0%} missing"
        report(work, mine, "scipy f_oneway", theirs, 20, "the peer on 2,000 genes, × 30")


def bench_aggregate():
    rng, n, per_cell = np.random.default_rng(0), 500_000, 200
    indices = rng.integers(10, size=(n, per_cell), dtype=np.int32) + np.arange(
        0, 2000, 10, np.int32
    )
    starts = np.arange(n + 1, dtype=np.int32) * per_cell
    matrix = sparse.csr_matrix((rng.random(n * per_cell, np.float32), indices.ravel(), starts))
    cells = ad.AnnData(matrix)
    cells.obs["time"] = pd.Categorical(rng.integers(12, size=n).astype(str))
    cells.obs["sample"] = pd.Categorical(rng.choice(list("abcd"), n))
    ours = partial(tc.pp.aggregate, cells, "time", sample="sample")
    peer = partial(sc.get.aggregate, cells, ["time", "sample"], "mean")
    compare("aggregate, 500,000 × 2,000, 10% stored", ours, "scanpy", peer, 2)
    with TemporaryDirectory() as folder:
        cells.write_h5ad(path := Path(folder, "cells.h5ad"))
        opening = (
            "import anndata, time, tempoclust as tc; "
            f"cells = anndata.read_h5ad({str(path)!r}, backed='r'); "
            "tc.pp.aggregate(cells[:99].to_memory(), 'time'); start = time.perf_counter()"
        )
        _, idle = in_new_process(opening)
        call = (
            "; tc.pp.aggregate(cells, 'time', sample='sample'); print(time.perf_counter() - start)"
        )
        (elapsed,), peak = in_new_process(opening + call)
    note = f"adds {peak - idle:.0f} MB to a process of {idle:.0f} MB"
    note += f"; the matrix is {matrix.nnz * 8e-6:.0f} MB"
    report("the same, backed", float(elapsed), note=note)
