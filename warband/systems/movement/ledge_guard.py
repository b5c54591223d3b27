"""The ledge guard: a character that follows a route leaves the floor only where the route says so."""

from warband.components.frames import UP, ZERO
from warband.components.goal import Goal, Guidance
from warband.components.neighbours import is_seated_on
from warband.ecs import Vec3, jit
from warband.spatial.navigation.navmesh import NO_NAVMESH, NO_POLYGON, NavMesh, NavPoint
from warband.systems.clock import end_of_tick
from warband.systems.movement.mover_state import Mover, Scene

_MAX_STEP_OFF_SPEED = 1.5  # m/s: any faster, and it would land far from the floor that was found below


@jit(inline=False)
def keeps_to_floor(mover: Mover, scene: Scene) -> bool:
    """Whether a step off the floor, to where the body now is, is to be refused. One into water is not."""
    below = mover.position - mover.up * (mover.tuning.step_height + mover.radius)
    is_driven = mover.motion.overrides or mover.motion.additive != ZERO
    if is_driven or scene.terrain.volumes.water_surface(below) >= below.z:
        return False
    if mover.me in scene.goals:
        return _is_guarded(mover, scene, scene.goals[mover.me])
    for other in scene.neighbours.grid.near(mover.position, mover.radius):
        is_rider = other.entity != mover.me and is_seated_on(
            other.position - mover.position, mover.radius, mover.height
        )
        if is_rider and other.entity in scene.goals:
            return _is_guarded(mover, scene, scene.goals[other.entity])
    return False


@jit
def _is_guarded(mover: Mover, scene: Scene, goal: Goal) -> bool:
    """It stays so while it slides to a halt or is pushed, but not once something else has taken the stick."""
    is_on_route = goal.guidance != Guidance.STRAIGHT and goal.guidance != Guidance.LEAP
    is_held_up = goal.is_going() and goal.steering.stalled_updates > 0 and mover.velocity.length() < _MAX_STEP_OFF_SPEED
    is_held_up &= goal.guidance == Guidance.ROUTE and mover.is_upright()
    is_steered = goal.steering.active or mover.throttle == 0
    return is_on_route and is_steered and not (is_held_up and _is_perched(mover, scene))


@jit(inline=False)
def _is_perched(mover: Mover, scene: Scene) -> bool:
    """Whether it is on something that the navmesh leaves out, so that its route begins on the floor below."""
    row = scene.navmeshes.row_of(mover.kind, mover.height < mover.tuning.height)
    if row == NO_NAVMESH:
        return False
    navmesh = scene.navmeshes.meshes[row]
    foot = mover.position - navmesh.origin
    below = navmesh.locate(foot)
    drop = foot.z - below.position.z
    if below.polygon == NO_POLYGON or not 0 < drop <= max(scene.navmeshes.sizes[row].max_drop, navmesh.storey_height):
        return False
    if is_far_below(navmesh, below, foot) and floor_beside(navmesh, foot).polygon != NO_POLYGON:
        return False
    ahead = mover.position + mover.direction * (0.5 * mover.radius)
    landing = scene.terrain.ray(ahead, UP * -(drop + navmesh.cell), end_of_tick(scene.time))
    return landing.found and mover.can_stand_on(landing.normal)


@jit
def is_far_below(navmesh: NavMesh, point: NavPoint, foot: Vec3) -> bool:
    """Whether a point is too far below a foot to be the floor that it walks on."""
    return foot.z - point.position.z > 0.5 * navmesh.storey_height


@jit(inline=False)
def floor_beside(navmesh: NavMesh, foot: Vec3) -> NavPoint:
    """The nearest point at a foot's own height and within `snap_distance`, on a polygon that is joined to another."""
    best = NavPoint()
    min_distance = navmesh.snap_distance
    reach = Vec3(min_distance, min_distance, 0.5 * navmesh.storey_height)
    for number in navmesh.polygons_near(foot, reach):
        polygon = navmesh.polygons[number]
        position = polygon.nearest(foot)
        distance = (position - foot).flat().length()
        is_joined = polygon.first_neighbour != polygon.end_neighbour or polygon.has_landing
        if distance < min_distance and abs(position.z - foot.z) <= reach.z and is_joined:
            best = NavPoint(position, number)
            min_distance = distance
    return best


@jit(inline=False)
def is_leaping(mover: Mover, scene: Scene) -> bool:
    """Whether it is taking an off-mesh link. A body that strays onto the landing must not make it fall short."""
    return mover.me in scene.goals and scene.goals[mover.me].guidance == Guidance.LEAP
