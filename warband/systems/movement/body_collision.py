"""Collision between bodies: clipping a horizontal move so that it enters no other capsule.

Every body sees the others where they stood as the tick began, so all can move at once, in any order. Each takes at
most half of the gap to another, so two never take the same space. Nobody pushes: a body only shortens its own move,
before that is swept against the level, and so no crowd can press anyone into a wall. One on a platform is seen
where that takes it by the end of the tick, as the body that moves has been carried already.
"""

import math
from typing import Annotated, TypeVar

from warband.components.body import Blocking
from warband.components.frames import ZERO, FrameTable, lean_of, nearest_on_axis, rotate_to_up
from warband.components.movement import MoveOperation, Traced
from warband.ecs import EMPTY, Array, Entity, Mut, Point, Vec3, code_of, copy, f32, heading, jit, local, struct
from warband.spatial import Capsule, Neighbour
from warband.spatial.floor.half_plane import HalfPlane, clip_to_half_planes
from warband.spatial.neighbours.disc_overlaps import DiscOverlaps, HitMask
from warband.systems.movement.mover_state import EPSILON, Mover, Scene
from warband.systems.movement.root_motion import combine_motions

MAX_HALF_PLANES = 8  # for one move: those of the nearest bodies
MAX_TESTED_BODIES = 256  # bodies tested for one move, so that a pile on one spot costs no more for each than a crowd
_OVERLAP_TOLERANCE = 1e-4  # metres: less is touching
_GLANCING_COSINE = 0.5  # a sweep slides past a body at a smaller cosine to its direction, and stops at others
_GOLDEN_ANGLE = 2.399963  # radians
_ID_MASK = 0xFFFF  # few enough bits for a float to hold exactly

_RowCursor = TypeVar("_RowCursor", HitMask, DiscOverlaps)


@jit(inline=False)
def clip_to_bodies(mover: Mut[Mover], scene: Scene, move: Vec3, dt: f32) -> Vec3:
    """Clip a horizontal move against the other bodies."""
    if mover.blocking == Blocking.NOBODY or mover.motion.through_bodies:
        return move
    if mover.motion.overrides or move.length() > mover.radius:
        return _sweep_bodies(mover, scene, move)
    rows = scene.neighbours.grid.overlapping(mover.position, _query_radius(mover, move))
    return clip_to_neighbours(mover, scene, rows, move, dt, not scene.neighbours.frames.is_empty())


@jit(inline=False)
def _in_frame_of(mover: Mover, frames: FrameTable, entry: Neighbour) -> Neighbour:
    """Another body where its platform takes it. One with another up is stood in for by its nearest sphere."""
    frame = frames.of(entry.entity)
    other = local(copy(entry))
    other.position += frame.drift
    if frame.up != mover.up:
        own = mover.capsule()
        theirs = Capsule(other.position, other.radius, other.height, frame.up)
        nearest = nearest_on_axis(theirs, nearest_on_axis(own, nearest_on_axis(theirs, own.centre())))
        other.position = nearest - mover.up * other.radius
        other.height = 2 * other.radius
    return copy(other)


@jit
def _is_blocked_by(mover: Mover, other: Neighbour) -> bool:
    if other.entity == mover.me or not other.alive or other.blocking == code_of(Blocking.NOBODY):
        return False
    if other.team != mover.team:
        return True
    mounts = Blocking.ALL_BUT_FRIENDLY_MOUNTS
    if mover.blocking == mounts and other.blocking == code_of(mounts):
        return False
    return mover.blocking != Blocking.ENEMIES and other.blocking != code_of(Blocking.ENEMIES)


@jit
def _contact_distance(mover: Mover, other: Neighbour) -> f32:
    """The horizontal distance at which two capsules touch: 0 if one passes over the other. Both use the mover's up."""
    above = mover.height_of(other.position)
    radii = mover.radius + other.radius
    between_axes = max(above + radii - mover.height, radii - above - other.height, 0.0)
    return radii if between_axes == 0 else math.sqrt(max(radii * radii - between_axes * between_axes, 0.0))


