"""Root motion: timed sources that move a body for an ability or a blow, and collide like any other move.

A source that heads for a place plans its whole way from where it began. So it arrives exactly if nothing is in the
way, and never races to catch up if something was.
"""

from warband.components.body import Body, Transform
from warband.components.movement import (
    ANY_MOTION,
    Gravity,
    MotionEnd,
    Motions,
    MotionShape,
    Movement,
    RootMotion,
    Rushers,
    Source,
    StartMotion,
    StopMotion,
)
from warband.content.movement import MovementTable
from warband.ecs import Entity, Lookup, Mut, Point, Time, Vec3, bundle, copy, f32, f64, jit, local, system
from warband.ecs.parameters import prefetch_component, prefetch_slot
from warband.systems.fetching import later
from warband.systems.movement.mover import UP, Drive, top_speed

_LAST_TICK = 1.001  # a source with less than this many ticks to go ends on this one, however `dt` was rounded


@bundle
class Driven:
    """The sources, and the bodies that they move."""

    motions: Mut[Motions]
    roots: Lookup[Mut[RootMotion]]
    movements: Lookup[Mut[Movement]]
    bodies: Lookup[Body]
    gravities: Lookup[Gravity]
    table: MovementTable


@jit
def up_of(gravities: Lookup[Gravity], who: Entity) -> Vec3:
    return gravities[who].up if who in gravities else UP


@system
def stop_motions(stop: StopMotion, driven: Driven) -> None:
    if stop.who in driven.roots:
        stop_sources(driven, stop.who, stop.key)


@jit(inline=False)
def stop_sources(driven: Driven, who: Entity, key: int) -> None:
    row = driven.roots[who].latest
    while row >= 0:
        source = driven.motions.sources[row]
        if not source.stopped and (key == ANY_MOTION or key == source.request.key):
            source.stopped = True
            _end(driven, source.request)
        row = source.earlier


@system
def start_motions(
    start: StartMotion, motions: Mut[Motions], roots: Lookup[Mut[RootMotion]], transforms: Lookup[Transform]
) -> None:
    numbers = Vec3(start.short_by + start.speed, start.height, start.yaw) + start.velocity + start.end_velocity
    if not (numbers.is_finite() and start.point.is_finite()):
        raise ValueError("A StartMotion has a number that is not finite.")
    if start.duration > 0 and start.who in roots and start.who in transforms:
        origin = transforms[start.who].position
        motions.sources.append(Source(copy(start), origin, roots[start.who].latest))
        roots[start.who].latest = len(motions.sources) - 1
        if start.shape == MotionShape.TO_ENTITY:
            motions.sources[len(motions.sources) - 1].request.point = origin  # should the target be gone already


@system
def aim_motions(
    motions: Mut[Motions], rushers: Mut[Rushers], transforms: Lookup[Transform], gravities: Lookup[Gravity], time: Time
) -> None:
    """Work out each source's velocity for this tick."""
    rushers.reset(len(motions.sources))
    for row in range(len(motions.sources)):
        source = motions.sources[row]
        request = source.request
        prefetch_slot(transforms, later(motions.sources, source, 16).request.who)
        prefetch_slot(transforms, later(motions.sources, source, 16).request.target)
        prefetch_component(transforms, later(motions.sources, source, 8).request.target)
        if source.stopped or request.who not in transforms:
            continue
        rushers.add(request.who)
        left = request.duration - source.elapsed
        is_last = left < time.dt * _LAST_TICK
        source.share = f32(left) / time.dt if is_last else f32(1)
        source.elapsed = f64(request.duration) if is_last else source.elapsed + time.dt
        if request.shape == MotionShape.CONSTANT:
            source.velocity = request.velocity * source.share
            continue
        up = up_of(gravities, request.who)
        if request.shape == MotionShape.RADIAL:
            source.velocity = _radial(request, transforms[request.who].position, up, source.share * time.dt) / time.dt
            continue
        if request.shape == MotionShape.TO_ENTITY and request.target in transforms:
            request.point = transforms[request.target].position
        covered = _planned(source, up)
        source.velocity, source.covered = (covered - source.covered) / time.dt, covered


