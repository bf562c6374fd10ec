"""Running tasks on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from leanclip.errors import LeanclipError

T = TypeVar("T")
Item = TypeVar("Item")
Shared = TypeVar("Shared")
_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send `spread`'s tasks to the Dask scheduler at `address`."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise LeanclipError('--scheduler needs Dask. In the checkout: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LeanclipError(f"No Dask scheduler answers at {address}: {error}") from None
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
    data = _client.get().compute(dask.delayed(shared, traverse=False, pure=False))
    futures = [_client.get().submit(function, data, item, pure=False) for item in items]
    yield from (future.result() for future in futures)
