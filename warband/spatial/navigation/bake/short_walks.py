"""A bounded A* search over polygons, which tells whether two points are joined by a short walk."""

from warband.kernel import EMPTY, Buffer, Mut, Vec3, f32, i32, jit, struct
from warband.spatial.navigation.navmesh import NavMesh, NavPoint, portal_between


@struct
class _Visit:
    """The best known way into a polygon."""

    search: i32  # the rest is stale unless this is the present search
    position: Vec3
    walked: f32
    estimate: f32  # of the whole walk


@struct
class WalkSearch:
    """The working memory of searches on one navmesh."""

    count: int = 0
    visits: Buffer[_Visit] = EMPTY  # by polygon
    open_list: Buffer[i32] = EMPTY  # unsorted, as the limit keeps it short


@jit(inline=False)
def has_short_walk(search: Mut[WalkSearch], navmesh: NavMesh, start: NavPoint, goal: NavPoint, limit: f32) -> bool:
    """True only if a walk of at most `limit` horizontal metres joins two points. It may miss one near the limit."""
    for _ in range(len(search.visits), len(navmesh.polygons)):
        search.visits.append(_Visit(0, Vec3(0, 0, 0), f32(0), f32(0)))
    search.count += 1
    target = goal.position.flat()
    search.visits[start.polygon] = _Visit(search.count, start.position.flat(), f32(0), f32(0))
    search.open_list.clear()
    search.open_list.append(start.polygon)
    while len(search.open_list) > 0:
        number = _pop_best(search)
        if number == goal.polygon:
            return True
        polygon = navmesh.polygons[number]
        here, so_far = search.visits[number].position, search.visits[number].walked
        for neighbour in navmesh.neighbours[polygon.first_neighbour : polygon.end_neighbour]:
            low, high = portal_between(polygon, navmesh.polygons[neighbour])
            position = _best_point_between(low, high, here, target)
            walked = so_far + (position - here).length()
            estimate = walked + (target - position).length()
            if estimate <= limit and search.visits[neighbour].search != search.count:
                search.visits[neighbour] = _Visit(search.count, position, walked, estimate)
                search.open_list.append(neighbour)
            elif estimate <= limit and estimate < search.visits[neighbour].estimate:
                search.visits[neighbour] = _Visit(search.count, position, walked, estimate)
    return False


@jit
def _pop_best(search: Mut[WalkSearch]) -> int:
    best = 0
    last = len(search.open_list) - 1
    for row in range(1, last + 1):
        if search.visits[search.open_list[row]].estimate < search.visits[search.open_list[best]].estimate:
            best = row
    number = search.open_list[best]
    search.open_list[best] = search.open_list[last]
    search.open_list.set_length(last)
    return number


@jit
def _best_point_between(low: Vec3, high: Vec3, start: Vec3, target: Vec3) -> Vec3:
    """The point of an axis-aligned portal by which the way from `start` to `target` is shortest."""
    before = abs(start.x - low.x) if low.x == high.x else abs(start.y - low.y)
    after = abs(target.x - low.x) if low.x == high.x else abs(target.y - low.y)
    return (start + (target - start) * (before / max(before + after, 1e-6))).max(low).min(high)
