"""Character members for goals. They work without navigation, which adds a route to each goal."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.arguments import Floats
from warband.components.body import Body, Transform
from warband.components.formation import FormationCentre, FormationSlot
from warband.components.frames import UP
from warband.components.goal import NO_CHOICES, Chase, DeferredGoal, Goal, GoalStatus
from warband.components.intent import Intent
from warband.components.movement import Gravity, Mode, Movement
from warband.content.movement import MovementTable
from warband.ecs import Time, Vec3, code_of
from warband.ecs.internals import update_components
from warband.errors import UsageError
from warband.kernel import dtype_of
from warband.simulation.batch_arguments import as_places, distinct
from warband.simulation.command_order import PLACEMENT_COMMANDS
from warband.simulation.features.avoidance.floors import snap_to_floor
from warband.simulation.features.avoidance.formations import checked_formation, find_slots
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.members.base import Members, batch_property
from warband.simulation.members.goals import clear_goals
from warband.simulation.members.results import codes_to_names
from warband.systems.avoidance.orders import give_orders


class AvoidanceMembers(EffectMembers):
    __slots__ = ()

    def go_to(
        self,
        goal: ArrayLike,
        speed: ArrayLike | None = None,
        *,
        within: ArrayLike = 0.3,
        or_nearest: bool = False,
        formation: str | None = None,
        spacing: float | None = None,
        yaw: float | None = None,
    ) -> None:
        """Head for a position, round walls and other bodies, until an "arrived" or an "unreachable" event.

        An (x, y) is the floor there that is nearest its own height. `speed` is in m/s: by default its brain's speed,
        or else its top speed. It has arrived when `within` that many metres. With `or_nearest` and no way there, it
        goes as near as it can, and arrives.

        With a `formation` ("block", "line", "column", "wedge" or "circle") each takes a slot round the one position.
        Slots are `spacing` metres apart, by default twice the width of the widest body. The formation faces `yaw`, by
        default the direction from the crowd to the position.
        """
        self._require_controllable("go_to")
        places = as_places(goal, "goal", len(self._ids))
        if formation is not None:
            self._form_up(places, speed, within, bool(or_nearest), formation, spacing, yaw)
            return
        if spacing is not None or yaw is not None:
            raise UsageError('`spacing` and `yaw` are for a formation. Give one, such as `formation="block"`.')
        if places.shape[-1] == 2:
            points = self._read(Transform)["position"].copy()
            points[:, :2] = places
            places = snap_to_floor(self._context, points, *self._floor_limits())
        self._give_orders(places, speed, within, bool(or_nearest), chasing=False)

    def chase(self, target: Members | ArrayLike, speed: ArrayLike | None = None, *, within: ArrayLike = 1.5) -> None:
        """Follow a character, and stand whenever it is `within` so many metres, until that one is dead or gone."""
        self._require_controllable("chase")
        targets = np.broadcast_to(self._character_ids(target, "target"), self._ids.shape)
        if (targets == self._ids).any():
            raise UsageError(f"Character {targets[targets == self._ids][0]} cannot chase itself. Leave it out.")
        world = self._context.world
        self._give_orders(world.read(targets, Transform)["position"], speed, within, True, chasing=True)
        self._write(Chase, target=targets)

    def _form_up(
        self,
        centre: Floats,
        speed: ArrayLike | None,
        within: ArrayLike,
        or_nearest: bool,
        shape: str,
        spacing: float | None,
        yaw: float | None,
    ) -> None:
        if centre.size > 3:
            raise UsageError(f"`goal` has shape {centre.shape}. Give a formation one position, for its centre.")
        transforms = self._read(Transform)
        headroom, walkable = self._floor_limits()
        centre = centre.ravel()
        if len(centre) == 2 and len(transforms):
            middle = np.append(centre, np.median(transforms["position"][:, 2]))
            centre = snap_to_floor(self._context, middle[None], headroom.max(), walkable.max())[0]
        formation = checked_formation(shape, np.resize(centre, 3), spacing, yaw, self._widest_radius())
        if not len(transforms):
            return
        up = self._commonest_up()
        slots, yaw = find_slots(formation, transforms, up)
        if up == UP:
            slots = snap_to_floor(self._context, slots, headroom, walkable)
        self._give_orders(slots, speed, within, True, chasing=False)
        ids = np.unique(self._ids)
        self._context.world.add(ids, FormationSlot(), *([] if or_nearest else [FormationCentre(formation.centre)]))
        self._write(FormationSlot, position=slots, yaw=yaw)

    def _commonest_up(self) -> Vec3:
        if not (has_gravity := self._has(Gravity)).any():
            return UP
        ups = np.where(has_gravity[:, None], self._read_optional(Gravity)["up"], tuple(UP))
        different, counts = np.unique(ups, axis=0, return_counts=True)
        return Vec3(*different[counts.argmax()].tolist())

    def _floor_limits(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The headroom that each needs, and the least upward part of the normal of a floor that it can stand on."""
        bodies = self._read(Body)
        kinds = np.asarray(self._context.world.resource(MovementTable).kinds)
        return bodies["height"], kinds["walkable"][bodies["kind"]]

    def _widest_radius(self) -> float:
        """Of these bodies, and of what any of them rides."""
        carried = self._ids[self._read(Movement)["mode"] == code_of(Mode.NONE)]
        kinds = np.asarray(self._context.world.resource(MovementTable).kinds)
        carriers = kinds["radius"][sorted(self._carrier_kinds(carried))]
        return float(np.concatenate([self._read(Body)["radius"], carriers]).max(initial=0))

    def _give_orders(
        self, points: Floats, speed: ArrayLike | None, within: ArrayLike, or_nearest: bool, chasing: bool
    ) -> None:
        """A route that is under way is kept, so that an order may be repeated."""
        orders = np.zeros(len(self._ids), dtype_of(DeferredGoal))
        orders["position"] = points
        orders["within"] = self._positive_numbers(within, "within")
        orders["speed"] = math.inf if speed is None else self._positive_numbers(speed, "speed")
        orders["or_nearest"] = or_nearest
        orders["chasing"] = chasing
        orders["choices"] = NO_CHOICES
        world = self._context.world
        ids = self._existing_ids()
        self._flush_pending(*PLACEMENT_COMMANDS)
        for stale in (DeferredGoal, FormationSlot, FormationCentre):
            if (has_it := world.has(ids, stale)).any():
                world.remove(distinct(ids[has_it]), stale)
        self._prepare_for_goals(ids, *[Chase(0)] * chasing)
        transforms, bodies, tick = world.read(ids, Transform), world.read(ids, Body), world.resource(Time).tick
        update_components(world, ids, Goal, lambda goals: give_orders(goals, orders, transforms, bodies, tick))

    def stop(self) -> None:
        """Clear its goal and release the stick. A brain may soon set another."""
        clear_goals(self._context, self._existing_ids())
        self._write(Intent, forward=0, right=0, up=0)

    @batch_property(GoalStatus)
    def goal_status(self) -> NDArray[np.str_]:
        """The status of its latest goal: "none", "going", "arrived" or "unreachable"."""
        codes = np.zeros(len(self._ids), np.int64)
        has_goal = self._context.world.has(self._existing_ids(), Goal)
        codes[has_goal] = self._context.world.read(self._ids[has_goal], Goal)["status"]
        return codes_to_names(GoalStatus, codes)

    def _positive_numbers(self, value: ArrayLike, name: str) -> NDArray[np.float64]:
        numbers = self._numbers(value, name)
        if (numbers <= 0).any():
            raise UsageError(f"`{name}` has {numbers.min():g}. Give a number above 0.")
        return numbers
