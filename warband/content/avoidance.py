"""The schema of local avoidance, `[kinds.civilian.avoidance]`, and the table that it compiles to."""

import math
from enum import StrEnum

from warband.content.core.schema import KINDS
from warband.content.schema import Content, Model, Part, setting
from warband.content.tables import to_span
from warband.ecs import Span, f32, i32, jit, resource, struct

_STAIR_GRADE = 17 / 29  # rise over run, of the stairs that `upstairs_speed` and `downstairs_speed` are given for
_HALF_COST_GRADE = 0.45


class AvoidanceModel(StrEnum):
    """How a course and a speed are chosen among other bodies."""

    GAME = "game"
    PEDESTRIAN = "pedestrian"


class AvoidanceSettings(Model):
    """How a kind avoids other bodies on its way to a goal. A kind without this table uses the defaults."""

    model: AvoidanceModel = setting(
        AvoidanceModel.GAME, "", "`game` presses on round others. `pedestrian` queues, and slows as measured crowds do."
    )
    every: float = setting(0.2, "s", "Between updates. Too low: costly. Too high: bumps into others.", gt=0, le=2)
    sight: float = setting(
        2.5,
        "m",
        "The range of its neighbour query; 0 to ignore others. Too low: late swerves. Too high: costly.",
        ge=0,
        le=50,
    )
    look_ahead: float = setting(
        1.5, "s", "The time horizon. Too low: sharp turns. Too high: hesitant in crowds.", gt=0, le=60
    )
    time_gap: float = setting(
        0.3, "s", "How far it stays behind whoever is ahead. Too low: jostles. Too high: slow crowds.", gt=0, le=60
    )
    margin: float = setting(
        0.1, "m", "The clearance that it prefers. Too low: brushes past. Too high: wide detours.", ge=0, le=10
    )
    patience: float = setting(
        0.4, "s", "How long it is blocked before someone gives way. Too low: fidgets. Too high: jams.", le=60
    )
    squeeze_after: float = setting(
        10.0,
        "s",
        "How long it is in a jam before it changes places with one in its way; over 500 for never. Too high: gridlock.",
        gt=0,
    )
    turn_rate_deg: float = setting(
        720.0,
        "degrees/s",
        "How fast it turns to face its way. Too low: walks sideways. Too high: twitches.",
        gt=0,
        le=1e6,
    )
    upstairs_speed: float = setting(
        1.0, "", "Its horizontal speed up stairs of 17 by 29 cm, over that on the flat. Ramps count too.", ge=0.05, le=1
    )
    downstairs_speed: float = setting(1.0, "", "The same, going down.", ge=0.05, le=1)


AVOIDANCE = Part(KINDS, "avoidance", AvoidanceSettings, implied=True)


@struct
class AvoidanceRule:
    """One kind's `AvoidanceSettings`, as kernels read them."""

    model: AvoidanceModel
    every: i32  # ticks
    patience: i32  # avoidance updates
    sight: f32
    look_ahead: f32
    time_gap: f32
    margin: f32
    squeeze_after: f32
    turn_per_tick: f32  # radians a tick
    climb_cost: f32  # the extra time that a metre takes, as a fraction, up the steepest slope
    descent_cost: f32


@resource
class AvoidanceTable:
    """The compiled avoidance content."""

    kinds: Span[AvoidanceRule]  # by `Body.kind`
    seed: int


@jit
def steepness_of(grade: f32) -> f32:
    """From 0 to 1: the share of its full cost that a slope has. Gentle ramps have little, and all stairs much alike."""
    return grade * grade / (grade * grade + _HALF_COST_GRADE * _HALF_COST_GRADE)


def _slope_cost(speed_on_stairs: float) -> float:
    return (1 / speed_on_stairs - 1) / steepness_of(_STAIR_GRADE)


def compile_avoidance(content: Content, tick_rate: float, seed: int) -> AvoidanceTable:
    def rule(settings: AvoidanceSettings) -> AvoidanceRule:
        every = max(round(settings.every * tick_rate), 1)
        return AvoidanceRule(
            model=settings.model,
            every=every,
            patience=max(round(settings.patience * tick_rate / every), 1),
            sight=settings.sight,
            look_ahead=settings.look_ahead,
            time_gap=settings.time_gap,
            margin=settings.margin,
            squeeze_after=settings.squeeze_after,
            turn_per_tick=math.radians(settings.turn_rate_deg) / tick_rate,
            climb_cost=_slope_cost(settings.upstairs_speed),
            descent_cost=_slope_cost(settings.downstairs_speed),
        )

    rules = [rule(kind.part(AVOIDANCE) or AvoidanceSettings()) for kind in content[KINDS].values()]
    return AvoidanceTable(to_span(AvoidanceRule, rules), seed)
