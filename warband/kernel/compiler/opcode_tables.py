"""Tables for reading bytecode: the operator of each symbol or opcode, and the error for each unsupported opcode."""

import operator
from collections.abc import Callable

Operator = Callable[..., object]  # a function of the `operator` module, or `abs`

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "%": operator.mod}
OPERATORS |= {"//": operator.floordiv, "**": operator.pow, "@": operator.matmul, "<<": operator.lshift}
OPERATORS |= {">>": operator.rshift, "&": operator.and_, "|": operator.or_, "^": operator.xor, "==": operator.eq}
OPERATORS |= {"!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

UNARY_OPCODES: dict[str, Operator] = {
    "UNARY_NEGATIVE": operator.neg,
    "UNARY_POSITIVE": operator.pos,
    "UNARY_INVERT": operator.invert,
}
UNARY_OPCODES |= {"UNARY_NOT": operator.not_, "TO_BOOL": operator.truth}
CLOSURE_PASSED_MESSAGE = (
    "An inner function that uses the variables around it cannot be passed on. Call it in a `for` loop."
)
STAR_MESSAGE = "Compiled code cannot spread or gather values with `*`. Name them one by one."
DICT_MESSAGE = "Compiled code has no dicts or sets. Use a list, a tuple, or an Array that is indexed by a number."
_TEXT_MESSAGE = "Text in compiled code must be constant. A fault names the entity anyway."
REFUSED_OPCODES = {  # by the start of an instruction's name
    ("MATCH_",): "A `case` can only be a value, or `_`. Test anything else with `if`.",
    ("IMPORT_",): "Compiled code cannot import. Move the import to the top of the module.",
    ("STORE_GLOBAL", "DELETE_GLOBAL"): "Compiled code cannot change a global. Keep the value in a Mut[resource].",
    ("BEFORE_WITH", "LOAD_SPECIAL"): "Compiled code has no `with`. Do that outside the system.",
    ("FORMAT_", "CONVERT_VALUE", "BUILD_STRING", "BUILD_INTERPOLATION"): _TEXT_MESSAGE,
    ("SET_", "DICT_", "MAP_"): DICT_MESSAGE,
    ("UNPACK_EX",): STAR_MESSAGE,
    ("DELETE_ATTR",): "A field cannot be deleted. Give it another value.",
    ("LOAD_BUILD_CLASS",): "Compiled code cannot define a class. Move it to the top of the module.",
    ("LOAD_SUPER_ATTR",): "Compiled code has no super(). Move what the classes share to a @jit function.",
    ("CHECK_EG_MATCH",): "Compiled code has no `except*`. Write `except Exception`.",
}
