"""Threads for `nogil` kernels, with a progress bar and a prompt response to Ctrl-C.

numba's own `parallel=True` can abort the process after a fork or under dask's threads.
"""

import copy
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np
from joblib import cpu_count
from tqdm import tqdm

from . import _logging

T = TypeVar("T")
R = TypeVar("R")

_SECONDS_BEFORE_BAR = 2.0


def spans(n: int, size: int) -> list[slice]:
    """Cut ``range(n)`` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def blocks(values: np.ndarray) -> list[slice]:
    """Cut the rows of a matrix into parts whose temporaries stay in cache."""
    return spans(len(values), 2**15 // max(values.shape[1], 1) + 1)


_cores = cache(cpu_count)  # it reads files under /sys


class Progress:
    """A progress bar that appears only once the work has proved long."""

    def __init__(self, description: str, total: int | None = None) -> None:
        self._description, self._total = description, total
        self._due = time.monotonic() + _SECONDS_BEFORE_BAR
        self._bar: Any = None

    def reach(self, done: int) -> None:
        """Report that `done` steps are finished."""
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif time.monotonic() >= self._due and not _logging.is_silenced():
            # tqdm's own `delay` would start its monitor thread for every short call too.
            self._bar = tqdm(desc=self._description, total=self._total, initial=done, leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


class Workers:
    """The calling thread and ``n_jobs - 1`` helpers, kept for the length of one public call."""

    def __init__(self, n_jobs: int | None = None) -> None:
        n_jobs = -1 if n_jobs is None else n_jobs
        if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
            raise ValueError(
                f"n_jobs must be a number of threads, or None or -1 for all cores, not {n_jobs!r}."
            )
        self.count = int(n_jobs) if n_jobs > 0 else max(_cores() + 1 + int(n_jobs), 1)
        self._pool = ThreadPoolExecutor(max(self.count - 1, 1), thread_name_prefix="tempoclust")
        self._failed, self._nested = threading.Event(), False

    def serial(self) -> "Workers":
        """Return workers for use inside a task: no threads and no bar, but stopped with these."""
        inner = copy.copy(self)
        inner.count, inner._nested = 1, True
        return inner

    def check(self) -> None:
        """End a long task, once another has failed or was interrupted."""
        if self._failed.is_set():
            raise CancelledError

    def map(self, task: Callable[[T], R], items: Sequence[T], description: str) -> list[R]:
        """Run `task` on every item, and return the results in order.

        Ctrl-C waits for the tasks under way, so each should be short or call `check` often.
        """
        results: list[Any] = [None] * len(items)
        tickets = itertools.count()

        def work(progress: Progress | None) -> None:
            try:
                while (index := next(tickets)) < len(items):
                    self.check()
                    results[index] = task(items[index])
                    if progress is not None:
                        progress.reach(index + 1)
            except CancelledError:
                if self._nested:
                    raise
            except BaseException:
                self._failed.set()
                raise

        if self._nested:
            work(None)
            return results
        helpers = [self._pool.submit(work, None) for _ in range(min(self.count, len(items)) - 1)]
        with Progress(description, len(items)) as progress:
            work(progress)
        for helper in helpers:
            # A helper that has not woken yet has nothing left to do.
            if not helper.cancel():
                helper.result()
        return results

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._failed.set()  # Ctrl-C may have come while waiting for a helper
        self._pool.shutdown()
