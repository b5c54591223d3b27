"""Sharing answers among those who wait in the queue together, so that a crowd with one problem costs one search."""

from warband.components.off_mesh import Medium, OffMeshAnswer, OffMeshEnd, OffMeshQuery, OffMeshStage
from warband.ecs import assign, copy, f64, jit
from warband.systems.navigation.off_mesh.probes import ProbeParams, is_clear, is_walk

_MAX_ANSWERS = 16
_KEEPING_SECONDS = 2.0


@jit(inline=False)
def remember_answer(seconds: f64, probes: ProbeParams) -> None:
    search = probes.search
    if len(search.waiting) == 1 or search.query.is_recalled or search.query.is_perched:
        return
    oldest = 0
    for row, answer in enumerate(search.answers):
        oldest = row if answer.seconds < search.answers[oldest].seconds else oldest
    if len(search.answers) < _MAX_ANSWERS:
        oldest = len(search.answers)
        search.answers.resize(oldest + 1)
    search.answers[oldest] = OffMeshAnswer(seconds, copy(search.query), copy(search.route))


@jit(inline=False)
def recall_answer(seconds: f64, probes: ProbeParams) -> bool:
    """Take the outcome of an earlier search, if one holds for this query too. Returns whether one does."""
    search = probes.search
    query = search.query
    for answer in search.answers:
        if seconds - answer.seconds <= _KEEPING_SECONDS and _is_alike(answer.query, query):
            query.is_recalled = _fits_flight(answer, probes) if query.flies else _fits_walk(answer, probes)
            if query.is_recalled:
                search.medium = answer.route.medium
                search.stage = OffMeshStage.FAILED if search.medium == Medium.NONE else OffMeshStage.FOUND
                return True
    return False


@jit
def _is_alike(one: OffMeshQuery, other: OffMeshQuery) -> bool:
    is_same_body = one.navmesh_row == other.navmesh_row and one.link_speed == other.link_speed
    is_same_body &= one.flies == other.flies and one.dives == other.dives and one.platform == other.platform
    return is_same_body and one.or_nearest == other.or_nearest and not (other.is_perched or other.is_blocked)


@jit
def _fits_walk(answer: OffMeshAnswer, probes: ProbeParams) -> bool:
    """Whether each of its ends is a walk from this query's, in both directions."""
    known, query = answer.query, probes.search.query
    if not (known.has_start_floor and query.has_start_floor):
        return False
    if answer.route.medium != Medium.NONE and not answer.route.has_entry:
        return False
    if known.target != query.target:
        ends_on_foot = answer.route.medium == Medium.NONE or answer.route.end == OffMeshEnd.NAVMESH
        if not (ends_on_foot and known.has_goal_floor and query.has_goal_floor):
            return False
        if not (
            is_walk(known.goal_floor, query.goal_floor, probes) and is_walk(query.goal_floor, known.goal_floor, probes)
        ):
            return False
    assign(probes.search.route, answer.route)
    return is_walk(known.start_floor, query.start_floor, probes) and is_walk(
        query.start_floor, known.start_floor, probes
    )


@jit
def _fits_flight(answer: OffMeshAnswer, probes: ProbeParams) -> bool:
    """Whether this query's ends are in sight of its ends, or of its corners. If so, the route is made from those."""
    search = probes.search
    query, known, route = search.query, answer.route, search.route
    if known.medium == Medium.NONE:
        is_same_goal = answer.query.target == query.target or is_clear(query.target, answer.query.target, probes)
        return is_same_goal and is_clear(query.start, answer.query.start, probes)
    if known.has_entry or known.end != OffMeshEnd.GOAL or known.count + 2 > len(known.corners):
        return False
    last = known.count - 1
    is_same_goal = answer.query.target == query.target
    if not is_same_goal and not is_clear(known.corners[last], query.target, probes):
        return False
    while not is_same_goal and last > 0 and is_clear(known.corners[last - 1], query.target, probes):
        last -= 1
    first = last
    while first >= 0 and not is_clear(query.start, known.corners[first], probes):
        first -= 1
    if first < 0:
        return False
    assign(route, known)
    route.count = 0
    route.append(query.start)
    for corner in known.corners[first : last + 1]:
        route.append(corner)
    if not is_same_goal:
        route.append(query.target)
    return True
