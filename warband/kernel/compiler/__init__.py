"""Numba, taught our types. This is the only package that imports numba, and it is loaded only on a cache miss.

Each instruction of numba's IR is first offered to `operations.plan_for`. A plan gives the instruction's type and
emits its LLVM code; where there is no plan, numba does what it always does.
"""
