"""The avoidance agent: the body that a character's stick moves, which is its own or that of whatever carries it."""

from warband.components.avoidance import Obstructed
from warband.components.body import Blocking, Body, Transform
from warband.components.goal import Arrived, Unreachable
from warband.components.movement import Mode, Movement
from warband.components.navmeshes import NavMeshes
from warband.components.neighbours import Neighbours, is_seated_on
from warband.components.terrain import Terrain
from warband.content.avoidance import AvoidanceTable
from warband.content.movement import MovementTable
from warband.ecs import Entity, Lookup, Point, Time, Vec3, Writer, bundle, f32, i32, jit, struct
from warband.spatial import NeighbourGrid
from warband.systems.movement.mover_state import top_speed


@bundle
class AvoidanceParams:
    """What an avoidance update reads, and the events that it sends."""

    table: AvoidanceTable
    movement_table: MovementTable
    navmeshes: NavMeshes
    neighbours: Neighbours
    terrain: Terrain
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    movements: Lookup[Movement]
    time: Time
    arrivals: Writer[Arrived]
    failures: Writer[Unreachable]
    obstructions: Writer[Obstructed]


@struct
class Agent:
    """The body that is steered, as it is on this tick."""

    entity: Entity
    position: Point
    velocity: Vec3  # in its own axes
    top_speed: f32
    speed_scale: f32
    radius: f32
    height: f32
    kind: i32
    mode: Mode
    solid: bool
    steerable: bool  # no crowd control makes it ignore its stick


@jit
def agent_of(me: Entity, position: Point, body: Body, movement: Movement, params: AvoidanceParams) -> Agent:
    if movement.mode == Mode.NONE:
        carrier, foot = _find_carrier(me, position, params.neighbours.grid)
        if carrier in params.movements:
            me = carrier
            position = foot
            body = params.bodies[carrier]
            movement = params.movements[carrier]
    return Agent(
        me,
        position,
        params.neighbours.frames.to_own_axes(me, movement.velocity),
        top_speed(params.movement_table.kinds[body.kind], movement.mode, body.height) * movement.speed_scale,
        movement.speed_scale,
        body.radius,
        body.height,
        i32(body.kind),
        movement.mode,
        body.blocking != Blocking.NOBODY,
        movement.steering,
    )


@jit
def navmesh_row_of(agent: Agent, params: AvoidanceParams, is_crouching: bool = False) -> int:
    """The navmesh for the body as it is now, crouched or not; NO_NAVMESH if there is none."""
    is_crouched = is_crouching or agent.height < params.movement_table.kinds[agent.kind].height
    return params.navmeshes.row_of(agent.kind, is_crouched)


@jit(inline=False)
def _find_carrier(me: Entity, position: Point, grid: NeighbourGrid) -> tuple[Entity, Point]:
    """The body under a carried character whose axis is nearest, or 0; and its position."""
    carrier = 0
    foot = position
    min_distance = grid.max_radius
    for other in grid.near(position, grid.max_radius):
        off_axis = (position - other.position).flat().length()
        if (
            other.entity != me
            and off_axis < min_distance
            and is_seated_on(position - other.position, other.radius, other.height)
        ):
            carrier = other.entity
            foot = other.position
            min_distance = off_axis
    return carrier, foot
