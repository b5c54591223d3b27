"""Bodies in each other's way.

Every body sees the others where they stood as the tick began, so all can move at once, in any order. Each takes at
most half of the gap to another, so two never take the same room. Nobody pushes: a body only shortens its own move,
before the level has its say, and so no crowd can press anyone into a wall.
"""

import math
from typing import Annotated, Any

from warband.components.body import Blocking
from warband.components.movement import Deed, Traced
from warband.ecs import EMPTY, Array, Entity, Mut, Point, Vec3, code_of, copy, f32, heading, jit, local, struct
from warband.spatial import Neighbour
from warband.spatial.floor_fence import Fence, within_fences
from warband.systems.movement.mover import STILL, TINY, Mover, Scene, in_frame
from warband.systems.movement.root_motion import drive_of

MOST_FENCES = 8  # the nearest bodies count
MOST_NEAR = 256  # bodies looked at for one move, so that a heap on one spot costs no more for each than a crowd
_OVERLAP = 1e-4  # metres: less is touching
_GLANCING = 0.5  # a rush slides past a body whose direction has a smaller cosine to its own, and stops at any other
_GOLDEN_ANGLE = 2.399963


@jit(inline=False)
def among_bodies(mover: Mut[Mover], scene: Scene, move: Vec3, dt: f32) -> Vec3:
    """What other bodies leave of a level move."""
    if mover.blocking == Blocking.NOBODY or mover.drive.through_bodies:
        return move
    if mover.drive.overrides or move.length() > mover.radius:
        return _rush(mover, scene, move)
    return keep_apart(mover, scene, scene.neighbours.grid.touching(mover.position, _reach(mover, move)), move, dt)


@jit
def _blocks(mover: Mover, other: Neighbour) -> bool:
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
    """The level distance at which two capsules touch: 0 if one passes over the other. Both stand the mover's way up."""
    above, radii = mover.height_of(other.position), mover.radius + other.radius
    between_axes = max(above + radii - mover.height, radii - above - other.height, 0.0)
    return radii if between_axes == 0 else math.sqrt(max(radii * radii - between_axes * between_axes, 0.0))


@jit
def _lean(mover: Mover) -> f32:
    """How much further off, seen from above, the feet of a body that it touches can be, if it is not upright."""
    return f32(0) if mover.is_upright() else math.sqrt(max(1 - mover.up.z * mover.up.z, 0.0)) * mover.height


@struct
class _Fences:
    """Each knows its body's row in the grid. A room below 0 is half of an overlap."""

    count: int = 0
    rows: Annotated[Array[Fence], MOST_FENCES] = EMPTY

    @jit
    def add(self: Mut["_Fences"], fence: Fence) -> None:
        if self.count < MOST_FENCES:
            self.rows[self.count] = fence
            self.count += 1
        else:
            self._replace_loosest(fence)

    @jit(inline=False)
    def _replace_loosest(self: Mut["_Fences"], fence: Fence) -> None:
        at = 0
        for row in range(MOST_FENCES):
            at = row if self.rows[row].room > self.rows[at].room else at
        if self.rows[at].room > fence.room:
            self.rows[at] = fence

    @jit(inline=False)
    def part(self: Mut["_Fences"], most: f32) -> Vec3:
        """The way out of the overlaps. In a heap it leads further into some bodies, so those make room for it."""
        parting = STILL
        for fence in self.rows[0 : self.count]:
            parting -= fence.normal * min(fence.room, 0.0)
        parting = parting.limited(most)
        for row in range(self.count):
            overlapped = self.rows[row]
            if overlapped.room < 0:
                overlapped.room = max(-overlapped.normal.dot(parting), 0.0)
        return parting

    @jit
    def most_crossed(self, move: Vec3) -> int:
        """Its row, or -1."""
        worst, most = -1, f32(TINY)
        for row in range(self.count):
            excess = self.rows[row].excess(move)
            worst, most = row if excess > most else worst, max(excess, most)
        return worst


@jit
def _reach(mover: Mover, move: Vec3) -> f32:
    """The radius within which another body can matter to an ordinary move, whichever way sliding turns that."""
    return mover.radius + 2 * move.length() + _lean(mover)


@jit
def keep_apart(mover: Mut[Mover], scene: Scene, rows: Any, wanted: Vec3, dt: f32) -> Vec3:
    """What other bodies leave of an ordinary move. `rows` runs over those of the grid that are within its reach."""
    grid, fences, near = scene.neighbours.grid, local(_Fences()), 0
    for row in rows:
        if grid.entries[row].entity != mover.me:
            _fence_off(mover, fences, grid.entries[row], row)
            near += 1
            if near >= MOST_NEAR:
                break
    if fences.count == 0:
        return wanted
    if mover.squeezed:
        wanted += fences.part(mover.tuning.parting_speed * dt)
    return _within(mover, scene, fences, wanted)


