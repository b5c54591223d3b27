"""Collide and slide: moving a capsule through the level, out of overlaps, along faces and creases, and into corners."""

from warband.components.frames import ZERO
from warband.components.movement import MoveOperation, Traced
from warband.ecs import Mut, Vec3, f32, jit, local, struct
from warband.spatial import Contact
from warband.systems.clock import end_of_tick
from warband.systems.movement.mover_state import EPSILON, Mover, Scene, probe

MAX_PUSHES = 12  # a body that still overlaps after these stays where it is, and tries again on the next tick
MAX_SLIDES = 5  # what is left of the move after these is dropped
_PARALLEL = 1e-6  # the squared sine of the angle below which two normals count as parallel


@struct
class ContactPlanes:
    """The normals of the last three surfaces that one move has met. Zero stands for none."""

    latest: Vec3 = ZERO
    earlier: Vec3 = ZERO
    earliest: Vec3 = ZERO

    @jit
    def add(self: Mut["ContactPlanes"], normal: Vec3) -> None:
        self.earliest, self.earlier, self.latest = self.earlier, self.latest, normal

    @jit(inline=False)
    def deflect(self, move: Vec3) -> Vec3:
        """What is left of a move: along the latest surface, else along a crease, else nothing."""
        slid = move - self.latest * min(move.dot(self.latest), 0.0)
        into_earlier = _goes_into(slid, self.earlier)
        if not (into_earlier or _goes_into(slid, self.earliest)):
            return slid
        crease = self.latest.cross(self.earlier if into_earlier else self.earliest)
        if crease.length_squared() < _PARALLEL:
            return slid
        slid = crease * (move.dot(crease) / crease.length_squared())
        return ZERO if _goes_into(slid, self.earliest if into_earlier else self.earlier) else slid


@jit
def _goes_into(move: Vec3, normal: Vec3) -> bool:
    return move.dot(normal) < -1e-5 * move.length()


@jit(inline=False)
def advance(mover: Mut[Mover], scene: Scene, move: Vec3, trace_as: MoveOperation = MoveOperation.SWEEP) -> Contact:
    """Move in a straight line as far as the first contact, after pushing out of any overlap."""
    hit = probe(mover, scene, mover.position, move, trace_as)
    if hit.depth > 0:
        push_out(mover, scene)
        hit = probe(mover, scene, mover.position, move, trace_as)
    mover.position += move * hit.fraction
    return hit


@jit(inline=False)
def push_out(mover: Mut[Mover], scene: Scene) -> bool:
    """Depenetrate, deepest overlap first. Returns whether the body is free. No push goes through the fixed level."""
    geometry = scene.terrain.geometry
    last_normal = ZERO
    for _ in range(MAX_PUSHES):
        overlap = scene.terrain.overlap(mover.capsule(), end_of_tick(scene.time))
        if not overlap.found:
            return True
        # In a wedge, go along the surface that was just left, so as not to be pushed back and forth.
        direction = overlap.normal - last_normal * min(overlap.normal.dot(last_normal), 0.0)
        if direction.length_squared() < 1e-3:
            return False
        push = (direction * (overlap.depth / direction.length_squared())).limited(mover.height)
        last_normal = overlap.normal
        if overlap.platform >= 0:
            wall = geometry.sweep(mover.capsule(), push)
            push *= wall.fraction
            last_normal = wall.normal if wall.found else last_normal
        else:
            push *= _clear_fraction(mover, scene, push)
        if mover.traced:
            scene.traces.send(
                Traced(
                    mover.me,
                    MoveOperation.PUSH_OUT,
                    mover.position,
                    push,
                    True,
                    f32(1),
                    overlap.normal,
                    overlap.triangle,
                )
            )
        mover.position += push
    return False


@jit
def _clear_fraction(mover: Mover, scene: Scene, push: Vec3) -> f32:
    """How much of a push leaves the body's centre no more than half way to the next triangle."""
    return scene.terrain.geometry.ray(mover.capsule().centre(), push * 2).fraction


@struct
class SlideResult:
    """The outcome of `slide`."""

    hit: Contact  # the last surface that it met
    landed: bool = False
    fraction_left: f32 = 0.0  # the fraction of the move that a landing cut off


@jit(inline=False)
def slide(mover: Mut[Mover], scene: Scene, move: Vec3, lands: bool = False) -> SlideResult:
    """Move, and slide along what is met. The velocity is turned likewise.

    With `lands`, it stops on what it can stand on, and the surfaces that are too steep for that never lift it.
    """
    planes = local(ContactPlanes())
    last = Contact()
    fraction_left = f32(1)
    for attempt in range(MAX_SLIDES):
        hit = advance(mover, scene, move, MoveOperation.SLIDE if attempt else MoveOperation.SWEEP)
        if not hit.found:
            break
        last = hit
        fraction_left *= 1 - hit.fraction
        move *= 1 - hit.fraction
        planes.add(hit.normal)
        if lands and hit.depth == 0 and supporting_normal(mover, planes) != ZERO:
            return SlideResult(hit, True, fraction_left)
        if lands and hit.normal.dot(mover.up) > 0:
            move = _without_lift(mover, move, hit.normal)
            mover.velocity = _without_lift(mover, mover.velocity, hit.normal)
        move = planes.deflect(move)
        mover.velocity = planes.deflect(mover.velocity)
        if move.length_squared() < EPSILON * EPSILON:
            break
    return SlideResult(last)


@jit
def _without_lift(mover: Mover, move: Vec3, normal: Vec3) -> Vec3:
    """Clip the horizontal part of a move at a steep slope as at a wall, or else running at it would be a way up."""
    if move.dot(normal) >= 0:
        return move
    wall = mover.horizontal(normal).normalized()
    # What the body's own rise takes it over is not stopped.
    cleared = max(move.dot(mover.up), 0.0) * normal.dot(mover.up) / max(normal.dot(wall), EPSILON)
    into = min(move.dot(wall) + cleared, 0.0)
    return move - wall * into


@jit
def supporting_normal(mover: Mover, planes: ContactPlanes) -> Vec3:
    """The normal of the floor that these surfaces make together, as the sides of a ditch do, or zero if it is steep."""
    if mover.can_stand_on(planes.latest):
        return planes.latest
    normal = (mover.up + planes.deflect(-mover.up)).normalized()
    return normal if mover.can_stand_on(normal) else ZERO
