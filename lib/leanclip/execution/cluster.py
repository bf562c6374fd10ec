"""Running tasks on a Dask cluster."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar

from leanclip.errors import LeanclipError

T = TypeVar("T")
Item = TypeVar("Item")
Shared = TypeVar("Shared")
_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send `spread`'s tasks to the Dask scheduler at `address`, or in that file. Dask's configuration has the keys."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise LeanclipError('--scheduler needs Dask. In the checkout: pip install ".[dask]"') from None
    # A client that failed must be closed too: left to the garbage collector, it can deadlock the next one.
    client = Client.__new__(Client)
    try:
        found = json.loads(Path(address).read_bytes())["address"] if address.endswith(".json") else address
        Client.__init__(client, found, timeout=10, set_as_default=False)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:  # the last two: TLS on one side only
        with suppress(AttributeError):  # it never started
            client.close()
        raise LeanclipError(
            f"No Dask scheduler answers at {address}: {error}\nOne that uses TLS needs its key in Dask's configuration."
        ) from None
    token = _client.set(client)
    try:
        yield
    finally:
        _client.reset(token)
        client.close()


def on_cluster() -> bool:
    return _client.get() is not None


def on_workers(function: Callable[[Shared, Item], T], shared: Shared, items: Iterable[Item]) -> Iterator[T]:
    """Yield `function(shared, item)` for each item, in order."""
    import dask

    # Data in the graph, unlike scattered data, outlives the worker that held it.
    warnings.filterwarnings("ignore", "Sending large graph")
    client = _client.get()
    data = client.compute(dask.delayed(shared, traverse=False, pure=False))
    # Left to itself, Dask queues every task on the worker that holds the data. An idle worker can still take one.
    futures = [
        client.submit(function, data, item, pure=False, workers=worker, allow_other_workers=bool(worker))
        for item, worker in zip(items, cycle(client.nthreads() or [None]))
    ]
    yield from (future.result() for future in futures)
