import os
from tempfile import TemporaryDirectory

from timing import in_new_process, report

FIRST_CALLS = """
import time, tempoclust as tc
adata = tc.datasets.toy()
start = time.perf_counter()
tc.tl.pam(adata, 3, metric="slope"), tc.tl.pam(adata, 3, metric="frechet")
print(time.perf_counter() - start)
"""


def bench_first_call():
    with TemporaryDirectory() as cache:
        for state in ("with an empty numba cache", "in a later process"):
            (elapsed,), _ = in_new_process(FIRST_CALLS, os.environ | {"NUMBA_CACHE_DIR": cache})
            report(f"first slope and Fréchet PAM on the toy data, {state}", float(elapsed))
