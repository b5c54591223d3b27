"""Root motion: timed sources that move a body for an ability or a hit, and collide like any other move.

A source that has a destination plans its whole path from where it began. So it arrives exactly if nothing is in the
way, and never speeds up to make up for being blocked.
"""

from warband.components.body import Body, Transform
from warband.components.frames import UP, ZERO, FrameTable, horizontal_part, rotate_about_z
from warband.components.movement import (
    ANY_MOTION,
    Gravity,
    InheritedVelocity,
    Mode,
    MotionEnd,
    MotionFilter,
    MotionShape,
    MotionSource,
    MotionSources,
    Movement,
    RootMotion,
    StartMotion,
    StopMotion,
)
from warband.components.neighbours import Neighbours
from warband.components.terrain import Terrain
from warband.content.movement import MovementTable
from warband.ecs import Entity, Lookup, Mut, Point, Time, Vec3, bundle, copy, f32, f64, jit, local, system
from warband.ecs.parameters import prefetch_component, prefetch_slot
from warband.kernel.primitives import prefetch
from warband.systems.clock import end_of_tick
from warband.systems.movement.mover_state import CombinedMotion, top_speed
from warband.systems.platform_riding import HOVER_HEIGHT, floor_under_point

_LAST_TICK_THRESHOLD = 1.001  # a source with less than this many ticks to go ends on this one, however `dt` was rounded
_SLOT_LEAD = 16  # how many sources ahead an entity's directory slot is prefetched
_COMPONENT_LEAD = 8  # and then its component


@bundle
class RootMotionAccess:
    """Access to the root-motion sources, and to the bodies that they move."""

    motions: Mut[MotionSources]
    root_motions: Lookup[Mut[RootMotion]]
    movements: Lookup[Mut[Movement]]
    bodies: Lookup[Body]
    gravities: Lookup[Gravity]
    inherited: Lookup[InheritedVelocity]
    table: MovementTable


@jit
def _request_ahead(motions: MotionSources, row: int, lead: int) -> StartMotion:
    """The request of the source `lead` rows on, or else of the last."""
    return motions.sources[min(row + lead, len(motions.sources) - 1)].request


@jit
def up_of(gravities: Lookup[Gravity], who: Entity) -> Vec3:
    return gravities[who].up if who in gravities else UP


@system
def stop_motions(stop: StopMotion, access: RootMotionAccess) -> None:
    if stop.who in access.root_motions:
        stop_sources(access, stop.who, stop.key)


@jit(inline=False)
def stop_sources(access: RootMotionAccess, who: Entity, key: int) -> None:
    row = access.root_motions[who].latest
    while row >= 0:
        source = access.motions.sources[row]
        if not source.stopped and (key == ANY_MOTION or key == source.request.key):
            source.stopped = True
            _apply_end_velocity(access, source.request)
        row = source.earlier


@jit
def stop_sources_on_launch(access: RootMotionAccess, who: Entity) -> None:
    """End the sources that a launch ends. One that has not moved the body yet leaves its velocity alone."""
    row = access.root_motions[who].latest if who in access.root_motions else -1
    while row >= 0:
        source = access.motions.sources[row]
        if source.request.ends_on_launch and not source.stopped:
            source.stopped = True
            if source.elapsed > 0:
                _apply_end_velocity(access, source.request)
        row = source.earlier


@system
def start_motions(
    start: StartMotion,
    motions: Mut[MotionSources],
    root_motions: Lookup[Mut[RootMotion]],
    transforms: Lookup[Transform],
    terrain: Terrain,
    time: Time,
) -> None:
    numbers = Vec3(start.short_by + start.speed, start.height, start.yaw) + start.velocity + start.end_velocity
    if not (numbers.is_finite() and start.point.is_finite()):
        raise ValueError("A StartMotion has a number that is not finite.")
    if start.duration > 0 and start.who in root_motions and start.who in transforms:
        origin = transforms[start.who].position
        motions.sources.append(MotionSource(copy(start), origin, root_motions[start.who].latest))
        root_motions[start.who].latest = len(motions.sources) - 1
        source = motions.sources[len(motions.sources) - 1]
        if start.shape == MotionShape.TO_ENTITY:
            source.request.point = origin  # should the target be gone already
        elif start.shape != MotionShape.CONSTANT and len(terrain.platforms.rows) > 0:
            source.platform = floor_under_point(terrain, start.point, HOVER_HEIGHT, time.seconds).platform


@system
def update_motions(
    motions: Mut[MotionSources],
    motion_filter: Mut[MotionFilter],
    transforms: Lookup[Transform],
    gravities: Lookup[Gravity],
    neighbours: Neighbours,
    terrain: Terrain,
    time: Time,
) -> None:
    """Work out each source's velocity for this tick."""
    motion_filter.reset(len(motions.sources))
    for row in range(len(motions.sources)):
        source = motions.sources[row]
        request = source.request
        prefetch(motions.sources, row + 2 * _SLOT_LEAD)
        prefetch_slot(transforms, _request_ahead(motions, row, _SLOT_LEAD).who)
        prefetch_slot(transforms, _request_ahead(motions, row, _SLOT_LEAD).target)
        prefetch_component(transforms, _request_ahead(motions, row, _COMPONENT_LEAD).target)
        if source.stopped or request.who not in transforms:
            continue
        motion_filter.add(request.who)
        time_left = request.duration - source.elapsed
        is_last = time_left < time.dt * _LAST_TICK_THRESHOLD
        source.tick_fraction = f32(time_left) / time.dt if is_last else f32(1)
        source.elapsed = f64(request.duration) if is_last else source.elapsed + time.dt
        if len(terrain.platforms.rows) > 0:
            _carry_source(source, neighbours.frames, terrain, time)
        if request.shape == MotionShape.CONSTANT:
            source.velocity = request.velocity * source.tick_fraction
            continue
        up = up_of(gravities, request.who)
        if request.shape == MotionShape.RADIAL:
            position = transforms[request.who].position + neighbours.frames.of(request.who).drift
            source.velocity = _radial_displacement(request, position, up, source.tick_fraction * time.dt) / time.dt
            continue
        if request.shape == MotionShape.TO_ENTITY and request.target in transforms:
            request.point = transforms[request.target].position + neighbours.frames.of(request.target).drift
        displacement = _planned_displacement(source, up)
        source.velocity = (displacement - source.displacement) / time.dt
        source.displacement = displacement


