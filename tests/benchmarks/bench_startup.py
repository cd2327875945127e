import os
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median
from tempfile import TemporaryDirectory

from timing import in_new_process, report

EXAMPLE = """
import time, matplotlib, tempoclust as tc
matplotlib.use("agg")
from numba.core import event
with event.install_timer("numba:compiler_lock", print):
    adata = tc.datasets.simulate(3000, n_clusters=6, n_replicates=3, noise=0.8, scattered=0.4)
    tc.pp.dynamic(adata, subset=True), tc.tl.modules(adata)
    tc.pl.heatmap(adata, "modules", show=False)
    adata = tc.datasets.toy()
    tc.tl.pam(adata, 3, metric="slope"), tc.tl.pam(adata, 3, metric="frechet")
"""
INTERRUPTED = """
import os, signal, threading, time, tempoclust as tc
def call(a): tc.tl.{call}
call(tc.datasets.simulate(2000))
adata = tc.datasets.simulate({n}, times=40, scattered=0.9)
threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
start = time.perf_counter()
try:
    while True: call(adata)
except KeyboardInterrupt:
    print(time.perf_counter() - start - 1.5)
"""


def bench_first_minute():
    code = "import time; t = time.perf_counter(); import {}; print(time.perf_counter() - t)"
    ours, theirs = (
        median(float(in_new_process(code.format(name))[0][0]) for _ in range(3))
        for name in ("tempoclust", "anndata")
    )
    report("import", ours, "anndata", theirs, 1 / 1.4, "submodules load on first use")
    with TemporaryDirectory() as cache:
        for state in ("with an empty numba cache", "in a later process"):
            (elapsed,), _ = in_new_process(EXAMPLE, os.environ | {"NUMBA_CACHE_DIR": cache})
            report(f"compiling for the README's examples, {state}", float(elapsed))


def bench_interrupt():
    waits = {}
    for call, n in [
        ("pam(a, 8, metric='dtw')", 15_000),
        ("neighbors(a)", 100_000),
        ("hierarchical(a, 8)", 100_000),
        ("kmeans(a, 30)", 300_000),
        ("consensus(a)", 100_000),
        ("tight(a, 9)", 100_000),
        ("modules(a)", 300_000),
        ("fuzzy(a, 30)", 100_000),
        ("distance(a, 'frechet')", 15_000),
        ("senators(a, 2000, metric='dtw')", 300_000),
        ("spline_clusters(a, 8)", 100_000),
        ("choose_k(a, method='pam')", 100_000),
        ("penalized_kmeans(a, 30)", 300_000),
    ]:
        key = call.split("(")[0]
        waits[key] = float(in_new_process(INTERRUPTED.format(call=call, n=n))[0][0])
    slowest = max(waits, key=waits.get)
    report(f"the longest wait after Ctrl-C, of {len(waits)} tools", waits[slowest], note=slowest)


ON_ONE_THREAD = """
import time, tempoclust as tc
adata = tc.datasets.simulate(20_000, n_clusters=8, scattered=0.3)
tc.tl.modules(adata[:500].copy(), n_jobs=1)
time.sleep(max({start} - time.time(), 0))
tc.tl.modules(adata, n_jobs=1)
print(time.time() - {start})
"""


def bench_at_once():
    def slowest(count):
        code = ON_ONE_THREAD.format(start=time.time() + 15)  # once all have loaded
        with ThreadPoolExecutor(count) as pool:
            return max(float(lines[0]) for lines, _ in pool.map(in_new_process, [code] * count))

    report(
        "four processes of `modules(n_jobs=1)` at once", slowest(4), "one alone", slowest(1), 1 / 3
    )
