"""Puts object code into this process, from the cache or from the compiler, and gives its address."""

import hashlib
import os
import re
import threading
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm

from warband.errors import CompileError
from warband.kernel.backend import USES_SMALL_CODE_MODEL, BackendJob, new_target_machine
from warband.kernel.cache import (
    ObjectCode,
    cache_folder,
    full_name,
    has_object,
    load_object,
    store_object,
    toolchain_hash,
)
from warband.kernel.compile_pool import CompilePool, Ticket
from warband.kernel.primitives import FOREIGN_SYMBOLS
from warband.kernel.targets import current_target


class Translation(NamedTuple):
    """What the front end makes of a function."""

    modules: list[str]  # as LLVM's text
    root: str  # the function among them that gets the symbol
    calls: list[str]  # the symbols of the other cached functions that it may call
    inlined: list[str]  # the `full_name` of each Python function that it is made of


LOCK = threading.RLock()
_addresses: dict[str, int] = {}
_functions: dict[int, frozenset[str]] = {}  # by address: the full names of all that its code may run
_pending: dict[str, tuple[Translation, Ticket]] = {}  # with the back end, or done and not yet linked
_pool = cache(CompilePool)

if hasattr(os, "register_at_fork"):  # a child must not inherit a link that another thread has half done
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)
    os.register_at_fork(after_in_child=_pool.cache_clear)


@cache
def _engine() -> llvm.ExecutionEngine:
    machine = new_target_machine(*current_target()[:2])
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine, use_lmm=USES_SMALL_CODE_MODEL or None)


def symbol_for(name: str, fingerprint: str) -> str:
    """The symbol, and cache key, of a function. Its name is in it only for profilers and for reading the cache."""
    identity = f"{toolchain_hash()} {llvm.get_process_triple()} {current_target()[:2]} {fingerprint}"
    return f"warband_{re.sub('[^A-Za-z0-9]', '_', name[:40])}_{hashlib.sha256(identity.encode()).hexdigest()[:32]}"


def is_ready(symbol: str) -> bool:
    """Whether linking it is likely to need no compiling."""
    return symbol in _addresses or any(has_object(folder, symbol) for folder in _folders())


def request(symbol: str, translate: Callable[[], Translation]) -> None:
    """Begin to compile a symbol, unless it is loaded or cached."""
    with LOCK:
        if symbol not in _pending and not _load(symbol):
            translation = translate()
            job = BackendJob(*current_target()[:2], translation.modules, translation.root, symbol)
            _pending[symbol] = translation, _pool().submit(job)


def link(symbol: str, translate: Callable[[], Translation]) -> int:
    """The address of a symbol, which is compiled unless it is loaded or cached."""
    with LOCK:
        request(symbol, translate)
        _load(symbol)
        return _addresses[symbol]


def linked_symbols() -> list[str]:
    return list(_addresses)


def may_call(address: int, function: Callable[..., object]) -> bool:
    """Whether linked code has a call of this helper in it, by whatever name and however deep."""
    return full_name(function) in _functions[address]


def find_object(symbol: str) -> ObjectCode | None:
    return next(filter(None, (load_object(folder, symbol) for folder in _folders())), None)


def _folders() -> list[Path]:
    return list(filter(None, [current_target().shipped, cache_folder()]))


def _load(symbol: str) -> bool:
    if symbol in _addresses:
        return True
    compiled = _finish(symbol) if symbol in _pending else find_object(symbol)
    if compiled is None or not all(map(_load, compiled.calls)):
        return False
    _add_object(symbol, compiled)
    _pending.pop(symbol, None)
    return True


def _finish(symbol: str) -> ObjectCode:
    translation, ticket = _pending[symbol]
    code, imports, has_addresses = _pool().wait_for(ticket)
    if has_addresses:
        raise CompileError(
            "A numba.njit function reads an array of over 1 MB, or a C pointer. Keep that in a resource."
        )
    needs_numba = any(name.lstrip("_").startswith(("numba", "NRT", "Py")) for name in imports)
    calls = [name for name in translation.calls if name in imports]
    compiled = ObjectCode(code, calls, needs_numba, translation.inlined)
    store_object(symbol, compiled)
    return compiled


def _add_object(symbol: str, compiled: ObjectCode) -> None:
    if compiled.needs_numba:
        import_module("warband.kernel.compiler.frontend").full_context()
    engine = _engine()
    for name, address in FOREIGN_SYMBOLS.items():
        llvm.add_symbol(name, address)
    engine.add_object_file(llvm.ObjectFileRef.from_data(compiled.code))
    engine.finalize_object()
    address = engine.get_function_address(symbol)
    _functions[address] = frozenset(compiled.inlined).union(*(_functions[_addresses[each]] for each in compiled.calls))
    _addresses[symbol] = address
