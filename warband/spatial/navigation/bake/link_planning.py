"""Planning the off-mesh link along a crossing: its take-off, its run-up, and the lowest speed that is safe."""

import math

from warband.kernel import Vec3, f32, jit, struct
from warband.spatial.navigation.bake.ballistics import (
    MAX_RAYCAST_POLYGONS,
    SPEED_ERROR,
    TIMING_ERROR,
    flight_time,
    highest_jump,
    is_link_safe,
)
from warband.spatial.navigation.bake.crossings import Crossing
from warband.spatial.navigation.bake.probes import LinkScene
from warband.spatial.navigation.navmesh import NavPoint, OffMeshLink

_MIN_DROP_SPEED = 0.4  # times sqrt(gravity * radius): any slower, and the edge pushes the body outwards as it falls
_EASY_DROP_SPEED = 1.5  # m/s: up to this, a drop is preferred to a jump
_TAKE_OFF_MARGIN = 0.15  # metres before the edge
_CLIMB_MARGIN = 0.25  # metres between the body and a higher ledge at take-off, in which it gains height
_LANDING_MARGIN = 0.05  # metres past the far edge, for the slowest body
_MIN_LINE_UP = 0.1  # metres of run-up besides those in which it accelerates
_LINE_UP = 0.5  # the same, where there is room
_ATTEMPTS = 3  # each with a cell more of margin


@struct
class _Gap:
    """The real edges of the two floors of a crossing, and their distances along it."""

    near_edge: Vec3
    far_edge: Vec3
    near: f32
    far: f32


@jit
def no_link() -> OffMeshLink:
    return OffMeshLink(NavPoint(), NavPoint(), f32(0), f32(0), False)


@jit(inline=False)
def plan_link(scene: LinkScene, crossing: Crossing) -> OffMeshLink:
    """A safe link along a crossing, or one whose speed is 0."""
    if _is_sliver(scene, crossing.ledge) or _is_sliver(scene, crossing.entry):
        return no_link()
    gap = _measure_gap(scene, crossing)
    rise = crossing.entry.position.z - crossing.ledge.position.z
    drop = _plan_drop(scene, crossing, gap) if -scene.agent.max_drop <= rise < 0 else no_link()
    if 0 < drop.speed <= _EASY_DROP_SPEED or scene.agent.jump_speed == 0 or scene.is_water(crossing.entry.polygon):
        return drop
    jump = _plan_jump(scene, crossing, _gap_at_riser(scene, crossing, gap))
    return jump if jump.speed > 0 and not 0 < drop.speed <= jump.speed else drop


@jit(inline=False)
def _is_sliver(scene: LinkScene, point: NavPoint) -> bool:
    """Whether a point is on a polygon that only the sampling has cut off from the floor beside it, as in a corner."""
    navmesh = scene.navmesh
    polygon = navmesh.polygons[point.polygon]
    size = max(polygon.east - polygon.west, polygon.north - polygon.south)
    if polygon.first_neighbour != polygon.end_neighbour or size > 2.5 * navmesh.cell:
        return False
    centre = Vec3(0.5 * (polygon.west + polygon.east), 0.5 * (polygon.south + polygon.north), point.position.z)
    reach = 0.5 * size + 1.5 * navmesh.cell
    nearby = 0
    for _ in navmesh.polygons_near(centre, Vec3(reach, reach, scene.agent.step_height)):
        nearby += 1
    return nearby > 1


@jit
def _measure_gap(scene: LinkScene, crossing: Crossing) -> _Gap:
    """Where a floor has no edge, as at the foot of a wall, the navmesh's boundary stands for one."""
    start, entry = crossing.ledge.position, crossing.entry.position
    near_edge, has_edge = scene.floor_edge(start, crossing.direction)
    near_edge = near_edge if has_edge else start
    far_edge, has_edge = scene.floor_edge(entry, -crossing.direction)
    far_edge = far_edge if has_edge and not scene.is_water(crossing.entry.polygon) else entry
    near, far = (near_edge - start).dot(crossing.direction), (far_edge - start).dot(crossing.direction)
    return _Gap(near_edge, far_edge, near, far)


@jit
def _gap_at_riser(scene: LinkScene, crossing: Crossing, gap: _Gap) -> _Gap:
    """The gap for a jump up a step that rays get over and a walker does not, as on a slope: it is the step's face."""
    start, entry = crossing.ledge.position, crossing.entry.position
    polygon = scene.navmesh.polygons[crossing.ledge.polygon]
    direction = crossing.direction
    move = direction.with_z(direction.x * polygon.slope_x + direction.y * polygon.slope_y) * crossing.length
    riser = scene.sweep(start, move, f32(0.5) * scene.agent.step_height)
    if not riser.found or riser.depth > 0 or riser.normal.z >= scene.agent.min_normal_z:
        return gap
    face = (riser.point - scene.navmesh.origin - start).dot(direction)
    slack = 0.2 * scene.navmesh.cell
    is_measured = 0 < gap.near <= face + slack and face <= gap.far + slack
    if is_measured or face > max(gap.near, 3 * scene.navmesh.cell):
        return gap
    foot = start + move * riser.fraction
    return _Gap(foot, gap.far_edge if gap.far >= face else entry, crossing.length * riser.fraction, max(gap.far, face))


