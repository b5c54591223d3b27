"""The ledge guard: a character that follows a route leaves the floor only where the route says so."""

from warband.components.goal import Goal, Guidance
from warband.components.neighbours import is_seated_on
from warband.ecs import jit
from warband.systems.movement.mover_state import UP, ZERO, Mover, Scene


@jit(inline=False)
def keeps_to_floor(mover: Mover, scene: Scene) -> bool:
    """Whether a step off the floor, to where the body now is, is to be refused. One into water is not."""
    below = mover.position - UP * (mover.tuning.step_height + mover.radius)
    is_driven = mover.motion.overrides or mover.motion.additive != ZERO
    if is_driven or not mover.is_upright() or scene.terrain.volumes.water_surface(below) >= below.z:
        return False
    if mover.me in scene.goals:
        return _is_guarded(mover, scene.goals[mover.me])
    for other in scene.neighbours.grid.near(mover.position, mover.radius):
        is_rider = other.entity != mover.me and is_seated_on(
            other.position - mover.position, mover.radius, mover.height
        )
        if is_rider and other.entity in scene.goals:
            return _is_guarded(mover, scene.goals[other.entity])
    return False


@jit
def _is_guarded(mover: Mover, goal: Goal) -> bool:
    """It stays so while it slides to a halt or is pushed, but not once something else has taken the stick."""
    is_on_route = goal.guidance != Guidance.STRAIGHT and goal.guidance != Guidance.LEAP
    return is_on_route and (goal.steering.active or mover.throttle == 0)


@jit
def is_leaping(mover: Mover, scene: Scene) -> bool:
    """Whether it is taking an off-mesh link. A body that strays onto the landing must not make it fall short."""
    return mover.me in scene.goals and scene.goals[mover.me].guidance == Guidance.LEAP
