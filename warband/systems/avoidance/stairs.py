"""Stairs and ramps: how much the slope of the floor slows one who walks to a goal."""

from warband.components.movement import Mode
from warband.content.avoidance import AvoidanceRule, steepness_of
from warband.ecs import Point, Vec3, f32, jit
from warband.spatial.floor.grid import FloorGrid
from warband.systems.avoidance.agent import Agent, AvoidanceParams

_PROBE_DISTANCE = 0.4  # metres ahead and behind: the span holds a few steps, so that stairs read as their slope
_PROBE_HEIGHT = 0.65  # metres above and below the feet: a floor beyond that is no part of this slope
_MIN_RISE = 0.005  # metres


@jit(inline=False)
def slope_speed_factor(agent: Agent, ahead: Vec3, settings: AvoidanceRule, params: AvoidanceParams) -> f32:
    """Its horizontal speed in this direction, over that on the flat."""
    is_on_foot = agent.mode == Mode.WALKING or agent.mode == Mode.NAV_WALKING
    if not (is_on_foot and _may_rise_nearby(params.terrain.floor_grid, agent.position)):
        return 1.0
    step = ahead * _PROBE_DISTANCE
    rise = _floor_height(agent.position + step, params) - _floor_height(agent.position - step, params)
    grade = abs(rise) / (2 * _PROBE_DISTANCE)
    cost = settings.climb_cost if rise > 0 else settings.descent_cost
    return 1 / (1 + cost * steepness_of(grade))


@jit
def _may_rise_nearby(grid: FloorGrid, foot: Point) -> bool:
    """False if no floor around is a little higher than the feet, which spares the rays on flat ground."""
    cell = grid.cells[grid.cell_at(foot.x, foot.y)]
    height = f32(foot.z - grid.origin.z)
    rises = grid.query_radius == 0
    for entry in grid.entries[cell.first : cell.first_wall]:
        rises |= (entry.high > height + _MIN_RISE) & (entry.low < height + _PROBE_HEIGHT)
    return rises


@jit
def _floor_height(point: Point, params: AvoidanceParams) -> f32:
    """The height of the fixed floor above a point; 0 if there is none near."""
    hit = params.terrain.geometry.ray(point + Vec3(0, 0, _PROBE_HEIGHT), Vec3(0, 0, -2 * _PROBE_HEIGHT))
    return _PROBE_HEIGHT * (1 - 2 * hit.fraction) if hit.found else f32(0)
