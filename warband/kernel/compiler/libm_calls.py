"""A call of a function of `warband.kernel.libm`, for floats of either width."""

from numba.core import types

from warband.kernel.compiler import arithmetic, calls
from warband.kernel.compiler.libm_functions import RealFunction
from warband.kernel.compiler.plans import Operand, Plan


def call(function: RealFunction, *numbers: Operand) -> Plan:
    """Of an `f32`, it is worked out in 64 bits and then rounded."""
    result = arithmetic.float_type(list(numbers))
    arguments = [arithmetic.conversion(result, each).operand() for each in numbers]
    plan = calls.call_helper(function, arguments, {})
    return arithmetic.conversion(result, Plan(types.float64, plan.emit).operand())
