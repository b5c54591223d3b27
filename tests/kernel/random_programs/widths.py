"""All that the manual lets compiled code do otherwise than CPython: the widths of numbers.

A program is written once, with marks such as `width.f32(a * b)`. The compiler gets it with the marks taken out.
CPython runs it with the marks, which are the functions in `MARKS`.
"""

import ast
import builtins
import math
import operator
import types
from functools import partial

import numpy as np


class Undecided(BaseException):
    """The manual does not say what happens, so this input shows nothing. No `except Exception` catches it."""

    count = 0  # of all that were raised, as a `finally` block can swallow one

    def __init__(self):
        Undecided.count += 1


def _saturating(function):
    def to_integer(number):
        if not isinstance(number, float) or abs(number) < 2**63:
            return function(number)
        return 0 if math.isnan(number) else 2**63 - 1 if number > 0 else -(2**63)

    return to_integer


def wrapped(number, bits, is_signed):
    lowest = -(2 ** (bits - 1)) if is_signed else 0
    return (_saturating(int)(number) - lowest) % 2**bits + lowest


def _beside_u64(number):
    return int(number) if -(2**63) <= number < 2**64 else number % 2**64


def f32(number):
    exact = np.array(number, np.float64 if isinstance(number, float) else np.int64 if number < 0 else np.uint64)
    with np.errstate(over="ignore"):
        return float(exact.astype(np.float32))


CONVERSIONS = {"f32": f32, "f64": float, "float": float, "bool": bool}
CONVERSIONS |= {f"i{bits}": partial(wrapped, bits=bits, is_signed=True) for bits in (8, 16, 32, 64)}
CONVERSIONS |= {f"u{bits}": partial(wrapped, bits=bits, is_signed=False) for bits in (8, 16, 32, 64)}
CONVERSIONS["int"] = CONVERSIONS["i64"]


def _divide(left, right):
    if not (right or isinstance(left, float) or isinstance(right, float)):
        raise ZeroDivisionError
    with np.errstate(all="ignore"):
        return float(np.float64(float(left)) / float(right))


def _floored(function):
    def floored(left, right):
        is_float = isinstance(left, float) or isinstance(right, float)
        if is_float and not (right and math.isfinite(left) and math.isfinite(right) and abs(left / right) < 2**22):
            raise Undecided
        return function(left, right)

    return floored


def _power(base, exponent):
    return base * base if isinstance(base, float) and exponent == 2 else base**exponent  # `**` raises on overflow


def _sum(items):
    """From Python 3.12 `sum` keeps more bits than a float has."""
    total = 0
    for item in items:
        total += item
    return total


_OPERATORS = {ast.Div: "divide", ast.FloorDiv: "floor_divide", ast.Mod: "modulo", ast.Pow: "power"}
MARKS = CONVERSIONS | {"u64": _beside_u64, "to_f32": f32, "to_float": float, "divide": _divide, "power": _power}
MARKS |= {"floor_divide": _floored(operator.floordiv), "modulo": _floored(operator.mod)}
_MATH = vars(math) | {name: _saturating(getattr(math, name)) for name in ("floor", "ceil", "trunc")}
NAMES = {"math": types.SimpleNamespace(**_MATH), "sum": _sum, "round": _saturating(round)}
NAMES |= {"divmod": _floored(builtins.divmod), **CONVERSIONS}


def mark_of(node):
    """The name of the mark that a node is a call of, or None."""
    function = getattr(node, "func", None)
    return (
        function.attr if isinstance(function, ast.Attribute) and getattr(function.value, "id", "") == "width" else None
    )


def _marked(name, *arguments):
    return ast.Call(ast.Attribute(ast.Name("width", ast.Load()), name, ast.Load()), list(arguments), [])


class _Unmarking(ast.NodeTransformer):
    def visit_Call(self, node):
        self.generic_visit(node)
        return node.args[0] if mark_of(node) else node


class _Marking(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        return _marked(_OPERATORS[type(node.op)], node.left, node.right) if type(node.op) in _OPERATORS else node

    def visit_AugAssign(self, node):
        """A field converts what is stored in it. A variable does not, so it is done here."""
        self.generic_visit(node)
        mark = mark_of(node.value)
        if not mark or not isinstance(node.target, ast.Name):
            return node
        return ast.Assign([node.target], _marked(mark, ast.BinOp(node.target, node.op, node.value)), lineno=0)

    def visit_For(self, node):
        self.generic_visit(node)
        node.iter = _marked("bounded", node.iter)
        return node

    def visit_Import(self, node):
        return None

    def visit_ImportFrom(self, node):
        return None if node.module == "warband.ecs" else node


def for_compiler(source: str) -> str:
    return ast.unparse(_Unmarking().visit(ast.parse(source)))


def for_reference(source: str) -> str:
    return ast.unparse(_Marking().visit(ast.parse(source)))
