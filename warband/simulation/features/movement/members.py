"""Character members for movement state, modes, launches, teleports and root motion."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband import arguments
from warband.components.body import Body, Transform
from warband.components.movement import (
    ANY_MOTION,
    Floor,
    Gravity,
    Launch,
    Mode,
    MotionEnd,
    MotionShape,
    Movement,
    Place,
    StartMotion,
    StopMotion,
)
from warband.content import Names
from warband.errors import UsageError
from warband.simulation.command_order import MOVEMENT_COMMANDS, PLACEMENT_COMMANDS
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.features.movement.places import places_for_bodies
from warband.simulation.members.base import Members, batch_property, to_vector
from warband.simulation.members.results import Records, build_records, codes_to_names
from warband.spatial.vector_arrays import lengths_of

_MODE_NAMES = Names("mode", [mode.value for mode in Mode])
_SHAPE_NAMES = Names("shape of motion", map(str, MotionShape))
_END_NAMES = Names("end of motion", map(str, MotionEnd))
_SHAPE_ARGUMENTS = {
    MotionShape.CONSTANT: ("velocity",),
    MotionShape.TO_POINT: ("point",),
    MotionShape.TO_ENTITY: ("target",),
    MotionShape.RADIAL: ("point", "speed"),
    MotionShape.JUMP_ARC: ("point", "height"),
}
_FLOOR_FIELDS = ("hit", "walkable", "distance", "normal", "triangle", "platform")
_MAX_I32 = 2**31 - 1
_MIN_MOTION_SECONDS = 1e-6  # the speed that a shorter one ends with could overflow


class MovementMembers(EffectMembers):
    __slots__ = ()

    @batch_property(to_vector)
    def velocity(self) -> NDArray[np.float32]:
        """As a copy. On a platform, it is relative to that."""
        return np.ascontiguousarray(self._read(Movement)["velocity"])

    @batch_property(Mode)
    def mode(self) -> NDArray[np.str_]:
        return codes_to_names(Mode, self._read(Movement)["mode"])

    @batch_property(int)
    def custom_mode(self) -> NDArray[np.int64]:
        """The number of its custom mode, or -1 in any other mode."""
        return np.where(self.mode == Mode.CUSTOM, self._read(Movement)["custom"].astype(np.int64), -1)

    @batch_property(float)
    def height(self) -> NDArray[np.float32]:
        """Of its capsule now: less while it crouches, which it does while "crouch" is held."""
        return np.ascontiguousarray(self._read(Body)["height"])

    @batch_property(lambda row: row)
    def floor(self) -> Records:
        """What it stands on: `hit`, `walkable`, `distance`, `normal`, `triangle` and `platform`."""
        floors = self._read(Floor)
        return build_records(**{name: floors[name] for name in _FLOOR_FIELDS})

    def set_mode(self, mode: str, custom: int = 0) -> None:
        """Change its mode of movement. `custom` is the number of a custom mode."""
        chosen = Mode(_MODE_NAMES[_MODE_NAMES.row(mode)])
        custom = arguments.as_integer(custom, "custom", 0, 255)
        self._prepare_for_mode(chosen)
        self._flush_pending(*MOVEMENT_COMMANDS)
        self._write(Movement, mode=chosen, custom=custom)

    def set_gravity(self, direction: ArrayLike) -> None:
        """Make this direction its "down"."""
        down = self._points(direction, "direction")
        lengths = lengths_of(down)[:, None]
        if (lengths < 1e-9).any():
            raise UsageError("`direction` is zero. To switch gravity off, use the flying mode or the kind's `gravity`.")
        self._flush_pending(*MOVEMENT_COMMANDS)
        world = self._context.world
        ids = np.unique(self._existing_ids())
        world.add(ids[~world.has(ids, Gravity)], Gravity())
        self._write(Gravity, up=-down / lengths)

    def launch(self, velocity: ArrayLike, *, set_horizontal: bool = False, set_vertical: bool = False) -> None:
        """Add to its velocity on the next tick, or replace either part."""
        added = self._points(velocity, "velocity")
        self._send(Launch, velocity=added, set_horizontal=bool(set_horizontal), set_vertical=bool(set_vertical))

    def teleport(self, to: ArrayLike, yaw: ArrayLike | None = None) -> None:
        """Put it at rest there on the next tick, or as near as it fits. A "placed" event says whether it did."""
        places = places_for_bodies(self._context, self._read(Body)["kind"], to, "to")
        if yaw is None:
            self._flush_pending(*PLACEMENT_COMMANDS)
        yaws = self._read(Transform)["yaw"] if yaw is None else self._numbers(yaw, "yaw")
        self._send(Place, position=places, yaw=yaws)

    def start_motion(
        self,
        shape: str,
        duration: ArrayLike,
        *,
        velocity: ArrayLike | None = None,
        point: ArrayLike | None = None,
        target: Members | ArrayLike | None = None,
        speed: ArrayLike | None = None,
        height: ArrayLike | None = None,
        short_by: ArrayLike = 0,
        key: int = 0,
        priority: int = 0,
        additive: bool = False,
        ignores_gravity: bool = False,
        through_bodies: bool = False,
        end: str = "keep",
        end_velocity: ArrayLike = (0, 0, 0),
    ) -> None:
        """Start a root-motion source on the next tick. `target` is a character or an id, or one for each."""
        form = MotionShape(_SHAPE_NAMES[_SHAPE_NAMES.row(shape)])
        ending = MotionEnd(_END_NAMES[_END_NAMES.row(end)])
        given = {"velocity": velocity, "point": point, "target": target, "speed": speed, "height": height}
        if {name for name, value in given.items() if value is not None} != set(_SHAPE_ARGUMENTS[form]):
            raise UsageError(
                f"A {shape!r} motion takes {' and '.join(_SHAPE_ARGUMENTS[form])}, and no other of {', '.join(given)}."
            )
        seconds = self._numbers(duration, "duration")
        if (seconds < _MIN_MOTION_SECONDS).any():
            raise UsageError(f"`duration` has {seconds.min()}. Give seconds above 0: at least {_MIN_MOTION_SECONDS:g}.")
        self._send(
            StartMotion,
            shape=form,
            duration=seconds,
            velocity=self._points((0, 0, 0) if velocity is None else velocity, "velocity"),
            point=self._points((0, 0, 0) if point is None else point, "point"),
            target=self._entity_ids(target, "target"),
            speed=self._numbers(0 if speed is None else speed, "speed"),
            height=self._numbers(0 if height is None else height, "height"),
            short_by=self._numbers(short_by, "short_by"),
            key=arguments.as_integer(key, "key", 0, _MAX_I32),
            priority=arguments.as_integer(priority, "priority", -_MAX_I32, _MAX_I32),
            additive=bool(additive),
            ignores_gravity=bool(ignores_gravity),
            through_bodies=bool(through_bodies),
            end=ending,
            end_velocity=self._points(end_velocity, "end_velocity"),
        )

    def stop_motion(self, key: int | None = None) -> None:
        """End its root-motion sources that have this key, or all of them."""
        chosen = ANY_MOTION if key is None else arguments.as_integer(key, "key", 0, _MAX_I32)
        self._send(StopMotion, key=chosen)

    def trace(self, on: bool = True) -> None:
        """Have each sweep, slide and step of its moves reported as a "trace" event. That changes nothing else."""
        self._write(Movement, traced=bool(on))
