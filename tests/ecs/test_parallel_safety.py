"""Whether a system may use threads follows from what its compiled code does, whatever it calls things."""

import pytest

from warband.ecs import Commands, Entity, Mut, Schedule, World, bundle, component, jit, struct, system
from warband.errors import DefinitionError


@component
class Cell:
    spawn: int = 0


@struct
class Timer:
    @jit
    def spawn_prefab(self) -> int:
        return 1


@bundle
class Tools:
    commands: Commands

    @jit
    def make(self, cell: Cell) -> None:
        create(self.commands, cell)


create = Commands.spawn


@jit(inline=False)
def make_apart(commands: Commands, number: int) -> None:
    create(commands, Cell(number))


@jit(inline=False)
def make_further_apart(commands: Commands, number: int) -> None:
    make_apart(commands, number)


@system
def by_alias(me: Entity, cell: Cell, commands: Commands) -> None:
    if me % 100 == 0:
        create(commands, Cell(me))


@system
def by_bundle(me: Entity, cell: Cell, tools: Tools) -> None:
    if me % 100 == 0:
        tools.make(Cell(me))


@system
def by_shared_helpers(me: Entity, cell: Cell, commands: Commands) -> None:
    if me % 100 == 0:
        make_further_apart(commands, me)


@system
def with_a_field_named_spawn(me: Entity, cell: Mut[Cell], commands: Commands) -> None:
    cell.spawn += Timer().spawn_prefab()
    if me % 100 == cell.spawn:
        commands.despawn(me)


@system
def with_a_bundle_that_could_spawn(me: Entity, cell: Cell, tools: Tools) -> None:
    if me % 100 == 0:
        tools.commands.despawn(me)


THREADS = {by_alias: 1, by_bundle: 1, by_shared_helpers: 1}
THREADS |= {with_a_field_named_spawn: 3, with_a_bundle_that_could_spawn: 3}


def threads_described():
    return [int(line.split()[-2]) for line in Schedule(*THREADS, threads=3).describe().splitlines()[-len(THREADS) :]]


def test_only_a_system_that_spawns_keeps_to_one_thread_and_a_later_start_knows_it_without_compiling(run_python):
    assert threads_described() == list(THREADS.values())
    again = f"""
        import runpy, sys
        names = runpy.run_path({__file__!r}, run_name={__name__!r})
        print(names["threads_described"](), "numba" in sys.modules)
    """
    assert run_python(again) == f"{list(THREADS.values())} False\n"


@pytest.mark.parametrize("each", THREADS, ids=lambda each: each.name)
def test_the_checksum_is_that_of_one_thread(each):
    def checksum(threads):
        world = World()
        world.spawn_many(100_000, Cell())
        Schedule(each, threads=threads).run(world, ticks=20)
        return world.checksum()

    assert checksum(3) == checksum(1)


def test_an_unknown_option_of_a_system_is_named_with_the_nearest_one():
    with pytest.raises(DefinitionError, match=r"@system has no option 'whithout'\. Did you mean 'without'\?"):
        system(whithout=[Cell])
    with pytest.raises(DefinitionError, match="Choose from added, after, before"):
        system(lambda: None, parallel=True)
