"""Threads for `nogil` kernels, with a progress bar and a prompt response to Ctrl-C.

numba's own `parallel=True` can abort the process after a fork or under dask's threads.
"""

import copy
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Self, TypeVar

import numpy as np
from tqdm import tqdm

from . import log
from .threads import limit_to_one_thread, serial_blas, thread_count

T = TypeVar("T")
R = TypeVar("R")

_SECONDS_BEFORE_BAR = 2.0


def spans(n: int, size: int) -> list[slice]:
    """Cut ``range(n)`` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def blocks(values: np.ndarray) -> list[slice]:
    """Cut the rows of a matrix into parts whose temporaries stay in cache."""
    return spans(len(values), 2**15 // max(values.shape[1], 1) + 1)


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
        elif time.monotonic() >= self._due and not log.is_silenced():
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
        self.count = thread_count(n_jobs)
        # Some builds of BLAS keep a limit for each thread.
        self._pool = ThreadPoolExecutor(
            max(self.count - 1, 1), "tempoclust", limit_to_one_thread, ("blas",)
        )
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
        serial_blas.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._failed.set()  # Ctrl-C may have come while waiting for a helper
            self._pool.shutdown()
        finally:
            serial_blas.__exit__()
