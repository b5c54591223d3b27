"""The search for a way by platforms, once their docks are found.

The docks are joined into parts of decks, within each of which a body can walk. Then they are ranked by the rides that
are left from each to the goal, and the route is the first of those rides.
"""

from warband.components.off_mesh import NO_DOCK, Dock, DockKind, OffMeshEnd, OffMeshStage
from warband.ecs import Point, Vec3, assign, f32, f64, jit
from warband.spatial.navigation.navmesh import FAR
from warband.systems.navigation.off_mesh.docks import begin_platform, find_docks
from warband.systems.navigation.off_mesh.free_space import begin_between
from warband.systems.navigation.off_mesh.probes import (
    WORK_PER_SWEEP,
    ProbeParams,
    add_shore,
    is_walk,
    is_walk_from_start,
    to_world,
)
from warband.systems.navigation.off_mesh.requests import platform_under
from warband.systems.navigation.off_mesh.rims import deck_of, place_on, walker_at
from warband.systems.navigation.off_mesh.walking import floor_under

_GOAL_HEIGHT = 1.0  # metres over a deck


@jit(inline=False)
def begin_rides(params: ProbeParams) -> None:
    search = params.search
    search.walker = walker_at(search.query.seconds, True, params)
    if search.rides.has_docks:
        _begin_ranking(params)
    else:
        search.docks.clear()
        begin_platform(0, params)


@jit(inline=False)
def search_rides(params: ProbeParams) -> None:
    """Take one more step of any stage but that of a walk between two docks."""
    search = params.search
    if search.stage == OffMeshStage.RANKING_DOCKS:
        _rank_docks(params)
    elif search.stage == OffMeshStage.JOINING_DOCKS:
        _join_docks(params)
    elif find_docks(params):
        _add_ends(params)
        search.stage = OffMeshStage.JOINING_DOCKS
        search.rides.joining = 0
        search.rides.other = NO_DOCK


@jit(inline=False)
def _add_ends(params: ProbeParams) -> None:
    """Add a dock for the start if it is on a deck, and one for the goal."""
    search = params.search
    query = search.query
    search.rides.start = _add_place(query.platform, query.start, query.seconds, params)
    goal = to_world(query.target, params)
    platform, seconds = platform_under(params.terrain, goal, query.seconds), query.seconds
    if platform < 0:
        platform, seconds = _platform_that_stops_at(goal, params)
    search.rides.goal = _add_place(platform, query.target, seconds, params)


@jit(inline=False)
def _add_place(platform: int, position: Vec3, seconds: f64, params: ProbeParams) -> int:
    if platform < 0:
        return NO_DOCK
    is_floor, foot, _ = floor_under(walker_at(seconds, True, params), params.terrain, position, f32(_GOAL_HEIGHT))
    deck = place_on(platform, foot if is_floor else position, seconds, params)
    params.search.docks.append(Dock(position, position, deck, deck, platform, DockKind.NOTHING))
    return len(params.search.docks) - 1


@jit
def _platform_that_stops_at(goal: Point, params: ProbeParams) -> tuple[int, f64]:
    platforms = params.terrain.platforms
    for platform in platforms.within(goal - Vec3(0, 0, 1), goal + Vec3(0, 0, 1)):
        for leg in platforms.legs[platforms.rows[platform].first_leg : platforms.rows[platform].end_leg]:
            params.search.work += WORK_PER_SWEEP
            if platform_under(params.terrain, goal, leg.start) == platform:
                return platform, leg.start
    return -1, 0.0


@jit
def _join_docks(params: ProbeParams) -> None:
    """Look for a walk from a dock to the next part of its deck, or else give it a part of its own."""
    docks, rides = params.search.docks, params.search.rides
    if rides.joining >= len(docks):
        rides.has_docks = True
        _begin_ranking(params)
        return
    dock = docks[rides.joining]
    if dock.part == NO_DOCK:
        for other in range(rides.other + 1, rides.joining):
            if docks[other].platform == dock.platform and docks[other].part == other:
                rides.other = other
                begin_between(deck_of(dock, params), deck_of(docks[other], params), params)
                return
        dock.part = rides.joining
    rides.joining += 1
    rides.other = NO_DOCK


@jit(inline=False)
def _begin_ranking(params: ProbeParams) -> None:
    search = params.search
    search.stage = OffMeshStage.RANKING_DOCKS
    search.item = 0
    search.cursor = 0
    search.rides.ranked.clear()
    for dock in search.docks:
        dock.is_ranked = False
    if search.rides.goal != NO_DOCK:
        _enqueue(search.rides.goal, params)
    for number, dock in enumerate(search.docks):
        if search.query.takes_any_exit and dock.kind == DockKind.SHORE:
            _enqueue(number, params)


@jit
def _rank_docks(params: ProbeParams) -> None:
    """Take one more step of a breadth-first search from the goal."""
    search = params.search
    if search.item < len(search.shores):
        for number, dock in enumerate(search.docks):
            if (
                dock.kind == DockKind.SHORE
                and not dock.is_ranked
                and is_walk(dock.shore, search.shores[search.item], params)
            ):
                _enqueue(number, params)
        search.item += 1
    elif search.cursor < len(search.rides.ranked):
        search.cursor += 1
        _ride_to(search.rides.ranked[search.cursor - 1], params)
    else:
        search.stage = OffMeshStage.FAILED


@jit(inline=False)
def _ride_to(getting_off: int, params: ProbeParams) -> None:
    """End the search if the body is on the deck of a dock, or can walk to it. Else rank what leads to that deck."""
    search = params.search
    docks, route, query = search.docks, search.route, search.query
    part = docks[getting_off].part
    is_aboard = search.rides.start != NO_DOCK and docks[search.rides.start].part == part
    boarding = NO_DOCK if is_aboard else _nearest_boarding(part, params)
    if is_aboard or boarding != NO_DOCK:
        search.stage = OffMeshStage.FOUND
        assign(route.getting_off, docks[getting_off])
        if getting_off == search.rides.goal:
            is_carried = platform_under(params.terrain, to_world(query.target, params), query.seconds) >= 0
            route.end = OffMeshEnd.DECK if is_carried else OffMeshEnd.GOAL
        if not is_aboard:
            assign(route.boarding, docks[boarding])
            route.entry = route.boarding.shore
            route.has_entry = route.boarding.kind == DockKind.SHORE
        return
    for dock in docks:
        if dock.part == part and dock.kind == DockKind.SHORE:
            add_shore(dock.shore, params)
        elif dock.part == part and dock.kind == DockKind.PLATFORM:
            _enqueue(dock.twin, params)


@jit
def _nearest_boarding(part: int, params: ProbeParams) -> int:
    best = NO_DOCK
    min_distance = f32(FAR)
    for number, dock in enumerate(params.search.docks):
        distance = (dock.shore - params.search.query.start).length()
        if dock.part != part or distance >= min_distance:
            continue
        if dock.kind == DockKind.PERCH or (dock.kind == DockKind.SHORE and is_walk_from_start(dock.shore, params)):
            best = number
            min_distance = distance
    return best


@jit
def _enqueue(number: int, params: ProbeParams) -> None:
    dock = params.search.docks[number]
    if not dock.is_ranked:
        dock.is_ranked = True
        params.search.rides.ranked.append(number)
