"""Navigation's state: what each character keeps of its path, and the searches that wait. Points are relative to the
navmesh's origin.
"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from warband.components.goal import NO_CHOICES
from warband.components.lazy_exports import lazy_export
from warband.components.navmeshes import NavMeshes
from warband.ecs import (
    EMPTY,
    Array,
    Buffer,
    Entity,
    Mut,
    Vec3,
    component,
    f32,
    f64,
    i32,
    jit,
    resource,
    struct,
    u8,
    u16,
)
from warband.spatial.navigation.discs import MAX_DISCS, Disc
from warband.spatial.navigation.graph import NO_LINKS
from warband.spatial.navigation.navmesh import FAR, NO_LINK, NO_NAVMESH, NavMesh, NavPoint

if TYPE_CHECKING:
    from warband.systems.navigation.navigator import Navigator
else:
    __getattr__ = lazy_export(__name__, "Navigator", "warband.systems.navigation.navigator")

__all__ = ["Navigator"]

CORRIDOR_CORNERS = 6
KEY_MASK = 0xFFFF  # the bits of a navmesh's key that a route keeps
MAX_FAILED_JUMPS = 3  # after these it does without jumps, until it next has a goal in line of sight


class CorridorEnd(StrEnum):
    """What the last corner of a corridor is."""

    NO_PATH = "no_path"
    OPEN = "open"  # a corner like the others, from which another search must go on
    GOAL = "goal"  # the goal, or the nearest that it can get to it


@struct
class Corridor:
    """The next few corners of a path."""

    corners: Annotated[Array[Vec3], CORRIDOR_CORNERS] = EMPTY
    links: Annotated[Array[i32], CORRIDOR_CORNERS] = EMPTY  # that starts at each corner, or NO_LINK
    remaining: f32 = 0.0  # metres from the current corner to the goal
    current: u8 = 0
    count: u8 = 0
    end: CorridorEnd = CorridorEnd.NO_PATH
    is_airborne: bool = False  # the corners are places in the air, and not on the navmesh

    @jit
    def corner(self) -> Vec3:
        return self.corners[self.current]

    @property
    @jit
    def link(self) -> int:
        return self.links[self.current]

    @jit
    def is_on_last_leg(self) -> bool:
        return self.current + 1 >= self.count

    @jit
    def append(self: Mut["Corridor"], corner: Vec3, link: int = NO_LINK) -> None:
        if self.count > 0:
            self.remaining += (corner - self.corners[self.count - 1]).length()
        self.corners[self.count] = corner
        self.links[self.count] = link
        self.count += 1

    @jit
    def advance(self: Mut["Corridor"]) -> None:
        self.current += 1
        self.remaining = max(self.remaining - (self.corner() - self.corners[self.current - 1]).length(), 0.0)


class RoutePhase(StrEnum):
    """What a character is doing about its goal."""

    UNPLANNED = "unplanned"
    WAITING = "waiting"  # for a search, with no route to follow meanwhile
    DIRECT = "direct"  # heading for the goal itself, which is in line of sight
    CORRIDOR = "corridor"
    QUEUED = "queued"  # near the start of a link, until its turn comes
    LINE_UP = "line_up"
    RUN_UP = "run_up"
    TAKE_OFF = "take_off"
    FLIGHT = "flight"
    WAITING_OFF_MESH = "waiting_off_mesh"  # for an `OffMeshRoute`
    OFF_MESH = "off_mesh"  # following that
    ON_DECK = "on_deck"  # heading for a goal on its own platform, which carries the goal too


@component
class Route:
    """A character's way to its goal, and what a search needs to know of the character."""

    goal: Vec3 = Vec3(0, 0, 0)  # as it was last seen
    phase: RoutePhase = RoutePhase.UNPLANNED
    failed_jumps: u8 = 0  # jumps in a row that were refused or fell short
    checked_tick: u16 = 0  # the tick, under `TICK_MASK`, on which its line was last found clear, or its phase began
    navmesh_key: u16 = 0  # the low bits of its navmesh's key, which changes with the body or a reload
    progress_tick: u16 = 0  # likewise: when it last got nearer than `min_distance`
    swap_tick: u16 = 0  # likewise: when it last changed places with another
    off_mesh_legs: u8 = 0  # how many `OffMeshRoute`s it has had on the way to this goal
    has_no_off_mesh_way: bool = False  # it has looked for one, and now goes as near as the navmesh leads
    stalls: u8 = 0  # in a row
    is_carried: bool = False
    is_approaching: bool = False  # it makes for the entry of its `OffMeshRoute`, in place of its goal
    has_asked_twice: bool = False  # for a way that the navmesh does not have
    min_distance: f32 = FAR
    is_queued: bool = False  # it is in the `PathQueue`
    is_blocked: bool = False  # its `BlockedPlaces` are those of this goal
    needs_shortest: bool = False  # one search led it no nearer than the one before, so the next may cut no corners
    flies: bool = False
    here: NavPoint = NavPoint()  # where it was last located
    navmesh_row: i32 = NO_NAVMESH
    link_speed: f32 = NO_LINKS  # of the links that it can take now
    marked_link: i32 = NO_LINK  # one that it took lately. To come to it again is to be going round in a loop
    links_taken: u16 = 0
    drift: f32 = 0.0  # metres that the goal has moved since the route was planned
    planned_length: f32 = FAR
    corner_speed: f32 = 0.0  # m/s at which it can take the current corner; 0 until that is worked out
    corridor: Corridor = Corridor()

    @jit
    def has_navmesh(self, navmeshes: NavMeshes) -> bool:
        """Whether its polygon and its link are those of the navmesh that is now in its row."""
        is_baked = 0 <= self.navmesh_row < len(navmeshes.meshes)
        return is_baked and navmeshes.meshes[self.navmesh_row].key & KEY_MASK == self.navmesh_key


