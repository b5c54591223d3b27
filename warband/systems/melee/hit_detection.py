"""Swings through their hit windows: each victim is hit once, and a window that closes with none is a whiff."""

from warband.components.attributes import AttributeLookup
from warband.components.body import Body, Transform
from warband.components.effects import TIME_EPSILON
from warband.components.frames import UP, horizontal_part, lean_of, nearest_on_axis, rotate_from_up
from warband.components.life import Hit, IncomingHit
from warband.components.melee import BladeHit, CounterWindow, Swing, SwingVictim, Whiffed
from warband.components.neighbours import Neighbours
from warband.components.network import LagCompensation, as_seen, rewind_margin
from warband.components.obstacles import NO_TEAM, can_hurt
from warband.components.terrain import Terrain
from warband.content.attributes import MAX_ATTRIBUTE_VALUE
from warband.content.melee.table import MeleeTable
from warband.content.movement import MovementTable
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
from warband.kernel.simd import SetBits
from warband.spatial import Capsule
from warband.spatial.collision.obstacle_queries import obstacles_near
from warband.systems.clock import end_of_tick
from warband.systems.effects.hits import HitAccess, deal_hit, hit_obstacle
from warband.systems.melee.blade_sweep import MISS, BladeSweep, SwingPose, find_hit_height, find_lift
from warband.systems.melee.obstacle_strikes import find_blade_contact

MAX_STEP = 10.0  # metres in a tick; an attacker that moved further was teleported, so its path is not swept


@bundle
class TraceSwingsParams:
    table: MeleeTable
    movement_table: MovementTable
    neighbours: Neighbours
    lag_compensation: LagCompensation
    terrain: Terrain
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    attributes: AttributeLookup
    victims: Lookup[SwingVictim]
    hit_access: HitAccess
    blade_hits: Writer[BladeHit]
    windows: Writer[CounterWindow]
    whiffs: Writer[Whiffed]
    commands: Commands
    time: Time


@system
def trace_swings(ids: Span[Entity], swings: Mut[Span[Swing]], params: TraceSwingsParams) -> None:
    """Advance a batch of swings. A wind-up mostly reads only its own row; the others' data is prefetched in passes."""
    soon = params.time.seconds + 2 * f64(params.time.dt)
    busy = 0
    for row, swing in enumerate(swings):
        busy |= int(soon - swing.started_at >= params.table.weapons[swing.weapon].window_opens) << row
    for row in SetBits(busy):
        swing = swings[row]
        prefetch_slot(params.transforms, swing.attacker)
        params.neighbours.grid.prefetch_near(swing.last_position)
    for row in SetBits(busy):
        prefetch_component(params.transforms, swings[row].attacker)
    for row in SetBits(busy):
        _advance(ids[row], swings[row], params)


@jit
def _advance(me: Entity, swing: Mut[Swing], params: TraceSwingsParams) -> None:
    weapon = params.table.weapons[swing.weapon]
    before = params.time.seconds - swing.started_at
    after = before + f64(params.time.dt)
    if swing.counterable and after >= weapon.window_opens - TIME_EPSILON:
        swing.counterable = False
        params.windows.send(CounterWindow(swing.target, swing.attacker, open=False))
    if swing.attacker not in params.transforms:
        if not swing.counterable:
            params.commands.despawn(me)
        return
    if swing.aimed:
        frame = params.neighbours.frames.of(swing.attacker)
        swing.yaw += frame.turn * frame.up.z
    hit = after > weapon.window_opens + TIME_EPSILON and _trace(me, swing, params, before)
    transform = params.transforms[swing.attacker]
    swing.last_position = transform.position
    if not swing.aimed:
        swing.yaw = transform.yaw
    if after >= weapon.window_closes - TIME_EPSILON:
        params.commands.despawn(me)
        if not hit and swing.last_victim == 0:
            params.whiffs.send(Whiffed(swing.attacker, weapon.window_closes - before))


@jit
def _build_blade_sweep(swing: Swing, params: TraceSwingsParams, before: f64) -> BladeSweep:
    weapon = params.table.weapons[swing.weapon]
    slash = params.table.slashes[swing.slash]
    transform = params.transforms[swing.attacker]
    dt = f64(params.time.dt)
    frame = params.neighbours.frames.of(swing.attacker)
    step = rotate_from_up((transform.position - swing.last_position) - frame.drift, frame.up)
    if not step.length() < MAX_STEP:
        step = Vec3(0, 0, 0)
    turn = f32(0) if swing.aimed else wrap_angle(transform.yaw - swing.yaw)
    opens = weapon.window_opens - before
    length = weapon.window_closes - weapon.window_opens
    start, stop = clamp(opens / dt, 0, 1), clamp((opens + length) / dt, 0, 1)  # as fractions of the tick
    first = SwingPose(transform.position - step * (1 - start), swing.yaw + turn * start, clamp(-opens / length, 0, 1))
    last = SwingPose(
        transform.position - step * (1 - stop), swing.yaw + turn * stop, clamp((dt - opens) / length, 0, 1)
    )
    travel = slash.max_socket_speed * (last.progress - first.progress) + step.length() + slash.reach * abs(turn)
    keyframes = params.table.keyframes[slash.keyframes.first : slash.keyframes.end]
    return BladeSweep(
        keyframes, first, last, weapon.box_half_size, travel, opens > -TIME_EPSILON, transform.position, frame.up
    )


