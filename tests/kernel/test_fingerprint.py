"""Whatever is folded into compiled code is in its key: after an edit, the result is again what Python gives."""

import builtins
import math
import re
import sys
import types

import pytest

from warband.errors import CompileError
from warband.kernel import compile_progress, native, struct, trigonometry

HEAD = """
import collections, dataclasses, decimal, enum, fractions, functools, math, sys, types, typing
import numpy as np
from warband.kernel import *
"""
MODULE = "lib = types.ModuleType('lib')\n"

# Each is a definition with an N in it, and an expression whose value depends on N.
FOLDED = {
    "a fraction": ("@struct\nclass S:\n a: float = fractions.Fraction(N, 4)", "S().a"),
    "a decimal": ("@struct\nclass S:\n a: f32 = decimal.Decimal(N)", "S().a"),
    "an index": ("class I:\n def __index__(self): return N\n@struct\nclass S:\n a: int = I()", "int(S().a)"),
    "a fraction in a constant": ("@struct\nclass S:\n a: float\nC = S(fractions.Fraction(N))", "C.a"),
    "a deque": ("@struct\nclass S:\n a: Array[int, 2] = collections.deque([0, N])", "S().a[1]"),
    "a live struct": ("@struct\nclass S:\n a: int = 0\n@struct\nclass T:\n s: S = local(S(N))", "T().s.a"),
    "a metaclass": ("class M(type):\n A = N\nclass K(metaclass=M): pass", "K.A"),
    "a metaclass of a struct": ("class M(type):\n A = N\n@struct\nclass K(metaclass=M): pass", "K.A"),
    "a property of a metaclass": ("class M(type):\n A = property(lambda _: N)\nclass K(metaclass=M): pass", "K.A"),
    "__getattr__ of a metaclass": (
        "class M(type):\n def __getattr__(cls, name): return N if name == 'A' else super().__getattribute__(name)\n"
        "class K(metaclass=M): pass",
        "K.A",
    ),
    "a base": ("class B:\n A = N\nclass K(B): pass", "K.A"),
    "a base of a struct": ("class B:\n A = N\n@struct\nclass K(B): pass", "K.A"),
    "a descriptor": ("class D:\n def __get__(self, *_): return N\n@struct\nclass K:\n A = D()", "K.A"),
    "a class inside a struct": ("@struct\nclass S:\n class K:\n  A = N", "S.K.A"),
    "a module": (MODULE + "lib.A = N", "lib.A"),
    "a module in a module": (MODULE + "lib.inner = types.ModuleType('inner')\nlib.inner.A = N", "lib.inner.A"),
    "__getattr__ of a module": (
        MODULE + "lib.__getattr__ = lambda name: getattr(types.SimpleNamespace(A=N), name)",
        "lib.A",
    ),
    "a module that has a library's name": ("lib = types.ModuleType('operator')\nlib.A = N", "lib.A"),
    "the sign of zero": ("C = (0.0, -0.0)[N - 1]", "math.copysign(1.0, C)"),
    "the sign of NaN": ("C = math.copysign(math.nan, N - 1.5)", "math.copysign(1.0, C)"),
    "a function of another library": ("floor = (math.floor, math.ceil)[N - 1]", "floor(0.5)"),
    "an IntEnum": ("class E(enum.IntEnum):\n A = N", "E.A.value"),
    "a closure": ("def make(n):\n return jit(lambda: n)\nhelper = make(N)", "helper()"),
    "a keyword's default": ("@jit\ndef helper(*, a: int = N) -> int: return a", "helper()"),
    "an item of a tuple": ("C = ((0, 0), (0, N))", "C[1][1]"),
}
# The same, but compiled code need not be able to do these.
FOLDED_OR_REFUSED = {
    "a class that has no module": ("names = {'n': N}\nexec('class K: A = n', names)\nK = names['K']", "K.A"),
    "a factory": ("@struct\nclass S:\n a: int = dataclasses.field(default_factory=lambda: N)", "S().a"),
    "a float that hides its value": ("class F(float):\n __repr__ = lambda _: 'F'\nC = F(N)", "C + 0.0"),
    "an int that hides its value": ("class I(int):\n __repr__ = lambda _: 'I'\nC = I(N)", "C + 0"),
    "an attribute of an int": ("class I(int): pass\nC = I(0)\nC.extra = N", "C.extra"),
    "a subclass of tuple": ("class T(tuple): pass\nC = T((0, N))", "C[1]"),
    "a named tuple": ("class T(typing.NamedTuple):\n a: int\nC = T(N)", "C.a"),
    "a named tuple's default": ("class T(typing.NamedTuple):\n a: int = N", "T().a"),
    "a named tuple's property": ("class T(typing.NamedTuple):\n a: int\n b = property(lambda _: N)\nC = T(0)", "C.b"),
    "an enum's value": ("class E(enum.Enum):\n A = N", "E.A.value"),
    "a value that hides itself": (
        "class F(float):\n __repr__ = lambda _: 'F'\nclass E(enum.Enum):\n A = F(N)",
        "E.A.value",
    ),
    "a member's attribute": ("class E(enum.Enum):\n A = 0\nE.A.mass = N", "E.A.mass"),
    "a member's property": ("class E(enum.Enum):\n A = 0\n mass = property(lambda _: N)", "E.A.mass"),
    "an enum that only a field names": (
        "class E(enum.Enum):\n A = 0\nE.A.mass = N\n@struct\nclass S:\n e: E = E.A",
        "S().e.mass",
    ),
    "a class that is passed": ("class K:\n A = N\n@jit\ndef read(cls): return cls.A", "read(K)"),
    "a class that is returned": ("class K:\n A = N\n@jit\ndef which(): return K", "which().A"),
    "a module that is passed": (MODULE + "lib.A = N\n@jit\ndef read(module): return module.A", "read(lib)"),
    "an object's attribute": ("C = types.SimpleNamespace(a=N)", "C.a"),
    "a function's attribute": ("@jit\ndef helper(): pass\nhelper.A = N", "helper.A"),
    "a struct's plain property": ("@struct\nclass S:\n b = property(lambda _: N)\nC = S()", "C.b"),
    "a class method": ("class K:\n @classmethod\n @jit\n def get(cls) -> int: return N", "K.get()"),
    "a static method": ("class K:\n @staticmethod\n @jit\n def get() -> int: return N", "K.get()"),
    "a bound method": (
        "@struct\nclass S:\n a: int\n @jit\n def get(self) -> int: return self.a\nget = S(N).get",
        "get()",
    ),
    "a partial": ("@jit\ndef same(a: int) -> int: return a\nget = functools.partial(same, N)", "get()"),
    "a wrapper": ("@jit\ndef one() -> int: return 1\n@functools.wraps(one)\ndef get(): return N", "get()"),
    "a __bool__ that is added": ("@struct\nclass S:\n if N == 2:\n  __bool__ = lambda _: False", "1 if S() else 2"),
    "an enum's __bool__": (
        "class E(enum.IntEnum):\n A = 1\n if N == 2:\n  __bool__ = lambda _: False",
        "1 if E.A else 2",
    ),
    "a range": ("C = range(N)", "len(C)"),
    "a frozenset": ("C = frozenset([N])", "1 if 1 in C else 2"),
    "a default of a fraction": ("@jit\ndef helper(a: float = fractions.Fraction(N)) -> float: return a", "helper()"),
}


