"""Uneven ground: cells are taken out until walking gets both ways between any two that share a side."""

from warband.kernel import Mut, Vec3, Vec3d, f32, jit
from warband.spatial.collision.shapes import to_point
from warband.spatial.navigation.bake.spans import NO_SPAN, PADDED_CELLS, Heightfield, HeightSpan
from warband.spatial.navigation.bake.tiles import SampleGrid
from warband.spatial.navigation.bake.walk_trials import ARRIVES, try_walk
from warband.spatial.navigation.navmesh import AgentSize
from warband.spatial.navigation.squares import TILE_CELLS


@jit(inline=False)
def separate_unwalkable_pairs(
    heightfield: Mut[Heightfield], grid: SampleGrid, agent: AgentSize, first: Vec3d, max_rise: f32
) -> None:
    """Cells that differ in height by more than `max_rise` are never joined, and so are not tried."""
    if _is_smooth(heightfield, agent):
        return
    cell = f32(grid.cell)
    for y in range(TILE_CELLS + 1):
        for x in range(TILE_CELLS + 1):
            at = heightfield.lowest[y * PADDED_CELLS + x]
            while at != NO_SPAN:
                span = heightfield.spans[at]
                at = span.higher
                for north in range(0 if y > 0 else 1, 2 if x > 0 else 1):
                    east = 1 - north
                    beside = heightfield.lowest[(y + north) * PADDED_CELLS + x + east]
                    while beside != NO_SPAN and span.is_walkable:
                        other = heightfield.spans[beside]
                        beside = other.higher
                        is_joined = other.is_walkable and abs(other.top - span.top) < max_rise
                        if not is_joined or _is_plain(agent, cell, span, other):
                            continue
                        # A cell of the border is left to its own tile, which comes to the same verdict.
                        loses_other = _is_worse(other, span)
                        if max(x + east, y + north) > TILE_CELLS if loses_other else min(x, y) == 0:
                            continue
                        foot = to_point(first + Vec3d(x * grid.cell, y * grid.cell, span.top))
                        verdict, end = try_walk(grid.geometry, agent, foot, Vec3(east, north, 0) * cell, True)
                        if verdict != ARRIVES or abs(span.top + end.z - other.top) > agent.radius:
                            other.is_walkable = not loses_other
                            span.is_walkable = loses_other


@jit
def _is_smooth(heightfield: Heightfield, agent: AgentSize) -> bool:
    """Whether no body in a tile overhangs anything. Cells are narrower than a radius, so one does beside any step."""
    max_overhang = min(0.25 * agent.radius, agent.step_height)
    uneven = 0
    for span in heightfield.spans:
        uneven += span.is_walkable & ((span.contact_z - span.surface_z > max_overhang) | (not _is_firm(span)))
    return uneven == 0


@jit
def _is_plain(agent: AgentSize, cell: f32, one: HeightSpan, other: HeightSpan) -> bool:
    """Whether the way between two cells needs no trial: it is a gentle slope, a step on level ground, or water."""
    if _is_firm(one) and _is_firm(other) and abs(one.top - other.top) < 0.5 * cell:
        return True
    is_level = one.slope_x == 0 and one.slope_y == 0 and other.slope_x == 0 and other.slope_y == 0
    is_low = max(one.contact_z, other.contact_z) - min(one.surface_z, other.surface_z) < agent.step_height
    has_treads = one.contact_z == one.tread_z and other.contact_z == other.tread_z
    return (is_level and is_low and has_treads) or one.is_water or other.is_water


@jit
def _is_worse(one: HeightSpan, other: HeightSpan) -> bool:
    """Whether it is the one of two cells to take out: that on a steep contact, or else the higher."""
    return one.top > other.top if _is_firm(one) == _is_firm(other) else _is_firm(other)


@jit
def _is_firm(span: HeightSpan) -> bool:
    return span.support_z >= span.contact_z
