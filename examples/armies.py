"""Two armies with squads, morale, cover and muskets: the feature that armies.toml needs.

warband run examples/armies.toml --feature examples/armies.py:ARMIES --out out
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

import warband as wb
from warband import ecs
from warband.components.abilities import AbilityLookup
from warband.components.body import Body, Transform
from warband.components.goal import Goal
from warband.components.intent import Action, Intent
from warband.components.navigation import Navigator
from warband.components.neighbours import Neighbours
from warband.components.obstacles import Obstacle
from warband.components.terrain import Terrain
from warband.content import ABILITIES, KINDS, Model, Part, action_names, setting
from warband.ecs import EMPTY, Array, Commands, Entity, Lookup, Mut, Nearby, Point, Time, Vec3, Writer, f32, i32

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


@ecs.component
class Squad:  # an entity with no body
    centre: Point = Point(0, 0, 0)  # first, so that `Nearby` finds squads by it
    home: Point = Point(0, 0, 0)
    members: Annotated[Array[Entity], SQUAD_SIZE] = EMPTY
    living: i32 = 0
    team: i32 = 0
    shock: f32 = 0
    morale: f32 = 1
    is_routed: bool = False


@ecs.component
class Orders:
    enemy: Entity = 0  # a squad
    routed_nearby: i32 = 0


@ecs.component
class Soldier:
    stand_off: f32 = 0
    cover_range: f32 = 0
    squad: Entity = 0
    rank: i32 = 0  # in its squad
    cover: Point = Point(0, 0, 0)
    has_cover: bool = False


@ecs.event
class MoraleChanged:
    squad: Entity
    team: i32
    is_routed: bool


@ecs.resource
class Setup:
    seed: int
    half_front: f32  # metres
    strike: int  # these two are abilities
    fire: int
    trigger: int  # an action


@ecs.bundle
class Troops:
    transforms: Lookup[Transform]
    bodies: Lookup[Body]


@ecs.bundle
class Battlefield:
    setup: Setup
    troops: Troops
    squads: Lookup[Squad]
    orders: Lookup[Orders]
    neighbours: Neighbours
    terrain: Terrain
    navigator: Navigator
    abilities: AbilityLookup
    time: Time


@ecs.system
def build_walls(setup: Setup, time: Time, commands: Commands) -> None:
    """A wall hides one who crouches, and one who stands can shoot over it."""
    for column in range(int(setup.half_front / 4) if time.tick == 0 else 0):
        x, y = 6 + 8 * column - setup.half_front, 14 + 8 * (column % 2)
        for side in (-1, 1):
            commands.spawn(Obstacle(Point(side * x, side * y, 0.5), ecs.Vec3d(2.5, 0.3, 0.5)))


@ecs.system(every=SQUAD_EVERY, spread=True, before=["navigation"])
def update_morale(
    me: Entity, squad: Mut[Squad], orders: Orders, troops: Troops, time: Time, changes: Writer[MoraleChanged]
) -> None:
    living = 0
    offsets = Vec3(0, 0, 0)
    for who in squad.members:
        if who in troops.bodies and troops.bodies[who].alive:
            living += 1
            offsets += troops.transforms[who].position - squad.centre
    seconds = SQUAD_EVERY * time.dt
    shocks = max(squad.living - living, 0) + PANIC * orders.routed_nearby * seconds
    squad.morale = min(max(squad.morale - squad.shock * shocks + RECOVERY * seconds, 0), 1)
    squad.centre += offsets / max(living, 1)
    squad.living = living
    is_routed = squad.morale < (RALLIES_AT if squad.is_routed else BREAKS_AT)
    if living > 0 and is_routed != squad.is_routed:
        squad.is_routed = is_routed
        changes.send(MoraleChanged(me, squad.team, is_routed))


@ecs.system(every=SQUAD_EVERY, spread=True, before=["navigation"])
def give_orders(squad: Squad, orders: Mut[Orders], nearby: Nearby[Squad], squads: Lookup[Squad]) -> None:
    """Go for the nearest enemy squad that still stands."""
    ecs.assign(orders, Orders())
    nearest = f32(math.inf)
    for who in nearby.within(squad.centre, SIGHT if squad.living > 0 else 0):
        other = squads[who]
        distance = (other.centre - squad.centre).length()
        if other.living > 0 and other.team == squad.team:
            orders.routed_nearby += other.is_routed and not squad.is_routed and distance < PANIC_RANGE
        elif other.living > 0 and not other.is_routed and distance < nearest:
            orders.enemy, nearest = who, distance


@ecs.system(every=6, spread=True, before=["navigation"])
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
    elif (enemy.centre - squad.centre).length() > 4 * CHARGE_RANGE or not charge(me, body, goal, intent, field):
        goal.head_for(field.navigator.nearest(body.kind, enemy.centre + slot), MARCH, 1)


@ecs.jit
def charge(me: Entity, body: Body, goal: Mut[Goal], intent: Mut[Intent], field: Battlefield) -> bool:
    """Fight the nearest enemy, if there is one close by."""
    here = field.troops.transforms[me].position
    offset = Vec3(CHARGE_RANGE, 0, 0)
    for other in field.neighbours.grid.near(here, CHARGE_RANGE):
        if other.alive and other.team != body.team and (other.position - here).length() < offset.length():
            offset = other.position - here
    if offset.length() >= CHARGE_RANGE:
        return False
    goal.head_for(here + offset, RUN, 1.5)
    goal.face(ecs.yaw_of(offset))
    is_eager = ecs.random(field.setup.seed, me, field.time.tick) < 0.2
    if offset.length() < 2.5 and is_eager and field.abilities.ready(me, field.setup.strike):
        intent.press(Action.STRIKE)
    return True


@ecs.jit
def shoot(
    me: Entity, soldier: Mut[Soldier], enemy: Squad, goal: Mut[Goal], intent: Mut[Intent], field: Battlefield
) -> None:
    """Get in range and behind a wall. Stand up to fire, and duck to reload."""
    here = field.troops.transforms[me].position
    if (enemy.centre - here).length() > soldier.stand_off + soldier.has_cover * soldier.cover_range:
        soldier.has_cover = False
        intent.release(Action.CROUCH)
        goal.head_for(enemy.centre, MARCH, 1)
        return
    if not soldier.has_cover and soldier.cover_range > 0:
        find_cover(me, soldier, ecs.yaw_of(enemy.centre - here), field)
    if soldier.has_cover and (soldier.cover - here).length() > 0.8:
        intent.release(Action.CROUCH)
        goal.head_for(soldier.cover, RUN, 0.3)
        soldier.has_cover = not goal.is_stalled()  # somebody else was quicker
        goal.clear_stall()
        return
    goal.stand()
    target = enemy.members[int(ecs.random(field.setup.seed, me, field.time.tick) * SQUAD_SIZE)]
    if not field.abilities.ready(me, field.setup.fire):
        if soldier.has_cover:
            intent.hold(Action.CROUCH)
    elif intent.is_held(Action.CROUCH):
        intent.release(Action.CROUCH)
    elif target in field.troops.bodies and field.troops.bodies[target].alive:
        intent.yaw = ecs.yaw_of(field.troops.transforms[target].position - here)
        goal.face(intent.yaw)
        intent.press(field.setup.trigger)


@ecs.jit
def find_cover(me: Entity, soldier: Mut[Soldier], threat: f32, field: Battlefield) -> None:
    """Try one direction, at knee height, for a free place behind a wall that faces away from the threat."""
    here = field.troops.transforms[me].position
    knee = Vec3(0, 0, 0.5)
    turn = (ecs.random(field.setup.seed, me, field.time.tick, 1) - 0.5) * 2.5
    wall = field.terrain.ray(here + knee, ecs.heading(threat + turn) * soldier.cover_range, field.time.seconds)
    if not wall.found or wall.normal.dot(ecs.heading(threat)) > -0.5:
        return
    place = wall.point + wall.normal * 0.5 - knee
    for other in field.neighbours.grid.near(place, 0.6):
        if other.alive and other.entity != me:
            return
    soldier.cover = place
    soldier.has_cover = (
        field.navigator.distance(field.troops.bodies[me].kind, here, place, soldier.cover_range) < math.inf
    )


def set_up(context: wb.Context) -> list[object]:
    ability, action = context.content[ABILITIES].row, action_names(context.content).row
    return [Setup(context.seed, context.level.bounds[1, 0] - 4, ability("strike"), ability("fire"), action("fire"))]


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


SYSTEMS = [build_walls, update_morale, give_orders, fight]
ARMIES = wb.Feature(
    "armies",
    requires=["melee", "navigation", "firearms"],
    systems={"input": SYSTEMS},
    sections=[DRILL],
    tables=set_up,
    components=enlist,
    spawned=form_squads,
    events={"morale_changed": MoraleChanged},
    sharing=wb.Sharing(server_only=SYSTEMS, hidden=[Soldier]),
)