@jit
def _fence_off(mover: Mut[Mover], fences: Mut[_Fences], other: Neighbour, row: int) -> None:
    away, touching = mover.level(mover.position - other.position), _contact_distance(mover, other)
    if touching > 0 and _blocks(mover, other):
        distance = away.length()
        normal = away * (1 / distance) if distance > TINY else _any_way(mover.me, other.entity, mover.up)
        overlaps = distance < touching - _OVERLAP
        fences.add(Fence(normal, max(distance - touching, -touching if overlaps else f32(0)) * 0.5, row))
        mover.squeezed |= overlaps


@jit
def _within(mover: Mover, scene: Scene, fences: _Fences, wanted: Vec3) -> Vec3:
    move, earlier = wanted, Fence()
    for _ in range(3):
        row = fences.most_crossed(move)
        if row < 0:
            return move
        move, earlier = within_fences(wanted, fences.rows[row], earlier), copy(fences.rows[row])
        if mover.traced:
            _trace(
                scene,
                mover.me,
                mover.position,
                move,
                earlier.normal,
                scene.neighbours.grid.entries[earlier.what].entity,
            )
    for fence in fences.rows[0 : fences.count]:  # standing still crosses none, so a short enough move is allowed
        if fence.excess(move) > TINY:
            move *= fence.room / (fence.room + fence.excess(move))
    return move


@jit(inline=False)
def _any_way(me: Entity, other: Entity, up: Vec3) -> Vec3:
    """Opposite ways for two bodies on the very same spot."""
    way = heading(f32(me & 0xFFFF) * _GOLDEN_ANGLE) - heading(f32(other & 0xFFFF) * _GOLDEN_ANGLE)
    return in_frame((way + Vec3(1e-3 if me < other else -1e-3, 0, 0)).normalized(), up)


@jit(inline=False)
def _rush(mover: Mover, scene: Scene, move: Vec3) -> Vec3:
    """A long or exact move, such as a dash, is swept instead: only what it would really hit may shorten it."""
    grid, made = scene.neighbours.grid, STILL
    closing = f32(1) if mover.drive.overrides else f32(2)  # two runners cannot foresee each other, so each takes half
    for _ in range(3):
        soonest, normal, met, length = f32(1), STILL, 0, move.length()
        for row in grid.touching(mover.position + made + move, length + mover.radius + _lean(mover)):
            other = grid.entries[row]
            away, touching = mover.level(mover.position - other.position) + made, _contact_distance(mover, other)
            if away.dot(move) < 0 and touching > 0 and _blocks(mover, other):
                oncoming = move * closing - _rush_of(mover, scene, other.entity)
                time = min(_time_to_touch(away, move, touching), _time_to_touch(away, oncoming, touching))
                if time < soonest or (time == soonest and other.entity < met):
                    soonest, normal, met = time, (away + oncoming * time).normalized(), other.entity
        made += move * soonest
        if met and mover.traced:
            _trace(scene, mover.me, mover.position, made, normal, met)
        if not met or -move.dot(normal) > _GLANCING * length:
            break
        move = (move - normal * move.dot(normal)) * (1 - soonest)
    return made


@jit
def _rush_of(mover: Mover, scene: Scene, other: Entity) -> Vec3:
    """The level move that root motion asks of another body on this tick."""
    if not scene.rushers.may_hold(other) or other not in scene.root_motions:
        return STILL
    return mover.level(drive_of(scene.motions, scene.root_motions[other].latest, mover.up).velocity) * scene.time.dt


@jit
def _time_to_touch(away: Vec3, move: Vec3, touching: f32) -> f32:
    """As a share of the move; 1 for never."""
    closing, outside = -away.dot(move), away.length_squared() - touching * touching
    discriminant = closing * closing - move.length_squared() * outside
    if closing <= TINY * touching or discriminant <= 0:
        return 1.0
    return min(max(outside, 0.0) / (closing + math.sqrt(discriminant)), 1.0)


@jit(inline=False)
def _trace(scene: Scene, who: Entity, start: Point, move: Vec3, normal: Vec3, other: Entity) -> None:
    scene.traces.send(Traced(who, Deed.BODY, start, move, True, normal=normal, other=other))
