"""The neighbour gather of an agent whose up is not +Z. The grid sees from above, so each body is tested in full."""

from warband.components.frames import ZERO, rotate_from_up
from warband.ecs import Mut, f32, jit
from warband.systems.avoidance.agent import Agent, AvoidanceParams
from warband.systems.avoidance.neighbour_gather import MAX_NEIGHBOURS, GatheredNeighbours


@jit(inline=False)
def gather_in_own_axes(gathered: Mut[GatheredNeighbours], agent: Agent, sight: f32, params: AvoidanceParams) -> None:
    """Gather the solid bodies within `sight` along the agent's own floor, until it is full."""
    grid, frames = params.neighbours.grid, params.neighbours.frames
    up = frames.up_of(agent.entity)
    for row in grid.overlapping(agent.position, sight + agent.radius):
        other = grid.entries[row]
        offset = rotate_from_up(frames.capsule_of(other).centre() - agent.position, up)
        is_level = -0.5 * other.height < offset.z < agent.height + 0.5 * other.height
        if other.entity == agent.entity or not is_level or offset.flat().length() > sight + agent.radius + other.radius:
            continue
        velocity = ZERO
        if other.entity in params.movements:
            velocity = rotate_from_up(params.movements[other.entity].velocity, up)
        index = gathered.count
        gathered.rows[index] = row
        gathered.x[index], gathered.y[index] = offset.x, offset.y
        gathered.velocity_x[index], gathered.velocity_y[index] = velocity.x, velocity.y
        gathered.radius[index] = other.radius
        gathered.count += 1
        if gathered.count == MAX_NEIGHBOURS:
            break
