"""Squads: allies are spawned round their summoner, and each is despawned when it dies or its time is up."""

import math

from warband.components.abilities import AbilityStarted
from warband.components.body import Body, Transform
from warband.components.effects import TIME_EPSILON
from warband.components.frames import rotate_to_up
from warband.components.life import Summoned
from warband.components.movement import Gravity, Place
from warband.components.powers import SquadMember
from warband.components.prefabs import SpawnEvents
from warband.content.powers.table import SquadPrefabs
from warband.ecs import Commands, Entity, Lookup, Point, Time, Vec3, Writer, f64, heading, jit, system
from warband.spatial import Capsule
from warband.systems.powers.casting import CasterAccess


@system
def summon_squad(
    started: AbilityStarted,
    casters: CasterAccess,
    squads: SquadPrefabs,
    events: SpawnEvents,
    commands: Commands,
) -> None:
    who = started.who
    rule = casters.table.powers[started.ability].squad
    if rule.count == 0 or who not in casters.tags:
        return
    team = casters.bodies[who].team
    yaw = casters.intents[who].yaw
    up = casters.neighbours.frames.up_of(who)
    for number in range(rule.count):
        offset = rotate_to_up(heading(yaw + (number + 0.5) * math.tau / rule.count), up) * rule.radius
        position = _spawn_position(casters, who, offset)
        member = squads.characters.spawn(started.ability, Transform(position, yaw), team, who, commands, events)
        commands.add(member, SquadMember(who, casters.time.seconds + f64(rule.seconds)))
        if up.z != 1:
            commands.add(member, Gravity(up, up))


@jit
def _spawn_position(casters: CasterAccess, who: Entity, offset: Vec3) -> Point:
    """The place at this offset, if it has a floor and no wall is between, or else where the summoner stands."""
    body = casters.bodies[who]
    seconds = casters.time.seconds
    own = Capsule(casters.transforms[who].position, body.radius, body.height, casters.neighbours.frames.up_of(who))
    place = casters.terrain.find_standing_place(own.moved(offset), seconds)
    return place.position if place.found and not casters.terrain.ray(own.centre(), offset, seconds).found else own.foot


@system
def place_squad_member(
    summoned: Summoned, members: Lookup[SquadMember], transforms: Lookup[Transform], places: Writer[Place]
) -> None:
    """Find room for a new member, which may be wider than its summoner."""
    who = summoned.who
    if who in members:
        places.send(Place(who, transforms[who].position, transforms[who].yaw))


@system
def despawn_squad_members(me: Entity, member: SquadMember, body: Body, time: Time, commands: Commands) -> None:
    if not body.alive or time.seconds >= member.expires_at - TIME_EPSILON:
        commands.despawn(me)
