"""Steps on sloping floors, judged as walking does: from the floor's contact at the place where the step stops the body.

That place is seldom the centre of a cell, and on a slope the rise depends on it.
"""

import math

from warband.kernel import Point, Span, Vec3, Vec3d, f32, f64, jit
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import Capsule, to_point, to_vec3
from warband.spatial.floor.sphere_drop import NO_REST, drop_sphere, no_rest
from warband.spatial.navigation.navmesh import AgentSize

STEP_TOLERANCE = 1e-3  # metres, on the height of a step
UNDECIDED = 0
CLIMBABLE = 1
TOO_HIGH = 2

_TREAD_SAMPLES = 4
_EDGE_INSET = 0.005  # metres


@jit(inline=False)
def judge_step(geometry: Geometry, is_floor: Span[bool], agent: AgentSize, line: Vec3d, top: f64) -> int:
    """Judge the step that a foot rests on at `top` above a point. It is UNDECIDED unless the floor before it slopes."""
    radius = f64(agent.radius)
    step, floor = no_rest(), no_rest()
    normal = Vec3(0, 0, 1)
    foot = line + Vec3d(0, 0, top)
    low = Point(foot.x - radius, foot.y - radius, foot.z - agent.step_height - radius)
    for item in geometry.within(low, Point(foot.x + radius, foot.y + radius, foot.z + radius)):
        triangle = geometry.triangles[item]
        rest = drop_sphere(triangle, foot, radius, NO_REST)
        if abs(rest.height) <= STEP_TOLERANCE:
            step = rest
        elif (
            is_floor[item] and floor.height < rest.height < 0 and _is_below_plane(triangle.normal, rest.contact, radius)
        ):
            floor = rest
            normal = to_vec3(triangle.normal * math.copysign(1.0, triangle.normal.z))
    if step.height == NO_REST or floor.height == NO_REST or normal.z > 1 - 1e-6:
        return UNDECIDED

    slope = normal.flat() / -normal.z
    contact = to_vec3(step.contact)
    # Less the floor's own tilt, the contact's normal is at right angles to the step.
    towards = (contact.flat() - slope * (agent.radius - contact.z)).normalized()
    approach = towards.with_z(slope.dot(towards)) * (1.25 * agent.radius)
    floor_contact = to_vec3(floor.contact)
    foot_on_floor = (normal.dot(floor_contact) + agent.radius) / normal.z - agent.radius
    start = Vec3(0, 0, foot_on_floor + STEP_TOLERANCE) - approach
    hit = geometry.sweep(Capsule(to_point(foot) + start, agent.radius, 2 * agent.radius), approach)
    if not hit.found or hit.depth > 0 or hit.normal.z >= agent.min_normal_z:
        return UNDECIDED
    stopped_z = start.z + approach.z * hit.fraction
    highest = stopped_z + agent.radius * (1 - normal.z) + agent.step_height
    touch = hit.point - to_point(foot)
    if max(contact.z, touch.z) > highest:
        return TOO_HIGH
    has_tread = _has_tread(geometry, agent, to_point(foot) + contact, towards, highest - contact.z)
    return CLIMBABLE if has_tread else TOO_HIGH


@jit
def _is_below_plane(normal: Vec3d, contact: Vec3d, radius: f64) -> bool:
    """Whether the plane through a contact passes under a sphere whose lowest point is the origin."""
    return (radius * normal.z - normal.dot(contact)) * math.copysign(1.0, normal.z) > radius + STEP_TOLERANCE


@jit
def _has_tread(geometry: Geometry, agent: AgentSize, contact: Point, inward: Vec3, max_rise: f32) -> bool:
    """Whether there is walkable floor just past a contact, as there is past an edge or a bevel but not a steep slope."""
    widest_bevel = max_rise * agent.min_normal_z / math.sqrt(max(1 - agent.min_normal_z**2, 1e-6))
    for sample in range(_TREAD_SAMPLES):
        past = max(widest_bevel * f32(sample) / (_TREAD_SAMPLES - 1), _EDGE_INSET)
        origin = contact + inward * past + Vec3(0, 0, max_rise + STEP_TOLERANCE)
        tread = geometry.ray(origin, Vec3(0, 0, -max_rise - agent.step_height))
        if tread.found and tread.normal.z >= agent.min_normal_z:
            return True
    return False
