"""Bodies as a remote player sees them. They are posed as the tick begins, and here their platforms carry them on."""

from warband.components.body import Transform
from warband.components.movement import InheritedVelocity, Mode, Movement, RootMotion
from warband.components.network import Authority, LagCompensation
from warband.components.terrain import Terrain
from warband.ecs import Mut, Time, system
from warband.systems.clock import end_of_tick
from warband.systems.platform_riding import has_platforms


@system(when=has_platforms)
def carry_seen_positions(lag: Mut[LagCompensation], terrain: Terrain, time: Time) -> None:
    for seen in lag.positions:
        if 0 <= seen.platform < len(terrain.platforms.rows):
            seen.position = terrain.platforms.carry(seen.platform, seen.position, time.seconds, end_of_tick(time))


@system(when=has_platforms, without=[RootMotion])
def carry_proxies(
    transform: Mut[Transform], movement: Movement, inherited: InheritedVelocity, authority: Authority, time: Time
) -> None:
    if authority.predicting and movement.mode != Mode.NONE:  # the neighbour grid allows for a rider's drift
        transform.position += inherited.value * time.dt
