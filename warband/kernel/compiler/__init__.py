"""The compiler. This is the only package that imports numba, and it is loaded only on a cache miss.

`translation` turns bytecode into a flow graph, `inference` finds a plan for each statement, and `emitter` has each plan
emit its LLVM code. A statement that has no plan is refused. Numba supplies the memory of lists and arrays, and the code
of the library functions that are listed in `mathematics` and `arrays`.
"""
