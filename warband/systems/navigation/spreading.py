"""Spreading: a crowd of pedestrians rounds a corner abreast, over the width that is free there.

Every shortest route touches the corner, so a crowd that kept to its routes would queue for one jamb of a wide door.
Those in its outer half pass further out, and leave room for the rest. One that is alone keeps to its route.
"""

import math

from warband.components.goal import Goal
from warband.components.navigation import Corridor
from warband.ecs import Mut, Vec3, f32, jit
from warband.spatial import NeighbourGrid
from warband.spatial.navigation.navmesh import NO_LINK, NO_POLYGON, NavMesh
from warband.systems.avoidance.agent import Agent
from warband.systems.avoidance.precedence import ONCOMING_SPEED
from warband.systems.avoidance.swerving import rotated

_CORNER_RANGE = 7.0  # metres from a corner, within which a crowd spreads
_ABREAST_RANGE = 3.0  # metres to each side, within which others are counted
_ABREAST_LENGTH = 1.0  # metres ahead and behind, likewise
_WIDTH_PER_PERSON = 0.4  # metres that it leaves for each of those on its inside
_MIN_WIDTH = 0.7  # metres of navmesh: any less has no room for another file
_MAX_WIDTH = 5.0
_MAX_SINE = 0.95  # of the angle between its way and the corner, so that it always gets nearer
_RAY_START = 0.3  # metres out from a corner, clear of the steps in the navmesh's edge
_RAY_ANGLE = 0.3  # radians between the rays that measure the width
_RAYS_TO_A_SIDE = 4
_MAX_RAY_POLYGONS = 32


@jit
def is_near_corner(position: Vec3, direction: Vec3, corridor: Corridor) -> bool:
    """A quick test, which most fail, of whether `spread_round_corner` could do anything."""
    offset = corridor.corner() - position
    if offset.dot(offset) < _CORNER_RANGE * _CORNER_RANGE and not corridor.is_on_last_leg():
        return True
    return corridor.current > 0 and (corridor.corners[corridor.current - 1] - position).dot(direction) > 0


@jit(inline=False)
def spread_round_corner(
    navmesh: NavMesh, agent: Agent, position: Vec3, way: Vec3, corridor: Corridor, goal: Mut[Goal], grid: NeighbourGrid
) -> None:
    """Turn `Goal.direction` wide of the corner that it has yet to pass. `way` is the direction that it had before."""
    corner, side, outward = _find_corner(position, goal.direction, corridor)
    offset = (corner - position).flat()
    distance = offset.length()
    if side == 0 or not 0 < distance < _CORNER_RANGE:
        return
    inside, abreast = _count_abreast(agent, way, side, grid)
    share = f32(2 * inside - abreast) / f32(max(abreast, 1))  # 1 at the crowd's outer edge, and 0 in its middle
    if inside < 2 or share <= 0:
        return
    width = _free_width(navmesh, corner, outward)
    if width < _MIN_WIDTH:
        return
    sine = min(min(_WIDTH_PER_PERSON * f32(inside - 1), width * share) / distance, _MAX_SINE)
    cosine = math.sqrt(1 - sine * sine)
    tangent = (offset * cosine + _right_of(offset) * (side * sine)) * (1 / distance)
    if tangent.dot(_right_of(goal.direction)) * side > 0:
        here = navmesh.locate(position)
        if here.polygon != NO_POLYGON:
            reach = max(distance * cosine, 2 * agent.radius)
            end = navmesh.raycast(here, here.position + tangent * reach, _MAX_RAY_POLYGONS)
            if (end.position - here.position).flat().length() > reach - navmesh.cell:
                goal.direction = tangent


@jit
def _right_of(direction: Vec3) -> Vec3:
    return Vec3(direction.y, -direction.x, 0)


@jit
def _find_corner(position: Vec3, direction: Vec3, corridor: Corridor) -> tuple[Vec3, f32, Vec3]:
    """The corner; its side, 1 for the left, -1 for the right and 0 for no corner; and the way out from it.

    A route drops a corner as soon as the next is in sight, which may be well before it is passed.
    """
    if corridor.current > 0 and corridor.links[corridor.current - 1] == NO_LINK:
        dropped = corridor.corners[corridor.current - 1]
        if (dropped - position).dot(direction) > 0:
            side = f32(math.copysign(1.0, direction.cross(dropped - position).z))
            return dropped, side, _right_of(direction) * side
    if corridor.is_on_last_leg() or corridor.link != NO_LINK:
        return position, f32(0), direction
    onward = (corridor.corners[corridor.current + 1] - corridor.corner()).flat().normalized()
    side = f32(math.copysign(1.0, direction.cross(onward).z))
    return corridor.corner(), side, (_right_of(direction + onward) * side + direction - onward).normalized()


@jit
def _count_abreast(agent: Agent, way: Vec3, side: f32, grid: NeighbourGrid) -> tuple[int, int]:
    """Of those who are level with it, how many are on the corner's side and not oncoming, and how many there are."""
    inside = abreast = 0
    for other in grid.near(agent.position, _ABREAST_RANGE):
        offset = other.position - agent.position
        is_level = abs(offset.dot(way)) < _ABREAST_LENGTH and abs(offset.z) < agent.height
        if is_level and other.alive and other.entity != agent.entity:
            abreast += 1
            inside += way.cross(offset).z * side > 0 and other.approximate_velocity().dot(way) > -ONCOMING_SPEED
    return inside, abreast


@jit
def _free_width(navmesh: NavMesh, corner: Vec3, outward: Vec3) -> f32:
    """About how far it is from a corner to the nearest edge of the navmesh across the way, by a fan of rays."""
    start = navmesh.locate(corner + outward * _RAY_START)
    if start.polygon == NO_POLYGON:
        return 0
    width = f32(_MAX_WIDTH)
    for ray in range(-_RAYS_TO_A_SIDE, _RAYS_TO_A_SIDE + 1):
        target = start.position + rotated(outward, f32(ray) * _RAY_ANGLE) * width
        end = navmesh.raycast(start, target, _MAX_RAY_POLYGONS)
        width = min(width, (end.position - corner).flat().length())
        if width < _MIN_WIDTH:
            break
    return width
