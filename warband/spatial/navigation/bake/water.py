"""Water in a heightfield: where it is deep enough to swim in, its surface is the floor and its bed is not.

For an agent that cannot swim neither is, and for one that has a draught nothing else is.
"""

import math

from warband.kernel import Mut, Point, Vec3, Vec3d, f32, f64, jit
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import Capsule
from warband.spatial.navigation.bake.spans import NO_SPAN, PADDED_CELLS, Heightfield, HeightSpan
from warband.spatial.navigation.bake.steps import STEP_TOLERANCE
from warband.spatial.navigation.bake.tiles import SampleGrid
from warband.spatial.navigation.navmesh import FAR, AgentSize
from warband.spatial.volumes import SEAM

SWIM_DEPTH = 0.5  # times the agent's height: in deeper water it swims
CLIMB_REACH = 1.1  # times its radius: how far ahead a swimmer looks for the top of a bank

_LEAST_SWIM_DEPTH = 0.45  # times its height: one that is swimming goes on doing so up to this
_MIN_DECK_HEIGHT = 0.875  # times its height: a floor any nearer above the water would count as the same storey


@jit(inline=False)
def add_water(heightfield: Mut[Heightfield], grid: SampleGrid, agent: AgentSize, first: Vec3d) -> None:
    """Add the water of the tile whose first column is at `first`."""
    far = (PADDED_CELLS - 1) * grid.cell
    for item in grid.water.within(Point(first.x, first.y, -FAR), Point(first.x + far, first.y + far, FAR)):
        low, high = grid.water.rows[item].low, grid.water.rows[item].high
        west, east = _columns_between(low.x - first.x, high.x - first.x, grid.cell)
        south, north = _columns_between(low.y - first.y, high.y - first.y, grid.cell)
        for y in range(south, north):
            for x in range(west, east):
                top = Point(first.x + x * grid.cell, first.y + y * grid.cell, high.z)
                level = max(grid.water.water_surface(top), high.z)
                is_covered = level > high.z  # by more water, whose volume adds the surface
                bottom, surface = f32(low.z - first.z), f32(level - first.z)
                bank = _flood_column(heightfield, agent, y * PADDED_CELLS + x, bottom, surface, is_covered)
                if bank != NO_SPAN:
                    _flood_bank(heightfield.spans[bank], grid.geometry, agent, top, surface)
    if agent.draught > 0:
        for span in heightfield.spans:
            span.is_walkable &= span.is_water
            span.contact_z = f32(FAR)


@jit
def _columns_between(low: f64, high: f64, cell: f64) -> tuple[int, int]:
    """The first of a tile's columns in a range of offsets, and the one after the last."""
    slack = 0.5 * SEAM
    return max(math.ceil((low - slack) / cell), 0), min(math.floor((high + slack) / cell) + 1, PADDED_CELLS)


@jit
def _flood_column(
    heightfield: Mut[Heightfield], agent: AgentSize, column: int, bottom: f32, surface: f32, is_covered: bool
) -> int:
    """Returns the span that stands in the water there in place of a surface to swim on, or NO_SPAN."""
    depth = agent.draught if agent.draught > 0 else SWIM_DEPTH * agent.height
    wading = surface - depth  # the lowest foot that does not swim
    below = NO_SPAN
    at = heightfield.lowest[column]
    while at != NO_SPAN and heightfield.spans[at].top < wading:
        bed = heightfield.spans[at]
        if bed.top + depth >= bottom:
            bed.is_walkable = False
            bed.contact_z = f32(FAR)  # FAR: erosion does not spread from it
        below = at
        at = bed.higher
    if is_covered or agent.avoids_water:
        return NO_SPAN
    if at != NO_SPAN and heightfield.spans[at].low < wading:
        return NO_SPAN if agent.draught > 0 else at
    if below != NO_SPAN and agent.draught > 0 and _bed_under_nose(heightfield.spans[below], agent) >= wading:
        return NO_SPAN
    if at == NO_SPAN or heightfield.spans[at].top >= surface + _MIN_DECK_HEIGHT * agent.height:
        number = len(heightfield.spans)
        heightfield.spans.append(
            HeightSpan(surface - agent.height, surface, surface, surface, surface, f32(0), f32(0), at, True, True)
        )
        if below == NO_SPAN:
            heightfield.lowest[column] = number
        else:
            heightfield.spans[below].higher = number
    return NO_SPAN


@jit
def _bed_under_nose(bed: HeightSpan, agent: AgentSize) -> f32:
    """An aquatic mount sounds the water ahead of itself, and may be facing up the slope."""
    return bed.top + 1.5 * agent.radius * math.sqrt(bed.slope_x**2 + bed.slope_y**2)


@jit
def _flood_bank(bank: Mut[HeightSpan], geometry: Geometry, agent: AgentSize, place: Point, surface: f32) -> None:
    """Against a bank that can be climbed, the water is the floor from which the bank is a step."""
    is_low = bank.contact_z <= surface + agent.step_height + STEP_TOLERANCE
    is_over_deep_water = bank.surface_z < surface - SWIM_DEPTH * agent.height
    is_upright = is_low and is_over_deep_water and not bank.on_steep_face
    may_be_slanted = not bank.is_walkable and bank.top <= surface + agent.step_height + STEP_TOLERANCE
    if is_upright or (may_be_slanted and _can_climb_out(geometry, agent, place)):
        bank.top = max(bank.top, surface)
        bank.surface_z = surface
        bank.slope_x, bank.slope_y = f32(0), f32(0)
        bank.is_walkable, bank.is_water = True, True


@jit(inline=False)
def _can_climb_out(geometry: Geometry, agent: AgentSize, place: Point) -> bool:
    """Whether a swimmer gets up the slanted bank at a point of the surface, by the test that swimming makes.

    The body slides up the slope until it barely swims, and from there it must find floor just ahead.
    """
    depth = _LEAST_SWIM_DEPTH * agent.height
    above = Capsule(place + Vec3(0, 0, agent.step_height + STEP_TOLERANCE), agent.radius, agent.height)
    down = Vec3(0, 0, -depth - agent.step_height - 2 * STEP_TOLERANCE)
    slope = geometry.sweep(above, down)
    inward = -slope.normal.flat().normalized()
    if not slope.found or slope.depth > 0 or inward == Vec3(0, 0, 0):
        return False
    approach = inward * (agent.height + agent.radius)
    offshore = above.moved(down - approach)
    wall = geometry.sweep(offshore, approach)
    if wall.depth > 0 or not wall.found or wall.normal.z >= agent.min_normal_z:
        return False
    lifted = offshore.moved(approach * wall.fraction - down)
    ahead = -wall.normal.flat().normalized() * (CLIMB_REACH * agent.radius)
    if geometry.sweep(lifted, ahead).found:
        return False
    top = geometry.sweep(lifted.moved(ahead), down)
    return top.normal.z >= agent.min_normal_z and top.point.z <= above.foot.z
