"""The surfaces that kinds navigate on, and what each character remembers of its way."""

from enum import StrEnum

from warband.ecs import EMPTY, Span, Vec3, component, f32, i32, jit, resource, u8, u16
from warband.spatial.navigation.surface import NOWHERE, Surface

UNCARRIED = 0xFFFF
MOST_MISSES = 3  # after these it does without links, until it next has a goal in plain sight


@resource
class Surfaces:
    """A kind's surface is baked when the first of that kind needs it. Kinds of one physique share theirs."""

    baked: Span[Surface] = EMPTY
    rows: Span[i32] = EMPTY  # of `baked`, by `Body.kind`; NOWHERE for a kind that has none

    @jit
    def row_of(self, kind: int) -> int:
        return self.rows[kind] if kind < len(self.rows) else NOWHERE


class Leg(StrEnum):
    """What a character is making for."""

    UNPLANNED = "unplanned"
    GOAL = "goal"  # `corner`, which is the goal itself, in plain sight
    CORNER = "corner"
    END = "end"  # `corner`, the nearest that it can get to its goal
    NO_WAY = "no_way"
    LINK = "link"  # `corner`, where a link starts
    RUN_UP = "run_up"  # in this and the next two, `beyond`, where the link lands
    TAKE_OFF = "take_off"
    FLIGHT = "flight"


@component
class Route:
    """Only the next corner is kept. Places are measured from the surface's origin."""

    goal: Vec3 = Vec3(0, 0, 0)  # as it was when the route was planned
    corner: Vec3 = Vec3(0, 0, 0)
    beyond: Vec3 = Vec3(0, 0, 0)  # once this is in sight, the corner has been turned
    rest: f32 = 0.0  # metres from the corner to the goal
    patch: i32 = NOWHERE  # where it last stood
    link: i32 = NOWHERE
    carrier: u16 = UNCARRIED  # the kind whose surface it keeps to while it is carried
    checked: u16 = 0  # the low bits of the tick on which its way was last found clear, or a link began
    stamp: u16 = 0  # the low bits of its surface's, which a reload may change
    leg: Leg = Leg.UNPLANNED
    misses: u8 = 0  # jumps in a row that were refused or fell short
