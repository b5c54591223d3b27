"""Compiles and runs programs in another process, so that a crash or an infinite loop is a finding like any other."""

import importlib.util
import multiprocessing
import os
import sys
import tempfile
import traceback
import warnings
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from tests.kernel.random_programs.outcomes import Inputs, Outcome, data_of, error_of

TIMEOUT_SECONDS = 180
PROGRAMS_PER_PROCESS = 200  # compiled code is never freed


class Refused(NamedTuple):
    message: str


class Crashed(NamedTuple):
    message: str


class Compiler:
    """A context manager. It has a cache of its own, which starts empty."""

    def __enter__(self) -> "Compiler":
        self._folder = tempfile.TemporaryDirectory()
        self._process: BaseProcess | None = None
        self._count = 0
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._folder.cleanup()

    def run(self, source: str, is_system: bool, cases: list[list[Inputs]]) -> list[Outcome] | Refused | Crashed:
        self._count += 1
        if self._process is None or self._count % PROGRAMS_PER_PROCESS == 0:
            self._start()
        path = Path(self._folder.name, f"program_{self._count}.py")
        path.write_text(source)
        self._pipe.send((path, is_system, cases))
        try:
            if self._pipe.poll(TIMEOUT_SECONDS):
                return self._pipe.recv()
            message = "It did not end."
        except (EOFError, OSError):
            self._process.join()
            message = f"The process died with the status {self._process.exitcode}."
        self._stop()
        return Crashed(message)

    def _start(self) -> None:
        self._stop()
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(other_end, self._folder.name), daemon=True)
        self._process.start()
        other_end.close()

    def _stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None


def _serve(pipe: Connection, folder: str) -> None:
    os.environ.update(WARBAND_CACHE=folder, WARBAND_DEBUG="0")
    sys.dont_write_bytecode = True
    warnings.simplefilter("ignore", SyntaxWarning)
    from warband.ecs import compile_progress
    from warband.errors import CompileError

    while True:
        path, is_system, cases = pipe.recv()
        try:
            with compile_progress(lambda *_: None):
                program = _imported(path)
                pipe.send((_run_system if is_system else _run_native)(program, cases))
        except CompileError as error:
            pipe.send(Refused(str(error)))
        except Exception:
            pipe.send(Crashed(traceback.format_exc(limit=-4)))


def _imported(path: Path) -> ModuleType:
    specification = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def _run_native(program: ModuleType, cases: list[list[Inputs]]) -> list[Outcome]:
    from warband.errors import KernelError

    main = program.native(program.main)
    outcomes = []
    main.prepare()
    for (row,) in cases:
        arguments = {name: _argument(program, name, value) for name, value in row.items()}
        arguments["whole"] = program.local(arguments["whole"])
        arguments["trace"] = program.local(arguments["trace"])
        shared = {"store": _filled(program, program.local(program.Store()), row["store"])} if "store" in row else {}
        result = error = None
        try:
            result = main(**arguments | shared)
        except KernelError as raised:
            error = error_of(raised.__cause__)
        state = [{name: arguments[name] for name in ("whole", "trace")}]
        outcomes.append(Outcome(error, data_of({"result": result, "rows": state, **shared})))
    return outcomes


def _run_system(program: ModuleType, cases: list[list[Inputs]]) -> list[Outcome]:
    from warband.errors import KernelError

    schedule = program.Schedule(program.system(program.main))
    outcomes = []
    schedule.prepare(program.World())
    for rows in cases:
        world = program.World()
        error = None
        entities = [world.spawn(_argument(program, "whole", row["whole"]), program.Trace()) for row in rows]
        shared = (
            {"store": _filled(program, world.resource(program.Store), rows[0]["store"])} if "store" in rows[0] else {}
        )
        try:
            schedule.run(world)
        except KernelError as raised:
            error = error_of(raised.__cause__)
        state = [
            {"whole": world.get(each, program.Whole), "trace": world.get(each, program.Trace)} for each in entities
        ]
        outcomes.append(Outcome(error, data_of({"result": None, "rows": state, **shared})))
    return outcomes


def _argument(program: ModuleType, name: str, value: object) -> object:
    if name == "store":
        return None
    return _built(program, program.main.__annotations__[name], value)


def _built(program: ModuleType, annotation: type, value: object) -> object:
    """From plain data."""
    cls = getattr(annotation, "__origin__", annotation)
    if isinstance(value, dict):
        return cls(**{name: _built(program, cls.__annotations__[name], each) for name, each in value.items()})
    if isinstance(value, list):
        return [_built(program, program.Part, each) if isinstance(each, dict) else each for each in value]
    return list(cls)[value] if cls is program.Team else value


def _filled(program: ModuleType, store: Any, data: dict[str, Any]) -> Any:
    for part in data["items"]:
        store.items.append(_built(program, program.Part, part))
    for count in data["counts"]:
        store.counts.append(count)
    return store
