"""Navigation's state: what each character keeps of its path."""

from enum import StrEnum

from warband.ecs import Vec3, component, f32, i32, u8, u16
from warband.spatial.navigation.navmesh import NO_POLYGON

NO_CARRIER = 0xFFFF
MAX_FAILED_JUMPS = 3  # after these it does without links, until it next has a goal in line of sight


class RoutePhase(StrEnum):
    """What a character is heading for."""

    UNPLANNED = "unplanned"
    GOAL = "goal"  # `corner`, which is the goal itself, in line of sight
    CORNER = "corner"
    END = "end"  # `corner`, the nearest that it can get to its goal
    NO_PATH = "no_path"
    LINK = "link"  # `corner`, where a link starts
    RUN_UP = "run_up"  # in this and the next two, `next_point`, where the link lands
    TAKE_OFF = "take_off"
    FLIGHT = "flight"


@component
class Route:
    """A character's path, of which only the next corner is kept. Points are relative to the navmesh's origin."""

    goal: Vec3 = Vec3(0, 0, 0)  # as it was when the route was planned
    corner: Vec3 = Vec3(0, 0, 0)
    next_point: Vec3 = Vec3(0, 0, 0)  # once this is in sight, the corner has been turned
    remaining: f32 = 0.0  # metres from the corner to the goal
    polygon: i32 = NO_POLYGON  # where it last stood
    link: i32 = NO_POLYGON
    carrier_kind: u16 = NO_CARRIER  # the kind whose navmesh it keeps to while it is carried
    checked_tick: u16 = 0  # the tick, under `TICK_MASK`, on which its line was last found clear, or a link began
    navmesh_key: u16 = 0  # the low bits of its navmesh's key, which a reload may change
    phase: RoutePhase = RoutePhase.UNPLANNED
    failed_jumps: u8 = 0  # jumps in a row that were refused or fell short
