"""NumPy arrays, and functions that are compiled by `numba.njit`. Numba compiles the NumPy functions listed here."""

import inspect
import operator
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, get_origin

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.dispatcher import Dispatcher
from numba.np.numpy_support import as_dtype, from_dtype
from numpy.typing import NDArray

from warband.errors import did_you_mean
from warband.kernel import libm
from warband.kernel.annotations import dtype_of
from warband.kernel.compiler import arithmetic, calls, frontend, jit_builtins, libm_calls, sequences
from warband.kernel.compiler.constants import constant_operand, constant_plan
from warband.kernel.compiler.libm_functions import OF_NUMPY, RealFunction
from warband.kernel.compiler.memory import pack
from warband.kernel.compiler.opcode_tables import Operator
from warband.kernel.compiler.origins import NO_ORIGINS
from warband.kernel.compiler.plans import Operand, Plan, Refusal, operand_of_value
from warband.kernel.compiler.types import (
    CompileTimeType,
    KernelType,
    is_compound,
    is_integer,
    is_number,
    llvm_type,
    name_of,
    parts_of,
    span_type_of,
    tuple_like,
    widened,
)

if TYPE_CHECKING:
    from warband.kernel.compiler.emitter import Emitter

_UNARY_FUNCTIONS = (
    "all any argmax argmin copy cumprod cumsum diff max mean median min nonzero prod ravel sort std unique var"
)
# The parameters that each function may be given, in order.
PARAMETERS: dict[object, str] = {getattr(np, name): "a" for name in _UNARY_FUNCTIONS.split()}
PARAMETERS |= dict.fromkeys([np.zeros, np.ones, np.empty], "shape dtype") | {np.full: "shape fill_value dtype"}
PARAMETERS |= dict.fromkeys([np.zeros_like, np.ones_like, np.empty_like, np.asarray], "a dtype")
PARAMETERS |= {np.array: "object dtype", np.arange: "start stop step dtype", np.linspace: "start stop num"}
PARAMETERS |= {np.sum: "a axis", np.dot: "a b", np.cross: "a b", np.where: "condition x y", np.clip: "a a_min a_max"}
PARAMETERS |= {np.searchsorted: "a v", np.interp: "x xp fp", np.count_nonzero: "a", np.reshape: "a shape"}
PARAMETERS |= {
    np.linalg.norm: "x",
    np.concatenate: "arrays",
    np.eye: "N",
    np.isclose: "a b rtol atol",
    np.sinc: "x",
    np.round: "a decimals",
    np.around: "a decimals",
    np.full_like: "a fill_value dtype",
}

METHODS: dict[str, Callable[..., object]] = {
    name: getattr(np, name) for name in f"{_UNARY_FUNCTIONS} sum dot clip".split()
}
METHODS = {name: each for name, each in METHODS.items() if each in PARAMETERS and hasattr(np.ndarray, name)}
METHODS |= {"sort": lambda a: a.sort(), "fill": lambda a, value: a.fill(value), "flatten": lambda a: a.flatten()}
METHODS |= {"astype": lambda a, dtype: a.astype(dtype), "reshape": lambda a, shape: a.reshape(shape)}


def _instance(code: "Emitter", array: Operand) -> cgutils.Structure:
    return code.context.make_array(array.type)(code.context, code.builder, code.value(array))


def shape(array: Operand) -> Plan:
    return Plan(types.UniTuple(types.int64, array.type.ndim), lambda code: _instance(code, array).shape)


def attribute(array: Operand, name: str) -> Plan | None:
    if name == "size":
        return Plan(types.int64, lambda code: _instance(code, array).nitems)
    if name in ("ndim", "dtype"):
        return constant_plan(array.type.ndim if name == "ndim" else as_dtype(array.type.dtype))
    return shape(array) if name == "shape" else _plan_numba_call(np.transpose, "T", [array]) if name == "T" else None


