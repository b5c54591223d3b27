"""Annotations mean the same however they are written, on every version of Python."""

import gc
import sys
import textwrap
import types
import weakref

import numpy as np
import pytest

import warband.kernel
from warband.errors import DefinitionError

HEAD = "from typing import *\nfrom warband.ecs import *\n"
needs_aliases = pytest.mark.skipif(sys.version_info < (3, 12), reason="`type` and `class A[T]` came in Python 3.12")


@pytest.fixture(params=["plain", "postponed"])
def run(request, monkeypatch):
    """Runs code as a module. `LATER(T)` in it is a name that is not defined yet, quoted only where it must be."""
    module = types.ModuleType("game")
    monkeypatch.setitem(sys.modules, "game", module)
    is_postponed = request.param == "postponed"

    def run(code):
        code = textwrap.dedent(code)
        for name in ("Fuel", "Hit"):
            code = code.replace(f"LATER({name})", name if is_postponed or sys.version_info >= (3, 14) else repr(name))
        exec(("from __future__ import annotations\n" if is_postponed else "") + HEAD + code, vars(module))
        return module

    run.is_lazy = is_postponed or sys.version_info >= (3, 14)
    return run


BURN = """
@system
def burn(fuel: Mut[LATER(Fuel)]) -> None:
    fuel.litres -= 1

@component
class Fuel:
    litres: int = 5

world = World()
ship = world.spawn(Fuel())
Schedule(burn).run(world)
left = world.get(ship, Fuel).litres
"""


def test_a_system_may_name_a_class_further_down_and_be_run_again(run):
    assert run(BURN).left == 4
    if run.is_lazy:
        assert run(BURN).left == 4


def test_a_system_in_a_function_may_name_a_class_further_down(run):
    assert run(f"def main():\n{textwrap.indent(BURN, '    ')}\n    return left").main() == 4


def test_a_system_may_be_scheduled_after_its_enclosing_function_has_returned(run):
    game = run("""
        def make():
            @system
            def burn(fuel: Mut[LATER(Fuel)]) -> None:
                fuel.litres -= 1
            @component
            class Fuel:
                litres: int = 5
            return burn, Fuel
        burn, Tank = make()
        world = World()
        ship = world.spawn(Tank())
        Schedule(burn).run(world)
    """)
    assert game.world.get(game.ship, game.Tank).litres == 4


@pytest.mark.parametrize("in_function", [False, True])
def test_a_loop_variable_is_read_where_the_function_is_defined(run, in_function):
    loop = """
for Number in (f32, f64):
    @native
    def widened(x: Number) -> float:
        return float(x)
    made.append(widened)
"""
    game = run("made = []\n" + (f"def main():\n{textwrap.indent(loop, '    ')}\nmain()" if in_function else loop))
    assert [each(0.1) for each in game.made] == [float(np.float32(0.1)), 0.1]


def test_a_variable_of_the_caller_hides_no_global(run):
    game = run("""
        Number = f32
        def make():
            @struct
            class Hit:
                distance: Number = 0
            return Hit
        def main():
            Number = u8
            return dtype_of(make())["distance"], Number
    """)
    assert game.main()[0] == np.float32


def test_classes_in_functions_may_nest_inherit_and_name_themselves(run):
    game = run("""
        def base(Number):
            @struct
            class Base:
                first: Number = 1
            return Base
        def main():
            Number = i16
            @struct
            class Hit(base(u8)):
                @struct
                class Inner:
                    value: Number = 2
                inner: Inner = Inner()
                LIMIT: ClassVar[int] = 9
                items: Array[Number, 3]
                @jit
                def next(self) -> LATER(Hit):
                    return Hit(self.first + 1)
            @native
            def second() -> int:
                return Hit().next().first
            return dtype_of(Hit), second()
    """)
    dtype, second = game.main()
    assert [dtype[name].base for name in dtype.names] == [np.uint8, np.dtype([("value", "i2")]), np.int16]
    assert second == 2


def test_other_variables_of_the_function_are_not_kept_alive(run):
    game = run("""
        def main(world):
            Number = f32
            @struct
            class Hit:
                distance: Number = 0
            return Hit
    """)
    world = game.World()
    watched = weakref.ref(world)
    struct = game.main(world)
    del world
    gc.collect()
    assert (watched(), struct().distance) == (None, 0)


@pytest.mark.parametrize("annotation", ["'Missing'", "'np.missing'", "'two words'"])
def test_an_annotation_that_cannot_be_read_names_its_owner(run, annotation):
    with pytest.raises(DefinitionError, match="An annotation of Hit cannot be read"):
        run(f"import numpy as np\n@struct\nclass Hit:\n    distance: {annotation} = 0")
    with pytest.raises(DefinitionError, match="An annotation of burn cannot be read"):
        run(f"@system\ndef burn(fuel: {annotation}) -> None: ...\nSchedule(burn)")


def test_an_unquoted_name_that_is_never_defined_is_reported_alike(run):
    if not run.is_lazy:
        pytest.skip("Python itself raises, at the definition")
    with pytest.raises(DefinitionError, match="'Missing' is not defined"):
        run("@struct\nclass Hit:\n    distance: Missing = 0")
    with pytest.raises(DefinitionError, match="'Missing' is not defined"):
        run("@system\ndef burn(fuel: Missing) -> None: ...\nSchedule(burn)")
    with pytest.raises(DefinitionError, match="'Missing' is not defined"):
        run("@native\ndef burn(fuel: Missing) -> None: ...\nburn(1)")


@needs_aliases
def test_aliases_stand_for_their_values(run):
    game = run("""
        type Litres = f32
        type Who = Entity
        type Two[T] = Array[T, 2]
        type Same[T] = T
        type Writable[T] = Mut[T]
        type Maybe = Marked | None

        @component
        class Fuel:
            owner: Who = 0
            tanks: Two[Same[Litres]] = EMPTY

        @component
        class Marked:
            pass

        @jit
        def split(litres: Litres) -> tuple[Litres, Litres]:
            return litres / 4, litres / 2

        @system
        def fill(me: Who, fuel: Writable[Fuel], marked: Maybe) -> None:
            fuel.owner = me
            fuel.tanks[0], fuel.tanks[1] = split(8 if marked is None else 0)

        world = World()
        ship = world.spawn(Fuel())
        Schedule(fill).run(world)
    """)
    assert game.world.get(game.ship, game.Fuel) == game.Fuel(game.ship, [2, 4])
    assert game.dtype_of(game.Two[game.Litres]) == np.dtype(("f4", (2,)))


@needs_aliases
def test_an_alias_that_holds_itself_is_refused(run):
    with pytest.raises(DefinitionError, match="an alias holds itself"):
        run("type Tree = Array[Tree, 2]\n@struct\nclass Hit:\n    tree: Tree")


@needs_aliases
def test_structs_and_helpers_may_have_type_parameters(run):
    game = run("""
        @struct
        class Range[T]:
            low: T
            high: T

            @jit
            def above(self, value: T) -> T:
                return value - self.high

        @jit
        def twice[T](value: T) -> T:
            return value + value

        Doubles = Range[f64]

        @native
        def measure(x: float) -> float:
            return twice(Doubles(1.0, 2.5).above(x)) + twice(1)
    """)
    assert game.measure(3.0) == 3.0
    assert game.dtype_of(game.Range[game.u8]).itemsize == 2


def test_a_variables_annotation_may_be_a_dotted_name_in_quotes():
    @warband.kernel.native
    def wrapped(value: int) -> int:
        narrow: "warband.kernel.u8" = value  # noqa: UP037
        return narrow

    assert wrapped(300) == 44
