"""Parallel maps: over the local cores or a Dask cluster, and over threads for short tasks."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from unsmear.common.errors import InputError, require_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4  # more would only wait for the interpreter's lock


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function(item)` in order. Each item carries its own seed, so the place does not matter."""
    import joblib

    tasks = list(items)
    if len(tasks) < 2:
        return map(function, tasks)
    run = joblib.Parallel(n_jobs=-1, return_as="generator", batch_size=1)
    return iter(run(joblib.delayed(_in_worker)(function, task) for task in tasks))


def _in_worker(function: Callable[[Item], Result], item: Item) -> Result:
    # joblib and Dask give BLAS one thread, but not JAX, whose rounding depends on how many it has.
    os.environ.setdefault("PJRT_NPROC", "1")
    return function(item)


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """For NumPy tasks of milliseconds, which would end before a process had started."""
    if len(items) < 3:
        return list(map(function, items))
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    # BLAS's own threads gain nothing on small matrices, and spin while they wait.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(_thread_count()) as pool:
        return list(pool.map(function, items))


def read_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[tuple[Item, Result]]:
    """Each item with its result, in order. Threads work on the next few while the caller uses this one."""
    from concurrent.futures import Future, ThreadPoolExecutor

    threads = _thread_count()
    begun: deque[tuple[Item, Future[Result]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            begun.append((item, pool.submit(function, item)))
            if len(begun) > threads:
                first, future = begun.popleft()
                yield first, future.result()
        yield from ((item, future.result()) for item, future in begun)


def _thread_count() -> int:
    return min(_MOST_THREADS, os.cpu_count() or 1)


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Send the parallel work of a `with` block to the Dask scheduler at this address; None keeps it local."""
    if scheduler is None:
        yield
        return
    require_extra("cluster")
    import joblib
    from distributed import Client

    try:
        client = Client(scheduler, timeout="10s")
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}. Check --scheduler.") from error
    with client, joblib.parallel_config(backend="dask"):
        yield
