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


def give(pair, field, *values):
    array = np.array(values)
    setattr(pair, field, array)
    return weakref.ref(array)


def test_an_array_goes_when_no_field_or_reader_shows_it():
    pair = local(Pair())
    old = give(pair, "first", 1, 2)
    shown, new = pair.first, give(pair, "first", 3)
    assert (list(shown), old() is None) == ([1, 2], False)
    del shown
    assert (old() is None, new() is None) == (True, False)
    pair.first = EMPTY
    assert new() is None


def test_one_that_has_moved_to_another_field_stays():
    pair = local(Pair())
    moved, replaced = give(pair, "first", 1, 2, 3), give(pair, "second", 4)
    swap(pair)
    give(pair, "first", 5)
    for _ in range(3):
        pair.second = pair.second[: len(pair.second)]
    pair.second = pair.second[1:]
    assert (list(pair.second), moved() is None, replaced() is None) == ([2, 3], False, True)


@struct
class Pairs:
    items: Span[Pair] = EMPTY


def test_so_do_the_spans_within_a_spans_items():
    array = np.arange(3)
    pairs, inner = local(Pairs([Pair(array)])), weakref.ref(array)
    del array
    assert (inner() is None, list(pairs.items[0].first)) == (False, [0, 1, 2])
    pairs.items = EMPTY
    assert inner() is None
