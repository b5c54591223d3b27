"""A deep animal stands between the reins and its legs: it tires, takes fright, bonds and limps, and may refuse."""

from warband.components.attributes import Attribute, Attributes
from warband.components.body import Body, Transform
from warband.components.life import Damaged
from warband.components.mounts import Balk, Balked, Mount, Temper
from warband.components.movement import Mode, Movement
from warband.components.riders import Ride
from warband.content.mount_table import MountRule, MountTable, TemperamentRule
from warband.content.mounts import Contract
from warband.ecs import Entity, Lookup, Mut, Point, Vec3, Writer, bundle, f32, heading, jit, system
from warband.spatial import Capsule
from warband.systems.mount_lease.yard import UP, Grounds

_MOST_PACES = 32  # of the ground ahead that it looks at


@bundle
class _Herd:
    table: MountTable
    tempers: Lookup[Mut[Temper]]
    rides: Lookup[Ride]
    bodies: Lookup[Body]
    attributes: Lookup[Attributes]


@system
def take_fright(damaged: Damaged, herd: _Herd) -> None:
    animal = herd.rides[damaged.victim].mount if damaged.victim in herd.rides else damaged.victim
    if animal in herd.tempers:
        temper, fright = herd.tempers[animal], herd.table.of(herd.bodies[animal].kind).temperament.fright
        temper.fear = min(temper.fear + damaged.amount * fright, 1.0)
        if animal == damaged.victim:
            share = damaged.amount / max(herd.attributes[animal].current[Attribute.MAX_HEALTH], damaged.amount)
            temper.injury = min(temper.injury + share, 1.0)


@system
def mediate(
    me: Entity,
    temper: Mut[Temper],
    mount: Mut[Mount],
    transform: Transform,
    body: Body,
    movement: Movement,
    grounds: Grounds,
    balks: Writer[Balked],
) -> None:
    rule, reins = grounds.table.of(body.kind), mount.reins
    balk = _objection(rule, temper, mount, transform.position, body, movement, grounds)
    if balk != Balk.NONE:
        reins.sprint, reins.jump = False, False
    if balk == Balk.CLIFF or balk == Balk.FIGHT:
        reins.push = 0  # it still turns as it is asked, and so can be led away
    if balk != temper.balk and balk != Balk.NONE:
        balks.send(Balked(me, mount.rider, balk))
    temper.balk, nature = balk, rule.temperament
    reins.pace *= 1 + (nature.injured_pace - 1) * f32(temper.injury)
    reins.agility *= nature.stranger_agility + (1 - nature.stranger_agility) * f32(temper.bond)
    _live(nature, temper, mount, movement.mode == Mode.WALKING, grounds.time.dt)


@jit
def _objection(
    rule: MountRule, temper: Temper, mount: Mount, foot: Point, body: Body, movement: Movement, grounds: Grounds
) -> Balk:
    way, velocity = heading(mount.reins.yaw), movement.velocity.flat()
    if mount.reins.push > 0:
        stopping = velocity.length_squared() / (2 * max(rule.braking, 1.0)) + velocity.length() * grounds.time.dt
        if movement.mode == Mode.WALKING and rule.contract == Contract.GROUND:
            if _is_cliff(rule, foot, way, rule.turn_footprint + way.dot(velocity.normalized()) * stopping, grounds):
                return Balk.CLIFF
            if _is_cliff(rule, foot, velocity.normalized(), stopping, grounds):
                return Balk.CLIFF
        reach = rule.temperament.fight_distance + stopping
        if temper.is_afraid(rule.temperament.courage) and _is_enemy_ahead(foot, way, reach, body.team, grounds):
            return Balk.FIGHT
    return Balk.EXHAUSTED if temper.exhausted and (mount.reins.sprint or mount.reins.jump) else Balk.NONE


@jit(inline=False)
def _is_cliff(rule: MountRule, foot: Point, way: Vec3, distance: f32, grounds: Grounds) -> bool:
    """Walk a ball along the floor ahead, a pace at a time, until it meets a wall or a drop."""
    terrain, now, lift = grounds.terrain, grounds.time.seconds, rule.radius + rule.step_height
    paces = min(int(max(distance, 0.0) / rule.radius) + 1, _MOST_PACES)
    pace, down = way * (max(distance, 0.0) / f32(paces)), UP * -(lift + rule.temperament.cliff)
    for _ in range(paces):
        ball = Capsule(foot + UP * lift, rule.radius * 0.5, rule.radius)
        if terrain.sweep(ball, pace, now).found:
            return False
        floor = terrain.sweep(ball.moved(pace), down, now)
        if not floor.found:
            return True
        foot = ball.foot + pace + down * floor.fraction
    return False


@jit(inline=False)
def _is_enemy_ahead(foot: Point, way: Vec3, reach: f32, team: int, grounds: Grounds) -> bool:
    for other in grounds.neighbours.grid.near(foot, reach):
        towards = other.position - foot
        if other.alive and other.team != team and towards.length() < reach and towards.normalized().dot(way) > 0.5:
            return True
    return False


@jit
def _live(nature: TemperamentRule, temper: Mut[Temper], mount: Mount, stands: bool, dt: f32) -> None:
    sprints = mount.reins.sprint and mount.reins.push > 0
    change = -dt / nature.sprint_time if sprints else dt / nature.rest_time
    if mount.reins.jump and stands:
        change -= nature.jump_stamina
    temper.stamina = min(max(temper.stamina + change, 0.0), 1.0)
    temper.exhausted = temper.stamina == 0 or (temper.exhausted and temper.stamina < nature.second_wind)
    temper.fear = max(temper.fear - dt / nature.calming_time, 0.0)
    temper.injury = max(temper.injury - dt / nature.healing_time, 0.0)
    if mount.rider != 0:
        temper.bond = min(temper.bond + dt / nature.bonding_time, 1.0)
