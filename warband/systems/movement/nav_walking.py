"""The nav walking mode: along the navmesh, with no collision against the level. Its edges stop a body as walls do."""

from warband.components.frames import UP
from warband.components.movement import Floor, Mode
from warband.components.navmeshes import NavMeshNeeded
from warband.ecs import Mut, Vec3, f32, jit
from warband.spatial.navigation.navmesh import NO_NAVMESH, NO_POLYGON, NavMesh, NavPoint
from warband.systems.movement.acceleration import clip_mover_velocity, steer
from warband.systems.movement.body_collision import clip_to_bodies
from warband.systems.movement.mover_state import Mover, Scene, enter

_MAX_POLYGONS = 256  # that one move may cross


@jit(inline=False)
def nav_walk(mover: Mut[Mover], scene: Scene, dt: f32) -> f32:
    """Move along the navmesh. Returns the time that is left: all of it if there is none here, and the body walks."""
    row = scene.navmeshes.row_of(mover.kind)
    if row != NO_NAVMESH and mover.up == UP:
        navmesh = scene.navmeshes.meshes[row]
        if navmesh.is_stale:  # it waits for the one tick that editing takes
            scene.navmesh_needs.send(NavMeshNeeded(row))
            return 0.0
        foot = mover.position - navmesh.origin
        here = navmesh.locate(foot, mover.floor.polygon)
        if here.polygon != NO_POLYGON and navmesh.is_at(here.position, foot, navmesh.snap_distance):
            _move_on_navmesh(mover, scene, navmesh, here, dt)
            return 0.0
    enter(mover, scene, Mode.WALKING)
    return dt


@jit
def _move_on_navmesh(mover: Mut[Mover], scene: Scene, navmesh: NavMesh, here: NavPoint, dt: f32) -> None:
    motion = mover.motion
    tuning = mover.tuning
    if motion.overrides:
        mover.velocity = motion.velocity.flat()
    else:
        mover.velocity = steer(mover, mover.velocity.flat(), mover.stick, tuning.ground_friction, dt)
    wanted = (mover.velocity + motion.additive.flat()) * dt
    move = clip_to_bodies(mover, scene, wanted, dt)
    target = here.position + move
    end = navmesh.raycast(here, target, _MAX_POLYGONS)
    if end.position.flat() != target.flat():
        end = _slide_along_edge(navmesh, end, target)
        move = (end.position - here.position).flat()
    clip_mover_velocity(mover, wanted, move, dt)
    polygon = navmesh.polygons[end.polygon]
    mover.position = navmesh.origin + end.position
    normal = Vec3(-polygon.slope_x, -polygon.slope_y, 1).normalized()
    mover.floor = Floor(True, True, f32(0), normal, polygon=end.polygon)


@jit
def _slide_along_edge(navmesh: NavMesh, stop: NavPoint, target: Vec3) -> NavPoint:
    """Slide along the navmesh's edge. Every edge runs along an axis, so one of two moves follows it."""
    along_x = navmesh.raycast(stop, Vec3(target.x, stop.position.y, 0), _MAX_POLYGONS)
    return navmesh.raycast(along_x, Vec3(along_x.position.x, target.y, 0), _MAX_POLYGONS)
