"""Water in a heightfield: where it is deep enough to swim in, its surface is the floor and its bed is not."""

import math

from warband.kernel import Mut, Point, Vec3d, f32, jit
from warband.spatial.navigation.bake.spans import NO_SPAN, PADDED_CELLS, Heightfield, HeightSpan
from warband.spatial.navigation.bake.steps import STEP_TOLERANCE
from warband.spatial.navigation.bake.tiles import SampleGrid
from warband.spatial.navigation.navmesh import FAR, AgentSize

SWIM_DEPTH = 0.5  # times the agent's height: in deeper water it swims

_MIN_DECK_HEIGHT = 0.875  # times its height: a floor any nearer above the water would count as the same storey


@jit(inline=False)
def add_water(heightfield: Mut[Heightfield], grid: SampleGrid, agent: AgentSize, first: Vec3d) -> None:
    """Add the water of the tile whose first column is at `first`."""
    far = (PADDED_CELLS - 1) * grid.cell
    for item in grid.water.within(Point(first.x, first.y, -FAR), Point(first.x + far, first.y + far, FAR)):
        low, high = grid.water.rows[item].low, grid.water.rows[item].high
        west, east = math.ceil((low.x - first.x) / grid.cell), math.floor((high.x - first.x) / grid.cell)
        south, north = math.ceil((low.y - first.y) / grid.cell), math.floor((high.y - first.y) / grid.cell)
        for y in range(max(south, 0), min(north + 1, PADDED_CELLS)):
            for x in range(max(west, 0), min(east + 1, PADDED_CELLS)):
                above = Point(first.x + x * grid.cell, first.y + y * grid.cell, high.z + STEP_TOLERANCE)
                is_covered = grid.water.water_surface(above) > high.z  # by more water
                bottom, surface = f32(low.z - first.z), f32(high.z - first.z)
                _flood_column(heightfield, agent, y * PADDED_CELLS + x, bottom, surface, is_covered)


@jit
def _flood_column(
    heightfield: Mut[Heightfield], agent: AgentSize, column: int, bottom: f32, surface: f32, is_covered: bool
) -> None:
    depth = SWIM_DEPTH * agent.height
    wading = surface if is_covered else surface - depth  # the lowest foot that does not swim
    below = NO_SPAN
    at = heightfield.lowest[column]
    while at != NO_SPAN and heightfield.spans[at].top < wading:
        bed = heightfield.spans[at]
        if bed.top + depth >= bottom:
            bed.is_walkable = False
            bed.contact_z = f32(FAR)  # FAR: erosion does not spread from it
        below = at
        at = bed.higher
    if is_covered:
        return
    if at != NO_SPAN and heightfield.spans[at].low < wading:
        # Over deep water and against a bank, the water is the floor from which the bank is a step.
        bank = heightfield.spans[at]
        if bank.surface_z < wading and bank.contact_z <= surface + agent.step_height + STEP_TOLERANCE:
            bank.top = max(bank.top, surface)
            bank.surface_z = surface
            bank.slope_x, bank.slope_y = f32(0), f32(0)
            bank.is_walkable, bank.is_water = True, True
    elif at == NO_SPAN or heightfield.spans[at].top >= surface + _MIN_DECK_HEIGHT * agent.height:
        number = len(heightfield.spans)
        heightfield.spans.append(
            HeightSpan(surface - agent.height, surface, surface, surface, surface, f32(0), f32(0), at, True, True)
        )
        if below == NO_SPAN:
            heightfield.lowest[column] = number
        else:
            heightfield.spans[below].higher = number
