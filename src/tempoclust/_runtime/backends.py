"""Independent tasks, on our threads or on the back end that joblib is configured with."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend

from .parallel import Progress, Workers, spans

R = TypeVar("R")


def run_anywhere(
    task: Callable[[Any, Workers], R], items: Sequence[Any], workers: Workers, description: str
) -> list[R]:
    """Run a task, which must pickle, on every item. The results are the same wherever it runs."""
    backend = get_active_backend(prefer="threads")[0]
    if getattr(backend, "uses_threads", False):
        serial = workers.serial()
        return workers.map(lambda item: task(item, serial), items, description)
    # n_jobs bounds the processes on this machine. A cluster has the size that it was given.
    n_jobs = workers.count if isinstance(backend, LokyBackend | MultiprocessingBackend) else -1
    streams = backend.supports_return_generator
    parallel = Parallel(n_jobs, batch_size=1, return_as="generator" if streams else "list")
    # The data travels inside the function. As an argument, dask would park it on one worker, and
    # lose it with that worker.
    job = delayed(partial(_elsewhere, task))
    results: list[R] = []
    size = len(items) // (4 * effective_n_jobs(n_jobs)) + 1
    with Progress(description, len(items)) as progress:
        for part in parallel(job(items[part]) for part in spans(len(items), size)):
            results += part
            progress.reach(len(results))
    return results


def _elsewhere(task: Callable[[Any, Workers], R], items: Sequence[Any]) -> list[R]:
    with Workers(1) as workers:
        return [task(item, workers.serial()) for item in items]
