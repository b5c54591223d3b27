"""The bundles that the mount systems share, each named after what it gives access to."""

from warband.components.body import Blocking, Body, Transform
from warband.components.effects import ApplyEffect, RemoveEffect
from warband.components.frames import ZERO
from warband.components.mounts.mount import Balked, Companion, Mount, Temper
from warband.components.mounts.rider import ExitSearch, OwnedMounts, Rider, RideSession
from warband.components.movement import Gravity, Movement
from warband.components.neighbours import Neighbours
from warband.components.prefabs import SpawnEvents
from warband.components.tags import Tags
from warband.components.terrain import Terrain
from warband.content.mounts.table import MountPrefabs, MountTable
from warband.content.movement import MovementTable
from warband.content.rule_table.table import RuleTable
from warband.ecs import (
    EMPTY,
    Buffer,
    Commands,
    Entity,
    Lookup,
    Mut,
    Point,
    Time,
    Writer,
    bundle,
    code_of,
    i32,
    jit,
    resource,
    u8,
)
from warband.spatial import Capsule
from warband.spatial.neighbours.grid import Neighbour
from warband.systems.clock import end_of_tick


@resource(scratch=True)
class PlacedBodies:
    """The mounts and riders that the lifecycle has put down on this tick, where the neighbour grid has none."""

    bodies: Buffer[Neighbour] = EMPTY

    @jit
    def add(self: Mut["PlacedBodies"], who: Entity, body: Capsule, team: i32, blocking: Blocking) -> None:
        self.bodies.append(Neighbour(who, body.foot, body.radius, body.height, team, True, u8(code_of(blocking))))


@bundle
class LevelAccess:
    """What a placement query reads: the level, the other bodies, and the rules of mounts."""

    table: MountTable
    terrain: Terrain
    neighbours: Neighbours
    time: Time


@bundle
class RiderAccess:
    riders: Lookup[Mut[Rider]]
    sessions: Lookup[Mut[RideSession]]
    exits: Lookup[Mut[ExitSearch]]
    owned_mounts: Lookup[Mut[OwnedMounts]]


@bundle
class MountAccess:
    mounts: Lookup[Mut[Mount]]
    companions: Lookup[Companion]
    tempers: Lookup[Temper]
    balks: Writer[Balked]


@bundle
class BodyAccess:
    """The bodies of riders and mounts alike."""

    transforms: Lookup[Mut[Transform]]
    bodies: Lookup[Mut[Body]]
    movements: Lookup[Mut[Movement]]
    gravities: Lookup[Gravity]
    movement_table: MovementTable

    @jit
    def capsule(self, who: Entity) -> Capsule:
        return Capsule(self.transforms[who].position, self.bodies[who].radius, self.bodies[who].height)


@bundle
class EffectAccess:
    rules: RuleTable
    tags: Lookup[Tags]
    applications: Writer[ApplyEffect]
    removals: Writer[RemoveEffect]


@bundle
class RidingAccess:
    """What the steps of a transition read and change."""

    level: LevelAccess
    rider: RiderAccess
    mount: MountAccess
    body: BodyAccess
    effects: EffectAccess
    placed: Mut[PlacedBodies]
    prefabs: MountPrefabs
    spawn_events: SpawnEvents
    commands: Commands


@jit
def move_rider(riding: RidingAccess, who: Entity, position: Point) -> None:
    """Move a rider onto a seat or off it. Its view follows smoothly, unless that is a long way."""
    session = riding.rider.sessions[who]
    transform = riding.body.transforms[who]
    now = end_of_tick(riding.level.time)
    shift = (transform.position - position) + session.view_offset_at(now)
    session.view_offset = shift if shift.length() < riding.level.table.travel_distance else ZERO
    session.view_blend_started_at = now
    transform.position = position
