"""The members that every character has: identity, transform, team and input."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.body import Body, Transform
from warband.components.intent import Intent
from warband.content import KINDS, action_names
from warband.ecs.internals import field_range
from warband.simulation.batch_arguments import as_number_or_numbers
from warband.simulation.command_order import ABILITY_GATING_COMMANDS, PLACEMENT_COMMANDS
from warband.simulation.members.base import Members, batch_property, to_vector
from warband.simulation.members.goals import clear_goals
from warband.simulation.members.results import codes_to_names

_TEAM = field_range(Body, "team")
_POSITION = field_range(Transform, "position")
_YAW = field_range(Transform, "yaw")
_STICK = field_range(Intent, "forward", "right", "up")
_STICK_AND_YAW = field_range(Intent, "forward", "right", "up", "yaw")
_PRESSED = field_range(Intent, "pressed")
_HELD = field_range(Intent, "held")


class CoreMembers(Members):
    __slots__ = ()

    @batch_property(int)
    def id(self) -> NDArray[np.int64]:
        """Its entity in `Simulation.world`."""
        return self._ids.copy()

    @batch_property(bool)
    def exists(self) -> NDArray[np.bool_]:
        """False once it is despawned. The dead still exist."""
        return np.asarray(self._context.world.is_alive(self._ids))

    @batch_property(str)
    def kind(self) -> NDArray[np.str_]:
        return codes_to_names(self._context.content[KINDS], self._read(Body)["kind"])

    @batch_property(int)
    def team(self) -> NDArray[np.int32]:
        return self._read_fields(_TEAM)

    @batch_property(to_vector)
    def position(self) -> NDArray[np.float64]:
        """The lowest point of its capsule, as a copy."""
        return self._read_fields(_POSITION)

    @batch_property(float)
    def yaw(self) -> NDArray[np.float32]:
        """Radians, counter-clockwise from +X."""
        return self._read_fields(_YAW)

    def steer(
        self, forward: ArrayLike = 0, right: ArrayLike = 0, yaw: ArrayLike | None = None, *, up: ArrayLike = 0
    ) -> None:
        """Hold the stick, which is relative to `yaw`, until the next call, in place of any goal. `yaw` is optional."""
        given = {"forward": forward, "right": right, "up": up} | ({} if yaw is None else {"yaw": yaw})
        count = len(self._ids)
        stick = np.empty((count, len(given)), np.float32)
        for column, (name, value) in enumerate(given.items()):
            stick[:, column] = as_number_or_numbers(value, name, count)
        self._flush_pending(*PLACEMENT_COMMANDS)
        self._write_fields(_STICK if yaw is None else _STICK_AND_YAW, stick)
        clear_goals(self._context, self._ids)

    def press(self, action: str) -> None:
        """Press a button once, on the next tick."""
        bit = self._action_bit(action)
        self._flush_pending(*ABILITY_GATING_COMMANDS)
        self._write_fields(_PRESSED, self._read_fields(_PRESSED) | bit)

    def hold(self, action: str) -> None:
        """Press a button on the next tick, and keep it down until `release`."""
        bit = self._action_bit(action)
        self._flush_pending(*ABILITY_GATING_COMMANDS)
        held = self._read_fields(_HELD)
        self._write_fields(_PRESSED, self._read_fields(_PRESSED) | (bit & ~held))
        self._write_fields(_HELD, held | bit)

    def release(self, action: str) -> None:
        self._write_fields(_HELD, self._read_fields(_HELD) & ~self._action_bit(action))

    def despawn(self) -> None:
        """Remove it from the world, at once and for good."""
        ids = np.unique(self._existing_ids())
        for hook in self._context.despawn_hooks:
            hook(self._context, ids)
        world = self._context.world
        world.despawn(ids[world.is_alive(ids)])  # a hook may have despawned some already: a rider's mount, say

    def _action_bit(self, action: str) -> np.uint64:
        return np.uint64(1 << action_names(self._context.content).row(action))
