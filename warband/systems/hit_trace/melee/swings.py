"""Swings through their hit windows: each victim is hit once, and a window that closes with none is a whiff."""

from warband.components.attributes import AttributeLookup
from warband.components.body import Body, Transform
from warband.components.effects import INSTANT
from warband.components.life import Blow
from warband.components.melee import BladeTouched, CounterWindow, Swing, Whiffed, Wound
from warband.components.neighbours import Neighbours
from warband.components.network import Hindsight, as_seen, slack
from warband.components.terrain import Terrain
from warband.content.attributes import LARGEST
from warband.content.melee import MeleeTable
from warband.ecs import (
    Commands,
    Entity,
    Lookup,
    Mut,
    Span,
    Time,
    Vec3,
    Writer,
    bundle,
    clamp,
    f32,
    f64,
    jit,
    system,
    wrap_angle,
)
from warband.ecs.parameters import prefetch_component, prefetch_slot
from warband.kernel.lanes import Bits
from warband.spatial import Capsule, Neighbour
from warband.systems.effects.blows import Blows, deal
from warband.systems.fetching import fetch_crowd
from warband.systems.hit_trace.melee.blade import MISS, Moment, Stroke, touch_height

FURTHEST_STEP = 10.0  # metres in a tick; an attacker who has gone further was put there, and did not pass between


@bundle
class Field:
    table: MeleeTable
    neighbours: Neighbours
    hindsight: Hindsight
    terrain: Terrain
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    attributes: AttributeLookup
    wounds: Lookup[Wound]
    blows: Blows
    touches: Writer[BladeTouched]
    windows: Writer[CounterWindow]
    whiffs: Writer[Whiffed]
    commands: Commands
    time: Time


@system
def trace_swings(ids: Span[Entity], swings: Mut[Span[Swing]], field: Field) -> None:
    """Most of a wind-up touches nothing but its own row. The rest are scattered, so are fetched a step at a time."""
    soon, busy = field.time.seconds + 2 * f64(field.time.dt), 0
    for row, swing in enumerate(swings):
        busy |= int(soon - swing.started_at >= field.table.weapons[swing.weapon].window_opens) << row
    for row in Bits(busy):
        swing = swings[row]
        prefetch_slot(field.transforms, swing.attacker)
        fetch_crowd(field.neighbours.grid, swing.last_position)
    for row in Bits(busy):
        prefetch_component(field.transforms, swings[row].attacker)
    for row in Bits(busy):
        _advance(ids[row], swings[row], field)


@jit
def _advance(me: Entity, swing: Mut[Swing], field: Field) -> None:
    weapon, before = field.table.weapons[swing.weapon], field.time.seconds - swing.started_at
    after = before + f64(field.time.dt)
    if swing.counterable and after >= weapon.window_opens - INSTANT:
        swing.counterable = False
        field.windows.send(CounterWindow(swing.target, swing.attacker, open=False))
    if swing.attacker not in field.transforms:
        if not swing.counterable:
            field.commands.despawn(me)
        return
    hit = after > weapon.window_opens + INSTANT and _trace(me, swing, field, before)
    transform = field.transforms[swing.attacker]
    swing.last_position = transform.position
    if not swing.aimed:
        swing.yaw = transform.yaw
    if after >= weapon.window_closes - INSTANT:
        field.commands.despawn(me)
        if not hit and swing.last_wound == 0:
            field.whiffs.send(Whiffed(swing.attacker, weapon.window_closes - before))


@jit
def _stroke(swing: Swing, field: Field, before: f64) -> Stroke:
    weapon, slash = field.table.weapons[swing.weapon], field.table.slashes[swing.slash]
    transform, dt = field.transforms[swing.attacker], f64(field.time.dt)
    step = transform.position - swing.last_position
    if not step.length() < FURTHEST_STEP:
        step = Vec3(0, 0, 0)
    turn = f32(0) if swing.aimed else wrap_angle(transform.yaw - swing.yaw)
    opens, length = weapon.window_opens - before, weapon.window_closes - weapon.window_opens
    start, stop = clamp(opens / dt, 0, 1), clamp((opens + length) / dt, 0, 1)  # as shares of the tick
    first = Moment(transform.position - step * (1 - start), swing.yaw + turn * start, clamp(-opens / length, 0, 1))
    last = Moment(transform.position - step * (1 - stop), swing.yaw + turn * stop, clamp((dt - opens) / length, 0, 1))
    travel = slash.pace * (last.progress - first.progress) + step.length() + slash.reach * abs(turn)
    keys = field.table.keys[slash.keys.first : slash.keys.end]
    return Stroke(keys, first, last, weapon.box_half_size, travel, opens > -INSTANT)


@jit(inline=False)
def _trace(me: Entity, swing: Swing, field: Field, before: f64) -> bool:
    """Hit whom the blade reaches in this tick, which starts `before` seconds into the swing. Tell if there was any."""
    stroke, grid, hit = _stroke(swing, field, before), field.neighbours.grid, False
    (centre, radius), friendly_fire = stroke.bounds(), field.table.weapons[swing.weapon].friendly_fire
    seen = field.hindsight.of(swing.attacker)
    for present in grid.near(centre, radius + grid.widest + slack(seen)):
        if present.entity == swing.attacker or not present.alive or (present.team == swing.team and not friendly_fire):
            continue
        other = as_seen(seen, present)
        in_reach = (other.position - centre).flat().length() <= radius + other.radius
        if in_reach and not _wounded(swing, field, other.entity):
            height = touch_height(stroke, Capsule(other.position, other.radius, other.height))
            if height != MISS and other.entity in field.attributes and _land(me, swing, field, other, height):
                hit = True
    return hit


@jit
def _wounded(swing: Swing, field: Field, victim: Entity) -> bool:
    wound = swing.last_wound
    while wound in field.wounds:
        if field.wounds[wound].victim == victim:
            return True
        wound = field.wounds[wound].earlier
    return False


@jit
def _land(me: Entity, swing: Swing, field: Field, victim: Neighbour, height: f32) -> bool:
    """Hit the victim, unless the level stands between the two bodies at the blade's height."""
    attacker, weapon = swing.attacker, field.table.weapons[swing.weapon]
    body, feet = field.bodies[attacker], field.transforms[attacker].position
    origin = feet + Vec3(0, 0, clamp(height, body.radius, body.height - body.radius))
    rise = clamp((feet - victim.position).z + height, victim.radius, victim.height - victim.radius)
    way = victim.position + Vec3(0, 0, rise) - origin
    if field.terrain.ray(origin, way, field.time.seconds + f64(field.time.dt)).found:
        return False
    scale = field.table.slashes[swing.slash].damage_scale * field.attributes.current(attacker, field.table.melee_damage)
    wound = origin + (way - way.flat().normalized() * victim.radius)
    deal(field.blows, Blow(attacker, victim.entity, wound, min(weapon.damage * scale, LARGEST), weapon.effect))
    field.touches.send(BladeTouched(me, victim.entity))
    return True


@system
def remember_wounds(touch: BladeTouched, swings: Lookup[Mut[Swing]], commands: Commands) -> None:
    if touch.swing in swings:
        swing = swings[touch.swing]
        swing.last_wound = commands.spawn(Wound(touch.swing, touch.victim, swing.last_wound))


@system
def forget_wounds(me: Entity, wound: Wound, swings: Lookup[Swing], commands: Commands) -> None:
    if wound.swing not in swings:
        commands.despawn(me)
