"""The one way to fit many times: folds, search draws, permutations and the final refit all go through `fit_many`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from time import perf_counter
from typing import Any, Generic, Protocol, Self, TypeVar, cast

import numpy as np
from rich.progress import Progress

from leanclip.execution import parallel
from leanclip.execution.batching import side_by_side
from leanclip.execution.cluster import on_cluster
from leanclip.execution.fingerprints import fingerprint
from leanclip.execution.sharing import shared, sharing
from leanclip.execution.store import Record, Store


class Rows(Protocol):
    def __len__(self) -> int: ...

    def take(self, rows: np.ndarray) -> Self: ...


Data = TypeVar("Data", bound=Rows)
Labels = TypeVar("Labels", bound=Rows)
Result = TypeVar("Result")


class Labellings(tuple[Rows, ...]):
    """Labellings of the same rows. A fit of these goes to the estimator's `fit_each`, which gives a model for each."""

    def take(self, rows: np.ndarray) -> "Labellings":
        return Labellings(labels.take(rows) for labels in self)


class Estimator(Protocol):
    def fit(self, data: Any, labels: Any, peek: Any = None) -> object:
        """Return what was fitted, and leave the estimator as it is."""

    def reads(self, data: Any) -> object:
        """The part of `data` on which a fit depends."""


@dataclass(frozen=True)
class Fold(Generic[Data, Labels]):
    """What a fit was trained on, and the other rows."""

    train: Data
    y_train: Labels
    test: Data
    y_test: Labels
    seconds: float  # that the fit took


@dataclass(frozen=True)
class Fit(Generic[Result]):
    """Train `estimator` on `rows`, and keep only `measure(fitted, fold)`, which runs where the fit did."""

    estimator: Estimator
    rows: np.ndarray
    labels: Rows  # of all the rows
    measure: Callable[[Any, Fold], Result]
    peek: bool = False  # show the estimator the other rows too, as the first paper's protocol does
    lane: int = field(default=0, compare=False)  # fits in different lanes share no work, and can run at the same time


@dataclass(frozen=True)
class Session:
    """Inside `with in_session(...):`, fits resume from `store` and show their progress. Results must be records."""

    store: Store
    progress: Progress
    at_once: int | None = None  # the most tasks that memory allows


_session: ContextVar[Session | None] = ContextVar("session", default=None)


@contextmanager
def in_session(session: Session | None) -> Iterator[None]:
    token = _session.set(session)
    try:
        yield
    finally:
        _session.reset(token)


@shared
def _divide(data: Data, rows: np.ndarray) -> tuple[Data, Data, np.ndarray]:
    others = np.setdiff1d(np.arange(len(data)), rows, assume_unique=True)
    return data.take(rows) if len(others) else data, data.take(others), others


def _run(data: Rows, fits: list[Fit[Result]], deliver: Callable[[Result], None]) -> None:
    """Fits of the same rows, which share their work. Fits that these start, as a search does, are not stored."""
    with in_session(None), sharing(), parallel.limit():
        rows, labels = fits[0].rows, None
        train, test, others = _divide(data, rows)
        for fit in fits:
            if fit.labels is not labels:
                labels = fit.labels
                y_train, y_test = labels.take(rows), labels.take(others)
            start = perf_counter()
            if isinstance(y_train, Labellings):
                fitted = cast(Any, fit.estimator).fit_each(train, y_train)
            else:
                fitted = fit.estimator.fit(train, y_train, (test, y_test) if fit.peek else None)
            deliver(fit.measure(fitted, Fold(train, y_train, test, y_test, perf_counter() - start)))


def _run_in_worker(data: Rows, fits: list[Fit[Result]]) -> list[Result]:
    results: list[Result] = []
    _run(data, fits, results.append)
    return results


def _tasks(fits: dict[str, Fit[Result]]) -> list[dict[str, Fit[Result]]]:
    tasks: dict[tuple[bytes, int], dict[str, Fit[Result]]] = {}
    for key, fit in fits.items():
        tasks.setdefault((fit.rows.tobytes(), fit.lane), {})[key] = fit
    return list(tasks.values())


def fit_many(data: Rows, fits: Sequence[Fit[Result]], title: str = "Fitting", spread: bool = True) -> list[Result]:
    """Each fit's result, in order.

    Fits of the same rows and lane form a task. Tasks go to the cores or the cluster, unless they are
    too small to `spread`. A lone task runs here, so that its own search can use all the workers. Networks on a GPU
    train here too, side by side.
    """
    session, keys = _session.get(), [str(number) for number in range(len(fits))]
    done: dict[str, Result] = {}
    if session:
        with sharing():
            keys = [fingerprint(fit, fit.estimator.reads(data)) for fit in fits]
        done = {key: cast(Result, record) for key in keys if (record := session.store.get(key))}
    left = {key: fit for key, fit in zip(keys, fits, strict=True) if key not in done}
    networks = {k: fit for k, fit in left.items() if getattr(fit.estimator, "on_device", False) and not on_cluster()}
    stacked, tasks = _tasks(networks), _tasks({k: left[k] for k in left if k not in networks})
    waiting = (key for task in (*stacked, *tasks) for key in task)
    bar = session.progress.add_task(title, total=len(set(keys)), completed=len(done)) if session and left else None

    def deliver(result: Result) -> None:
        done[key := next(waiting)] = result
        if session and bar is not None:
            session.store.put(key, cast(Record, result))
            session.progress.advance(bar)

    with parallel.limit():
        calls = [partial(_run_in_worker, data, list(task.values())) for task in stacked]
        for result in chain.from_iterable(side_by_side(calls, session.at_once if session else None)):
            deliver(result)
    batches = [list(task.values()) for task in tasks]
    at_once = min(parallel.cores(), (session and session.at_once) or parallel.cores())
    if spread and len(tasks) > 1 and (at_once > 1 or on_cluster()):
        in_threads = all(getattr(fit.estimator, "frees_gil", False) for fit in fits)
        for results in parallel.spread(_run_in_worker, data, batches, at_once, in_threads):
            for result in results:
                deliver(result)
    else:
        for batch in batches:
            _run(data, batch, deliver)
    return [done[key] for key in keys]
