"""Bodies in each other's way.

Every body sees the others where they stood as the tick began, so all can move at once, in any order. Each takes at
most half of the gap to another, so two never take the same room. Nobody pushes: a body only shortens its own move,
before the level has its say, and so no crowd can press anyone into a wall.
"""

import math
from typing import Annotated

from warband.components.body import Blocking
from warband.components.movement import Deed, Traced
from warband.ecs import EMPTY, Array, Entity, Mut, Vec3, code_of, copy, f32, heading, jit, local, struct
from warband.spatial import Neighbour
from warband.spatial.floor_walk import Fence, within_fences
from warband.systems.movement.mover import STILL, TINY, UP, Mover, Scene, in_frame
from warband.systems.movement.root_motion import drive_of

MOST_FENCES = 8  # the nearest bodies count
_OVERLAP = 1e-4  # metres: less is touching
_GLANCING = 0.5  # a rush slides past a body whose direction has a smaller cosine to its own, and stops at any other
_GOLDEN_ANGLE = 2.399963


@jit
def among_bodies(mover: Mut[Mover], scene: Scene, move: Vec3, dt: f32) -> Vec3:
    """What other bodies leave of a level move."""
    if mover.blocking == Blocking.NOBODY or mover.drive.through_bodies:
        return move
    length = move.length()
    if mover.drive.overrides or length > mover.radius:
        return _rush(mover, scene, move)
    grid, reach, near = scene.neighbours.grid, mover.radius + 2 * length, 0
    if mover.up != UP:
        return _keep_apart(mover, scene, move, dt)
    for run in grid.bins.runs(mover.position, reach + grid.widest):
        for other in grid.entries[run.first : run.end]:
            apart = reach + other.radius
            near += ((other.position - mover.position).flat().length_squared() < apart * apart) & (
                other.entity != mover.me
            )
    return _keep_apart(mover, scene, move, dt) if near else move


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
    return math.sqrt(max(radii * radii - between_axes * between_axes, 0.0))


@jit
def _search_radius(mover: Mover, scene: Scene, reach: f32) -> f32:
    lean = math.sqrt(max(1 - mover.up.z * mover.up.z, 0.0))
    return reach + mover.radius + scene.neighbours.grid.widest + lean * mover.height


@struct
class _Fences:
    count: int = 0
    rows: Annotated[Array[Fence], MOST_FENCES] = EMPTY
    others: Annotated[Array[Entity], MOST_FENCES] = EMPTY

    @jit
    def add(self: Mut["_Fences"], fence: Fence, other: Entity) -> None:
        at = self.count
        if at == MOST_FENCES:
            at = 0
            for row in range(MOST_FENCES):
                at = row if self.rows[row].room > self.rows[at].room else at
            if self.rows[at].room <= fence.room:
                return
        self.rows[at], self.others[at], self.count = fence, other, min(self.count + 1, MOST_FENCES)

    @jit
    def most_crossed(self, move: Vec3) -> int:
        """Its row, or -1."""
        worst, excess = -1, f32(TINY)
        for row in range(self.count):
            if self.rows[row].excess(move) > excess:
                worst, excess = row, self.rows[row].excess(move)
        return worst


@jit(inline=False)
def _keep_apart(mover: Mut[Mover], scene: Scene, wanted: Vec3, dt: f32) -> Vec3:
    fences, parting, longest = local(_Fences()), STILL, wanted.length()
    for other in scene.neighbours.grid.near(mover.position, _search_radius(mover, scene, 2 * longest)):
        away, touching = mover.level(mover.position - other.position), _contact_distance(mover, other)
        if touching > 0 and _blocks(mover, other):
            distance = away.length()
            normal, gap = away / distance if distance > TINY else _any_way(mover, other), distance - touching
            fences.add(Fence(normal, gap * 0.5), other.entity)
            if gap < -_OVERLAP:
                parting, mover.squeezed = parting - normal * (gap * 0.5), True
    parting = parting.limited(mover.tuning.parting_speed * dt)
    for row in range(fences.count):  # in a heap, the way out of some bodies leads further into others
        fence = fences.rows[row]
        fence.room = max(-fence.normal.dot(parting) if fence.room < -_OVERLAP else fence.room, 0.0)
    wanted += parting
    move, earlier = wanted, Fence()
    for _ in range(3):
        row = fences.most_crossed(move)
        if row < 0:
            return move
        move, earlier = within_fences(wanted, fences.rows[row], earlier), copy(fences.rows[row])
        _trace(mover, scene, move, earlier.normal, fences.others[row])
    for fence in fences.rows[0 : fences.count]:  # standing still crosses none, so a short enough move is allowed
        if fence.excess(move) > TINY:
            move *= fence.room / (fence.room + fence.excess(move))
    return move


@jit
def _any_way(mover: Mover, other: Neighbour) -> Vec3:
    """Opposite ways for two bodies on the very same spot."""
    mine, theirs = f32(mover.me & 0xFFFF) * _GOLDEN_ANGLE, f32(other.entity & 0xFFFF) * _GOLDEN_ANGLE
    way = heading(mine) - heading(theirs) + Vec3(1e-3 if mover.me < other.entity else -1e-3, 0, 0)
    return in_frame(way.normalized(), mover.up)


@jit(inline=False)
def _rush(mover: Mover, scene: Scene, move: Vec3) -> Vec3:
    """A long or exact move, such as a dash, is swept instead: only what it would really hit may shorten it."""
    made = STILL
    for _ in range(3):
        soonest, normal, met, length = f32(1), STILL, 0, move.length()
        for other in scene.neighbours.grid.near(mover.position + made + move, _search_radius(mover, scene, length)):
            away, touching = mover.level(mover.position - other.position) + made, _contact_distance(mover, other)
            if away.dot(move) < 0 and touching > 0 and _blocks(mover, other):
                oncoming = move - _rush_of(mover, scene, other.entity)
                time = min(_time_to_touch(away, move, touching), _time_to_touch(away, oncoming, touching))
                if time < soonest or (time == soonest and other.entity < met):
                    soonest, normal, met = time, (away + oncoming * time).normalized(), other.entity
        made += move * soonest
        if met:
            _trace(mover, scene, made, normal, met)
        if not met or -move.dot(normal) > _GLANCING * length:
            break
        move = (move - normal * move.dot(normal)) * (1 - soonest)
    return made


@jit
def _rush_of(mover: Mover, scene: Scene, other: Entity) -> Vec3:
    """The level move that root motion asks of another body on this tick."""
    if other not in scene.root_motions or scene.root_motions[other].latest < 0:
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


@jit
def _trace(mover: Mover, scene: Scene, move: Vec3, normal: Vec3, other: Entity) -> None:
    if mover.traced:
        scene.traces.send(Traced(mover.me, Deed.BODY, mover.position, move, True, normal=normal, other=other))
