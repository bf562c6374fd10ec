from contextvars import ContextVar
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from leanclip.execution.batching import batched, side_by_side


def doubling():
    """A batched function, and the batches that it has been given."""
    seen = []
    return batched(lambda items: seen.append(items) or [2 * item for item in items]), seen


@given(st.lists(st.lists(st.integers(), max_size=4), max_size=9), st.integers(1, 10))
def test_each_call_gets_its_own_answers_however_often_it_asks(work, at_once):
    double, seen = doubling()
    calls = [partial(lambda items: [double(item) for item in items], items) for items in work]
    assert list(side_by_side(calls, at_once)) == [[2 * item for item in items] for items in work]
    rounds = [max(map(len, work[start : start + at_once])) for start in range(0, len(work), at_once)]
    assert len(seen) == sum(rounds)


@pytest.mark.parametrize(("at_once", "batches"), [(6, [[0, 1, 2, 3, 4, 5]]), (4, [[0, 1, 3, 4], [2, 5]])])
def test_calls_within_calls_meet_as_far_as_there_is_room(at_once, batches):
    double, seen = doubling()

    def fold(first):
        return list(side_by_side([partial(double, first + number) for number in range(3)]))

    assert list(side_by_side([partial(fold, 0), partial(fold, 3)], at_once)) == [[0, 2, 4], [6, 8, 10]]
    assert seen == batches


def test_each_call_has_its_own_context_and_leaves_it_on_an_error():
    (double, _), variable, left = doubling(), ContextVar("variable"), []

    def call(number):
        assert variable.get() == "outside"
        variable.set(number)
        try:
            return double(1 / double(number))
        finally:
            left.append(variable.get())

    variable.set("outside")
    with pytest.raises(ZeroDivisionError):
        list(side_by_side([partial(call, number) for number in (1, 0, 2)]))
    assert sorted(left) == [0, 1, 2] and variable.get() == "outside"
