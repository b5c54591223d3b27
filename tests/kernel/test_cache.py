"""The compile cache, across real processes: never stale, and never needed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import warband

LIBRARY = """
import enum, typing, numpy as np
from warband.kernel import *

CONSTANT = {n}
TABLE = np.array([0, {n}])
OFFSET = Vec3({n}, 0, 0)
Number = {number}

class Settings:
    class Deep:
        VALUE = {n}

class Mode(enum.StrEnum):
    {members}

class Rank(enum.IntEnum):
    TOP = {n}

class Pair(typing.NamedTuple):
    {fields}

@struct
class Ordered:
    {fields}

@struct
class Defaulted:
    value: int = {n}

@struct
class Holder:
    class Inner:
        VALUE = {n}

@struct
class Active:
    @jit
    def value(self) -> int:
        return {n}

@jit
def helper() -> int:
    return {n}

@jit(inline=False)
def shared() -> int:
    return helper()

@jit
def with_default(value: int = {n}) -> int:
    return value

@jit
def narrowed(value: Number) -> int:
    return 1 if value == 0.1 and float(value) == 0.1 else 2

def make(value):
    @jit
    def closure() -> int:
        return value
    return closure

closure = make({n})

@jit
def untouched() -> int:
    return 0
"""
FIRST = {"n": 1, "number": "f64", "members": "A = 'a'; B = 'b'; C = 'c'", "fields": "b: int; a: int"}
SECOND = {"n": 2, "number": "f32", "members": "A = 'a'; C = 'c'; B = 'b'", "fields": "a: int; b: int"}
USES = [
    "lib.CONSTANT", "CONSTANT", "lib.TABLE[1]", "int(lib.OFFSET.x)", "lib.Settings.Deep.VALUE", "code_of(lib.Mode.B)",
    "lib.Rank.TOP", "lib.Pair(1, 2).b", "lib.Ordered(1, 2).b", "lib.Defaulted().value", "lib.Holder.Inner.VALUE",
    "lib.Active().value()", "lib.helper()", "lib.shared()", "lib.with_default()", "lib.narrowed(0.1)", "lib.closure()",
]  # fmt: skip
CALLER = """
import json, sys, lib
from lib import CONSTANT
from warband.kernel import code_of, compile_progress, native

values, compiled = {}, set()
for use in sys.argv[1:]:
    exec(f"def call() -> int: return {use}")
    with compile_progress(lambda *report: compiled.add(use)):
        values[use] = native(call)()
print(json.dumps([values, sorted(compiled), "numba" in sys.modules]))
"""
GAME = """
from __future__ import annotations
import math, sys
from warband.ecs import *

def main():
    @component
    class Body:
        alive: bool = True
        place: Point = Point(0, 0, 0)
        yaw: f32 = 0

    @event
    class Turned:
        late: bool
        who: Entity

    @system
    def wander(me: Entity, body: Mut[Body], time: Time, turns: Writer[Turned]) -> None:
        body.yaw = wrap_angle(body.yaw + random(1, me, time.tick) - 0.3)
        body.place += heading(body.yaw).limited(0.7) * time.dt * math.floor(body.yaw * 3)
        if body.yaw > 3:
            turns.send(Turned(time.tick > 9, me))

    @system
    def split(turned: Turned, commands: Commands) -> None:
        commands.spawn(Body(turned.late))
        commands.despawn(turned.who)

    world, compiled = World(), set()
    world.spawn_many(500, Body())
    with compile_progress(lambda name, done, total: compiled.add(name)):
        Schedule(split, wander).run(world, ticks=40)
    print(world.checksum(), world.event_count(Turned), len(compiled), "numba" in sys.modules)