def _indices_of_item(array: Operand, index: Operand) -> list[Operand] | None:
    indices = index.parts() if isinstance(index.type, types.BaseTuple) else [index]
    if any(each.type == types.boolean or isinstance(each.type, types.Float) for each in indices):
        raise Refusal("The index of a NumPy array cannot be a float or a bool. Use int().")
    if len(indices) > array.type.ndim:
        raise Refusal(f"This NumPy array takes {array.type.ndim} indices, not {len(indices)}. Leave the others out.")
    for each in indices:
        if _is_mask(each) and each.type.ndim > 1 and (each is not index or each.type.ndim != array.type.ndim):
            raise Refusal("A mask of several axes must be the only index, and cover every axis. Write it as a loop.")
    return indices if len(indices) == array.type.ndim and all(is_integer(each.type) for each in indices) else None


def _is_mask(index: Operand) -> bool:
    return isinstance(index.type, types.Array) and index.type.dtype == types.boolean


def _flat_mask(array: Operand, mask: Operand) -> Operand:
    """Numba takes only a mask of one axis, and does not check its length."""
    return _plan_numba_call(_check_and_flatten, "that index", [array, mask]).operand()


def _check_and_flatten(array: NDArray[np.generic], mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    for axis in range(mask.ndim):
        if mask.shape[axis] != array.shape[axis]:
            raise IndexError("the mask does not have the shape of the NumPy array")
    return mask.flatten()


def _set_flat_items(array: NDArray[np.generic], mask: NDArray[np.bool_], values: NDArray[np.generic]) -> None:
    items = array.flatten()
    items[mask] = values
    for at in range(len(items)):
        array.flat[at] = items[at]


def _address(code: "Emitter", array: Operand, indices: list[Operand]) -> ir.Value:
    instance = _instance(code, array)
    sizes = zip(indices, cgutils.unpack_tuple(code.builder, instance.shape), strict=True)
    places = [sequences.normalise_index(code, index, size, "a NumPy array") for index, size in sizes]
    return cgutils.get_item_pointer(code.context, code.builder, array.type, instance, places)


def get_field(record: Operand, index: Operand) -> Plan:
    """`table[row]["name"]`, for a constant array of records."""
    name = index.constant if isinstance(index.constant, str) else ""
    if name not in record.type.fields:
        raise Refusal(f"A record is indexed by the name of a field. {did_you_mean(name, record.type.fields)}")
    stored = record.type.typeof(name)
    if not is_number(stored):
        raise Refusal(f"The field {name!r} is an array. Name it before the row, as in table[{name!r}][row].")

    def emit(code: "Emitter") -> ir.Value:
        llvm = code.context.get_data_type(stored)
        address = cgutils.get_record_member(code.builder, code.value(record), record.type.offset(name), llvm)
        item = code.context.unpack_value(code.builder, stored, address, align=1)
        return code.context.cast(code.builder, item, stored, widened(stored))

    return Plan(widened(stored), emit)


def get_item(array: Operand, index: Operand) -> Plan:
    if array.is_constant and isinstance(index.constant, str) and index.constant in (array.constant.dtype.names or ()):
        return constant_plan(array.constant[index.constant])
    indices = _indices_of_item(array, index)
    stored = array.type.dtype
    if _is_mask(index):
        items = array if index.type.ndim == 1 else _plan_numba_call(np.ravel, "that index", [array]).operand()
        return _plan_numba_call(operator.getitem, "that index", [items, _flat_mask(array, index)])
    if indices is None:
        return _plan_numba_call(operator.getitem, "that index", [array, index])

    def emit(code: "Emitter") -> ir.Value:
        address = _address(code, array, indices)
        if isinstance(stored, types.Record):
            return address
        item = code.context.unpack_value(code.builder, stored, address)
        return code.context.cast(code.builder, item, stored, widened(stored))

    return Plan(widened(stored), emit)


def _require_writable(array: Operand) -> None:
    if not array.type.mutable:
        raise Refusal("A constant NumPy array cannot be written. Work on its .copy(), or keep the data in a resource.")


def set_item(array: Operand, index: Operand, value: Operand) -> Plan:
    _require_writable(array)
    indices = _indices_of_item(array, index)
    stored = array.type.dtype
    if _is_mask(index):
        setter = operator.setitem if index.type.ndim == 1 else _set_flat_items
        return _plan_numba_call(setter, "that assignment", [array, _flat_mask(array, index), value])
    if indices is None or not is_number(value.type):
        return _plan_numba_call(operator.setitem, "that assignment", [array, index, value])

    def emit(code: "Emitter") -> None:
        item = code.context.cast(code.builder, code.value(value, stored), widened(stored), stored)
        code.context.pack_value(code.builder, stored, item, _address(code, array, indices))

    return Plan(types.none, emit)


def binary(function: Operator, left: Operand, right: Operand, in_place: bool) -> Plan:
    if function is operator.matmul:
        return _plan_linear_algebra(_dot, "@", [left, right])
    if in_place and isinstance(left.type, types.Array):
        _require_writable(left)
        result = elementwise(function, [left, right])
        if not np.can_cast(as_dtype(result.type.dtype), as_dtype(left.type.dtype), "same_kind"):
            raise Refusal("A NumPy array of integers cannot take floats in place. Make it an array of floats.")
        return _plan_numba_call(_assign_in_place, "that operator", [left, result.operand()])
    return elementwise(function, [left, right])


def _assign_in_place(array: NDArray[np.generic], values: NDArray[np.generic]) -> NDArray[np.generic]:
    array[...] = values
    return array


def is_elementwise(function: object, operand_count: int) -> bool:
    """Whether it is one of NumPy's own ufuncs, and makes one number of that many."""
    if not isinstance(function, np.ufunc):
        return False
    is_scalar_function = function.nin == operand_count and function.nout == 1 and function.signature is None
    return is_scalar_function and vars(np).get(function.__name__) is function


def elementwise(function: Callable[..., object], operands: list[Operand]) -> Plan:
    """An operator or a ufunc. Its operands are first given the type that NumPy would work in."""
    name = getattr(function, "__name__", "").strip("_")
    if not all(is_number(each.type) or isinstance(each.type, types.Array) for each in operands):
        raise _unsupported(name, operands)
    samples = [_sample_value(each) for each in operands]
    try:
        result = np.asarray(function(*samples)).dtype
    except (TypeError, ValueError):
        raise _unsupported(name, operands) from None
    common = np.result_type(*samples) if result.kind == "b" else result
    if common == np.float16:
        raise Refusal(f"NumPy would do {name} in 16 bits. Make the array float with .astype(np.float32).")
    converted = [_as_dtype_of(each, common) for each in operands]
    if common.kind == "f" and (own := _libm_function(function, operands)):
        plan = _map_items(own, name, converted)
    else:
        plan = _plan_numba_call(np.abs if function is abs else function, name, converted)
    if not isinstance(plan.type, types.Array):
        return arithmetic.conversion(from_dtype(result), plan.operand())
    return Plan(plan.type.copy(dtype=from_dtype(result)), _as_dtype_of(plan.operand(), result).source, NO_ORIGINS)


def _libm_function(function: object, operands: list[Operand]) -> RealFunction | None:
    if function not in (operator.pow, np.power):
        return OF_NUMPY.get(function)
    return jit_builtins.square if operands[1].is_constant and operands[1].constant == 2 else libm.pow


def _map_items(function: RealFunction, name: str, operands: list[Operand]) -> Plan:
    """A function of floats, on each item of one operand or of two that are broadcast together."""
    if not any(isinstance(each.type, types.Array) for each in operands):
        return libm_calls.call(function, *operands)
    if len(operands) == 2:
        operands = [_plan_numba_call(_broadcast, name, list(pair)).operand() for pair in (operands, operands[::-1])]
    mapper = jit_builtins.map_array if len(operands) == 1 else jit_builtins.map_arrays
    return calls.call_helper(mapper, [constant_operand(function), *operands], {})


def _broadcast(values: NDArray[np.floating], other: NDArray[np.floating]) -> NDArray[np.floating]:
    spread = values + other
    spread[...] = values
    return spread


def _plan_linear_algebra(function: Callable[..., object], name: str, operands: list[Operand]) -> Plan:
    """Numba's own is BLAS, which adds in another order on each processor."""
    for each in operands:
        if not (isinstance(each.type, types.Array) and isinstance(each.type.dtype, types.Float) and each.type.ndim < 3):
            raise _unsupported(name, operands)
    return _plan_numba_call(function, name, operands)


def _norm(x: NDArray[np.floating]) -> Any:
    return np.sqrt((x * x).sum())


def _dot(a: NDArray[np.floating], b: NDArray[np.floating]) -> Any:
    if a.shape[-1] != b.shape[0]:
        raise ValueError("the NumPy arrays of a product have sizes that do not match")
    if b.ndim == 1:
        return (a * b).sum(axis=a.ndim - 1)
    return (np.expand_dims(a, a.ndim) * b).sum(axis=a.ndim - 1)


def _as_dtype_of(operand: Operand, dtype: np.dtype[np.generic]) -> Operand:
    """Unlike our own numbers, a narrow integer stays narrow."""
    wanted = from_dtype(dtype)
    if not isinstance(operand.type, types.Array):
        return Operand(
            wanted, lambda code: code.context.cast(code.builder, code.value(operand, wanted), widened(wanted), wanted)
        )
    if operand.type.dtype == wanted:
        return operand
    return _plan_numba_call(METHODS["astype"], "astype()", [operand, constant_operand(dtype)]).operand()


def _sample_value(operand: Operand) -> NDArray[np.generic] | np.float32 | float:
    if isinstance(operand.type, types.Array):
        return np.ones(1, as_dtype(operand.type.dtype))
    if operand.type == types.float32:
        return np.float32(1)
    return True if operand.type == types.boolean else 1 if is_integer(operand.type) else 1.0


def call(function: Callable[..., object], name: str, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    names = PARAMETERS[function].split() if function in PARAMETERS else list(inspect.signature(function).parameters)
    if name == "reshape" and len(operands) > 2:
        operands = [operands[0], calls.as_tuple(operands[1:])]
    if function is np.arange and keywords.keys() == {"dtype"} and len(operands) in (1, 2):
        operands = [*[constant_operand(0)][len(operands) - 1 :], *operands, constant_operand(1)]
    rest = names[len(operands) :][: len(keywords)]
    if len(operands) > len(names) or set(rest) != keywords.keys():
        raise Refusal(f"{name}() takes only {', '.join(names)} in compiled code. Give it those, with none skipped.")
    if function in (METHODS["sort"], METHODS["fill"]):
        _require_writable(operands[0])
    operands = [*operands, *(keywords[each].unwrapped() for each in rest)]
    if function is np.sinc:
        return elementwise(function, operands)
    if function in (np.dot, np.linalg.norm):
        return _plan_linear_algebra(_dot if function is np.dot else _norm, f"{name}()", operands)
    return _plan_numba_call(function, f"{name}()", operands)


@cache
def _njit_wrapper(function: Callable[..., object], count: int) -> Dispatcher:
    """Numba mistranslates some calls with `*`, so there is a wrapper for each count of arguments."""
    inner = numba.njit(function, boundscheck=True) if getattr(function, "__module__", None) == __name__ else function
    wrappers = [
        lambda a: inner(a),
        lambda a, b: inner(a, b),
        lambda a, b, c: inner(a, b, c),
        lambda a, b, c, d: inner(a, b, c, d),
    ]
    return numba.njit(wrappers[count - 1], boundscheck=True, error_model="numpy")


def _plan_numba_call(function: Callable[..., object], name: str, operands: list[Operand]) -> Plan:
    if not 1 <= len(operands) <= 4:
        raise _unsupported(name, operands)
    return _plan_dispatcher_call(_njit_wrapper(function, len(operands)), operands, _unsupported(name, operands))


def call_njit(dispatcher: Dispatcher, operands: list[Operand], keywords: dict[str, Operand]) -> Plan:
    name = dispatcher.__name__
    bound = calls.bind(name, dispatcher.py_func, operands, keywords)
    given = ", ".join(name_of(each.type) for each in bound)
    refusal = Refusal(f"numba.njit cannot compile {name} for {given or 'no arguments'}. Mark it with @jit instead.")
    return _plan_dispatcher_call(dispatcher, bound, refusal)


def call_vectorized(function: Callable[..., object], operands: list[Operand]) -> Plan:
    """A call of a function that is compiled by `numba.vectorize`."""
    return _plan_numba_call(function, f"{function.__name__}()", operands)


def _unsupported(name: str, operands: list[Operand]) -> Refusal:
    given = " and ".join(name_of(each.type) for each in operands)
    has_span = any(span_type_of(each.type) for each in operands)
    remedy = "NumPy's functions take only its own arrays: write a `for` loop." if has_span else "Write it as a loop."
    return Refusal(f"Compiled code cannot do {name} with {given or 'no arguments'}. {remedy}")


def _plan_dispatcher_call(dispatcher: Dispatcher, operands: list[Operand], refusal: Refusal) -> Plan:
    given = [_to_numba_type(each.type) for each in operands]
    callee = types.Dispatcher(dispatcher)
    if None in given:
        raise refusal
    try:
        typed = callee.get_call_type(frontend.full_context().typing_context, tuple(given), {})
    except MemoryError:
        raise
    except Exception:  # numba fails with many classes of error, also with assertions
        raise refusal from None
    if typed is None or not _is_numba_compatible(returned := typed.return_type):
        raise refusal
    result = widened(types.unliteral(returned))

    def emit(code: "Emitter") -> ir.Value:
        values = [_to_numba_value(code, each) for each in operands]
        values = [code.context.cast(code.builder, *each) for each in zip(values, given, typed.args, strict=True)]
        value = code.call_numba(callee, typed, values)
        return None if value is None else code.context.cast(code.builder, value, returned, result)

    return Plan(result, emit, NO_ORIGINS)


def _is_numba_compatible(type: types.Type) -> bool:
    if isinstance(type, types.Array | types.List):
        is_item = isinstance(type, types.Array) or type.dtype == widened(type.dtype)
        return is_item and getattr(type, "ndim", 1) > 0 and _is_numba_compatible(type.dtype)
    if isinstance(type, types.Optional | types.BaseTuple):
        return all(map(_is_numba_compatible, parts_of(type)))
    return type == types.none or (is_number(type) and not isinstance(type, KernelType))


def _to_numba_type(type: types.Type) -> types.Type | None:
    """The type that numba is given for one of ours, or None."""
    if isinstance(type, types.BaseTuple):
        parts = list(map(_to_numba_type, type))
        return None if None in parts else tuple_like(type, parts)
    if is_compound(type, "slice"):
        return types.slice3_type if all(is_integer(each) or each == types.none for each in type.parts) else None
    if isinstance(type, CompileTimeType):
        return _as_dtype(type.value)
    if isinstance(type, KernelType) and is_integer(type):
        return types.int64
    return type if _is_numba_compatible(type) else None


def _as_dtype(value: Any) -> types.Type | None:
    is_scalar = value in (int, float, bool) or (isinstance(value, type) and issubclass(value, np.number | np.bool_))
    if not (is_scalar or isinstance(value, np.dtype) or getattr(value, "__origin__", None) in (int, float)):
        return None
    dtype = dtype_of(value) if get_origin(value) else np.dtype(value)
    return types.DType(from_dtype(dtype)) if dtype.kind in "biuf" and dtype != np.float16 else None


def _to_numba_value(code: "Emitter", operand: Operand) -> ir.Value:
    numba_type = _to_numba_type(operand.type)
    if not isinstance(operand.type, types.BaseTuple) and numba_type != types.slice3_type:
        return code.value(operand, None if isinstance(operand.type, CompileTimeType) else numba_type)
    whole = operand_of_value(operand.type, code.value(operand))
    values = [_to_numba_value(code, each) for each in whole.parts()]
    if numba_type != types.slice3_type:
        return pack(code.builder, llvm_type(numba_type), values)
    return code.call_numba(slice, numba_type(*map(_to_numba_type, operand.type.parts)), values)
