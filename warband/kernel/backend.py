"""The compiler's back end: joins LLVM modules, optimises them, and makes object code.

Run as a script, it is a worker process of `compile_pool`. So it imports only llvmlite, and none of Warband.
"""

import marshal
import os
import platform
import signal
import sys
from functools import cache
from typing import IO, Any, NamedTuple

import llvmlite.binding as llvm

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
# Code then reaches its constants by a 32-bit offset, and not through a register. For that, llvmlite's memory manager
# lays the sections of each file side by side.
USES_SMALL_CODE_MODEL = IS_X86 and sys.platform == "linux"


class BackendJob(NamedTuple):
    cpu: str
    features: str
    modules: list[str]  # as LLVM's text
    root: str  # the one function that is to be public
    symbol: str  # the name that it then has


class BackendOutput(NamedTuple):
    code: bytes
    imports: list[str]
    has_addresses: bool  # numba has put some of this process's into it, so no other can run it


def new_target_machine(cpu: str, features: str) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    relocation = "static" if IS_X86 else "default"
    model = "jitdefault"
    if USES_SMALL_CODE_MODEL:
        relocation, model = "pic", "small"
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu, features, opt=3, reloc=relocation, codemodel=model, jit=True)


_machine = cache(new_target_machine)


def run_job(job: BackendJob) -> BackendOutput:
    machine = _machine(job.cpu, job.features)
    module = llvm.parse_assembly("")
    module.triple, module.data_layout = llvm.get_process_triple(), str(machine.target_data)
    for text in job.modules:
        module.link_in(llvm.parse_assembly(text))
    module.get_function(job.root).name = job.symbol
    for each in (*module.functions, *module.global_variables):
        if not each.is_declaration and each.name != job.symbol and not each.name.startswith("llvm."):
            each.linkage = "internal"
    _optimise(module, machine)
    if USES_SMALL_CODE_MODEL:
        _call_through_got(module)
    imports = [each.name for each in module.functions if each.is_declaration]
    has_addresses = any(each.name.startswith("numba.dynamic.globals") for each in module.global_variables)
    return BackendOutput(machine.emit_object(module), imports, has_addresses)


def _call_through_got(module: llvm.ModuleRef) -> None:
    """Any other call to outside the file would need a stub, for which the linker sets no memory aside."""
    module.link_in(llvm.parse_assembly('!llvm.module.flags = !{!0}\n!0 = !{i32 7, !"RtLibUseGOT", i32 1}'))
    for each in module.functions:
        if each.is_declaration and not each.name.startswith("llvm."):
            each.add_function_attribute("nonlazybind")


def _optimise(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)


def send(pipe: IO[bytes], message: tuple[Any, ...]) -> None:
    data = marshal.dumps(tuple(message))
    pipe.write(len(data).to_bytes(8, "little") + data)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    """Raises `EOFError` if the other end has gone."""
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(8), "little")))


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its input does
    if sys.platform != "win32":
        os.nice(5)  # the front end feeds every worker, so it comes first
    send(sys.stdout.buffer, (llvm.llvm_version_info,))
    while True:
        send(sys.stdout.buffer, run_job(BackendJob(*receive(sys.stdin.buffer))))


if __name__ == "__main__":
    _serve()
