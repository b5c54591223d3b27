"""Our own math library, with the same bits on every machine. The C library's differ from one system to the next.

It uses only operations that IEEE 754 rounds in one way, so each function gives the same in Python as compiled. Results
are within one unit in the last place, and exact where a float can hold them. As in C, nothing raises: outside its
domain a function gives NaN. The compiler puts these in the place of `math`'s and NumPy's.
"""

from warband.kernel.libm.circular import acos, asin, atan, atan2, cos, sin, tan
from warband.kernel.libm.exponential import exp, exp2, expm1, log, log1p, log2, log10
from warband.kernel.libm.hyperbolic import acosh, asinh, atanh, cosh, sinh, tanh
from warband.kernel.libm.powers import cbrt, hypot, pow
from warband.kernel.libm.special import erf, erfc, gamma, lgamma

__all__ = [
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "erf", "erfc", "exp", "exp2",
    "expm1", "gamma", "hypot", "lgamma", "log", "log1p", "log2", "log10", "pow", "sin", "sinh", "tan", "tanh",
]  # fmt: skip
