"""A struct keeps alive just the arrays that its spans point into."""

import weakref

import numpy as np

from warband.ecs import EMPTY, Mut, Span, local, native, struct


@struct
class Pair:
    first: Span[int] = EMPTY
    second: Span[int] = EMPTY


@native
def swap(pair: Mut[Pair]) -> None:
    pair.first, pair.second = pair.second, pair.first


def assign_array(pair, field, *values):
    array = np.array(values)
    setattr(pair, field, array)
    return weakref.ref(array)


def test_an_array_is_released_when_no_field_or_span_refers_to_it():
    pair = local(Pair())
    old = assign_array(pair, "first", 1, 2)
    span = pair.first
    new = assign_array(pair, "first", 3)
    assert (list(span), old() is None) == ([1, 2], False)
    del span
    assert (old() is None, new() is None) == (True, False)
    pair.first = EMPTY
    assert new() is None


def test_an_array_that_has_moved_to_another_field_is_kept():
    pair = local(Pair())
    moved = assign_array(pair, "first", 1, 2, 3)
    replaced = assign_array(pair, "second", 4)
    swap(pair)
    assign_array(pair, "first", 5)
    for _ in range(3):
        pair.second = pair.second[: len(pair.second)]
    pair.second = pair.second[1:]
    assert (list(pair.second), moved() is None, replaced() is None) == ([2, 3], False, True)


@struct
class Pairs:
    items: Span[Pair] = EMPTY


def test_spans_within_a_spans_items_keep_their_arrays_alive():
    array = np.arange(3)
    pairs = local(Pairs([Pair(array)]))
    inner = weakref.ref(array)
    del array
    assert (inner() is None, list(pairs.items[0].first)) == (False, [0, 1, 2])
    pairs.items = EMPTY
    assert inner() is None
