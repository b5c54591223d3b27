"""Structs and containers, as Python and compiled code share them."""

import _thread
import enum
import gc
import operator
import signal
import tracemalloc

import numpy as np
import pytest

from warband.errors import DefinitionError, KernelError, UsageError
from warband.kernel import EMPTY, Array, Buffer, Mut, Point, Span, Vec3, dtype_of, f32, i16, local, native, struct, u8
from warband.kernel.entry_points import RowLoop
from warband.kernel.fingerprint import Fingerprinter


class Colour(enum.StrEnum):
    RED = "red"
    BLUE = "blue"


@struct
class Inner:
    flag: bool = False
    weight: float = 0.5


@struct
class Mixed:
    small: u8 = 1
    place: Point = Point(1, 2, 3)
    colour: Colour = Colour.BLUE
    counts: Array[i16, 3] = (4, 5, 6)
    inner: Inner = Inner()
    offset: Vec3 = Vec3(7, 8, 9)


@struct
class Store:
    table: Span[f32] = EMPTY
    items: Buffer[Inner] = EMPTY


def test_a_struct_is_laid_out_as_c_would():
    inner = np.dtype([("flag", "?"), ("weight", "f8")], align=True)
    fields = [("small", "u1"), ("place", "f8", 3), ("colour", "u1"), ("counts", "i2", 3), ("inner", inner)]
    assert dtype_of(Mixed) == np.dtype([*fields, ("offset", "f4", 3)], align=True)


@native
def changed(mixed: Mut[Mixed]) -> Mixed:
    mixed.small += 255
    mixed.place += mixed.offset
    mixed.colour = Colour.RED
    mixed.counts[2] = -mixed.counts[0]
    mixed.inner.flag = True
    return mixed


def test_compiled_code_and_an_accessor_see_the_same_fields():
    mixed = local(Mixed())
    expected = Mixed(0, Point(8, 10, 12), Colour.RED, [4, 5, -4], Inner(True))
    assert changed(mixed) == expected
    assert mixed == expected


def test_instances_share_no_default():
    Mixed().inner.weight = 9
    assert Mixed().inner.weight == 0.5


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("small", 256, "0 to 255"),
        ("small", 1.5, "whole number"),
        ("place", (1, 2), "three numbers"),
        ("colour", "bleu", "Did you mean 'blue'"),
        ("counts", (1, 2), "3 items"),
        ("inner", Inner(flag=3), "Mixed.inner.flag"),
        ("smal", 1, "Did you mean 'small'"),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(field, value, message):
    mixed = local(Mixed())
    with pytest.raises(UsageError, match=message):
        setattr(mixed, field, value)
    assert mixed == Mixed()


@pytest.mark.parametrize(
    ("annotation", "default", "message"),
    [
        (str, "", "no fixed layout"),
        (list[int], None, "no fixed layout"),
        (int | None, 0, "cannot be None"),
        (int | float, 0, "Choose one type"),
        (Array[f32, 0], EMPTY, "cannot have the length 0"),
        (Span, EMPTY, "type of its items"),
        (u8, -1, "0 to 255"),
        ("Missing", 0, "Define or import"),
    ],
)
def test_a_bad_field_is_refused_where_it_is_defined(annotation, default, message):
    with pytest.raises(DefinitionError, match=message) as caught:
        struct(type("Bad", (), {"__annotations__": {"field": annotation}, "field": default}))
    assert "Bad" in str(caught.value)


@native
def fill(store: Mut[Store], count: int) -> float:
    for number in range(count):
        store.items.append(Inner(number % 2 == 0, number))
    return store.items.pop().weight


@native
def resize(store: Mut[Store], length: int) -> None:
    store.items.resize(length)


def test_a_buffer_grows_and_keeps_its_items():
    store = local(Store())
    assert fill(store, 100_001) == 100_000
    np.testing.assert_array_equal(np.asarray(store.items)["weight"], np.arange(100_000))
    resize(store, 2)
    resize(store, 3)
    assert list(store.items) == [Inner(True, 0), Inner(False, 1), Inner(False, 0)]


def test_an_accessor_follows_the_items_of_a_buffer_that_grows():
    store = local(Store())
    store.items.append(Inner())
    first = store.items[0]
    fill(store, 1000)
    first.weight = 7
    assert store.items[0] == Inner(False, 7)


@pytest.mark.parametrize("length", [-1, 2**28, 2**60, 2**63 - 1])
def test_an_impossible_length_leaves_a_buffer_as_it_was(length):
    store = local(Store())
    fill(store, 3)
    with pytest.raises(KernelError, match=r"negative|2 GiB"):
        resize(store, length)
    assert [item.weight for item in store.items] == [0, 1]


def test_an_empty_buffer_cannot_be_popped():
    with pytest.raises(KernelError, match="IndexError"):
        fill(local(Store()), 0)


def test_a_span_keeps_its_array_alive():
    table = local(Store(np.full(10**6, 3, np.float32))).table
    gc.collect()
    assert table[10**6 - 1] == 3


@native
def total(values: Span[f32], out: Mut[Span[f32]], scale: f32 = 1) -> None:
    out[0] = sum(values) * scale


@pytest.mark.parametrize("values", [[1, 2, 3], np.arange(4.0), np.arange(7, dtype=np.float32)[::6], np.arange(4)])
def test_a_read_only_span_takes_anything_that_converts(values):
    out = np.zeros(1, np.float32)
    total(values, out, scale=2)
    assert out[0] == 12


@pytest.mark.parametrize("out", [[0.0], np.zeros(1), np.zeros(4, np.float32)[::2], np.frombuffer(bytes(4), np.float32)])
def test_a_writable_span_takes_nothing_that_would_be_copied(out):
    with pytest.raises(UsageError, match=r"total\(out\).*writable, contiguous"):
        total([1], out)


def test_a_native_parameter_needs_an_annotation():
    with pytest.raises(DefinitionError, match="Give it its type"):
        native(lambda count: None)(1)


def test_an_item_that_is_refused_adds_nothing_to_a_buffer():
    @struct
    class Scores:
        kept: Buffer[u8]

    scores = local(Scores()).kept
    scores.append(7)
    with pytest.raises(UsageError):
        scores.append(300)
    assert list(scores) == [7]


def test_a_dropped_buffer_is_freed_when_the_next_is_made():
    resize.prepare()
    tracemalloc.start()
    try:
        store = local(Store())
        for length in (100_000, 300_000):  # the second leaves an outgrown block
            resize(store, length)
        assert tracemalloc.get_traced_memory()[0] > 10**7
        del store
        local(Store())
        assert tracemalloc.get_traced_memory()[0] < 10**6
    finally:
        tracemalloc.stop()


def filled_buffer():
    store = local(Store())
    store.items.append(Inner())
    return store


def interpreted_loop():
    loop = RowLoop(lambda: None, [], disjoint=False)
    loop.prepare_interpreted()
    return loop


def fingerprinted_function():
    function = native(lambda: None).function
    Fingerprinter().fingerprint(function)
    return function


@pytest.mark.parametrize("make", [filled_buffer, interpreted_loop, fingerprinted_function])
def test_ctrl_c_during_garbage_collection_is_raised(make):
    gc.collect()  # so that no other test's finalizers run below
    objects = [make()]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            # No bytecode runs between these calls, so the signal is still pending when the object is collected.
            list(map(operator.call, [_thread.interrupt_main, objects.clear, gc.collect]))
    finally:
        signal.signal(signal.SIGINT, before)