@jit(inline=False)
def _carry_source(source: Mut[MotionSource], frames: FrameTable, terrain: Terrain, time: Time) -> None:
    """Move a source's plan as platforms move its body and its point over this tick."""
    request = source.request
    frame = frames.of(request.who)
    source.origin += frame.drift
    if frame.turn != 0:
        turned = rotate_about_z(source.displacement, frame.turn)
        source.origin -= turned - source.displacement
        source.displacement = turned
        request.velocity = rotate_about_z(request.velocity, frame.turn)
        request.end_velocity = rotate_about_z(request.end_velocity, frame.turn)
        request.yaw += frame.turn * frame.up.z
    if source.platform >= 0:
        request.point = terrain.platforms.carry(source.platform, request.point, time.seconds, end_of_tick(time))


@jit
def _sets_vertical(request: StartMotion, up: Vec3) -> bool:
    if request.shape == MotionShape.CONSTANT and abs(request.velocity.dot(up)) > 1e-4 * request.velocity.length():
        return True
    return request.ignores_gravity or request.shape == MotionShape.JUMP_ARC


@jit
def _constrain_offset(request: StartMotion, offset: Vec3, up: Vec3) -> Vec3:
    return offset if _sets_vertical(request, up) else offset - up * offset.dot(up)


@jit
def _radial_displacement(request: StartMotion, position: Point, up: Vec3, seconds: f32) -> Vec3:
    away = _constrain_offset(request, position - request.point, up)
    return away.normalized() * max(request.speed * seconds, -away.length())  # a pull stops at the centre


@jit
def _planned_displacement(source: MotionSource, up: Vec3) -> Vec3:
    """The displacement from its origin that the body should have by now."""
    request = source.request
    offset = _constrain_offset(request, request.point - source.origin, up)
    progress = f32(source.elapsed / request.duration)
    offset -= offset.normalized() * min(request.short_by, offset.length())
    arc = request.height * 4 * progress * (1 - progress) if request.shape == MotionShape.JUMP_ARC else f32(0)
    return offset * progress + up * arc


@jit(inline=False)
def combine_motions(motions: MotionSources, latest: int, up: Vec3) -> CombinedMotion:
    """Combine a body's sources, from the latest back."""
    motion = local(CombinedMotion())
    row = latest
    priority = 0
    yaw_priority = 0
    weightless = False
    while row >= 0:
        source = motions.sources[row]
        request = source.request
        row = source.earlier
        if source.stopped:
            continue
        motion.active = True
        motion.through_bodies |= request.through_bodies
        if request.holds_yaw and (not motion.holds_yaw or request.priority > yaw_priority):
            motion.holds_yaw = True
            motion.yaw = request.yaw
            yaw_priority = request.priority
        if request.additive:
            motion.additive += source.velocity
            weightless |= request.ignores_gravity
        elif not motion.overrides or request.priority > priority:
            motion.overrides = True
            motion.sets_vertical = _sets_vertical(request, up)
            priority = request.priority
            motion.velocity = source.velocity
            motion.tick_fraction = source.tick_fraction
    motion.sets_vertical |= weightless
    return copy(motion)


@system
def end_motions(access: RootMotionAccess) -> None:
    """End the sources whose time is up, and compact the rest."""
    sources = access.motions.sources
    kept = 0
    for row in range(len(sources)):
        source = sources[row]
        prefetch(sources, row + 2 * _SLOT_LEAD)
        prefetch_slot(access.root_motions, _request_ahead(access.motions, row, _SLOT_LEAD).who)
        prefetch_component(access.root_motions, _request_ahead(access.motions, row, _COMPONENT_LEAD).who)
        who = source.request.who
        if who not in access.root_motions:
            continue
        if source.earlier < 0:  # its body's oldest, so the linked list is rebuilt from here
            access.root_motions[who].latest = -1
        if source.stopped:
            continue
        if source.elapsed >= source.request.duration:
            _apply_end_velocity(access, source.request)
            continue
        source.earlier = access.root_motions[who].latest
        access.root_motions[who].latest = kept
        sources[kept] = copy(source)
        kept += 1
    sources.resize(kept)


@jit(inline=False)
def _apply_end_velocity(access: RootMotionAccess, request: StartMotion) -> None:
    who = request.who
    if request.end == MotionEnd.KEEP or who not in access.movements or who not in access.bodies:
        return
    movement = access.movements[who]
    body = access.bodies[who]
    up = up_of(access.gravities, who)
    is_airborne = movement.last_mode == Mode.FALLING and who in access.inherited
    inherited = horizontal_part(access.inherited[who].value, up) if is_airborne else ZERO
    kept = up * movement.velocity.dot(up) + inherited
    if request.end == MotionEnd.SET:
        movement.velocity = kept + horizontal_part(request.end_velocity, up)
    else:
        limit = top_speed(access.table.kinds[body.kind], movement.mode, body.height) * movement.speed_scale
        movement.velocity = kept + (movement.velocity - kept).limited(limit)
