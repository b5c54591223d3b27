"""The avoidance agent: the body that a character's stick moves, which is its own or that of whatever carries it."""

from warband.components.avoidance import Obstructed
from warband.components.body import Blocking, Body
from warband.components.goal import Arrived
from warband.components.movement import Mode, Movement
from warband.components.neighbours import Neighbours
from warband.content.avoidance import AvoidanceTable
from warband.content.movement import MovementTable
from warband.ecs import Entity, Lookup, Point, Time, Vec3, Writer, bundle, f32, jit, struct
from warband.spatial import NeighbourGrid
from warband.systems.movement.mover_state import top_speed


@bundle
class AvoidanceParams:
    """What an avoidance update reads, and the events that it sends."""

    table: AvoidanceTable
    movement_table: MovementTable
    neighbours: Neighbours
    bodies: Lookup[Body]
    movements: Lookup[Movement]
    time: Time
    arrivals: Writer[Arrived]
    obstructions: Writer[Obstructed]


@struct
class Agent:
    """The body that is steered, as it is on this tick."""

    entity: Entity
    position: Point
    velocity: Vec3
    top_speed: f32
    radius: f32
    height: f32
    solid: bool


@jit
def agent_of(me: Entity, position: Point, body: Body, movement: Movement, params: AvoidanceParams) -> Agent:
    if movement.mode == Mode.NONE:
        carrier = _find_carrier(me, position, params.neighbours.grid)
        if carrier in params.movements:
            me = carrier
            body = params.bodies[carrier]
            movement = params.movements[carrier]
            position = position.with_z(position.z - body.height * 0.5)  # near enough to the carrier's feet
    max_speed = top_speed(params.movement_table.kinds[body.kind], movement.mode, body.height) * movement.speed_scale
    solid = body.blocking != Blocking.NOBODY
    return Agent(me, position, movement.velocity, max_speed, body.radius, body.height, solid)


@jit(inline=False)
def _find_carrier(me: Entity, position: Point, grid: NeighbourGrid) -> Entity:
    """The body under a carried character whose axis is nearest, or 0."""
    carrier, min_distance = 0, grid.max_radius
    for other in grid.near(position, grid.max_radius):
        seat = position - other.position
        off_axis = seat.flat().length()
        if other.entity != me and off_axis < min(min_distance, other.radius) and 0 <= seat.z <= 2 * other.height:
            carrier, min_distance = other.entity, off_axis
    return carrier
