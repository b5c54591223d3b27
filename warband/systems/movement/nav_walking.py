"""The nav walking mode: along the navmesh, with no collision against the level. Its edges stop a body as walls do."""

from warband.components.movement import Floor, Mode
from warband.ecs import Mut, Vec3, f32, jit
from warband.spatial.navigation.surface import NOWHERE, Place, Surface
from warband.systems.movement.blocking import clip_to_bodies
from warband.systems.movement.mover import UP, Mover, Scene, enter
from warband.systems.movement.steering import clip_mover_velocity, steer

_MOST_PATCHES = 256  # in one tick


@jit(inline=False)
def nav_walk(mover: Mut[Mover], scene: Scene, dt: f32) -> f32:
    """Move along the navmesh. Returns the time that is left: all of it if there is none here, and the body walks."""
    row = scene.navmeshes.row_of(mover.kind)
    if row != NOWHERE and mover.up == UP:
        navmesh = scene.navmeshes.baked[row]
        foot = mover.position - navmesh.origin
        here = navmesh.locate(foot, mover.floor.patch)
        if here.patch != NOWHERE and navmesh.is_at(here.position, foot, navmesh.reach):
            _move_on_navmesh(mover, scene, navmesh, here, dt)
            return 0.0
    enter(mover, scene, Mode.WALKING)
    return dt


@jit
def _move_on_navmesh(mover: Mut[Mover], scene: Scene, navmesh: Surface, here: Place, dt: f32) -> None:
    motion = mover.motion
    tuning = mover.tuning
    if motion.overrides:
        mover.velocity = motion.velocity.flat()
    else:
        mover.velocity = steer(mover, mover.velocity.flat(), mover.stick, tuning.ground_friction, dt)
    wanted = (mover.velocity + motion.additive.flat()) * dt
    move = clip_to_bodies(mover, scene, wanted, dt)
    target = here.position + move
    end = navmesh.walk(here, target, _MOST_PATCHES)
    if end.position.flat() != target.flat():
        end = _slide(navmesh, end, target)
        move = (end.position - here.position).flat()
    clip_mover_velocity(mover, wanted, move, dt)
    polygon = navmesh.patches[end.patch]
    mover.position = navmesh.origin + end.position
    mover.floor = Floor(True, True, f32(0), Vec3(-polygon.slope_x, -polygon.slope_y, 1).normalized(), patch=end.patch)


@jit
def _slide(navmesh: Surface, stop: Place, target: Vec3) -> Place:
    """Slide along the navmesh's edge. Every edge runs along an axis, so one of two moves follows it."""
    along_x = navmesh.walk(stop, Vec3(target.x, stop.position.y, 0), _MOST_PATCHES)
    return navmesh.walk(along_x, Vec3(along_x.position.x, target.y, 0), _MOST_PATCHES)
