"""Where work runs: threads, worker processes or a cluster.

Results must not depend on the number of workers, and a threaded BLAS sums in an order that does.
So BLAS always gets one thread, and parallel work is cut into pieces that are fixed by the data alone.
"""

import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from leanclip.execution.cluster import on_cluster, on_workers
from leanclip.startup import collect_rarely

T = TypeVar("T")
Item = TypeVar("Item")
Shared = TypeVar("Shared")
MOST_THREADS = 4  # with more, waiting for the GIL costs more than starting processes does
_cores: ContextVar[int | None] = ContextVar("cores", default=None)


@cache
def _machine_cores() -> int:
    from joblib import cpu_count

    # joblib knows a container's quota. A scheduler, or joblib in its workers, says how many of the cores are ours.
    stated = (os.environ.get(name, "") for name in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"))
    return max(1, min([int(cpu_count()), *(int(value) for value in stated if value.isdigit())]))


def cores() -> int:
    """How many cores the caller may use."""
    return _cores.get() or _machine_cores()


@cache
def _libraries(n_modules: int) -> ThreadpoolController:
    """Finding the loaded BLAS libraries takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def limit(n_cores: int | None = None) -> Iterator[None]:
    """Give BLAS one thread and this package's own parallel loops `n_cores` (None: unchanged)."""
    import scipy.linalg  # noqa: F401  (SciPy has its own BLAS, which must be loaded to be limited)

    token = _cores.set(n_cores or _cores.get())
    try:
        with _libraries(len(sys.modules)).limit(limits=1, user_api="blas"):
            yield
    finally:
        _cores.reset(token)


def threaded(function: Callable[[Item], T], items: Iterable[Item]) -> list[T]:
    """Map over threads, in order. For work that releases the GIL."""
    items = list(items)
    with limit():
        if cores() == 1 or len(items) == 1:
            return [function(item) for item in items]
        with ThreadPoolExecutor(cores(), initializer=_cores.set, initargs=(1,)) as pool:
            return list(pool.map(function, items))


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """float32 that starts on a cache line, so that no vector load straddles two."""
    spare = np.zeros(np.prod(shape) + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][: np.prod(shape)].reshape(shape)


def _task(function: Callable[[Shared, Item], T], shared: Shared, item: Item, n_cores: int) -> T:
    with limit(n_cores):
        return function(shared, item)


def _start_worker(parent: int) -> None:
    collect_rarely()

    def watch() -> None:  # workers of a killed run would otherwise go on for minutes, holding its cores and memory
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def spread(
    function: Callable[[Shared, Item], T],
    shared: Shared,
    items: Iterable[Item],
    most: int | None = None,
    frees_gil: bool = False,
) -> Iterator[T]:
    """Yield `function(shared, item)` for each item, in order, from threads, worker processes or the cluster."""
    from joblib import Parallel, delayed, parallel_config

    items = list(items)
    if on_cluster():
        yield from on_workers(partial(_task, function, n_cores=1), shared, items)
    elif (n_jobs := min(cores(), len(items), most or cores())) <= 1:
        yield from (_task(function, shared, item, cores()) for item in items)
    elif frees_gil and n_jobs == cores() <= MOST_THREADS:
        together = len(items) - (len(items) % n_jobs == 1)  # a last one that would run alone gets all the cores
        with limit():
            tasks = (delayed(_task)(function, shared, item, 1) for item in items[:together])
            yield from Parallel(n_jobs, "threading", return_as="generator")(tasks)
        yield from (_task(function, shared, item, n_jobs) for item in items[together:])
    else:
        # loky replaces a worker that has grown, as one does on importing TensorFlow. No task is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        with parallel_config(
            "loky", inner_max_num_threads=cores() // n_jobs, initializer=_start_worker, initargs=(os.getpid(),)
        ):
            tasks = (delayed(_task)(function, shared, item, cores() // n_jobs) for item in items)
            results = Parallel(n_jobs, return_as="generator", batch_size=1)(tasks)
        yield from results
