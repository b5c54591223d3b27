"""The rewind check: a tick that is run again from a snapshot must come out the same."""

from warband.ecs.internals import serialise
from warband.ecs.state.serialisation import find_first_difference
from warband.errors import InvariantError
from warband.kernel.interrupts import safe_point, uninterruptible
from warband.simulation.simulation import Simulation


def check_rewind(sim: Simulation, ticks: int) -> None:
    for _ in range(ticks):
        _check_one_tick(sim)
        safe_point()


@uninterruptible
def _check_one_tick(sim: Simulation) -> None:
    tick = sim.tick
    before = sim.snapshot()
    try:
        sim._run_ticks(1, keep_events=False)
        first = serialise(sim.world)
        sim._run_ticks(1, keep_events=False)  # so that whatever a snapshot misses is now from another moment
    finally:
        sim.restore(before)
    sim.step()
    if difference := find_first_difference(first, serialise(sim.world)):
        raise InvariantError(
            f"Tick {tick:,} came out differently when it was run again: {difference}. "
            "A system depends on something outside the state, such as a scratch resource that it did not rebuild."
        )
