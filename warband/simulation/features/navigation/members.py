"""The character member for the current path, and the hooks that give each goal a route."""

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus
from warband.components.movement import Mode
from warband.components.navigation import KEY_MASK, CorridorEnd, Route, RoutePhase
from warband.components.navmeshes import BakedNavMeshes, NavMeshEdits
from warband.components.network import Authority
from warband.components.obstacles import PlacedObstacles
from warband.components.off_mesh import OffMeshEnd, OffMeshRoute
from warband.content import KINDS
from warband.kernel import Vec3
from warband.simulation.features.avoidance.members import AvoidanceMembers
from warband.simulation.features.navigation.baking import ensure_navmeshes
from warband.simulation.features.navigation.paths import path_for_kind, path_on
from warband.simulation.features.obstacles.queries import current_terrain
from warband.simulation.members.base import batch_property
from warband.spatial.navigation.navmesh import FAR, NO_LINK, NavMesh

Corners = NDArray[np.float64]

_NO_ROUTE = Route()
_WITHOUT_CORRIDOR = (RoutePhase.UNPLANNED, RoutePhase.WAITING, RoutePhase.DIRECT, RoutePhase.WAITING_OFF_MESH)
_PAST_LINK_START = (RoutePhase.RUN_UP, RoutePhase.TAKE_OFF, RoutePhase.FLIGHT)


class NavigationMembers(AvoidanceMembers):
    __slots__ = ()

    @batch_property(lambda corners: corners)
    def path(self) -> list[Corners | None]:
        """The (k, 3) corners from where it is to its goal, or None if it is not on its way. Each costs a search."""
        self._require_feature("navigation", "path")
        going = (self.goal_status == GoalStatus.GOING) & self._context.world.has(self._ids, Route)
        return [self._find_path(who) if on else None for who, on in zip(self._ids.tolist(), going, strict=True)]

    def _prepare_for_goals(self, ids: NDArray[np.int64], *more: object) -> None:
        world = self._context.world
        if "navigation" in self._context.features and not world.resource(Authority).predicting:
            kinds = np.flatnonzero(np.bincount(world.read(ids, Body)["kind"])).tolist()
            ensure_navmeshes(self._context, {*kinds, *self._carrier_kinds(ids)})
            more = (*more, _NO_ROUTE)
        super()._prepare_for_goals(ids, *more)

    def _prepare_for_mode(self, mode: Mode) -> None:
        if mode == Mode.NAV_WALKING:
            self._require_feature("navigation", "nav_walking")
            ensure_navmeshes(self._context, np.unique(self._read(Body)["kind"]).tolist())

    def _find_path(self, who: int) -> Corners | None:
        """The corners that it has, and then those of a search from the last of them."""
        context = self._context
        goal, route = context.world.get(who, Goal), context.world.get(who, Route)
        navmeshes = context.world.resource(BakedNavMeshes).baked
        points = [np.array(context.world.get(who, Transform).position)]
        row = route.navmesh_row
        if goal.is_new or not (
            0 <= row < len(navmeshes) and navmeshes[row].navmesh.key & KEY_MASK == route.navmesh_key
        ):
            kind = context.content[KINDS].names[context.world.get(who, Body).kind]
            return path_for_kind(context, points[0], goal.position, kind, jumps=True)
        navmesh = navmeshes[row].navmesh
        corridor = route.corridor
        is_current = (
            current_terrain(context.world).geometry.obstacles.digest == context.world.resource(PlacedObstacles).digest
        )
        if is_current and (route.is_approaching or route.phase == RoutePhase.OFF_MESH):
            way = context.world.get(who, OffMeshRoute)
            origin = navmesh.origin
            if route.is_approaching:
                approach = path_on(context, navmeshes[row], points[0], origin + way.entry, route.link_speed)
                points = points if approach is None else list(approach)
            ahead = [way.corners[at] for at in range(way.current, way.count)]
            points += [np.array(origin + corner) for corner in ahead or [way.exit()]]
            if way.end in (OffMeshEnd.GOAL, OffMeshEnd.DECK):
                return np.array(points)
        elif is_current and route.phase not in _WITHOUT_CORRIDOR:
            corners = []
            for at in range(corridor.current, corridor.count):
                if at > corridor.current or route.phase not in _PAST_LINK_START:
                    corners.append(corridor.corners[at])
                if corridor.links[at] != NO_LINK:
                    corners.append(self._landing_of(navmesh, corridor.links[at]))
            points += [np.array(navmesh.origin + corner) for corner in corners]
            if corridor.end == CorridorEnd.GOAL and route.drift == 0:
                return np.array(points)
        link_speed = FAR if route.phase == RoutePhase.DIRECT else route.link_speed
        rest = path_on(context, navmeshes[row], points[-1], goal.position, link_speed)
        if rest is None:
            return np.array(points) if len(points) > 1 else None
        return np.vstack([*points, rest[1:]])

    def _landing_of(self, navmesh: NavMesh, link: int) -> Vec3:
        if link < len(navmesh.links):
            return navmesh.links[link].landing.position
        return self._context.world.resource(NavMeshEdits).state.links[link - len(navmesh.links)].landing
