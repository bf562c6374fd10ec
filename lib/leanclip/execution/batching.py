"""Calls that run side by side, so that the work which they all come to is done for them at once.

Each call runs in turn until it needs a `@batched` function, which then serves everyone who waits for it. The calls
are greenlets, of which one runs at a time and in a fixed order, so nothing depends on timing or needs a lock.
"""

from collections.abc import Callable, Iterator, Sequence
from contextvars import copy_context
from typing import Any, TypeVar

from greenlet import getcurrent, greenlet

T = TypeVar("T")
Item = TypeVar("Item")
Request = tuple[Callable[[list[Any]], list[Any]], object]  # a batched function, and one item for it
AT_ONCE = 64  # where nobody has worked out how many fit in memory


class _Call(greenlet):
    def __init__(self, call: Callable[[], object], room: int) -> None:
        super().__init__(call)
        self.gr_context, self.room = copy_context(), room  # how many calls of its own it may have side by side


def _answers(requests: list[Request]) -> list[Any]:
    """A call passes its own calls' requests up, so that the permutations of all the folds meet."""
    if isinstance(call := getcurrent(), _Call) and call.parent is not None:
        return list(call.parent.switch(requests))
    functions = dict.fromkeys(function for function, _ in requests)
    found = {one: iter(one([item for function, item in requests if function is one])) for one in functions}
    return [next(found[function]) for function, _ in requests]


def batched(function: Callable[[list[Item]], list[T]]) -> Callable[[Item], T]:
    """Turn a function of many items into a function of one, whose callers are served together."""
    return lambda item: _answers([(function, item)])[0]


def _together(calls: list[_Call]) -> list[Any]:
    try:
        latest = {call: call.switch() for call in calls}  # its requests, or in the end its result
        while waiting := [call for call in calls if not call.dead]:
            answers = iter(_answers([request for call in waiting for request in latest[call]]))
            for call in waiting:
                latest[call] = call.switch([next(answers) for _ in latest[call]])
        return list(latest.values())
    finally:
        for call in calls:  # after an error, the others leave their `with` blocks
            call.throw()


def side_by_side(calls: Sequence[Callable[[], T]], at_once: int | None = None) -> Iterator[T]:
    """Yield each call's result, in order. Calls within calls count towards the outermost `at_once`."""
    room = getattr(getcurrent(), "room", at_once or AT_ONCE)
    for start in range(0, len(calls), room):
        some = calls[start : start + room]
        yield from _together([_Call(call, room // len(some)) for call in some])
