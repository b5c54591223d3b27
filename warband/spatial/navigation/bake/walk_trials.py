"""Walk trials: whether walking gets along a straight line, judged from where the foot rests at points close together.

The rules are those of the ground probe and of stair stepping, for the short moves of a body that starts from rest.
"""

from warband.kernel import Point, Vec3, f32, jit, struct
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import Capsule, Contact
from warband.spatial.navigation.bake.steps import STEP_TOLERANCE, has_tread
from warband.spatial.navigation.navmesh import AgentSize

ARRIVES = 0
IS_BLOCKED = 1
FALLS = 2

_MAX_STRIDE = 0.375  # times the radius
_MIN_STRIDE = 0.01  # times the radius
_MAX_STEEP_RISE = 0.1  # times the radius, in one stride that begins or ends on a steep contact
_LOW_LIFT = 0.25  # times the radius: how far the foot is lifted under a low ceiling
_MAX_GRAZE = 0.1  # the largest cosine between a move and a steep contact that it merely slides along
_MAX_WALL_GRAZE = 0.5  # the same for a wall, whose corner a line between two cells may cut
_MAX_SLIPS = 3


@struct
class _Stance:
    """Where the foot rests, relative to the start of a trial, and on what."""

    foot: Vec3
    hit: Contact
    contact_z: f32  # the height from which a step is measured
    is_firm: bool  # the contact is flat enough to stand on


@jit(inline=False)
def try_walk(geometry: Geometry, agent: AgentSize, start: Point, move: Vec3, both_ways: bool) -> tuple[int, Vec3]:
    """How a horizontal move from a place on the floor ends, and where, relative to `start`."""
    length = move.length()
    direction = move.normalized()
    here = _stance_at(geometry, agent, start, Vec3(0, 0, 0))
    if not here.hit.found or here.hit.depth > 0:
        here = _Stance(Vec3(0, 0, 0), here.hit, f32(0), True)
    walked = f32(0)
    stride = _MAX_STRIDE * agent.radius
    while walked < length:
        ahead = min(walked + stride, length)
        there = _stance_at(geometry, agent, start, (direction * ahead).with_z(here.foot.z))
        is_abrupt = not there.hit.found or abs(there.foot.z - here.foot.z) > _MAX_STEEP_RISE * agent.radius
        if is_abrupt and not (here.is_firm and there.is_firm) and stride > _MIN_STRIDE * agent.radius:
            stride *= 0.5
            continue
        walked = ahead
        stride = min(stride * (1 if is_abrupt else f32(1.5)), _MAX_STRIDE * agent.radius)
        facing = there.hit.normal.dot(direction)
        if there.hit.depth > 0:
            if facing < -_MAX_WALL_GRAZE:
                return IS_BLOCKED, here.foot
            stride = _MAX_STRIDE * agent.radius
            continue
        verdict = _judge_stride(geometry, agent, start, here, there)
        if verdict == ARRIVES and both_ways:
            verdict = _judge_stride(geometry, agent, start, there, here)
        if verdict == ARRIVES:
            here = there
        elif both_ways or verdict == FALLS or facing < -_MAX_GRAZE:
            return verdict, there.foot.with_z(here.foot.z) if verdict == FALLS else here.foot
    return ARRIVES, here.foot


@jit(inline=False)
def _stance_at(geometry: Geometry, agent: AgentSize, start: Point, foot: Vec3) -> _Stance:
    """The stance within a step above or below a foot."""
    radius = agent.radius
    reach = max(agent.step_height, _MAX_STRIDE * radius) + 2 * STEP_TOLERANCE
    lift = reach
    hit = geometry.sweep(Capsule(start + foot + Vec3(0, 0, lift), radius, 2 * radius), Vec3(0, 0, -lift - reach))
    if hit.depth > 0 and hit.normal.z < -_MAX_GRAZE:
        lift = _LOW_LIFT * radius
        hit = geometry.sweep(Capsule(start + foot + Vec3(0, 0, lift), radius, 2 * radius), Vec3(0, 0, -lift - reach))
    if not hit.found or hit.depth > 0:
        return _Stance(foot, hit, foot.z, False)
    rest = foot + Vec3(0, 0, lift - (lift + reach) * hit.fraction)
    is_firm = hit.normal.z >= agent.min_normal_z
    is_carried = is_firm or not _is_on_face(hit)  # a body that leans on a face steps from its foot
    return _Stance(rest, hit, f32(hit.point.z - start.z) if is_carried else rest.z, is_firm)


@jit(inline=False)
def _judge_stride(geometry: Geometry, agent: AgentSize, start: Point, here: _Stance, there: _Stance) -> int:
    step = agent.step_height + STEP_TOLERANCE
    move = there.foot - here.foot
    if not there.hit.found or here.contact_z - there.contact_z > step + move.flat().length():
        return FALLS
    if there.hit.depth > 0:
        return ARRIVES
    is_rising = move.z > 0.1 * STEP_TOLERANCE
    max_rise = here.contact_z + step - f32(there.hit.point.z - start.z)
    if there.is_firm:
        is_ramp = move.z * agent.min_normal_z <= move.flat().length()
        return ARRIVES if is_ramp or max_rise >= 0 else IS_BLOCKED
    if is_rising:
        inward = -there.hit.normal.flat().normalized()
        if max_rise < 0 or not has_tread(geometry, agent, there.hit, not _is_on_face(there.hit), inward, max_rise):
            return IS_BLOCKED
    if _is_supported(geometry, agent, start + there.foot, there.hit):
        return ARRIVES
    return IS_BLOCKED if is_rising else FALLS


@jit
def _is_supported(geometry: Geometry, agent: AgentSize, foot: Point, hit: Contact) -> bool:
    """Whether a body stays on a steep contact: there is floor within a step below it, or down the slope."""
    if not _is_on_face(hit):
        floor = geometry.ray(foot + Vec3(0, 0, STEP_TOLERANCE), Vec3(0, 0, -agent.step_height - 2 * STEP_TOLERANCE))
        if floor.found and floor.normal.z >= agent.min_normal_z:
            return True
    normal = hit.normal
    downhill = normal * normal.z - Vec3(0, 0, 1)
    drop = agent.step_height + STEP_TOLERANCE
    for _ in range(_MAX_SLIPS):
        foot += normal * (0.1 * STEP_TOLERANCE)
        slip = downhill * (drop / max(downhill.length_squared(), 1e-3))
        below = geometry.sweep(Capsule(foot, agent.radius, 2 * agent.radius), slip)
        if not below.found or below.normal.z >= agent.min_normal_z:
            return below.found
        foot += slip * below.fraction
        drop *= 1 - below.fraction
        downhill = below.normal * below.normal.z - Vec3(0, 0, 1)
        if downhill.dot(normal) < 0:
            crease = normal.cross(below.normal).normalized()
            downhill = crease * -crease.z
            if 1 - crease.z * crease.z >= agent.min_normal_z * agent.min_normal_z:
                return True  # a gully that is no steeper than a floor
        normal = below.normal
    return False


@jit
def _is_on_face(hit: Contact) -> bool:
    return hit.normal.dot(hit.face_normal) > 1 - 1e-6
