"""The state of ways off the navmesh: a character's route, and the search for one. Points are relative to the
navmesh's origin.
"""

from enum import StrEnum
from typing import Annotated

from warband.ecs import (
    EMPTY,
    Array,
    Buffer,
    Entity,
    Mut,
    Point,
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
from warband.spatial.navigation.graph import NO_LINKS
from warband.spatial.navigation.lattice import NO_NODE, Lattice
from warband.spatial.navigation.navmesh import NO_NAVMESH, AgentSize

OFF_MESH_CORNERS = 40
NO_DOCK = -1


class Medium(StrEnum):
    """Where a route off the navmesh leads."""

    NONE = "none"
    AIR = "air"
    PERCH = "perch"  # over something that the navmesh leaves out
    WATER = "water"
    PLATFORM = "platform"
    SURFACE = "surface"  # on foot, across a deck or under turned gravity


class OffMeshEnd(StrEnum):
    NAVMESH = "navmesh"  # or anywhere else from which it must plan again
    GOAL = "goal"
    DROP = "drop"  # an edge to step off
    DECK = "deck"  # a goal that was on a platform, and moves with it


class DockKind(StrEnum):
    """What is on the other side of a dock."""

    SHORE = "shore"
    PLATFORM = "platform"
    PERCH = "perch"  # the one that the body is on
    NOTHING = "nothing"  # it stands for a start or a goal on the deck


@struct
class Dock:
    """Where a body can walk between a platform and the navmesh, or another platform."""

    shore: Vec3 = Vec3(0, 0, 0)  # a point of the navmesh
    docked: Vec3 = Vec3(0, 0, 0)  # where `deck` is meanwhile
    deck: Vec3 = Vec3(0, 0, 0)  # a place by the platform's edge, in its own space
    middle: Vec3 = Vec3(0, 0, 0)  # and one further in
    platform: i32 = -1
    kind: DockKind = DockKind.SHORE
    outward: Vec3 = Vec3(0, 0, 0)  # the way over the edge, in the platform's space
    onto: i32 = -1  # the other platform
    twin: i32 = NO_DOCK  # the same crossing, from the other platform
    part: i32 = NO_DOCK  # the first dock that is a walk across the deck from this one
    is_ranked: bool = False


@component
class OffMeshRoute:
    """A part of a character's way that is not on the navmesh. It has this only while it needs it."""

    medium: Medium = Medium.NONE
    end: OffMeshEnd = OffMeshEnd.NAVMESH
    has_entry: bool = False  # it must first go along the navmesh to `entry`
    has_left: bool = False  # it has taken off, stepped off or boarded
    current: u8 = 0
    count: u8 = 0
    goal: Vec3 = Vec3(0, 0, 0)  # as it was when this was planned
    entry: Vec3 = Vec3(0, 0, 0)
    way_off: Vec3 = Vec3(0, 0, 0)  # the direction of a drop
    boarding: Dock = Dock()
    getting_off: Dock = Dock()
    waited: f32 = 0.0  # seconds, for a platform and on it
    corners: Annotated[Array[Vec3], OFF_MESH_CORNERS] = EMPTY

    @jit
    def corner(self) -> Vec3:
        return self.corners[min(self.current, self.count - 1)]

    @jit
    def last_corner(self) -> Vec3:
        return self.corners[self.count - 1]

    @jit
    def exit(self) -> Vec3:
        return self.getting_off.shore if self.count == 0 else self.last_corner()

    @jit
    def is_full(self) -> bool:
        return self.count == OFF_MESH_CORNERS

    @jit
    def remaining(self) -> f32:
        """Metres from the current corner to the last."""
        length = f32(0)
        for row in range(self.current + 1, self.count):
            length += (self.corners[row] - self.corners[row - 1]).length()
        return length

    @jit
    def append(self: Mut["OffMeshRoute"], corner: Vec3) -> None:
        self.corners[self.count] = corner
        self.count += 1


@component
class SurfacePath:
    """A character's way on foot across a deck, or under turned gravity. Its points are in its platform's space."""

    platform: i32 = -1  # with none, they are in the navmesh's
    goal: Vec3 = Vec3(0, 0, 0)  # as it is now
    is_waiting: bool = False  # for a search. Meanwhile it keeps to the way that it has, or heads straight
    failures: u8 = 0  # searches in a row that found no way
    asked_tick: u16 = 0
    offset: Vec3 = Vec3(0, 0, 0)  # to its next corner on this tick, in its own axes; zero if that is the goal
    remaining: f32 = 0.0  # metres after that corner
    way: OffMeshRoute = OffMeshRoute()

    @jit
    def has_corner_ahead(self) -> bool:
        return self.way.current + (self.way.end == OffMeshEnd.GOAL) < self.way.count


@component
class DeckGoal:
    """The place on a platform of a goal that the character has yet to ride to."""

    platform: i32 = -1
    place: Vec3 = Vec3(0, 0, 0)  # in the platform's space
    position: Point = Point(0, 0, 0)  # where the goal was last put. One that is elsewhere is another goal


@struct
class Walker:
    """A body that is tried on foot, at one time. Its positions are in its own axes, from `origin`."""

    origin: Point = Point(0, 0, 0)
    up: Vec3 = Vec3(0, 0, 1)
    size: AgentSize = AgentSize(0, 0, 0, 0)
    seconds: f64 = 0.0
    keeps_to_decks: bool = False  # only platforms are floor
    meets_level: bool = True  # or else only platforms


@struct
class OffMeshQuery:
    """All that a search off the navmesh depends on."""

    navmesh_row: i32 = NO_NAVMESH
    asked_tick: u16 = 0  # `Route.checked_tick`, which tells one request from the next
    start: Vec3 = Vec3(0, 0, 0)
    goal: Vec3 = Vec3(0, 0, 0)  # as the character had it
    target: Vec3 = Vec3(0, 0, 0)  # the place that this stands for
    start_floor: Vec3 = Vec3(0, 0, 0)  # these two are on the navmesh, if the next two say so
    goal_floor: Vec3 = Vec3(0, 0, 0)
    has_start_floor: bool = False
    has_goal_floor: bool = False
    flies: bool = False  # or can take off
    dives: bool = False
    is_swimming: bool = False
    is_perched: bool = False
    is_blocked: bool = False  # a simpler flight has got it nowhere
    or_nearest: bool = False
    takes_any_exit: bool = False  # any way back to the navmesh will do
    is_recalled: bool = False  # another's search has answered it
    is_for_surface: bool = False  # it is for a `SurfacePath`, and its points are those of the search's `Walker`
    platform: i32 = -1  # that it stands on
    goal_platform: i32 = -1  # that its goal is on, with no navmesh there
    height: f32 = 0.0
    gravity: f32 = 0.0
    within: f32 = 0.0
    link_speed: f32 = NO_LINKS
    seconds: f64 = 0.0


@struct
class OffMeshAnswer:
    seconds: f64  # when it was found
    query: OffMeshQuery
    route: OffMeshRoute  # it has no medium if there is no way


class OffMeshStage(StrEnum):
    IDLE = "idle"
    SEEDING_GOAL = "seeding_goal"
    SEEDING_START = "seeding_start"
    EXPANDING = "expanding"
    SMOOTHING = "smoothing"
    FINDING_DOCKS = "finding_docks"
    RANKING_DOCKS = "ranking_docks"
    FOUND = "found"
    FAILED = "failed"  # in this medium
    FINDING_RIM = "finding_rim"
    FINDING_TRANSFERS = "finding_transfers"
    JOINING_DOCKS = "joining_docks"


@struct
class Face:
    corners: Annotated[Array[Vec3], 3] = EMPTY


@struct
class EdgeScan:
    """How far the search for openings has come in the cell of one node."""

    node: int = NO_NODE
    faces: Buffer[Face] = EMPTY  # a batch of the triangles there
    gathered: int = 0  # in this batch and those before
    edge: int = 0
    sample: int = 0


@struct
class RimPoint:
    """A place from which a body could step off a platform, in that platform's space."""

    deck: Vec3
    outward: Vec3
    dock: i32 = NO_DOCK  # the last that it was found to share


@struct
class DockSearch:
    """How far the search for a way by platforms has come."""

    has_docks: bool = False  # they are all found, and joined into the parts of decks
    rim: Buffer[RimPoint] = EMPTY  # of one platform, nearest to its centre first
    sample: int = 0  # along an edge, or round the rim
    other: int = 0  # the platform, or the dock, that is tried against the present one
    other_extents: Vec3 = Vec3(0, 0, 0)  # half the size of that platform
    joining: int = 0  # the dock whose part is sought
    start: int = NO_DOCK
    goal: int = NO_DOCK
    ranked: Buffer[i32] = EMPTY  # the docks to get off at, by the rides that are left after each


@resource
class OffMeshSearch:
    """The characters that wait for a way off the navmesh, oldest first, and the search for the first of them."""

    waiting: Buffer[Entity] = EMPTY
    answers: Buffer[OffMeshAnswer] = EMPTY  # the latest
    work: int = 0  # that has been done and not yet paid for
    query: OffMeshQuery = OffMeshQuery()
    medium: Medium = Medium.NONE
    stage: OffMeshStage = OffMeshStage.IDLE
    item: int = 0  # the volume, the platform or the shore that its stage has come to; or a stride along the path
    cursor: int = 0  # how many steps it has taken there
    seed_count: int = 0  # the lattice's first nodes are those at the surface of water
    lattice: Lattice = Lattice()
    path: Buffer[Vec3] = EMPTY
    docks: Buffer[Dock] = EMPTY
    route: OffMeshRoute = OffMeshRoute()
    walker: Walker = Walker()
    shores: Buffer[Vec3] = EMPTY  # points of the navmesh from which a way to the goal is known, of any kind
    rounds: int = 0  # in which it has tried each medium
    known_shores: int = 0  # as the last of those ended
    unclaimed: int = 0  # of the seeds
    side: int = 0  # whose turn it is
    lead: int = 0  # how much more work the start's side has had than the goal's
    spares: Annotated[Array[int], 2] = EMPTY  # by side: the nodes with a delay that it has lately expanded
    nearest: int = NO_NODE  # to the goal, of the start's side
    scan: EdgeScan = EdgeScan()
    corners: Buffer[Vec3] = EMPTY  # of the path, so far
    is_reversed: bool = False  # the path runs from its end, as it does for the first of two smoothings
    rides: DockSearch = DockSearch()

    @jit(inline=False)
    def clear(self: Mut["OffMeshSearch"]) -> None:
        """Drop the memory of one search."""
        self.lattice.clear()
        self.path.clear()
        self.corners.clear()
        self.docks.clear()
        self.shores.clear()
        self.scan.faces.clear()
        self.rides.rim.clear()
        self.rides.ranked.clear()
        self.rides.has_docks = False
        self.rounds = 0
