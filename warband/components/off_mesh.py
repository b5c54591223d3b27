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
from warband.spatial.navigation.lattice import Lattice
from warband.spatial.navigation.navmesh import NO_NAVMESH

OFF_MESH_CORNERS = 40


class Medium(StrEnum):
    """Where a route off the navmesh leads."""

    NONE = "none"
    AIR = "air"
    PERCH = "perch"  # over something that the navmesh leaves out
    WATER = "water"
    PLATFORM = "platform"


class OffMeshEnd(StrEnum):
    NAVMESH = "navmesh"  # or anywhere else from which it must plan again
    GOAL = "goal"
    DROP = "drop"  # an edge to step off
    DECK = "deck"  # a goal that was on a platform, and moves with it


@struct
class Dock:
    """Where a body can walk between a platform and the navmesh."""

    shore: Vec3 = Vec3(0, 0, 0)  # a point of the navmesh
    docked: Vec3 = Vec3(0, 0, 0)  # where `deck` is meanwhile
    deck: Vec3 = Vec3(0, 0, 0)  # a place by the platform's edge, in its own space
    middle: Vec3 = Vec3(0, 0, 0)  # and one in its middle
    platform: i32 = -1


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
    platform: i32 = -1  # that it stands on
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


@resource
class OffMeshSearch:
    """The characters that wait for a way off the navmesh, oldest first, and the search for the first of them."""

    waiting: Buffer[Entity] = EMPTY
    answers: Buffer[OffMeshAnswer] = EMPTY  # the latest
    work: int = 0  # that has been done and not yet paid for
    query: OffMeshQuery = OffMeshQuery()
    medium: Medium = Medium.NONE
    stage: OffMeshStage = OffMeshStage.IDLE
    item: int = 0  # the volume or the platform that its stage has come to, or how many docks are ranked
    cursor: int = 0  # how many steps it has taken there
    seed_count: int = 0  # the lattice's first nodes are those at the surface of water
    lattice: Lattice = Lattice()
    path: Buffer[Vec3] = EMPTY
    docks: Buffer[Dock] = EMPTY
    route: OffMeshRoute = OffMeshRoute()
