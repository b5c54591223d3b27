"""Nothing that can reach state uses a function that each machine rounds in its own way."""

import ast
from pathlib import Path

import warband
from warband.kernel import libm

PACKAGE = Path(warband.__file__).parent
ONLY_SHOWN = ("cli/", "drawing/", "viewer/")
EXEMPT = ("kernel/compiler/", "arguments.py")  # the one names those that it replaces; the other only tests a limit
OF_NUMPY = "angle arccos arcsin arctan arctan2 convolve dot einsum inner interp linalg matmul power tensordot vecdot"
UNPORTABLE = {
    "math": {*libm.__all__, "dist", "sumprod"},
    "np": {*libm.__all__, *OF_NUMPY.split()},
    "random": {"exponential", "lognormal", "normal", "standard_normal", "uniform"},  # NumPy's generator
}


def unportable_uses(source):
    """Compiled functions are left out, as the compiler replaces what they call."""
    pending = [ast.parse(source)]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Attribute) and node.attr in UNPORTABLE.get(ast.unparse(node.value), ()):
            yield f"{node.lineno}: {ast.unparse(node)}"
        if not any(
            ast.unparse(each).startswith(("jit", "native", "system")) for each in getattr(node, "decorator_list", ())
        ):
            pending += ast.iter_child_nodes(node)


def test_the_search_finds_a_use():
    assert list(unportable_uses("@jit\ndef f(): math.sin(1)\ndef g(): np.linalg.norm(x)")) == ["3: np.linalg"]


def test_no_module_uses_one():
    files = {file.relative_to(PACKAGE).as_posix(): file for file in PACKAGE.rglob("*.py")}
    checked = {name: file for name, file in files.items() if not name.startswith(ONLY_SHOWN + EXEMPT)}
    assert [f"{name}:{use}" for name, file in checked.items() for use in unportable_uses(file.read_bytes())] == []
