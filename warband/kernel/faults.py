"""A fault is an exception raised in compiled code. It comes back as a record, and is raised again in Python."""

import linecache
import pickle
import struct as packing
import traceback
import types

from warband.kernel.fingerprint import function_with_digest
from warband.kernel.span import MEMORY
from warband.kernel.structs import struct

FIRST_LINE_STATUS = 2  # a failed function returns this plus its line, counted from its first; 1 is numba's "no line"


@struct
class Fault:
    status: int = 0  # 0: no fault
    row: int = 0
    exception: int = 0  # the address of numba's description of it


def format_source_line(filename: str, line: int) -> str:
    text = linecache.getline(filename, line).strip()
    return f'  File "{filename}", line {line}' + (f"\n    {text}" if text else "")


def decode_fault(fault: Fault, function: types.FunctionType) -> tuple[BaseException, str]:
    """The exception, and the lines that led to it: that of `function`, then the one that raised."""
    if not fault.exception or fault.status < 0:
        return RuntimeError("compiled code failed without saying why"), ""
    address, size = packing.unpack_from("Pi", MEMORY, fault.exception)
    # These bytes are a constant that numba put into the machine code now running; they come from no input file.
    cls, arguments, origin = pickle.loads(MEMORY[address : address + size])
    arguments = [each for each in arguments if isinstance(each, str | int | float)]  # others are not in the pickle
    locations = [(function, fault.status - FIRST_LINE_STATUS)] if fault.status >= FIRST_LINE_STATUS else []
    if origin and (raiser := function_with_digest(origin[1])):
        locations.append((raiser, origin[2]))
    lines = [
        format_source_line(each.__code__.co_filename, each.__code__.co_firstlineno + line) for each, line in locations
    ]
    return (cls or RuntimeError)(*arguments), "\n".join(dict.fromkeys(lines))


def format_traceback(error: BaseException, function: types.FunctionType) -> str:
    """The lines that `decode_fault` gives, for an exception that plain Python raised."""
    frames = list(traceback.walk_tb(error.__traceback__))
    locations = [each for each in frames if each[0].f_code is function.__code__][:1] + frames[-1:]
    return "\n".join(dict.fromkeys(format_source_line(frame.f_code.co_filename, line) for frame, line in locations))