@jit
def _plan_drop(scene: LinkScene, crossing: Crossing, gap: _Gap) -> OffMeshLink:
    agent = scene.agent
    # A body stays on an edge until its contact is too steep.
    leaves = gap.near + agent.radius * math.sqrt(1 - agent.min_normal_z**2)
    fall = gap.near_edge.z - agent.radius * (1 - agent.min_normal_z) - gap.far_edge.z
    seconds = flight_time(agent, f32(0), -max(fall, 0.01))
    slowest = min(_MIN_DROP_SPEED * math.sqrt(agent.gravity * agent.radius), agent.speed)
    tried = f32(0)
    for attempt in range(_ATTEMPTS + 1):
        # The first attempt may slide down a steep bank; the others clear it.
        distance = gap.far + _LANDING_MARGIN + (attempt - 1) * scene.navmesh.cell - leaves
        speed = max(distance / ((1 - SPEED_ERROR) * seconds), slowest) if attempt else slowest
        if tried < speed <= agent.speed and (attempt or gap.far - gap.near < 2 * scene.navmesh.snap_distance):
            tried = speed
            run_up = _acceleration_distance(scene, speed)
            start = _start_before(scene, crossing, gap.near - run_up)
            landing = _landing_at(scene, crossing, leaves + speed * seconds)
            link = OffMeshLink(start, landing, f32(0), speed, False)
            has_room = (gap.near_edge - start.position).dot(crossing.direction) + leaves - gap.near >= run_up
            if has_room and is_link_safe(scene, link, gap.near_edge, crossing.direction):
                return link
    return no_link()


@jit
def _plan_jump(scene: LinkScene, crossing: Crossing, gap: _Gap) -> OffMeshLink:
    agent = scene.agent
    ledge = crossing.ledge.position
    rise = gap.far_edge.z - gap.near_edge.z
    if min(rise, gap.far_edge.z - ledge.z) > highest_jump(agent):
        return no_link()
    for attempt in range(_ATTEMPTS):
        margin = attempt * scene.navmesh.cell
        leaves = gap.near - _TAKE_OFF_MARGIN
        if rise > 0.25 * agent.radius:
            leaves = min(leaves, gap.far - agent.radius - _CLIMB_MARGIN) - margin
        take_off, _ = scene.settle(gap.near_edge + crossing.direction * (leaves - gap.near))
        if gap.far_edge.z - take_off.z > highest_jump(agent):
            break
        seconds = flight_time(agent, agent.jump_speed, gap.far_edge.z - take_off.z)
        distance = max(gap.far + _LANDING_MARGIN + margin - leaves, agent.radius)
        speed = distance / ((1 - SPEED_ERROR) * max(seconds - TIMING_ERROR, TIMING_ERROR))
        accelerating = _acceleration_distance(scene, speed)
        start = _start_before(scene, crossing, leaves - accelerating - _LINE_UP)
        run_up = (take_off - start.position).dot(crossing.direction)
        if speed > agent.speed or run_up < accelerating + _MIN_LINE_UP or scene.is_water(start.polygon):
            break
        link = OffMeshLink(start, _landing_at(scene, crossing, leaves + speed * seconds), run_up, speed, True)
        if is_link_safe(scene, link, take_off, crossing.direction):
            return link
    return no_link()


@jit
def _acceleration_distance(scene: LinkScene, speed: f32) -> f32:
    return (speed * (1 + SPEED_ERROR)) ** 2 / (2 * scene.agent.acceleration)


@jit(inline=False)
def _start_before(scene: LinkScene, crossing: Crossing, distance: f32) -> NavPoint:
    """The point on dry ground nearest to a distance along a crossing, and no further than its ledge."""
    target = crossing.ledge.position + crossing.direction * min(distance, 0.0)
    start = scene.navmesh.raycast(crossing.ledge, target, MAX_RAYCAST_POLYGONS)
    return crossing.ledge if scene.is_water(start.polygon) else start


@jit(inline=False)
def _landing_at(scene: LinkScene, crossing: Crossing, distance: f32) -> NavPoint:
    """The point of the far floor nearest to a distance along a crossing, and off its boundary if there is room."""
    past_entry = max(distance - crossing.length, 0.5 * scene.navmesh.cell)
    target = crossing.entry.position + crossing.direction * past_entry
    return scene.navmesh.raycast(crossing.entry, target, MAX_RAYCAST_POLYGONS)
