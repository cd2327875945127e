"""How many threads a call may use, and keeping BLAS from adding its own."""

import os
import sys
import threading
from functools import cache
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from .settings import require_n_jobs, settings

_cores = cache(cpu_count)  # it reads files under /sys


def _scanpy_n_jobs() -> int | None:
    """Return scanpy's setting, unless it is the default of 1: nothing shows if a user set that."""
    scanpy = sys.modules.get("scanpy")
    return None if scanpy is None or scanpy.settings.n_jobs == 1 else scanpy.settings.n_jobs


def thread_count(n_jobs: int | None) -> int:
    """Return the threads to use. Negative numbers count back from all cores, as in joblib."""
    require_n_jobs(n_jobs)
    wanted = int(n_jobs or settings.n_jobs or _scanpy_n_jobs() or -1)
    return wanted if wanted > 0 else max(_cores() + 1 + wanted, 1)


@cache
def _libraries(user_api: str) -> Any:
    """Find the loaded libraries of one kind, once: that takes longer than a small call."""
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)

    return ThreadpoolController().select(user_api=user_api)


def limit_to_one_thread(user_api: str) -> Any:
    """Limit the "blas" or "openmp" libraries. As a context manager, the result undoes that."""
    return _libraries(user_api).limit(limits=1)


class _SerialBlas:
    """Holds BLAS to one thread for as long as any call of ours runs, on any thread.

    Our own threads share out the work. Those of BLAS would pass `n_jobs`, and spin while they wait.
    """

    def __init__(self) -> None:
        self._n_calls = 0
        self._limit: Any = None
        self._new_lock()
        if hasattr(os, "register_at_fork"):  # a child may inherit a lock that is held
            os.register_at_fork(after_in_child=self._new_lock)

    def _new_lock(self) -> None:
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            if self._n_calls == 0:
                self._limit = limit_to_one_thread("blas")
            self._n_calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_calls -= 1
            if self._n_calls == 0:
                self._limit.restore_original_limits()


serial_blas = _SerialBlas()
