"""Cornering: keeping off the wall at a corner, and slowing down so that the turn overshoots the path by little."""

import math

from warband.components.goal import Goal
from warband.components.navigation import Corridor, CorridorEnd, Route
from warband.ecs import Mut, Vec3, f32, jit
from warband.spatial.navigation.navmesh import NO_LINK, NO_POLYGON, NavMesh
from warband.systems.avoidance.agent import Agent

_CORNER_BERTH = 0.75  # cells: less than the distance at which a corner counts as reached
_SIDESTEP_CELLS = 3.0  # as far from a corner as a route may take it to be sliding round
_MAX_SIDESTEP_POLYGONS = 8
_MAX_OVERSHOOT = 0.25  # metres
_TURN_LENGTH = 0.8  # metres: corners that are closer together than this make one turn
_LINK_SPEED = 1.5  # m/s at the start of a link
_STRAIGHT_SPEED = 1e4  # m/s at a corner that needs no slowing
_SLOWING_MARGIN = 0.85  # it brakes between avoidance updates once the limit is under this fraction of its speed


@jit
def aim_wide_of_corner(navmesh: NavMesh, offset: Vec3, corridor: Corridor, goal: Mut[Goal]) -> None:
    """Turn `Goal.direction` a little to the outside of the bend, as a body that aims at the corner rubs the wall."""
    if corridor.link == NO_LINK and not corridor.is_on_last_leg():
        ahead = goal.direction
        turn = ahead.cross(corridor.corners[corridor.current + 1] - corridor.corner()).z
        aside = Vec3(ahead.y, -ahead.x, 0) * math.copysign(_CORNER_BERTH * navmesh.cell, turn)
        goal.direction = (offset + aside).normalized()


@jit(inline=False)
def sidestep_to_corner(navmesh: NavMesh, position: Vec3, corridor: Corridor, goal: Mut[Goal]) -> None:
    """Turn `Goal.direction` along the wall, if it has counted a corner as reached and is still behind it.

    In a queue it may be held a little short of a jamb. Its next leg then runs into the wall, too squarely to slide.
    """
    if corridor.current == 0 or corridor.links[corridor.current - 1] != NO_LINK:
        return
    ahead = goal.direction
    offset = (corridor.corners[corridor.current - 1] - position).flat()
    aside = offset - ahead * offset.dot(ahead)
    if offset.length() > _SIDESTEP_CELLS * navmesh.cell or offset.dot(ahead) < -navmesh.cell or aside.length() == 0:
        return
    here = navmesh.locate(position)
    reach = min(_SIDESTEP_CELLS * navmesh.cell, goal.distance - corridor.remaining)
    if here.polygon != NO_POLYGON:
        end = navmesh.raycast(here, here.position + ahead * reach, _MAX_SIDESTEP_POLYGONS)
        if (end.position - here.position).flat().length() < 0.5 * reach:
            goal.direction = (ahead + aside.normalized()).normalized()


@jit
def limit_speed(agent: Agent, offset: Vec3, acceleration: f32, goal: Mut[Goal], route: Mut[Route]) -> f32:
    """Limit its speed for the corner that is `offset` away. Returns the distance from it at which braking begins."""
    if route.corner_speed == 0:
        route.corner_speed = _corner_speed(route.corridor, offset.normalized(), acceleration)
    braking = 0.5 * acceleration  # so that there is some in hand
    goal.guided_speed = math.sqrt(route.corner_speed**2 + 2 * braking * max(offset.length() - _MAX_OVERSHOOT, 0.0))
    speed = goal.steering.throttle * agent.top_speed
    goal.steering.update_now |= goal.guided_speed < _SLOWING_MARGIN * speed
    return max(speed * speed - route.corner_speed**2, 0.0) / (2 * braking)


@jit(inline=False)
def _corner_speed(corridor: Corridor, direction: Vec3, acceleration: f32) -> f32:
    onward = Vec3(0, 0, 0)
    for row in range(corridor.current, corridor.count):
        onward = corridor.corners[row] - corridor.corner()
        if onward.length() >= _TURN_LENGTH:
            break
        if corridor.links[row] != NO_LINK or (row + 1 == corridor.count and corridor.end == CorridorEnd.OPEN):
            return _LINK_SPEED
    change = (onward.normalized() - direction).length() if onward.length() > 0 else f32(0)
    return min(math.sqrt(2 * acceleration * _MAX_OVERSHOOT) / max(change, 1e-4), _STRAIGHT_SPEED)
