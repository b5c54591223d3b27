"""The character member for the current path, and the hooks that give each goal a route."""

import numpy as np
from numpy.typing import NDArray

from warband.components.body import Body, Transform
from warband.components.goal import Goal, GoalStatus
from warband.components.movement import Mode, Movement
from warband.components.navigation import MAX_FAILED_JUMPS, NO_CARRIER, Route, RoutePhase
from warband.simulation.features.avoidance.members import AvoidanceMembers
from warband.simulation.features.navigation.baking import ensure_navmeshes, pathfinder_of
from warband.simulation.members.base import batch_property

Corners = NDArray[np.float64]

_BEFORE_CORNER = (RoutePhase.CORNER, RoutePhase.LINK)
_BEFORE_LANDING = (RoutePhase.LINK, RoutePhase.RUN_UP, RoutePhase.TAKE_OFF, RoutePhase.FLIGHT)


class NavigationMembers(AvoidanceMembers):
    __slots__ = ()

    @batch_property(lambda corners: corners)
    def path(self) -> list[Corners | None]:
        """The (k, 3) corners from where it is to its goal, or None if it is not on its way. Each costs a search."""
        self._require_feature("navigation", "path")
        going = (self.goal_status == GoalStatus.GOING) & self._context.world.has(self._ids, Route)
        return [self._find_path(self._ids[row : row + 1]) if going[row] else None for row in range(len(going))]

    def _prepare_for_goals(self, ids: NDArray[np.int64]) -> None:
        if "navigation" in self._context.features:
            world = self._context.world
            ensure_navmeshes(self._context, np.unique(world.read(ids, Body)["kind"]).tolist())
            world.add(np.unique(ids[~world.has(ids, Route)]), Route())

    def _restart_routes(self) -> None:
        """A rider's route is planned for the size of its mount."""
        if "navigation" not in self._context.features:
            return
        world = self._context.world
        carriers = self._controlled_bodies()
        carried = carriers != self._ids
        kinds = world.read(carriers, Body)["kind"]
        ensure_navmeshes(self._context, kinds[carried].tolist())
        world.add(np.unique(self._ids), Route())
        world.write(self._ids[carried], Route, carrier_kind=kinds[carried])

    def _prepare_for_mode(self, mode: Mode) -> None:
        if mode == Mode.NAV_WALKING:
            self._require_feature("navigation", "nav_walking")
            ensure_navmeshes(self._context, np.unique(self._read(Body)["kind"]).tolist())

    def _find_path(self, ids: NDArray[np.int64]) -> Corners | None:
        """The path of the one character in `ids`."""
        world = self._context.world
        transform, body, movement, goal, route = (
            np.take(world.read(ids, component), 0) for component in (Transform, Body, Movement, Goal, Route)
        )
        mode = list(Mode)[movement["mode"]]
        phase = list(RoutePhase)[route["phase"]]
        kind = route["carrier_kind"] if route["carrier_kind"] != NO_CARRIER and mode == Mode.NONE else body["kind"]
        pathfinder = pathfinder_of(self._context, int(kind))
        takes_links = mode in (Mode.WALKING, Mode.FALLING) and route["failed_jumps"] < MAX_FAILED_JUMPS
        corner, next_point = (
            route[name].astype(np.float64) + tuple(pathfinder.navmesh.origin) for name in ("corner", "next_point")
        )
        points = [transform["position"]]
        if phase in _BEFORE_CORNER:
            points.append(corner)
        if phase in _BEFORE_LANDING:
            points.append(next_point)
        rest = pathfinder.path(points[-1], goal["position"], takes_links)
        return None if rest is None else np.vstack([*points, rest[1:]])
