"""Swerving: keeping a chosen sample clear of walls and drops, and the detours of one that is stuck."""

from warband.components.goal import Steering
from warband.content.avoidance import AvoidanceRule
from warband.ecs import Entity, Mut, Vec3, f32, heading, jit, random
from warband.spatial.navigation.navmesh import NO_NAVMESH, NO_POLYGON
from warband.systems.avoidance.agent import Agent, AvoidanceParams, navmesh_row_of
from warband.systems.avoidance.velocity_sampling import ChosenSample, VelocitySamples

STALLED_FRACTION = 0.15  # of its preferred speed: any slower towards the goal is stalled

_RIGHT_DETOUR_FRACTION = 0.7  # the fraction of detours that go right, so that a jam starts to rotate
_MAX_DETOUR_RANGE = 3.5  # radians, from the furthest right to the furthest left
_DETOUR_STREAM = 100  # of random numbers
_WALL_SECONDS = 0.1  # it looks for walls and drops this much further than it goes before the next update
_MAX_SLIDE_RADII = 0.75  # a move may end this far past the navmesh's edge, as it then only slides along it
_MAX_WALL_POLYGONS = 16
_MAX_STALLED = 0xFFFF  # the largest value that `Steering.stalled_updates` holds


@jit
def count_stall(steering: Mut[Steering], is_stalled: bool) -> None:
    steering.stalled_updates = min(steering.stalled_updates + 1, _MAX_STALLED) if is_stalled else 0


@jit(inline=False)
def choose_within_navmesh(
    samples: Mut[VelocitySamples],
    sample: ChosenSample,
    agent: Agent,
    is_detour: bool,
    settings: AvoidanceRule,
    params: AvoidanceParams,
) -> ChosenSample:
    """Test the best sample against walls and drops, and the next best if it meets one. The route itself is clear."""
    row = navmesh_row_of(agent, params)
    if row == NO_NAVMESH:
        return sample
    navmesh = params.navmeshes.meshes[row]
    position = agent.position - navmesh.origin
    reach = samples.speed * (f32(settings.every) * params.time.dt + _WALL_SECONDS)
    if navmesh.clearance.is_point_clear(position, reach):
        return sample
    here = navmesh.locate(position)
    tested = 0 if is_detour else 1
    while here.polygon != NO_POLYGON and tested >> sample.number & 1 == 0:
        tested |= 1 << sample.number
        target = here.position + rotated(samples.ahead, sample.swerve) * reach
        end = navmesh.raycast(here, target, _MAX_WALL_POLYGONS)
        if (navmesh.polygons[end.polygon].nearest(target) - target).flat().length() > _MAX_SLIDE_RADII * agent.radius:
            samples.add_wall(sample.number, (end.position - here.position).flat().length() / reach)
            sample = samples.choose_best(agent.velocity, settings.look_ahead)
    return sample


@jit
def detour_angle(me: Entity, stalled: int, settings: AvoidanceRule, params: AvoidanceParams) -> f32:
    """A stalled agent's random swerve, in radians. Each is held for a period, and they widen the longer it stalls."""
    period = params.time.tick // (2 * settings.patience * settings.every)
    chance = random(params.table.seed, me, period, _DETOUR_STREAM)
    return (chance - _RIGHT_DETOUR_FRACTION) * min(f32(stalled // settings.patience), _MAX_DETOUR_RANGE)


@jit
def rotated(direction: Vec3, angle: f32) -> Vec3:
    turn = heading(angle)
    return direction * turn.x + Vec3(-direction.y, direction.x, 0) * turn.y
