"""Steps on slopes and bevelled steps, judged as walking does: from the floor's contact where the step stops the body.

That place is seldom the centre of a cell, and the rise depends on it, so a sweep between two cells finds it.
"""

import math

from warband.kernel import Vec3, Vec3d, f32, jit
from warband.spatial.collision.geometry import Geometry
from warband.spatial.collision.shapes import Capsule, Contact, to_point
from warband.spatial.navigation.bake.spans import NO_SPAN, PADDED_CELLS, Heightfield, HeightSpan
from warband.spatial.navigation.bake.tiles import SampleGrid
from warband.spatial.navigation.navmesh import AgentSize

STEP_TOLERANCE = 1e-3  # metres, on the height of a step

_UNDECIDED = 0
_CLIMBABLE = 1
_TOO_HIGH = 2
_WALL_NORMAL_Z = 0.01  # a normal with less of a vertical part is a wall's
_SLOPE_MARGIN = 0.1  # steps per unit of slope, as a body that slides along a step meets it at another height
_TREAD_SAMPLES = 4
_EDGE_INSET = 0.005  # metres


@jit
def is_walkable(
    heightfield: Heightfield, grid: SampleGrid, agent: AgentSize, first: Vec3d, column: int, span: HeightSpan
) -> bool:
    """Whether no contact of a span is more than a step above the floor that leads to it."""
    step = agent.step_height + STEP_TOLERANCE
    rise = max(span.contact_z - span.support_z, span.support_z - span.surface_z)
    if rise <= step:
        is_on_step = span.contact_z - span.lowest_contact_z > 0.5 * step
        return not is_on_step or _judge_from_neighbours(heightfield, grid, agent, first, column, span) != _TOO_HIGH
    may_be_bevel = span.on_steep_face and span.top - span.support_z <= step  # whose end was overestimated
    return may_be_bevel and _judge_from_neighbours(heightfield, grid, agent, first, column, span) == _CLIMBABLE


@jit(inline=False)
def _judge_from_neighbours(
    heightfield: Heightfield, grid: SampleGrid, agent: AgentSize, first: Vec3d, column: int, span: HeightSpan
) -> int:
    """The worst verdict on the ways up to a span from the faces of floor in the cells around it."""
    verdict = _UNDECIDED
    x, y = column % PADDED_CELLS, column // PADDED_CELLS
    is_plainly_low = span.contact_z - span.lowest_contact_z < agent.step_height - 0.25 * agent.radius
    for from_y in range(max(y - 1, 0), min(y + 2, PADDED_CELLS)):
        for from_x in range(max(x - 1, 0), min(x + 2, PADDED_CELLS)):
            move = Vec3(f32((x - from_x) * grid.cell), f32((y - from_y) * grid.cell), 0)
            at = heightfield.lowest[from_y * PADDED_CELLS + from_x]
            while at != NO_SPAN:
                floor = heightfield.spans[at]
                at = floor.higher
                move = move.with_z(move.x * floor.slope_x + move.y * floor.slope_y)
                is_below = STEP_TOLERANCE < span.top - floor.top - move.z < agent.height
                is_flat = floor.slope_x == 0 and floor.slope_y == 0
                is_on_face = floor.contact_z == floor.surface_z and floor.contact_z == floor.support_z
                if is_below and is_on_face and not (is_flat and is_plainly_low):
                    line = first + Vec3d(from_x * grid.cell, from_y * grid.cell, 0)
                    verdict = max(verdict, _judge_move(grid.geometry, agent, line, floor, move))
    return verdict


@jit
def _judge_move(geometry: Geometry, agent: AgentSize, line: Vec3d, floor: HeightSpan, move: Vec3) -> int:
    """Judge what stops a move along the plane of a floor."""
    foot = to_point(line) + Vec3(0, 0, floor.top + 0.5 * STEP_TOLERANCE)
    hit = geometry.sweep(Capsule(foot, agent.radius, 2 * agent.radius), move)
    if not hit.found or hit.depth > 0 or hit.normal.z >= agent.min_normal_z:
        return _UNDECIDED
    is_edge = hit.normal.dot(hit.face_normal) <= 1 - 1e-6
    is_bevel = not is_edge and hit.normal.z >= _WALL_NORMAL_Z
    base = floor.top if is_bevel else floor.contact_z  # a body that leans on a face steps from its foot
    margin = _SLOPE_MARGIN * math.sqrt(floor.slope_x**2 + floor.slope_y**2)
    highest = base + move.z * hit.fraction + agent.step_height * (1 - margin) + STEP_TOLERANCE
    max_rise = highest - f32(hit.point.z - line.z)
    inward = -hit.normal.flat().normalized()
    if hit.normal.z < _WALL_NORMAL_Z:
        above = hit.point + Vec3(0, 0, max_rise) - inward * _EDGE_INSET
        return _TOO_HIGH if max_rise < 0 or geometry.ray(above, inward * (2 * _EDGE_INSET)).found else _CLIMBABLE
    return _CLIMBABLE if max_rise >= 0 and has_tread(geometry, agent, hit, is_edge, inward, max_rise) else _TOO_HIGH


@jit
def has_tread(geometry: Geometry, agent: AgentSize, hit: Contact, is_edge: bool, inward: Vec3, max_rise: f32) -> bool:
    """Whether there is walkable floor just past a contact: true of an edge or a bevel, but not of a steep slope."""
    widest_bevel = max_rise * agent.min_normal_z / math.sqrt(max(1 - agent.min_normal_z**2, 1e-6))
    for sample in range(_TREAD_SAMPLES):
        past = max(widest_bevel * f32(sample) / (_TREAD_SAMPLES - 1), _EDGE_INSET)
        origin = hit.point + inward * past + Vec3(0, 0, max_rise + STEP_TOLERANCE)
        below = agent.step_height if sample == 0 and is_edge else f32(0)  # past a thin kerb, it is the floor behind
        tread = geometry.ray(origin, Vec3(0, 0, -max_rise - below - 2 * STEP_TOLERANCE))
        if tread.found and tread.normal.z >= agent.min_normal_z:
            return True
    return False
