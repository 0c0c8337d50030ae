"""The one parallel map: over the local cores, or over a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from unsmear.core.errors import InputError, require_extra

Item = TypeVar("Item")
Result = TypeVar("Result")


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


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Send every `parallel_map` in the block to the Dask scheduler at this address; None keeps it local."""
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
