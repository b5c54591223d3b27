"""The compiler. This is the only package that imports numba, and it is loaded only on a cache miss.

`bytecode` builds a control-flow graph, `inference` finds a plan (a result type and an emit function) for each
statement, and `emitter` has each plan emit its LLVM code. A statement that has no plan is refused. Numba supplies the
memory of lists and arrays, and the code of the library functions listed in `math_functions` and `numpy_arrays`.
"""
