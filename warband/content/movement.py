"""The schema of character movement, `[kinds.soldier.movement]`, and the table that it compiles to."""

from typing import Any

from warband.content.core.schema import KINDS, Kind
from warband.content.schema import Content, Model, Part, setting
from warband.content.tables import min_cosine, to_span
from warband.ecs import Span, f32, resource, struct

MAX_SPEED = 10_000  # m/s


def _speed_setting(default: float, description: str) -> Any:
    return setting(default, "m/s", description, ge=0, le=MAX_SPEED)


class MovementSettings(Model):
    """How a kind moves. A kind without this table uses the defaults."""

    walk_speed: float = _speed_setting(
        6.0, "Top speed on foot, and sideways while falling. Too high: overshoots its goals."
    )
    crouch_speed: float = _speed_setting(3.0, "Top speed while crouched. Too high: crouching costs nothing.")
    swim_speed: float = _speed_setting(3.0, "Top speed in water. Too low: slow to surface and to climb out.")
    fly_speed: float = _speed_setting(6.0, "Top speed while flying. Too high: hard to land on a spot.")
    jump_speed: float = _speed_setting(4.2, "Upward speed of a jump. Too low: clears nothing. Too high: floaty.")
    terminal_speed: float = _speed_setting(40.0, "The fastest fall. Too low: floaty falls.")
    parting_speed: float = _speed_setting(3.0, "Depenetration speed between bodies. Too low: merges. Too high: pops.")
    acceleration: float = setting(
        20.48, "m/s2", "How fast the stick adds speed. Too low: sluggish. Too high: weightless.", ge=0, le=1e6
    )
    braking: float = setting(
        20.48, "m/s2", "How fast it slows with no input. Too low: skids. Too high: stops dead.", ge=0, le=1e6
    )
    ground_friction: float = setting(
        8.0, "1/s", "How fast velocity turns to the stick. Too low: slippery. Too high: twitchy.", ge=0, le=1e4
    )
    fluid_friction: float = setting(
        0.3, "1/s", "The same when swimming or flying. Too low: wide turns. Too high: heavy drag.", ge=0, le=1e4
    )
    braking_friction_factor: float = setting(
        2.0, "", "Times the friction while braking. Too low: long stops. Too high: kills knock-back.", ge=0, le=100
    )
    air_control: float = setting(
        0.05, "", "Acceleration factor while falling. Too low: jumps cannot be aimed. Too high: flies.", ge=0, le=10
    )
    gravity: float = setting(
        9.8, "m/s2", "Downward acceleration. Too low: floaty. Too high: low, abrupt jumps.", ge=0, le=1e4
    )
    buoyancy: float = setting(
        1.0, "", "Lift when under water, over weight. Below 1: sinks. Above 1: floats higher.", ge=0, le=3
    )
    step_height: float = setting(
        0.45, "m", "The highest step. Too low: stopped by stairs. Too high: pops onto furniture.", ge=0, le=10
    )
    walkable_angle_deg: float = setting(
        44.765, "degrees", "The steepest floor. Too low: slides off ramps. Too high: scales cliffs.", ge=0, le=85
    )
    floor_gap: float = setting(
        0.0, "m", "The gap kept above the floor. None is needed. Too high: visibly hovers.", ge=0, le=0.025
    )
    crouched_height: float = setting(
        0.8,
        "m",
        "Height while crouched, kept from two radii to the full height. Too high: fits under nothing.",
        gt=0,
        le=20,
    )


MOVEMENT = Part(KINDS, "movement", MovementSettings, implied=True)


def movement_settings_of(kind: Kind) -> MovementSettings:
    return kind.part(MOVEMENT) or MovementSettings()


@struct
class MovementRule:
    """One kind's `MovementSettings`, as kernels read them."""

    walk_speed: f32
    crouch_speed: f32
    swim_speed: f32
    fly_speed: f32
    jump_speed: f32
    terminal_speed: f32
    parting_speed: f32
    acceleration: f32
    braking: f32
    ground_friction: f32
    fluid_friction: f32
    braking_friction_factor: f32
    air_control: f32
    gravity: f32
    buoyancy: f32
    step_height: f32
    walkable: f32  # the minimum upward component of a floor's normal
    floor_gap: f32
    crouched_height: f32
    radius: f32
    height: f32  # when standing


@resource
class MovementTable:
    """The compiled movement content."""

    kinds: Span[MovementRule]  # by `Body.kind`


def _compile_kind(kind: Kind) -> MovementRule:
    values = movement_settings_of(kind).model_dump()
    values["walkable"] = min_cosine(values.pop("walkable_angle_deg"))
    values["crouched_height"] = min(max(values["crouched_height"], 2 * kind.radius), kind.height)
    return MovementRule(**values, radius=kind.radius, height=kind.height)


def compile_movement(content: Content) -> MovementTable:
    return MovementTable(to_span(MovementRule, map(_compile_kind, content[KINDS].values())))
