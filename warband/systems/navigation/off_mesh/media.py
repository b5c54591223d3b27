"""The order in which a search off the navmesh tries each medium, and the step that each stage takes.

A medium that fails leaves the shores from which it does lead to the goal. So a body with several tries them all again,
for as long as that adds shores, and its route is the first leg of a way that may have them all.
"""

from warband.components.off_mesh import Medium, OffMeshEnd, OffMeshRoute, OffMeshStage
from warband.ecs import assign, jit
from warband.systems.navigation.flight_planning import fly_over
from warband.systems.navigation.off_mesh.diving import begin_dive, seed_surface
from warband.systems.navigation.off_mesh.free_space import begin_between, expand_free_space
from warband.systems.navigation.off_mesh.paths import smooth_path
from warband.systems.navigation.off_mesh.perches import begin_descent, expand_perch
from warband.systems.navigation.off_mesh.probes import ProbeParams
from warband.systems.navigation.off_mesh.rides import begin_rides, search_rides


@jit(inline=False)
def begin_next_medium(probes: ProbeParams) -> None:
    """Begin the search for the next kind of way that this body may have, if there is one."""
    search = probes.search
    query = search.query
    search.medium = _medium_after(search.medium, probes)
    if search.medium == Medium.NONE and _is_worth_another_round(probes):
        search.rounds += 1
        search.known_shores = len(search.shores)
        search.medium = _medium_after(Medium.NONE, probes)
    if search.medium == Medium.NONE and query.or_nearest and not (query.has_start_floor or query.takes_any_exit):
        query.takes_any_exit = True  # from the navmesh it can go as near as can be
        search.rounds = 0
        search.medium = _medium_after(Medium.AIR, probes)
    assign(search.route, OffMeshRoute(search.medium))
    search.cursor = 0
    search.item = 0
    if search.medium == Medium.AIR:
        _begin_flight(probes)
    elif search.medium == Medium.PERCH:
        begin_descent(probes)
    elif search.medium == Medium.WATER:
        begin_dive(probes)
    elif search.medium == Medium.PLATFORM:
        begin_rides(probes)


@jit(inline=False)
def _medium_after(medium: Medium, probes: ProbeParams) -> Medium:
    query = probes.search.query
    if query.flies or query.is_for_surface:
        return Medium.AIR if medium == Medium.NONE else Medium.NONE
    is_first = medium == Medium.NONE or medium == Medium.AIR
    if is_first and query.is_perched:
        return Medium.PERCH
    may_start = query.has_start_floor or query.is_swimming or probes.search.rounds > 0
    if (is_first or medium == Medium.PERCH) and _may_dive(probes) and may_start:
        return Medium.WATER
    return Medium.PLATFORM if medium != Medium.PLATFORM and len(probes.terrain.platforms.rows) > 0 else Medium.NONE


@jit
def _may_dive(probes: ProbeParams) -> bool:
    return probes.search.query.dives and len(probes.terrain.volumes.rows) > 0


@jit
def _is_worth_another_round(probes: ProbeParams) -> bool:
    """The first round's dive ends as soon as the start has no water, and so finds no shores."""
    search = probes.search
    query = search.query
    if query.flies or query.is_for_surface or query.takes_any_exit:
        return False
    media = query.is_perched + _may_dive(probes) + (len(probes.terrain.platforms.rows) > 0)
    return media > 1 and (search.rounds == 0 or len(search.shores) > search.known_shores)


@jit
def _begin_flight(probes: ProbeParams) -> None:
    """A mount on the ground has not yet tried the simple ways."""
    search = probes.search
    query, route = search.query, search.route
    navmesh, size = probes.navmeshes.meshes[query.navmesh_row], probes.navmeshes.sizes[query.navmesh_row]
    corridor, work = fly_over(probes.terrain.geometry, navmesh, size, query.start, query.target)
    search.work += work
    if corridor.count > 0 and not query.is_blocked:
        route.append(query.start)
        for row in range(corridor.count):
            route.append(corridor.corners[row])
        route.end = OffMeshEnd.GOAL
        search.stage = OffMeshStage.FOUND
    else:
        begin_between(query.start, query.target, probes)


@jit
def advance_search(probes: ProbeParams) -> None:
    search = probes.search
    search.work += 1
    if search.stage == OffMeshStage.EXPANDING and search.medium == Medium.PERCH:
        expand_perch(probes)
    elif search.stage == OffMeshStage.EXPANDING:
        expand_free_space(probes)
    elif search.stage == OffMeshStage.SMOOTHING:
        smooth_path(probes)
    elif search.stage == OffMeshStage.SEEDING_GOAL or search.stage == OffMeshStage.SEEDING_START:
        seed_surface(probes)
    elif search.stage == OffMeshStage.FAILED:
        begin_next_medium(probes)
    else:
        search_rides(probes)
