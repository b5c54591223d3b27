"""Two armies with squads, morale, cover and muskets: the feature that armies.toml needs.

    warband run examples/armies.toml --feature examples/armies.py:ARMIES --out out

A squad is an entity with no body. It counts its losses, keeps or loses its nerve, and picks an enemy squad.
Its soldiers read its orders, and use only a goal and the buttons, as a built-in brain does.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

import warband as wb
from warband.components.abilities import AbilityLookup
from warband.components.body import Body, Transform
from warband.components.goal import Goal
from warband.components.intent import Action, Intent
from warband.components.navigation import Navigator
from warband.components.neighbours import Neighbours
from warband.components.terrain import Terrain
from warband.content import ABILITIES, KINDS, Model, Part, action_names, setting
from warband.ecs import (
    EMPTY,
    Array,
    Entity,
    Lookup,
    Mut,
    Nearby,
    Point,
    Time,
    Vec3,
    Writer,
    bundle,
    component,
    event,
    f32,
    heading,
    i32,
    jit,
    random,
    resource,
    system,
    yaw_of,
)

SQUAD_SIZE = 10
SQUAD_EVERY = 15  # ticks between a squad's decisions
BREAKS_AT, RALLIES_AT = 0.3, 0.8  # of full morale
RECOVERY = 0.02  # morale a second
PANIC = 0.05  # each routed squad nearby shakes it as so many deaths a second would
PANIC_RANGE, SIGHT, CHARGE_RANGE = 8.0, 160.0, 5.0  # metres
MARCH, RUN = 2.5, 4.5  # m/s


class Drill(Model):
    """How a kind fights in a squad."""

    stand_off: float = setting(0, "m", "The range from which it shoots. With 0 it closes in and strikes.", ge=0)
    cover_range: float = setting(0, "m", "How far it walks for cover. With 0 it takes none.", ge=0)
    shock: float = setting(0.2, "", "The morale that a squad loses with each of its dead.", ge=0)


DRILL = Part(KINDS, "drill", Drill)


@component
class Squad:
    centre: Point = Point(0, 0, 0)  # first, so that `Nearby` finds squads by it
    home: Point = Point(0, 0, 0)
    members: Annotated[Array[Entity], SQUAD_SIZE] = EMPTY
    living: i32 = 0
    team: i32 = 0
    shock: f32 = 0
    morale: f32 = 1
    is_routed: bool = False


@component
class Orders:
    enemy: Entity = 0  # a squad
    routed_nearby: i32 = 0


@component
class Soldier:
    stand_off: f32 = 0
    cover_range: f32 = 0
    squad: Entity = 0
    rank: i32 = 0  # in its squad
    cover: Point = Point(0, 0, 0)
    has_cover: bool = False


@event
class MoraleChanged:
    squad: Entity
    team: i32
    is_routed: bool


@resource
class Codes:
    seed: int
    strike: int  # these two are abilities
    fire: int
    trigger: int  # an action


@bundle
class Battlefield:
    codes: Codes
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    squads: Lookup[Squad]
    orders: Lookup[Orders]
    neighbours: Neighbours
    terrain: Terrain
    navigator: Navigator
    abilities: AbilityLookup
    time: Time


@system(every=SQUAD_EVERY, spread=True, before=["navigation"])
def update_morale(
    me: Entity,
    squad: Mut[Squad],
    orders: Orders,
    transforms: Lookup[Transform],
    bodies: Lookup[Body],
    time: Time,
    changes: Writer[MoraleChanged],
) -> None:
    living = 0
    offsets = Vec3(0, 0, 0)
    for who in squad.members:
        if who in bodies and bodies[who].alive:
            living += 1
            offsets += transforms[who].position - squad.centre
    seconds = SQUAD_EVERY * time.dt
    shocks = max(squad.living - living, 0) + PANIC * orders.routed_nearby * seconds
    squad.morale = min(max(squad.morale - squad.shock * shocks + RECOVERY * seconds, 0), 1)
    squad.centre += offsets / max(living, 1)
    squad.living = living
    is_routed = squad.morale < (RALLIES_AT if squad.is_routed else BREAKS_AT)
    if living > 0 and is_routed != squad.is_routed:
        squad.is_routed = is_routed
        changes.send(MoraleChanged(me, squad.team, is_routed))


@system(every=SQUAD_EVERY, spread=True, before=["navigation"])
def give_orders(squad: Squad, orders: Mut[Orders], nearby: Nearby[Squad], squads: Lookup[Squad]) -> None:
    """Go for the nearest enemy squad that still stands."""
    orders.enemy = 0
    orders.routed_nearby = 0
    nearest = f32(math.inf)
    for who in nearby.within(squad.centre, SIGHT if squad.living > 0 else 0):
        other = squads[who]
        distance = (other.centre - squad.centre).length()
        if other.living > 0 and other.team == squad.team:
            orders.routed_nearby += other.is_routed and not squad.is_routed and distance < PANIC_RANGE
        elif other.living > 0 and not other.is_routed and distance < nearest:
            orders.enemy, nearest = who, distance


@system(every=6, spread=True, before=["navigation"])
def fight(
    me: Entity, soldier: Mut[Soldier], body: Body, goal: Mut[Goal], intent: Mut[Intent], field: Battlefield
) -> None:
    if not body.alive:
        return
    squad = field.squads[soldier.squad]
    enemy = field.squads.get(field.orders[soldier.squad].enemy)
    slot = Vec3(soldier.rank % 5 - 2, soldier.rank // 5, 0)
    if squad.is_routed:
        soldier.has_cover = False
        intent.release(Action.CROUCH)
        goal.head_for(squad.home + slot, RUN, 2)
    elif enemy is None:
        goal.stand()
    elif soldier.stand_off > 0:
        shoot(me, soldier, enemy, goal, intent, field)
    elif not charge(me, goal, intent, field):
        goal.head_for(field.navigator.nearest(body.kind, enemy.centre + slot), MARCH, 1)


@jit
def charge(me: Entity, goal: Mut[Goal], intent: Mut[Intent], field: Battlefield) -> bool:
    """Fight the nearest enemy, if there is one close by."""
    here = field.transforms[me].position
    offset = Vec3(CHARGE_RANGE, 0, 0)
    for other in field.neighbours.grid.near(here, CHARGE_RANGE):
        if other.alive and other.team != field.bodies[me].team and (other.position - here).length() < offset.length():
            offset = other.position - here
    if offset.length() >= CHARGE_RANGE:
        return False
    goal.head_for(here + offset, RUN, 1.5)
    goal.face(yaw_of(offset))
    is_eager = random(field.codes.seed, me, field.time.tick) < 0.2
    if offset.length() < 2.5 and is_eager and field.abilities.ready(me, field.codes.strike):
        intent.press(Action.STRIKE)
    return True


@jit
def shoot(
    me: Entity, soldier: Mut[Soldier], enemy: Squad, goal: Mut[Goal], intent: Mut[Intent], field: Battlefield
) -> None:
    """Get in range and behind a wall. Stand up to fire, and duck to reload."""
    here = field.transforms[me].position
    if (enemy.centre - here).length() > soldier.stand_off + soldier.has_cover * soldier.cover_range:
        soldier.has_cover = False
        intent.release(Action.CROUCH)
        goal.head_for(enemy.centre, MARCH, 1)
        return
    if not soldier.has_cover and soldier.cover_range > 0:
        find_cover(me, soldier, yaw_of(enemy.centre - here), field)
    if soldier.has_cover and (soldier.cover - here).length() > 0.8:
        intent.release(Action.CROUCH)
        goal.head_for(soldier.cover, RUN, 0.3)
        soldier.has_cover = not goal.is_stalled()  # somebody else was quicker
        goal.clear_stall()
        return
    goal.stand()
    target = enemy.members[int(random(field.codes.seed, me, field.time.tick) * SQUAD_SIZE)]
    if not field.abilities.ready(me, field.codes.fire):
        if soldier.has_cover:
            intent.hold(Action.CROUCH)
    elif intent.is_held(Action.CROUCH):
        intent.release(Action.CROUCH)
    elif target in field.bodies and field.bodies[target].alive:
        intent.yaw = yaw_of(field.transforms[target].position - here)
        goal.face(intent.yaw)
        intent.press(field.codes.trigger)


@jit
def find_cover(me: Entity, soldier: Mut[Soldier], threat: f32, field: Battlefield) -> None:
    """Try one direction, at knee height, for a free place behind a wall that faces away from the threat."""
    here = field.transforms[me].position
    knee = Vec3(0, 0, 0.5)
    turn = (random(field.codes.seed, me, field.time.tick, 1) - 0.5) * 2.5
    wall = field.terrain.ray(here + knee, heading(threat + turn) * soldier.cover_range, field.time.seconds)
    if not wall.found or wall.normal.dot(heading(threat)) > -0.5:
        return
    place = wall.point + wall.normal * 0.5 - knee
    for other in field.neighbours.grid.near(place, 0.6):
        if other.alive and other.entity != me:
            return
    soldier.cover = place
    soldier.has_cover = field.navigator.distance(field.bodies[me].kind, here, place, soldier.cover_range) < math.inf


def codes(context: wb.Context) -> list[object]:
    abilities = context.content[ABILITIES]
    return [
        Codes(context.seed, abilities.row("strike"), abilities.row("fire"), action_names(context.content).row("fire"))
    ]


def enlist(context: wb.Context, spawn: wb.Spawn) -> list[object]:
    drill = spawn.kind.part(DRILL)
    return [Soldier(drill.stand_off, drill.cover_range)] if drill else []


def form_squads(context: wb.Context, spawn: wb.Spawn, ids: NDArray[np.int64]) -> None:
    """Each ten who stand together are a squad."""
    if not (drill := spawn.kind.part(DRILL)):
        return
    x, y, _ = spawn.positions.T
    order = np.lexsort((y, x // 6, spawn.teams))
    leaders = order[::SQUAD_SIZE]
    members = np.pad(ids[order], (0, -len(ids) % SQUAD_SIZE)).reshape(-1, SQUAD_SIZE)
    centres = spawn.positions[leaders]
    homes = centres.copy()
    homes[:, 1] = np.sign(centres[:, 1]) * 0.9 * context.level.bounds[1, 1]  # its own end of the field
    squads = context.world.spawn_many(len(leaders), Squad(shock=drill.shock), Orders())
    context.world.write(squads, Squad, centre=centres, home=homes, members=members, team=spawn.teams[leaders])
    numbers = np.arange(len(ids))
    context.world.write(ids[order], Soldier, squad=squads[numbers // SQUAD_SIZE], rank=numbers % SQUAD_SIZE)


ARMIES = wb.Feature(
    "armies",
    requires=["melee", "navigation", "firearms"],
    systems={"input": [update_morale, give_orders, fight]},
    sections=[DRILL],
    tables=codes,
    components=enlist,
    spawned=form_squads,
    events={"morale_changed": MoraleChanged},
    sharing=wb.Sharing(server_only=[update_morale, give_orders, fight], hidden=[Soldier]),
)