main()
"""


def start(folder: Path, code: str, *arguments: str, **settings: str) -> subprocess.Popen[str]:
    """Start a process that runs code with no source file, as in a REPL."""
    path = os.pathsep.join([str(folder), str(Path(warband.__file__).parents[1])])
    settings = {**os.environ, "WARBAND_CACHE": str(folder / "cache"), "PYTHONPATH": path, **settings}
    command = [sys.executable, "-B", "-c", code, *arguments]
    return subprocess.Popen(command, env=settings, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def finish(process: subprocess.Popen[str]) -> str:
    output, errors = process.communicate()
    assert (process.returncode, errors) == (0, "")
    return output


def call(folder: Path, *uses: str) -> list:
    return json.loads(finish(start(folder, CALLER, *uses)))


def test_an_edit_in_another_file_compiles_its_users_and_no_others(tmp_path):
    uses = [*USES, "lib.untouched()"]
    (tmp_path / "lib.py").write_text(LIBRARY.format(**FIRST))
    assert call(tmp_path, *uses) == [dict.fromkeys(USES, 1) | {uses[-1]: 0}, sorted(uses), True]
    (tmp_path / "lib.py").write_text("# Every line has moved.\n" + LIBRARY.format(**SECOND))
    assert call(tmp_path, *uses) == [dict.fromkeys(USES, 2) | {uses[-1]: 0}, sorted(USES), True]
    assert call(tmp_path, *uses) == [dict.fromkeys(USES, 2) | {uses[-1]: 0}, [], False]


def test_code_that_numba_compiles_itself_is_never_stale(tmp_path):
    library = "import numba\nCONSTANT = {}\n@numba.vectorize\ndef add(a):\n    return a + CONSTANT\n"
    for constant in (1, 2):
        (tmp_path / "lib.py").write_text(library.format(constant))
        assert call(tmp_path, "lib.add(10)")[0] == {"lib.add(10)": 10 + constant}


def test_cached_code_finds_the_libraries_that_it_calls(tmp_path):
    (tmp_path / "lib.py").write_text("import math, numpy as np\nCONSTANT = 0\nX = np.array([2.5])")
    uses = ["int(lib.math.sin(lib.X[0]) * lib.X[0] ** 7.5 % 11)", "int(lib.np.ones(5).sum())"]
    values = call(tmp_path, *uses)[0]
    assert list(values.values()) == [5, 5]
    assert call(tmp_path, *uses)[:2] == [values, []]


def test_damaged_files_are_compiled_again(tmp_path):
    (tmp_path / "lib.py").write_text(LIBRARY.format(**FIRST))
    call(tmp_path, "lib.shared()", "lib.helper()")
    files = sorted((tmp_path / "cache").iterdir())
    for file, kept in zip(files, (0, 70, -10), strict=True):
        file.write_bytes(file.read_bytes()[:kept])
    assert call(tmp_path, "lib.shared()", "lib.helper()")[0] == {"lib.shared()": 1, "lib.helper()": 1}


def test_a_cache_that_cannot_be_written_warns_once(tmp_path):
    (tmp_path / "lib.py").write_text(LIBRARY.format(**FIRST))
    process = start(tmp_path, CALLER, "lib.shared()", "CONSTANT", WARBAND_CACHE=str(tmp_path / "lib.py" / "cache"))
    output, errors = process.communicate()
    assert json.loads(output)[0] == {"lib.shared()": 1, "CONSTANT": 1}
    assert errors.count("Set WARBAND_CACHE") == 1


@pytest.fixture(scope="module")
def cold_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("game")
    processes = [start(folder, GAME, PYTHONHASHSEED=str(seed)) for seed in range(4)]
    return folder, [finish(each).split() for each in processes]


def test_four_cold_processes_at_once_agree(cold_runs):
    _, runs = cold_runs
    assert len({checksum for checksum, *_ in runs}) == 1
    assert int(runs[0][1]) > 100


def test_a_later_process_compiles_nothing_and_never_imports_numba(cold_runs):
    folder, runs = cold_runs
    assert finish(start(folder, GAME, PYTHONHASHSEED="99")).split() == [*runs[0][:2], "0", "False"]


def test_a_generic_processor_has_its_own_code_and_the_same_checksum(cold_runs):
    folder, runs = cold_runs
    checksum, _, compiled, _ = finish(start(folder, GAME, NUMBA_CPU_NAME="generic")).split()
    assert (checksum, compiled) == (runs[0][0], "4")


def test_the_debug_switch_compiles_nothing(tmp_path):
    _, events, compiled, has_numba = finish(start(tmp_path, GAME, WARBAND_DEBUG="1")).split()
    assert int(events) > 100
    assert (compiled, has_numba) == ("0", "False")


MANY_FUNCTIONS = """
import sys
from warband.kernel import jit, native

def make(number):
    @jit(inline=False)
    def part(x: int) -> int:
        return sum([each * each % 7 for each in range(x + number)])
    return part

a, b, c, d, e, f, g, h, i, j, k, l = map(make, range(12))

@native
def total(x: int) -> int:
    return a(x) + b(x) + c(x) + d(x) + e(x) + f(x) + g(x) + h(x) + i(x) + j(x) + k(x) + l(x)

sys.executable = sys.argv[1] or sys.executable
print(total(30) == total.function(30))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-ins for Python are shell scripts.")
@pytest.mark.parametrize("worker", ["", "exit 1", "echo I am no Python; sleep 5", 'head -c 9000 | "$PYTHON" "$@"'])
def test_compiling_does_not_depend_on_its_worker_processes(tmp_path, worker):
    """They work, fail to start, say something else, or stop in the middle of a job."""
    stand_in = tmp_path / "python"
    stand_in.write_text(f"#!/bin/sh\n{worker}\n")
    stand_in.chmod(0o755)
    assert finish(start(tmp_path, MANY_FUNCTIONS, worker and str(stand_in), PYTHON=sys.executable)) == "True\n"
