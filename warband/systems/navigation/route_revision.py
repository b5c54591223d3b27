"""Revising routes after an edit of their navmesh: one that is barred, or that could now be shorter, is planned again.

Its character keeps to the old one meanwhile, as far as that is clear.
"""

from warband.components.body import Transform
from warband.components.goal import Goal
from warband.components.navigation import Corridor, CorridorEnd, Route, RoutePhase
from warband.components.navmeshes import NavMeshes
from warband.components.off_mesh import Dock, Medium, OffMeshEnd, OffMeshRoute
from warband.components.ticks import TICK_MASK
from warband.ecs import Mut, Reader, Time, Vec3, event, f32, i32, jit, system
from warband.spatial.collision.bvh import Aabb
from warband.spatial.navigation.navmesh import FAR, NO_LINK, NO_POLYGON, NavMesh, NavPoint
from warband.systems.navigation.link_traversal import is_traversing_link
from warband.systems.navigation.route_state import steer_anew

_MIN_GAIN = 0.5  # metres by which a route could be shorter, for it to be worth a search
_MAX_SMALL_CHANGE = 4.0  # metres across, with the body's radius: a way round it is hardly longer for being found late
_SIDESTEP_ROOM = 3.0  # metres before it


@event
class NavMeshEdited:
    """A navmesh has been edited for one change. The boxes are relative to its origin."""

    navmesh_row: i32
    bounds: Aabb  # in which a body would touch the obstacle, as it is or as it was
    squares: Aabb  # of the polygons that were replaced
    is_cut: bool  # some way through those has gone
    is_opened: bool  # there is a new one


def has_edits(edits: Reader[NavMeshEdited]) -> bool:
    return len(edits) > 0


@system(when=has_edits)
def revise_routes(
    transform: Transform,
    goal: Mut[Goal],
    route: Mut[Route],
    way: OffMeshRoute | None,
    edits: Reader[NavMeshEdited],
    navmeshes: NavMeshes,
    time: Time,
) -> None:
    if not route.has_navmesh(navmeshes):
        return
    navmesh = navmeshes.meshes[route.navmesh_row]
    position = transform.position - navmesh.origin
    for edit in edits:
        if edit.navmesh_row != route.navmesh_row:
            continue
        if route.here.polygon != NO_POLYGON and _holds(edit.squares, route.here.position):
            _relocate(navmesh, position, goal, route, time)
        if route.phase in (RoutePhase.UNPLANNED, RoutePhase.WAITING, RoutePhase.WAITING_OFF_MESH, RoutePhase.ON_DECK):
            continue
        if way is not None and _meets_off_mesh_route(edit.bounds, position, route, way):
            route.phase = RoutePhase.UNPLANNED
            route.is_approaching = False
            route.off_mesh_legs = 0
            steer_anew(goal)
        elif route.phase == RoutePhase.OFF_MESH:
            continue
        elif route.phase == RoutePhase.DIRECT:
            if _crosses(edit.bounds, position, route.goal):
                _check_soon(goal, route, time)
        elif not _has_its_links(navmesh, route.corridor):
            route.phase = RoutePhase.UNPLANNED
            steer_anew(goal)
        elif _may_be_outdated(edit, position, route) and not _end_corridor_before(edit, position, route):
            route.drift = FAR
            route.planned_length = FAR
            _check_soon(goal, route, time)


@jit(inline=False)
def _relocate(navmesh: NavMesh, position: Vec3, goal: Mut[Goal], route: Mut[Route], time: Time) -> None:
    """Its polygon may have gone. One whose search is still to come must be located as it is now."""
    found = navmesh.locate(route.here.position, route.here.polygon)
    route.here = NavPoint(position if route.flies else found.position, found.polygon)
    if route.is_queued:
        _check_soon(goal, route, time)


