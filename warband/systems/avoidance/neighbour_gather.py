"""The neighbour gather: copying the bodies that an agent can see into arrays that SIMD code reads."""

from typing import Annotated

from warband.ecs import EMPTY, Array, Mut, Vec3, f32, i32, jit, struct
from warband.kernel.simd import LANES, F32x8, load, store
from warband.spatial import NeighbourGrid
from warband.systems.avoidance.agent import Agent

MAX_NEIGHBOURS = 32  # in a crowd that puts more than this in sight, the sight is shortened
_SIGHT_SHRINK = 0.6
_OUT_OF_SIGHT = 1e4  # metres
_MAX_TRIES = 12  # of shortening it; after these it uses the first bodies that it finds

PerNeighbour = Annotated[Array[f32], MAX_NEIGHBOURS]


@struct
class GatheredNeighbours:
    """The gathered bodies. Offsets and velocities are in world axes until `rotate` is called."""

    count: int = 0
    rows: Annotated[Array[i32], MAX_NEIGHBOURS] = EMPTY  # of the neighbour grid
    x: PerNeighbour = EMPTY
    y: PerNeighbour = EMPTY
    velocity_x: PerNeighbour = EMPTY
    velocity_y: PerNeighbour = EMPTY
    radius: PerNeighbour = EMPTY
    outside: PerNeighbour = EMPTY  # as `VelocitySamples.add_obstacle` takes it

    @jit
    def pad(self: Mut["GatheredNeighbours"]) -> None:
        """Fill the last group of eight with bodies that are too far off to count."""
        for index in range(self.count, (self.count + LANES - 1) // LANES * LANES):
            self.x[index] = _OUT_OF_SIGHT
            self.velocity_x[index], self.velocity_y[index] = f32(0), f32(0)

    @jit
    def rotate(self: Mut["GatheredNeighbours"], first: int, ahead: Vec3) -> None:
        """Put eight bodies into the frame whose +X is `ahead`."""
        x, y = load(self.x[:], first), load(self.y[:], first)
        store(self.x[:], first, x * ahead.x + y * ahead.y)
        store(self.y[:], first, y * ahead.x - x * ahead.y)
        x, y = load(self.velocity_x[:], first), load(self.velocity_y[:], first)
        store(self.velocity_x[:], first, x * ahead.x + y * ahead.y)
        store(self.velocity_y[:], first, y * ahead.x - x * ahead.y)


@struct
class LaneSum:
    """A sum over groups of eight bodies."""

    lanes: Annotated[Array[f32], LANES] = EMPTY

    @jit
    def add(self: Mut["LaneSum"], values: F32x8) -> None:
        store(self.lanes[:], 0, load(self.lanes[:]) + values)

    @jit
    def total(self) -> f32:
        total = f32(0)
        for value in self.lanes:
            total += value
        return total


@jit
def gather_neighbours(
    gathered: Mut[GatheredNeighbours], agent: Agent, ahead: Vec3, sight: f32, grid: NeighbourGrid
) -> None:
    """Gather the bodies within `sight` ahead, or within less if those are too many."""
    for _ in range(_MAX_TRIES):
        _gather_in_circle(gathered, agent, ahead, sight, grid)
        if gathered.count < MAX_NEIGHBOURS:
            break
        sight *= _SIGHT_SHRINK


@jit
def _gather_in_circle(
    gathered: Mut[GatheredNeighbours], agent: Agent, ahead: Vec3, sight: f32, grid: NeighbourGrid
) -> None:
    """Gather the solid bodies at the agent's height, in a circle from just behind it to `sight` beyond its front.

    It stops when it is full, so that a pile on one spot costs no more for each than a crowd.
    """
    count = 0
    middle = agent.position + ahead * (sight * 0.5)
    reach = sight * 0.5 + agent.radius
    for row in grid.overlapping(middle, reach):
        other = grid.entries[row]
        offset = other.position - agent.position
        velocity = other.approximate_velocity()
        gathered.rows[count] = row
        gathered.x[count] = offset.x
        gathered.y[count] = offset.y
        gathered.radius[count] = other.radius
        gathered.velocity_x[count] = velocity.x
        gathered.velocity_y[count] = velocity.y
        count += (offset.z < agent.height) & (offset.z > -other.height) & (other.entity != agent.entity)
        if count == MAX_NEIGHBOURS:
            break
    gathered.count = count