@jit(inline=False)
def _trace(me: Entity, swing: Swing, params: TraceSwingsParams, before: f64) -> bool:
    """Hit whoever the blade reaches in this tick, `before` seconds into the swing. Returns whether there was any."""
    sweep = _build_blade_sweep(swing, params, before)
    grid = params.neighbours.grid
    hit = False
    centre, radius = sweep.bounds()
    friendly_fire = params.table.weapons[swing.weapon].friendly_fire
    seen = params.lag_compensation.seen_by(swing.attacker)
    frames = params.neighbours.frames
    margin = grid.max_radius + rewind_margin(seen)
    if frames.has_tilted:  # the grid sees from above, and the blade reaches up and down a leaning attacker's axis
        margin += lean_of(sweep.up) * 2 * (radius + (centre - sweep.feet).length() + frames.max_lean)
    for present in grid.near(sweep.to_world(centre), radius + margin):
        if present.entity == swing.attacker or not present.alive or (present.team == swing.team and not friendly_fire):
            continue
        other = as_seen(seen, present)
        body = sweep.to_own_axes(frames.capsule_of(other))
        in_reach = (body.foot - centre).flat().length() <= radius + body.radius + lean_of(body.up) * body.height
        if (
            in_reach
            and not _was_hit(swing, params, other.entity)
            and _try_hit(me, swing, params, sweep, other.entity, body)
        ):
            hit = True
    if not params.terrain.geometry.obstacles.is_empty():
        hit |= _hit_obstacles(me, swing, params, sweep)
    return hit


@jit(inline=False)
def _hit_obstacles(me: Entity, swing: Swing, params: TraceSwingsParams, sweep: BladeSweep) -> bool:
    terrain = params.terrain
    team = NO_TEAM if params.table.weapons[swing.weapon].friendly_fire else swing.team
    centre, radius = sweep.bounds()
    any_hit = False
    for row in obstacles_near(
        terrain.geometry, sweep.to_world(centre), radius + (centre - sweep.last.position).length()
    ):
        obstacle = terrain.geometry.obstacles.rows[row].id
        if can_hurt(params.hit_access.breakables, obstacle, team) and not _was_hit(swing, params, obstacle):
            contact = find_blade_contact(
                sweep, _stature_of(params, swing.attacker), terrain, row, end_of_tick(params.time)
            )
            if contact.found:
                hit_obstacle(params.hit_access, Hit(swing.attacker, obstacle, contact.point, _damage_of(swing, params)))
                params.blade_hits.send(BladeHit(me, obstacle))
                any_hit = True
    return any_hit


@jit
def _damage_of(swing: Swing, params: TraceSwingsParams) -> f32:
    melee_damage = params.attributes.current(swing.attacker, params.table.melee_damage)
    scale = params.table.slashes[swing.slash].damage_scale * melee_damage
    return min(params.table.weapons[swing.weapon].damage * scale, MAX_ATTRIBUTE_VALUE)


@jit
def _was_hit(swing: Swing, params: TraceSwingsParams, victim: Entity) -> bool:
    record = swing.last_victim
    while record in params.victims:
        if params.victims[record].victim == victim:
            return True
        record = params.victims[record].previous
    return False


@jit
def _stature_of(params: TraceSwingsParams, who: Entity) -> f32:
    """A body's height as a fraction of its full one. A croucher's blade is lower by as much."""
    body = params.bodies[who]
    return body.height / params.movement_table.kinds[body.kind].height


@jit
def _try_hit(
    me: Entity, swing: Swing, params: TraceSwingsParams, sweep: BladeSweep, victim: Entity, body: Capsule
) -> bool:
    """Hit a body, given in the attacker's axes, if the blade touches it and the level does not stand between them."""
    attacker = swing.attacker
    own = params.bodies[attacker]
    stature = _stature_of(params, attacker)
    tip_height = params.table.slashes[swing.slash].lowest_tip * stature
    lift = UP * find_lift(sweep, body, tip_height, params.movement_table.kinds[own.kind])
    height = find_hit_height(sweep, body.moved(-lift), stature)
    if height == MISS or victim not in params.attributes:
        return False
    blade = sweep.feet + UP * height
    origin = sweep.to_world(nearest_on_axis(Capsule(sweep.feet, own.radius, own.height), blade))
    offset = sweep.to_world(nearest_on_axis(body, blade + lift)) - origin
    if params.terrain.ray(origin, offset, end_of_tick(params.time)).found:
        return False
    point = origin + (offset - horizontal_part(offset, sweep.up).normalized() * body.radius)
    effect = params.table.weapons[swing.weapon].effect
    deal_hit(params.hit_access, IncomingHit(attacker, victim, point, _damage_of(swing, params), effect))
    params.blade_hits.send(BladeHit(me, victim))
    return True


@system
def record_swing_victims(hit: BladeHit, swings: Lookup[Mut[Swing]], commands: Commands) -> None:
    if hit.swing in swings:
        swing = swings[hit.swing]
        swing.last_victim = commands.spawn(SwingVictim(hit.swing, hit.victim, swing.last_victim))


@system
def despawn_victim_records(me: Entity, record: SwingVictim, swings: Lookup[Swing], commands: Commands) -> None:
    if record.swing not in swings:
        commands.despawn(me)