@jit
def _lifts(request: StartMotion, up: Vec3) -> bool:
    if request.shape == MotionShape.CONSTANT and abs(request.velocity.dot(up)) > 1e-4 * request.velocity.length():
        return True
    return request.ignores_gravity or request.shape == MotionShape.JUMP_ARC


@jit
def _way(request: StartMotion, offset: Vec3, up: Vec3) -> Vec3:
    return offset if _lifts(request, up) else offset - up * offset.dot(up)


@jit
def _radial(request: StartMotion, position: Point, up: Vec3, seconds: f32) -> Vec3:
    away = _way(request, position - request.point, up)
    return away.normalized() * max(request.speed * seconds, -away.length())  # a pull stops at the centre


@jit
def _planned(source: Source, up: Vec3) -> Vec3:
    """How far from its origin the body should be by now."""
    request = source.request
    way, done = _way(request, request.point - source.origin, up), f32(source.elapsed / request.duration)
    way -= way.normalized() * min(request.short_by, way.length())
    arc = request.height * 4 * done * (1 - done) if request.shape == MotionShape.JUMP_ARC else f32(0)
    return way * done + up * arc


@jit(inline=False)
def drive_of(motions: Motions, latest: int, up: Vec3) -> Drive:
    """Combine a body's sources, from the latest back."""
    drive, row, priority, yaw_priority = local(Drive()), latest, 0, 0
    weightless = False
    while row >= 0:
        source = motions.sources[row]
        request, row = source.request, source.earlier
        if source.stopped:
            continue
        drive.active = True
        drive.through_bodies |= request.through_bodies
        if request.holds_yaw and (not drive.holds_yaw or request.priority > yaw_priority):
            drive.holds_yaw, drive.yaw, yaw_priority = True, request.yaw, request.priority
        if request.additive:
            drive.extra += source.velocity
            weightless |= request.ignores_gravity
        elif not drive.overrides or request.priority > priority:
            drive.overrides, drive.lifts, priority = True, _lifts(request, up), request.priority
            drive.velocity, drive.share = source.velocity, source.share
    drive.lifts |= weightless
    return copy(drive)


@system
def end_motions(driven: Driven) -> None:
    """End the sources whose time is up, and close the gaps that they leave."""
    sources, kept = driven.motions.sources, 0
    for row in range(len(sources)):
        source = sources[row]
        prefetch_slot(driven.roots, later(sources, source, 16).request.who)
        prefetch_component(driven.roots, later(sources, source, 8).request.who)
        who = source.request.who
        if who not in driven.roots:
            continue
        if source.earlier < 0:  # its body's oldest, so the chain is made anew from here
            driven.roots[who].latest = -1
        if source.stopped:
            continue
        if source.elapsed >= source.request.duration:
            _end(driven, source.request)
            continue
        source.earlier, driven.roots[who].latest = driven.roots[who].latest, kept
        sources[kept] = copy(source)
        kept += 1
    sources.resize(kept)


@jit(inline=False)
def _end(driven: Driven, request: StartMotion) -> None:
    who = request.who
    if request.end == MotionEnd.KEEP or who not in driven.movements or who not in driven.bodies:
        return
    movement, body, up = driven.movements[who], driven.bodies[who], up_of(driven.gravities, who)
    vertical = up * movement.velocity.dot(up)
    if request.end == MotionEnd.SET:
        movement.velocity = vertical + request.end_velocity - up * request.end_velocity.dot(up)
    else:
        limit = top_speed(driven.table.kinds[body.kind], movement.mode, body.height) * movement.speed_scale
        movement.velocity = vertical + (movement.velocity - vertical).limited(limit)
