"""The character member for the current path, and the hooks that give each goal a route."""

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus
from warband.components.movement import Mode
from warband.components.navigation import CorridorEnd, Route, RoutePhase
from warband.components.navmeshes import NavMeshes
from warband.components.off_mesh import OffMeshEnd, OffMeshRoute
from warband.content import KINDS
from warband.kernel import copy
from warband.simulation.features.avoidance.members import AvoidanceMembers
from warband.simulation.features.navigation.baking import ensure_navmeshes, size_of
from warband.simulation.members.base import batch_property
from warband.spatial.navigation.navmesh import FAR, NO_LINK

Corners = NDArray[np.float64]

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
        if "navigation" in self._context.features:
            world = self._context.world
            kinds = np.flatnonzero(np.bincount(world.read(ids, Body)["kind"])).tolist()
            ensure_navmeshes(self._context, {*kinds, *self._carrier_kinds(ids)})
            more = (*more, Route())
        super()._prepare_for_goals(ids, *more)

    def _prepare_for_mode(self, mode: Mode) -> None:
        if mode == Mode.NAV_WALKING:
            self._require_feature("navigation", "nav_walking")
            ensure_navmeshes(self._context, np.unique(self._read(Body)["kind"]).tolist())

    def _find_path(self, who: int) -> Corners | None:
        """The corners that it has, and then those of a search from the last of them."""
        context = self._context
        goal, route = context.world.get(who, Goal), context.world.get(who, Route)
        navmeshes = context.world.resource(NavMeshes)
        points = [np.array(context.world.get(who, Transform).position)]
        if goal.is_new or not route.has_navmesh(navmeshes):
            kinds = context.content[KINDS]
            size = size_of(context, kinds[kinds.names[context.world.get(who, Body).kind]], is_crouched=False)
            return context.level._pathfinder(size).paths(points[0][None], np.array([goal.position]), FAR)[0]
        pathfinder = context.level._pathfinder(copy(navmeshes.sizes[route.navmesh_row]))
        corridor = route.corridor
        if route.is_approaching or route.phase == RoutePhase.OFF_MESH:
            way = context.world.get(who, OffMeshRoute)
            origin = pathfinder.navmesh.origin
            if route.is_approaching:
                approach = pathfinder.paths(points[0][None], np.array([origin + way.entry]), route.link_speed)[0]
                points = points if approach is None else list(approach)
            ahead = [way.corners[row] for row in range(way.current, way.count)]
            points += [np.array(origin + corner) for corner in ahead or [way.exit()]]
            if way.end in (OffMeshEnd.GOAL, OffMeshEnd.DECK):
                return np.array(points)
        elif route.phase not in _WITHOUT_CORRIDOR:
            corners = []
            for row in range(corridor.current, corridor.count):
                if row > corridor.current or route.phase not in _PAST_LINK_START:
                    corners.append(corridor.corners[row])
                if corridor.links[row] != NO_LINK:
                    corners.append(navmeshes.baked[route.navmesh_row].links[corridor.links[row]].landing.position)
            points += [np.array(pathfinder.navmesh.origin + corner) for corner in corners]
            if corridor.end == CorridorEnd.GOAL and route.drift == 0:
                return np.array(points)
        link_speed = FAR if route.phase == RoutePhase.DIRECT else route.link_speed
        rest = pathfinder.paths(points[-1][None], np.array([goal.position]), link_speed)[0]
        if rest is None:
            return np.array(points) if len(points) > 1 else None
        return np.vstack([*points, rest[1:]])