def define_use(monkeypatch, tmp_path, definition, use, number):
    path = tmp_path / f"edited_{number}.py"
    path.write_text(f"{HEAD}{_with_number(definition, number)}\ndef use() -> float:\n return {use}\n")
    module = types.ModuleType("edited")
    monkeypatch.setitem(sys.modules, "edited", module)
    exec(compile(path.read_text(), path, "exec"), vars(module))
    return module.use


def _with_number(definition, number):
    return re.sub(r"\bN\b", str(number), definition)


@pytest.mark.parametrize("name", FOLDED | FOLDED_OR_REFUSED)
def test_an_edit_is_not_served_from_the_cache(monkeypatch, tmp_path, name):
    expected = []
    for number in (1, 2):
        use = define_use(monkeypatch, tmp_path, *(FOLDED | FOLDED_OR_REFUSED)[name], number)
        expected.append(float(use()))
        try:
            assert native(use)() == expected[-1]
        except CompileError:
            if name in FOLDED:
                raise
    assert expected[0] != expected[1]


@pytest.mark.parametrize("name", FOLDED)
def test_the_same_text_compiles_once(monkeypatch, tmp_path, name):
    native(define_use(monkeypatch, tmp_path, *FOLDED[name], 1)).prepare()
    compiled = []
    with compile_progress(lambda *report: compiled.append(report)):
        native(define_use(monkeypatch, tmp_path, *FOLDED[name], 1)).prepare()
    assert compiled == []


def test_a_replaced_constant_of_a_library_or_of_the_engine_is_seen(monkeypatch):
    def read() -> float:
        return math.e + INJECTED + trigonometry.round_to_nearest(0.25)  # noqa: F821

    monkeypatch.setattr(builtins, "INJECTED", 1, raising=False)
    assert native(read)() == read()
    for owner, name, value in [(math, "e", 3.0), (builtins, "INJECTED", 2), (trigonometry, "_ROUNDING_BIAS", 0.0)]:
        before = read()
        monkeypatch.setattr(owner, name, value)
        assert native(read)() == read() != before


def test_an_attribute_that_is_endless_or_cyclic_can_be_fingerprinted():
    class Endless(int):
        next = property(lambda self: Endless(self + 1))

    class Settings:
        next = Endless()
        ring = [None]  # noqa: RUF012
        ring[0] = ring
        huge = 10**5000
        speed = 3

    @struct
    class Link:  # its fields have the same names, so the key takes in those attributes too
        next: int = 1
        ring: int = 1
        huge: int = 1

    def read() -> int:
        return Settings.speed + Link().next + Link().ring + Link().huge

    assert native(read)() == 6
