"""Time every public function at every size, with the memory that it adds (Linux only).

python tests/benchmarks/scale.py [NAME ...] prints a Markdown table of those that contain a NAME.
"""

import contextlib
import ctypes
import io
import logging
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np

import tempoclust as tc
from tempoclust.cli import main

SIZES = [(n, n_times) for n in (300, 20_000, 200_000) for n_times in (4, 12, 67)]
#: In order, since later calls use earlier results. With the most rows, if time is quadratic.
CALLS = {
    "datasets.simulate": ("a.n_obs, times=a.n_vars",),
    "pp.setup": ("a",),
    "pp.normalize": ("linear, copy=True",),
    "pp.standardize": ("a, copy=True",),
    "pp.dynamic": ("a",),
    "pp.aggregate": ("cells, 'time', n_bins=20",),
    "io.read_table": ("'wide.csv'",),
    "io.read_long": ("long, gene='gene', time='time', value='value'",),
    "get.trajectories": ("a",),
    "tl.distance": ("a, copy=True", 20_000),
    "tl.neighbors": ("a, copy=True", 20_000),
    "tl.pam": ("a, 6",),
    "tl.senators": ("a",),
    "tl.smooth": ("a",),
    "tl.smoothing_scan": ("a",),
    "tl.spline_clusters": ("a, 6", 20_000),
    "tl.hierarchical": ("a, 6", 20_000),
    "tl.kmeans": ("a, 6",),
    "tl.fuzzy": ("a, 6",),
    "tl.patterns": ("a",),
    "tl.choose_k": ("a",),
    "tl.consensus": ("a",),
    "tl.tight": ("a, 6",),
    "tl.tight_sweep": ("a, 2, [6, 9]",),
    "tl.penalized_kmeans": ("a, 6",),
    "tl.modules": ("a",),
    "tl.combine": ("a, ['pam', 'kmeans']",),
    "tl.merge": ("a, 'kmeans', [0, 1]",),
    "tl.split": ("a, 'kmeans', 0",),
    "tl.assign": ("a, 'kmeans', reference=a",),
    "tl.similar": ("a, 'gene1'",),
    "tl.enrich": ("a, 'true_cluster', sets",),
    "tl.annotate_genes": ("bulk, a, 'kmeans'",),
    "tl.score_cells": ("bulk, a, 'kmeans'",),
    "get.clusters": ("a, 'kmeans'",),
    "get.profiles": ("a, 'kmeans'",),
    "get.consensus_matrix": ("a", 20_000),
    "io.write_csv": ("a, 'kmeans', 'out.csv'",),
    "io.write_gmt": ("a, 'kmeans', 'out.gmt'",),
    **{f"pl.{name}": ("a",) for name in tc.pl.__all__},
    **{
        f"pl.{name}": ("a, 'kmeans'",)
        for name in ("trajectories", "heatmap", "spline_clusters", "spline_pca")
    },
    "pl.crosstab": ("a, ['pam', 'kmeans']",),
    "pl.coupling": ("a, ['gene1', 'gene2']",),
    "pl.spline_fits": ("a, 'gene1'",),
    "pl.dendrogram": ("a", 20_000),
    "command": ("['in.h5ad', '-o', 'out']",),
}


def inputs(n, n_times):
    a = tc.datasets.simulate(n, n_clusters=6, times=n_times, scattered=0.3)
    linear, cells = a.copy(), a.copy()
    linear.X, cells.obs["time"] = (2 ** (a.X + 9)).round(), np.linspace(0, 1, n)
    table = tc.get.trajectories(a).round(3)
    table.rename(columns="{:g}h".format).to_csv("wide.csv")
    a.write_h5ad("in.h5ad")
    long = table.rename_axis("gene").stack().rename("value").reset_index()
    members = a.obs_names[np.argsort(a.obs["true_cluster"].cat.codes)]
    sets = {f"set {i}": members[i * n // 1000 :][:50] for i in range(1000)}
    return {
        "a": a,
        "linear": linear,
        "cells": cells,
        "long": long,
        "sets": sets,
        "bulk": a.T.copy(),
    }


def megabytes(field):
    return int(Path("/proc/self/status").read_text().split(field)[1].split()[0]) / 1000


def measure(name, scope):
    code = f"tc.{name}({CALLS[name][0]})".replace("tc.command", "main")
    if name.startswith("pl."):
        code = f"{code[:-1]}, show=False); plt.gcf().canvas.draw(); plt.close()"
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = megabytes("VmRSS:"), time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        exec(code, {"tc": tc, "plt": plt, "main": main}, scope)
    return f"{time.perf_counter() - start:.2f} / {megabytes('VmHWM:') - before:.0f}"


if __name__ == "__main__":
    plt.switch_backend("agg")
    logging.disable(logging.WARNING)
    names = [name for name in CALLS if any(part in name for part in sys.argv[1:] or [""])]
    lines = {name: [] for name in names}
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for n, n_times in [(400, 6), *SIZES]:  # the first warms up
            scope = inputs(n, n_times)
            for name in names:
                fits = n <= min(CALLS[name][1:], default=n)
                lines[name].append(measure(name, scope) if fits else "–")
                print(n, n_times, name, lines[name][-1], file=sys.stderr)
    print("| seconds / MB |", " | ".join(f"{n:,} × {n_times}" for n, n_times in SIZES), "|")
    print("| --- |" + " ---: |" * len(SIZES))
    for name, cells in lines.items():
        print(f"| `{name}` |", " | ".join(cells[1:]), "|")
