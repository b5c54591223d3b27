"""Puts object code into this process, from the cache or from the compiler, and gives its address."""

import hashlib
import os
import platform
import re
import sys
import threading
from collections.abc import Callable
from functools import cache
from importlib import import_module

import llvmlite.binding as llvm

from warband.kernel.cache import ObjectCode, full_name, is_cached, load_object, store_object, toolchain_hash
from warband.kernel.primitives import FOREIGN_SYMBOLS

_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
# Code then reaches its constants by a 32-bit offset, and not through a register. For that, llvmlite's memory manager
# lays the sections of each file side by side.
USES_SMALL_CODE_MODEL = _IS_X86 and sys.platform == "linux"

LOCK = threading.RLock()
_addresses: dict[str, int] = {}
_functions: dict[int, frozenset[str]] = {}  # by address: the full names of all that its code may run

if hasattr(os, "register_at_fork"):  # a child must not inherit a link that another thread has half done
    os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


@cache
def _processor() -> tuple[str, str]:
    """The CPU's name and features, with numba's own settings obeyed."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return name, os.environ.get("NUMBA_CPU_FEATURES", features)


def new_target_machine() -> llvm.TargetMachine:
    name, features = _processor()
    relocation = "static" if _IS_X86 else "default"
    model = "jitdefault"
    if USES_SMALL_CODE_MODEL:
        relocation, model = "pic", "small"
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(name, features, opt=3, reloc=relocation, codemodel=model, jit=True)


@cache
def _engine() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(
        llvm.parse_assembly(""), new_target_machine(), use_lmm=USES_SMALL_CODE_MODEL or None
    )


def symbol_for(name: str, fingerprint: str) -> str:
    """The symbol, and cache key, of a function. Its name is in it only for profilers and for reading the cache."""
    identity = f"{toolchain_hash()} {llvm.get_process_triple()} {_processor()} {fingerprint}"
    return f"warband_{re.sub('[^A-Za-z0-9]', '_', name[:40])}_{hashlib.sha256(identity.encode()).hexdigest()[:32]}"


def is_ready(symbol: str) -> bool:
    """Whether linking it is likely to need no compiling."""
    return symbol in _addresses or is_cached(symbol)


def link(symbol: str, compile: Callable[[], ObjectCode]) -> int:
    """The address of a symbol, which is compiled unless it is loaded or cached."""
    with LOCK:
        if not _load(symbol):
            compiled = compile()
            store_object(symbol, compiled)
            _add_object(symbol, compiled)
        return _addresses[symbol]


def may_call(address: int, function: Callable[..., object]) -> bool:
    """Whether linked code has a call of this helper in it, by whatever name and however deep."""
    return full_name(function) in _functions[address]


def _load(symbol: str) -> bool:
    if symbol in _addresses:
        return True
    compiled = load_object(symbol)
    if compiled is None or not all(map(_load, compiled.calls)):
        return False
    _add_object(symbol, compiled)
    return True


def _add_object(symbol: str, compiled: ObjectCode) -> None:
    if compiled.needs_numba:
        import_module("warband.kernel.compiler.frontend").contexts()
    engine = _engine()
    for name, address in FOREIGN_SYMBOLS.items():
        llvm.add_symbol(name, address)
    engine.add_object_file(llvm.ObjectFileRef.from_data(compiled.code))
    engine.finalize_object()
    address = engine.get_function_address(symbol)
    _functions[address] = frozenset(compiled.inlined).union(*(_functions[_addresses[each]] for each in compiled.calls))
    _addresses[symbol] = address