@jit
def _tilt_margin(mover: Mover) -> f32:
    """Extra query radius for a body that is not upright: seen from above, it can touch bodies that much further off."""
    return f32(0) if mover.is_upright() else lean_of(mover.up) * mover.height


@struct
class _HalfPlanes:
    """The nearest bodies' half-planes. A `source` is a row of the grid; a `distance` below 0 is half an overlap."""

    count: int = 0
    rows: Annotated[Array[HalfPlane], MAX_HALF_PLANES] = EMPTY

    @jit
    def add(self: Mut["_HalfPlanes"], half_plane: HalfPlane) -> None:
        if self.count < MAX_HALF_PLANES:
            self.rows[self.count] = half_plane
            self.count += 1
        else:
            self._replace_furthest(half_plane)

    @jit(inline=False)
    def _replace_furthest(self: Mut["_HalfPlanes"], half_plane: HalfPlane) -> None:
        furthest = 0
        for row in range(MAX_HALF_PLANES):
            furthest = row if self.rows[row].distance > self.rows[furthest].distance else furthest
        if self.rows[furthest].distance > half_plane.distance:
            self.rows[furthest] = half_plane

    @jit(inline=False)
    def separate(self: Mut["_HalfPlanes"], max_distance: f32) -> Vec3:
        """The move out of the overlaps. In a pile it leads further into some bodies, so their planes are moved back."""
        separation = ZERO
        for half_plane in self.rows[0 : self.count]:
            separation -= half_plane.normal * min(half_plane.distance, 0.0)
        separation = separation.limited(max_distance)
        for row in range(self.count):
            overlapped = self.rows[row]
            if overlapped.distance < 0:
                overlapped.distance = max(-overlapped.normal.dot(separation), 0.0)
        return separation

    @jit
    def most_penetrated(self, move: Vec3) -> int:
        """The row of the half-plane that a move penetrates most, or -1."""
        worst = -1
        deepest = f32(EPSILON)
        for row in range(self.count):
            penetration = self.rows[row].penetration(move)
            worst = row if penetration > deepest else worst
            deepest = max(penetration, deepest)
        return worst


@jit
def _query_radius(mover: Mover, move: Vec3) -> f32:
    """The radius within which another body can matter to an ordinary move, whichever way sliding turns that."""
    return mover.radius + 2 * move.length() + _tilt_margin(mover)


@jit
def clip_to_neighbours(
    mover: Mut[Mover], scene: Scene, rows: _RowCursor, wanted: Vec3, dt: f32, has_frames: bool
) -> Vec3:
    """Clip an ordinary move by half-planes. `rows` is a cursor over the grid's rows within the query radius."""
    grid = scene.neighbours.grid
    half_planes = local(_HalfPlanes())
    tested = 0
    for row in rows:
        if grid.entries[row].entity != mover.me:
            if has_frames:
                _add_half_plane(
                    mover, half_planes, _in_frame_of(mover, scene.neighbours.frames, grid.entries[row]), row
                )
            else:
                _add_half_plane(mover, half_planes, grid.entries[row], row)
            tested += 1
            if tested >= MAX_TESTED_BODIES:
                break
    if half_planes.count == 0:
        return wanted
    if mover.overlapping:
        wanted += half_planes.separate(mover.tuning.parting_speed * dt)
    return _nearest_allowed_move(mover, scene, half_planes, wanted)


@jit
def _add_half_plane(mover: Mut[Mover], half_planes: Mut[_HalfPlanes], other: Neighbour, row: int) -> None:
    away = mover.horizontal(mover.position - other.position)
    touching = _contact_distance(mover, other)
    if touching > 0 and _is_blocked_by(mover, other):
        distance = away.length()
        normal = away * (1 / distance) if distance > EPSILON else _coincident_normal(mover.me, other.entity, mover.up)
        overlaps = distance < touching - _OVERLAP_TOLERANCE
        half_planes.add(HalfPlane(normal, max(distance - touching, -touching if overlaps else f32(0)) * 0.5, row))
        mover.overlapping |= overlaps