@jit
def _check_soon(goal: Mut[Goal], route: Mut[Route], time: Time) -> None:
    if goal.is_going() and not is_traversing_link(route):
        route.checked_tick = (time.tick - TICK_MASK // 2) & TICK_MASK
        steer_anew(goal)


@jit
def _meets_off_mesh_route(bounds: Aabb, position: Vec3, route: Route, way: OffMeshRoute) -> bool:
    if route.is_approaching:
        position = way.entry
    elif route.phase != RoutePhase.OFF_MESH:
        return False
    if way.medium == Medium.PLATFORM:
        boards = way.has_entry and not way.has_left
        if boards and (_crosses(bounds, position, way.boarding.shore) or _meets_dock(bounds, way.boarding)):
            return True
        return way.end == OffMeshEnd.NAVMESH and _meets_dock(bounds, way.getting_off)
    if way.medium == Medium.AIR or way.medium == Medium.WATER:
        for corner in way.corners[way.current : way.count]:
            if _crosses(bounds, position, corner):
                return True
            position = corner
    return False


@jit
def _meets_dock(bounds: Aabb, dock: Dock) -> bool:
    return _crosses(bounds, dock.shore, dock.docked)


@jit
def _has_its_links(navmesh: NavMesh, corridor: Corridor) -> bool:
    for row in range(corridor.current, corridor.count):
        if corridor.links[row] != NO_LINK:
            link = navmesh.links[corridor.links[row]]
            if link.speed == 0 or link.start.position != corridor.corners[row]:
                return False
    return True


@jit
def _may_be_outdated(edit: NavMeshEdited, position: Vec3, route: Route) -> bool:
    corridor = route.corridor
    last = corridor.corners[max(corridor.count - 1, 0)]
    extent = Aabb(position, position)
    for corner in corridor.corners[corridor.current : corridor.count]:
        extent = extent.union(Aabb(corner, corner))
    is_near = Aabb(extent.low.with_z(-FAR), extent.high.with_z(FAR)).overlaps(edit.squares)
    if is_near and _is_changed_nearby(edit, position, corridor):
        return True
    shortfall = (last - route.goal).flat().length()
    stops_short = corridor.end == CorridorEnd.GOAL and shortfall > route.drift + _MIN_GAIN
    # Floor that lies wholly among the replaced squares can come within reach though no way through them opens.
    if stops_short and (edit.is_opened or _distance_to(edit.squares, route.goal) < shortfall):
        return True
    if not (edit.is_cut or edit.is_opened):
        return False
    length = (corridor.corner() - position).flat().length() + corridor.remaining
    if edit.is_opened and _length_through(edit.bounds, position, route.goal) < length - _MIN_GAIN:
        return True
    # Of the way past its last corner, only the length is known.
    return (
        edit.is_cut
        and corridor.end == CorridorEnd.OPEN
        and _length_through(edit.bounds, last, route.goal) < (length - _known_length(position, corridor))
    )


@jit(inline=False)
def _is_changed_nearby(edit: NavMeshEdited, position: Vec3, corridor: Corridor) -> bool:
    """Whether a leg meets the change, or its corners among the replaced squares might now be cut across it."""
    start = entry = position
    walked = f32(0)  # from `entry`, the last point before those corners
    has_turned = False
    for corner in corridor.corners[corridor.current : corridor.count]:
        if _crosses(edit.bounds, start, corner):
            return True
        walked += (corner - start).flat().length()
        if has_turned and _length_through(edit.bounds, entry, corner) < walked - _MIN_GAIN:
            return True
        has_turned = _holds(edit.squares, corner)
        if not has_turned:
            entry = corner
            walked = f32(0)
        start = corner
    return False


@jit(inline=False)
def _end_corridor_before(edit: NavMeshEdited, position: Vec3, route: Mut[Route]) -> bool:
    """End a corridor short of a small change that is far ahead, so that the search waits until then. False if not."""
    bounds = edit.bounds
    corridor = route.corridor
    is_small = (bounds.high - bounds.low).flat().length() <= _MAX_SMALL_CHANGE and not (edit.is_cut or edit.is_opened)
    if not is_small or route.phase != RoutePhase.CORRIDOR or corridor.is_airborne:
        return False
    for row in range(corridor.current, corridor.count):
        leg = corridor.corners[row] - position
        if _crosses(bounds, position, corridor.corners[row]):
            clear = _distance_to(bounds, position) - _SIDESTEP_ROOM
            if clear > _SIDESTEP_ROOM:
                corridor.corners[row] = position + leg.limited(clear)
                corridor.links[row] = NO_LINK
                corridor.remaining += max(leg.length() - clear, 0.0) if row == corridor.current else f32(0)
                route.corner_speed = f32(0)
            elif row == corridor.current:
                return False
            corridor.count = row + (clear > _SIDESTEP_ROOM)
            corridor.end = CorridorEnd.OPEN
            return True
        if corridor.links[row] != NO_LINK:  # the leg after it starts at its landing
            return False
        position = corridor.corners[row]
    return False


@jit
def _known_length(position: Vec3, corridor: Corridor) -> f32:
    length = f32(0)
    for corner in corridor.corners[corridor.current : corridor.count]:
        length += (corner - position).flat().length()
        position = corner
    return length


@jit
def _holds(bounds: Aabb, point: Vec3) -> bool:
    return bounds.low.x <= point.x <= bounds.high.x and bounds.low.y <= point.y <= bounds.high.y


@jit
def _length_through(bounds: Aabb, start: Vec3, end: Vec3) -> f32:
    """A lower bound on the length of a way that passes through a box, seen from above."""
    return max(_distance_to(bounds, start) + _distance_to(bounds, end), (end - start).flat().length())


@jit
def _distance_to(bounds: Aabb, point: Vec3) -> f32:
    return (point.max(bounds.low).min(bounds.high) - point).flat().length()


@jit
def _crosses(bounds: Aabb, start: Vec3, end: Vec3) -> bool:
    """Whether a line meets a box, seen from above."""
    low, high = start.min(end), start.max(end)
    if low.x > bounds.high.x or low.y > bounds.high.y or high.x < bounds.low.x or high.y < bounds.low.y:
        return False
    along = end - start
    half = (bounds.high - bounds.low) * 0.5
    return abs(along.cross(bounds.low + half - start).z) <= abs(along.x) * half.y + abs(along.y) * half.x
