"""Nav walking: along the navigation surface, with no look at the level. Its edges stop a body as walls would."""

from warband.components.movement import Floor, Mode
from warband.ecs import Mut, Vec3, f32, jit
from warband.spatial.navigation.surface import NOWHERE, Place, Surface
from warband.systems.movement.blocking import among_bodies
from warband.systems.movement.mover import UP, Mover, Scene, enter
from warband.systems.movement.steering import keep_to, steer

_MOST_PATCHES = 256  # in one tick


@jit(inline=False)
def nav_walk(mover: Mut[Mover], scene: Scene, dt: f32) -> f32:
    """Returns the time that is left: all of it if there is no surface here, and the body has to walk after all."""
    row = scene.surfaces.row_of(mover.kind)
    if row != NOWHERE and mover.up == UP:
        surface = scene.surfaces.baked[row]
        foot = mover.position - surface.origin
        here = surface.locate(foot, mover.floor.patch)
        if here.patch != NOWHERE and surface.is_at(here.position, foot, surface.reach):
            _glide(mover, scene, surface, here, dt)
            return 0.0
    enter(mover, scene, Mode.WALKING)
    return dt


@jit
def _glide(mover: Mut[Mover], scene: Scene, surface: Surface, here: Place, dt: f32) -> None:
    drive, tuning = mover.drive, mover.tuning
    level = mover.velocity.flat()
    mover.velocity = (
        drive.velocity.flat() if drive.overrides else steer(mover, level, mover.stick, tuning.ground_friction, dt)
    )
    wanted = (mover.velocity + drive.extra.flat()) * dt
    move = among_bodies(mover, scene, wanted, dt)
    target = here.position + move
    end = surface.walk(here, target, _MOST_PATCHES)
    if end.position.flat() != target.flat():
        end = _slide(surface, end, target)
        move = (end.position - here.position).flat()
    keep_to(mover, wanted, move, dt)
    patch = surface.patches[end.patch]
    mover.position = surface.origin + end.position
    mover.floor = Floor(True, True, f32(0), Vec3(-patch.slope_x, -patch.slope_y, 1).normalized(), patch=end.patch)


@jit
def _slide(surface: Surface, stop: Place, target: Vec3) -> Place:
    """Every edge runs along an axis, so one of two moves follows it."""
    along_x = surface.walk(stop, Vec3(target.x, stop.position.y, 0), _MOST_PATCHES)
    return surface.walk(along_x, Vec3(along_x.position.x, target.y, 0), _MOST_PATCHES)