@struct
class DiscList:
    discs: Annotated[Array[Disc], MAX_DISCS] = EMPTY
    count: i32 = 0


@component
class BlockedPlaces:
    """Where a character has been held up on its way to one goal. Its searches go round these."""

    places: DiscList = DiscList()
    oldest: i32 = 0  # the disc that a new one replaces, once the list is full
    setbacks: f32 = 0.0  # since it last got nearer than `distance`
    last_setback: f32 = 0.0
    distance: f32 = 0.0


@struct
class PathQuery:
    """All that a search depends on."""

    who: Entity = 0
    navmesh_key: int = 0
    navmesh_row: i32 = NO_NAVMESH
    start: NavPoint = NavPoint()  # it has no polygon for a flow field
    target: Vec3 = Vec3(0, 0, 0)  # the goal, as the character had it
    goal: NavPoint = NavPoint()  # the point of the navmesh that this stands for
    choices: i32 = NO_CHOICES
    link_speed: f32 = NO_LINKS
    heuristic_weight: f32 = 1.0
    flies: bool = False
    blocked: DiscList = DiscList()

    @jit
    def has_its_ends(self, navmesh: NavMesh) -> bool:
        return navmesh.holds(self.start) and navmesh.holds(self.goal)

    @jit(inline=False)
    def is_same_search(self, other: "PathQuery") -> bool:
        if self.blocked.count != other.blocked.count:
            return False
        for one, same in zip(self.blocked.discs[: self.blocked.count], other.blocked.discs[:]):  # noqa: B905
            if one.centre != same.centre or one.radius != same.radius:
                return False
        return (
            (self.navmesh_key, self.choices, self.start.polygon, self.goal.polygon)
            == (other.navmesh_key, other.choices, other.start.polygon, other.goal.polygon)
            and (self.start.position == other.start.position and self.goal.position == other.goal.position)
            and (self.link_speed == other.link_speed and self.heuristic_weight == other.heuristic_weight)
        )


@struct
class SuspendedSearch:
    """A search that ran out of its tick's budget. Its memory is a cache: doing `work` again leads to the same point."""

    worker: int
    work: int
    query: PathQuery


@resource
class PathQueue:
    """The characters that wait for a search, oldest first."""

    waiting: Buffer[Entity] = EMPTY
    suspended: Buffer[SuspendedSearch] = EMPTY


class FieldState(StrEnum):
    COUNTING = "counting"  # the work of the searches for its goal
    BUILDING = "building"
    READY = "ready"


@struct
class FlowField:
    """A goal that has a flow field, or may come to. The field itself is a cache."""

    navmesh_key: int
    navmesh_row: i32
    goal: NavPoint
    choices: i32
    link_speed: f32
    last_used: f64  # seconds
    work: int = 0  # while it is counting, of those searches; then its own
    state: FieldState = FieldState.COUNTING


@resource
class FlowFields:
    """Which goals have a field is state, since a field and a search may choose differently."""

    fields: Buffer[FlowField] = EMPTY
