"""Temper: a `deep_animal` tires, takes fright, bonds and limps. That modifies its input, and it may refuse."""

from warband.components.attributes import Attribute, Attributes
from warband.components.body import Body, Transform
from warband.components.frames import UP
from warband.components.life import Damaged
from warband.components.mounts.mount import Balked, BalkReason, Mount, Temper
from warband.components.mounts.rider import RideSession
from warband.components.movement import Mode, Movement
from warband.content.mounts.schema import MovementContract
from warband.content.mounts.table import MountRule, MountTable, TemperamentRule
from warband.ecs import Entity, Lookup, Mut, Point, Vec3, Writer, bundle, f32, heading, jit, system
from warband.spatial import Capsule
from warband.systems.mounts.access import LevelAccess

_MAX_PROBE_STEPS = 32  # along the ground ahead


@bundle
class AddFearAndInjuryParams:
    table: MountTable
    tempers: Lookup[Mut[Temper]]
    sessions: Lookup[RideSession]
    bodies: Lookup[Body]
    attributes: Lookup[Attributes]


@system
def add_fear_and_injury(damaged: Damaged, params: AddFearAndInjuryParams) -> None:
    animal = params.sessions[damaged.victim].mount if damaged.victim in params.sessions else damaged.victim
    if animal in params.tempers:
        temper = params.tempers[animal]
        fright = params.table.rule_of(params.bodies[animal].kind).temperament.fright
        temper.fear = min(temper.fear + damaged.amount * fright, 1.0)
        if animal == damaged.victim:
            fraction = damaged.amount / max(params.attributes[animal].current[Attribute.MAX_HEALTH], damaged.amount)
            temper.injury = min(temper.injury + fraction, 1.0)


@system
def apply_temper(
    me: Entity,
    temper: Mut[Temper],
    mount: Mut[Mount],
    transform: Transform,
    body: Body,
    movement: Movement,
    level: LevelAccess,
    balks: Writer[Balked],
) -> None:
    rule = level.table.rule_of(body.kind)
    controls = mount.controls
    balk = _balk_reason(rule, temper, mount, transform.position, body, movement, level)
    if balk != BalkReason.NONE:
        controls.sprint = False
        controls.jump = False
    if balk == BalkReason.CLIFF or balk == BalkReason.FIGHT:
        controls.throttle = 0  # it still turns as it is asked, and so can be led away
    if balk != temper.balk and balk != BalkReason.NONE:
        balks.send(Balked(me, mount.rider, balk))
    temper.balk = balk
    temperament = rule.temperament
    controls.speed_scale *= 1 + (temperament.injured_pace - 1) * f32(temper.injury)
    controls.turn_scale *= temperament.stranger_agility + (1 - temperament.stranger_agility) * f32(temper.bond)
    _update_condition(temperament, temper, mount, movement.mode == Mode.WALKING, level.time.dt)


@jit
def _balk_reason(
    rule: MountRule, temper: Temper, mount: Mount, foot: Point, body: Body, movement: Movement, level: LevelAccess
) -> BalkReason:
    direction = heading(mount.controls.yaw)
    velocity = movement.velocity.flat()
    if mount.controls.throttle > 0:
        stopping = velocity.length_squared() / (2 * max(rule.braking, 1.0)) + velocity.length() * level.time.dt
        if movement.mode == Mode.WALKING and rule.contract == MovementContract.GROUND:
            probe_distance = rule.turn_footprint + direction.dot(velocity.normalized()) * stopping
            if _is_cliff(rule, foot, direction, probe_distance, level):
                return BalkReason.CLIFF
            if _is_cliff(rule, foot, velocity.normalized(), stopping, level):
                return BalkReason.CLIFF
        reach = rule.temperament.fight_distance + stopping
        if temper.is_afraid(rule.temperament.courage) and _is_enemy_ahead(foot, direction, reach, body.team, level):
            return BalkReason.FIGHT
    if temper.exhausted and (mount.controls.sprint or mount.controls.jump):
        return BalkReason.EXHAUSTED
    return BalkReason.NONE


@jit(inline=False)
def _is_cliff(rule: MountRule, foot: Point, direction: Vec3, distance: f32, level: LevelAccess) -> bool:
    """Step a sphere along the floor ahead until it meets a wall or a drop. Returns whether it was a drop."""
    terrain = level.terrain
    now = level.time.seconds
    lift = rule.radius + rule.step_height
    steps = min(int(max(distance, 0.0) / rule.radius) + 1, _MAX_PROBE_STEPS)
    step = direction * (max(distance, 0.0) / f32(steps))
    down = UP * -(lift + rule.temperament.cliff)
    for _ in range(steps):
        sphere = Capsule(foot + UP * lift, rule.radius * 0.5, rule.radius)
        if terrain.sweep(sphere, step, now).found:
            return False
        floor = terrain.sweep(sphere.moved(step), down, now)
        if not floor.found:
            return True
        foot = sphere.foot + step + down * floor.fraction
    return False


@jit(inline=False)
def _is_enemy_ahead(foot: Point, direction: Vec3, reach: f32, team: int, level: LevelAccess) -> bool:
    for other in level.neighbours.grid.near(foot, reach):
        towards = other.position - foot
        if (
            other.alive
            and other.team != team
            and towards.length() < reach
            and towards.normalized().dot(direction) > 0.5
        ):
            return True
    return False


@jit
def _update_condition(temperament: TemperamentRule, temper: Mut[Temper], mount: Mount, stands: bool, dt: f32) -> None:
    sprints = mount.controls.sprint and mount.controls.throttle > 0
    change = -dt / temperament.sprint_time if sprints else dt / temperament.rest_time
    if mount.controls.jump and stands:
        change -= temperament.jump_stamina
    temper.stamina = min(max(temper.stamina + change, 0.0), 1.0)
    temper.exhausted = temper.stamina == 0 or (temper.exhausted and temper.stamina < temperament.second_wind)
    temper.fear = max(temper.fear - dt / temperament.calming_time, 0.0)
    temper.injury = max(temper.injury - dt / temperament.healing_time, 0.0)
    if mount.rider != 0:
        temper.bond = min(temper.bond + dt / temperament.bonding_time, 1.0)