@jit
def _nearest_allowed_move(mover: Mover, scene: Scene, half_planes: _HalfPlanes, wanted: Vec3) -> Vec3:
    """The move nearest to `wanted` that crosses none of the half-planes."""
    move = wanted
    earlier = HalfPlane()
    for _ in range(3):
        row = half_planes.most_penetrated(move)
        if row < 0:
            return move
        move = clip_to_half_planes(wanted, half_planes.rows[row], earlier)
        earlier = copy(half_planes.rows[row])
        if mover.traced:
            other = scene.neighbours.grid.entries[earlier.source].entity
            _trace_body_hit(scene, mover.me, mover.position, move, earlier.normal, other)
    # Standing still crosses none, so a short enough move is allowed.
    for half_plane in half_planes.rows[0 : half_planes.count]:
        if half_plane.penetration(move) > EPSILON:
            move *= half_plane.distance / (half_plane.distance + half_plane.penetration(move))
    return move


@jit(inline=False)
def _coincident_normal(me: Entity, other: Entity, up: Vec3) -> Vec3:
    """A separation normal for two bodies on the very same spot. Each gets the opposite of the other's."""
    direction = heading(f32(me & _ID_MASK) * _GOLDEN_ANGLE) - heading(f32(other & _ID_MASK) * _GOLDEN_ANGLE)
    return rotate_to_up((direction + Vec3(1e-3 if me < other else -1e-3, 0, 0)).normalized(), up)


@jit(inline=False)
def _sweep_bodies(mover: Mover, scene: Scene, move: Vec3) -> Vec3:
    """Clip a long or exact move, such as a dash, by a sweep: only what it would really hit may shorten it."""
    grid = scene.neighbours.grid
    frames = scene.neighbours.frames
    made = ZERO
    closing = f32(1) if mover.motion.overrides else f32(2)  # two steered bodies cannot predict each other: half each
    for _ in range(3):
        earliest = f32(1)
        normal = ZERO
        hit_entity = 0
        length = move.length()
        for row in grid.overlapping(mover.position + made + move, length + mover.radius + _tilt_margin(mover)):
            other = copy(grid.entries[row]) if frames.is_empty() else _in_frame_of(mover, frames, grid.entries[row])
            away = mover.horizontal(mover.position - other.position) + made
            touching = _contact_distance(mover, other)
            if away.dot(move) < 0 and touching > 0 and _is_blocked_by(mover, other):
                relative_move = move * closing - _root_motion_of(mover, scene, other.entity)
                time = min(_time_of_impact(away, move, touching), _time_of_impact(away, relative_move, touching))
                if time < earliest or (time == earliest and other.entity < hit_entity):
                    earliest = time
                    normal = (away + relative_move * time).normalized()
                    hit_entity = other.entity
        made += move * earliest
        if hit_entity and mover.traced:
            _trace_body_hit(scene, mover.me, mover.position, made, normal, hit_entity)
        if not hit_entity or -move.dot(normal) > _GLANCING_COSINE * length:
            break
        move = (move - normal * move.dot(normal)) * (1 - earliest)
    return made


@jit
def _root_motion_of(mover: Mover, scene: Scene, other: Entity) -> Vec3:
    """The horizontal move that root motion asks of another body on this tick."""
    if not scene.motion_filter.may_contain(other) or other not in scene.root_motions:
        return ZERO
    motion = combine_motions(scene.motions, scene.root_motions[other].latest, mover.up)
    return mover.horizontal(motion.velocity) * scene.time.dt


@jit
def _time_of_impact(away: Vec3, move: Vec3, touching: f32) -> f32:
    """The time of impact, as a fraction of the move; 1 for never."""
    closing = -away.dot(move)
    outside = away.length_squared() - touching * touching
    discriminant = closing * closing - move.length_squared() * outside
    if closing <= EPSILON * touching or discriminant <= 0:
        return 1.0
    return min(max(outside, 0.0) / (closing + math.sqrt(discriminant)), 1.0)


@jit(inline=False)
def _trace_body_hit(scene: Scene, who: Entity, start: Point, move: Vec3, normal: Vec3, other: Entity) -> None:
    scene.traces.send(Traced(who, MoveOperation.BODY, start, move, True, normal=normal, other=other))
