"""Crowding: the density of people in the space ahead of a pedestrian, and on which side there is more room.

Bodies are counted under a smooth kernel, an ellipse ahead. Walls cut off its sides, so that a crowd in a narrow
corridor reads as dense as the same crowd in a wide one.
"""

import math

from warband.components.goal import Goal, Guidance
from warband.ecs import Vec3, f32, jit, local, struct
from warband.kernel.simd import LANES, load, maximum, minimum, select_less
from warband.spatial.navigation.navmesh import NO_NAVMESH, NO_POLYGON
from warband.systems.avoidance.agent import Agent, AvoidanceParams, navmesh_row_of
from warband.systems.avoidance.neighbour_gather import GatheredNeighbours, LaneSum

_KERNEL_CENTRE = 1.0  # metres ahead
_KERNEL_HALF_LENGTH = 1.35  # metres
_KERNEL_HALF_WIDTH = 1.5  # metres
_RAY_FORWARD = 0.55  # metres ahead, at which a ray reaches the kernel's side
_MAX_RAY_POLYGONS = 32
_WALL_FRACTION = 0.75  # of the crowd's density, which the space behind a wall seems to have
_WALL_DENSITY = 0.45  # people a square metre that it seems to have besides, in any crowd


@struct
class Crowding:
    """What a pedestrian finds ahead of it."""

    density: f32  # people a square metre
    openness: f32  # the fraction of the kernel that no wall cuts off; the more open side counts most
    stream_speed: f32  # the mean speed of those people in its direction
    leftward_room: f32  # how much denser it is on the right than on the left, with walls counted as a crowd
    width: f32  # metres from wall to wall by the navmesh, and at most the kernel's


@jit
def measure_crowding(
    gathered: GatheredNeighbours, agent: Agent, goal: Goal, ahead: Vec3, params: AvoidanceParams
) -> Crowding:
    """The crowding of bodies that are in the frame whose +X is `ahead`."""
    left_width, right_width = _free_widths(agent, goal, ahead, params)
    weights = local(LaneSum())
    leftward = local(LaneSum())
    flux = local(LaneSum())
    for first in range(0, gathered.count, LANES):
        y = load(gathered.y[:], first)
        along = (load(gathered.x[:], first) - _KERNEL_CENTRE) * (1 / _KERNEL_HALF_LENGTH)
        across = y * (1 / _KERNEL_HALF_WIDTH)
        weight = maximum(1 - along * along - across * across, 0)
        weight = select_less(y, left_width, select_less(-right_width, y, weight, 0), 0)
        weights.add(weight)
        leftward.add(weight * minimum(maximum(y * (0.5 / agent.radius), -1), 1))
        flux.add(weight * load(gathered.velocity_x[:], first))
    people = weights.total()
    half_area = _KERNEL_HALF_LENGTH * _KERNEL_HALF_WIDTH * (math.pi / 4)
    left_open = _kernel_fraction(left_width / _KERNEL_HALF_WIDTH)
    right_open = _kernel_fraction(right_width / _KERNEL_HALF_WIDTH)
    density = people / (half_area * (left_open + right_open))
    wall_density = _WALL_FRACTION * density + _WALL_DENSITY * min(density, 1.0)
    room = (left_open - right_open) * wall_density - leftward.total() / half_area
    openness = 0.75 * max(left_open, right_open) + 0.25 * min(left_open, right_open)
    return Crowding(density, openness, flux.total() / max(people, 1e-6), room, left_width + right_width)


@jit
def _kernel_fraction(width: f32) -> f32:
    """About the fraction of one side's weight that lies within this fraction of its width."""
    width = min(width, 1.0)
    return min(width * (1.7 - 0.7 * width * width), 1.0)


@jit
def _free_widths(agent: Agent, goal: Goal, ahead: Vec3, params: AvoidanceParams) -> tuple[f32, f32]:
    """How far the floor ahead reaches to the left and to the right of its line, by a slanting ray to each side."""
    row = navmesh_row_of(agent, params)
    if goal.guidance == Guidance.STRAIGHT or row == NO_NAVMESH:
        return f32(_KERNEL_HALF_WIDTH), f32(_KERNEL_HALF_WIDTH)
    navmesh = params.navmeshes.meshes[row]
    position = agent.position - navmesh.origin
    forward = ahead * _RAY_FORWARD
    left = Vec3(-ahead.y, ahead.x, 0)
    reach = max(_KERNEL_HALF_WIDTH - agent.radius, 0.0)  # the navmesh ends a radius short of each wall
    if navmesh.clearance.is_point_clear(position, (forward + left * reach).length()):
        return f32(_KERNEL_HALF_WIDTH), f32(_KERNEL_HALF_WIDTH)
    here = navmesh.locate(position)
    if here.polygon == NO_POLYGON:
        return f32(_KERNEL_HALF_WIDTH), f32(_KERNEL_HALF_WIDTH)
    left_end = navmesh.raycast(here, here.position + forward + left * reach, _MAX_RAY_POLYGONS).position
    right_end = navmesh.raycast(here, here.position + forward - left * reach, _MAX_RAY_POLYGONS).position
    return (left_end - here.position).dot(left) + agent.radius, (here.position - right_end).dot(left) + agent.radius
