"""What the lifecycle can see and change."""

from warband.components.body import Body, Transform
from warband.components.effects import ApplyEffect, RemoveEffect
from warband.components.mounts import Balked, Companion, Mount, Temper
from warband.components.movement import Gravity, Movement
from warband.components.neighbours import Neighbours
from warband.components.riders import (
    Dismounted,
    Exits,
    Mounted,
    MountOutcome,
    Receipts,
    Ride,
    Rider,
    SessionChanged,
    Stable,
)
from warband.components.tags import Tags
from warband.components.terrain import Terrain
from warband.content.mount_table import MountTable
from warband.content.movement import MovementTable
from warband.content.rulebook import Rulebook
from warband.ecs import Commands, Entity, Lookup, Mut, Point, Time, Vec3, Writer, bundle, f64, jit
from warband.systems.mount_lease.transitions import Lifecycle

STILL = Vec3(0, 0, 0)
UP = Vec3(0, 0, 1)


@bundle
class Grounds:
    """All that a search for a spot looks at."""

    table: MountTable
    terrain: Terrain
    neighbours: Neighbours
    time: Time


@bundle
class Yard:
    grounds: Grounds
    lifecycle: Lifecycle
    rulebook: Rulebook
    tunings: MovementTable
    riders: Lookup[Mut[Rider]]
    rides: Lookup[Mut[Ride]]
    exits: Lookup[Mut[Exits]]
    receipts: Lookup[Mut[Receipts]]
    stables: Lookup[Mut[Stable]]
    mounts: Lookup[Mut[Mount]]
    companions: Lookup[Companion]
    tempers: Lookup[Temper]
    transforms: Lookup[Mut[Transform]]
    bodies: Lookup[Mut[Body]]
    movements: Lookup[Mut[Movement]]
    gravities: Lookup[Gravity]
    tags: Lookup[Tags]
    commands: Commands
    applications: Writer[ApplyEffect]
    removals: Writer[RemoveEffect]
    outcomes: Writer[MountOutcome]
    changes: Writer[SessionChanged]
    mountings: Writer[Mounted]
    dismountings: Writer[Dismounted]
    balks: Writer[Balked]


@jit
def end_of_tick(time: Time) -> f64:
    """After the movement stage, bodies and platforms stand as they do at this time."""
    return time.seconds + f64(time.dt)


@jit
def put(yard: Yard, who: Entity, position: Point) -> None:
    """Move a rider onto a seat or off it. Its view follows smoothly, unless that is a long way."""
    ride, transform, now = yard.rides[who], yard.transforms[who], end_of_tick(yard.grounds.time)
    shift = (transform.position - position) + ride.view_lag(now)
    ride.shift, ride.shifted_at = shift if shift.length() < yard.grounds.table.travel_distance else STILL, now
    transform.position = position
