"""Discs: places on the navmesh that one search must go round, such as bodies that stand in the way."""

from warband.kernel import Span, Vec3, f32, jit, struct

MAX_DISCS = 16  # in one search

_HEIGHT_REACH = 2.0  # metres above and below a disc at which a line still meets it


@struct
class Disc:
    centre: Vec3 = Vec3(0, 0, 0)
    radius: f32 = 0.0  # with the agent's own


@jit
def is_blocked(discs: Span[Disc], start: Vec3, end: Vec3) -> bool:
    """Whether a line passes through a disc. It may leave one that it starts in, and enter one that it ends in."""
    move = end - start
    for disc in discs:
        along = (disc.centre - start).flat().dot(move)
        if 0 < along < move.flat().length_squared() and _holds(
            disc, start + move * (along / move.flat().length_squared())
        ):
            return True
    return False


@jit
def is_covered(discs: Span[Disc], point: Vec3) -> bool:
    for disc in discs:
        if _holds(disc, point):
            return True
    return False


@jit(inline=False)
def is_route_blocked(discs: Span[Disc], entry: Vec3, exit: Vec3, target: Vec3) -> bool:
    """Whether the discs bar a node, from its entry to its exit, or the line on from there."""
    is_node_blocked = is_covered(discs, entry) or is_covered(discs, exit) or is_blocked(discs, entry, exit)
    return is_node_blocked or is_blocked(discs, exit, target)


@jit
def _holds(disc: Disc, point: Vec3) -> bool:
    offset = point - disc.centre
    return offset.flat().length() < disc.radius and abs(offset.z) < _HEIGHT_REACH
