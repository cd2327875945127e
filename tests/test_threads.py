"""n_jobs bounds every thread, and joblib's back ends give the same results."""

import threading
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import joblib
import numpy as np
import pytest
import scanpy as sc
from helpers import assert_same, contents
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_info, threadpool_limits

import tempoclust as tc
from tempoclust._runtime.threads import thread_count

QUICK = {"n_resamples": 8, "n_references": 0}


def library_threads(*kinds):
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] in kinds}


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_libraries_add_no_threads_and_get_their_own_back(n_jobs):
    threads, inside = set(), set()

    class Spy(KMeans):
        def fit_predict(self, x):
            threads.add(threading.get_ident())
            inside.update(library_threads("blas", "openmp"))
            return super().fit_predict(x)

    with threadpool_limits(2):
        before = library_threads("blas", "openmp")
        tc.tl.consensus(tc.datasets.toy(), [2], method=Spy(n_init=1), n_jobs=n_jobs, **QUICK)
        assert library_threads("blas", "openmp") == before
    assert inside == {1}
    assert len(threads) <= n_jobs


def test_calls_that_overlap_or_fail_give_blas_back():
    def work(k):
        return tc.tl.kmeans(tc.datasets.toy(), k, copy=True)

    with threadpool_limits(2), ThreadPoolExecutor(3) as pool:
        before = library_threads("blas")
        errors = [pool.submit(work, k) for k in (3, 999, 4, 5, 999, 6)]
        assert sum(future.exception() is not None for future in errors) == 2
        assert library_threads("blas") == before


def test_dask_computes_on_no_more_threads():
    cells, threads = tc.datasets.toy().T.copy(), set()

    def spy(block):
        threads.add(threading.get_ident())
        return block

    cells.X = da.from_array(cells.X, chunks=(1, -1)).map_blocks(spy, meta=np.empty((0, 0)))
    threads.clear()
    tc.pp.aggregate(cells, "time", n_jobs=1)
    assert len(threads) == 1


def test_the_argument_then_our_setting_then_scanpys(monkeypatch):
    assert thread_count(None) == joblib.cpu_count()
    monkeypatch.setattr(sc.settings, "_n_jobs", 7)  # its property cannot be patched
    assert thread_count(None) == 7
    monkeypatch.setattr(tc.settings, "n_jobs", 1)
    assert (thread_count(None), thread_count(5)) == (1, 5)
    with pytest.raises(ValueError, match="n_jobs"):
        tc.settings.n_jobs = 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading", "sequential"])
def test_joblibs_back_ends_agree(backend):
    def run():
        adata = tc.datasets.toy()
        tc.tl.consensus(adata, [2, 3], n_resamples=8, n_references=5, n_jobs=2)
        tc.tl.tight(adata, 1, k_start=4, n_jobs=2)
        return contents(adata)

    expected = run()
    with joblib.parallel_config(backend=backend):
        assert_same(run(), expected)
