"""Falling: gravity, air control, and landing."""

from warband.components.movement import Deed, Floor, Landed, Mode, Traced
from warband.ecs import Mut, Vec3, f32, jit
from warband.spatial.floor_walk import is_free_flight
from warband.spatial.floor_walls import Walker
from warband.systems.movement.blocking import among_bodies
from warband.systems.movement.footing import stand_on
from warband.systems.movement.mover import Mover, Scene, enter, platform_velocity
from warband.systems.movement.sliding import Slide, slide
from warband.systems.movement.steering import keep_to


@jit(inline=False)
def fall(mover: Mut[Mover], scene: Scene, dt: f32) -> f32:
    """Fall for `dt` seconds, or until it lands. Returns the time that is left."""
    tuning, drive = mover.tuning, mover.drive
    before = drive.velocity.dot(mover.up) if drive.lifts else mover.velocity.dot(mover.up)
    after = before if drive.lifts else max(before - tuning.gravity * dt, -tuning.terminal_speed)
    level = mover.level(drive.velocity) if drive.overrides else _steer_in_air(mover, dt)
    mover.velocity = level + mover.up * after

    wanted = (level + mover.level(drive.extra)) * dt
    move = among_bodies(mover, scene, wanted, dt)
    keep_to(mover, wanted, move, dt)
    # The mean of the two speeds traces the true parabola, at any tick rate.
    move += mover.up * (((before + after) * 0.5 + drive.extra.dot(mover.up)) * dt)
    mover.floor = Floor()
    if _take_short_cut(mover, scene, move):
        return 0.0
    outcome = slide(mover, scene, move, lands=True)
    hit = outcome.hit
    if outcome.landed:
        _land(mover, scene, outcome, (before - after) * outcome.left)
    elif hit.normal.dot(mover.up) > 0:
        mover.floor = Floor(True, False, f32(0), hit.normal, f32(0), hit.triangle, hit.platform)
    return dt * outcome.left


@jit
def _steer_in_air(mover: Mover, dt: f32) -> Vec3:
    """There is no friction. A speed above the limit is kept, but not added to."""
    level, way = mover.level(mover.velocity), mover.way
    if mover.floor.hit:  # pressing against a steep slope does not hold a body on it
        downhill = mover.level(mover.floor.normal).normalized()
        way -= downhill * min(way.dot(downhill), 0.0)
    limit = max(mover.top_speed() * mover.push, level.length())
    return (level + way * (mover.tuning.acceleration * mover.air_control * dt)).limited(limit)


@jit
def _take_short_cut(mover: Mut[Mover], scene: Scene, move: Vec3) -> bool:
    terrain, walker = scene.terrain, Walker(mover.position, mover.radius, mover.height)
    if not (mover.is_upright() and is_free_flight(terrain.floors, terrain.geometry.triangles, walker, move)):
        return False
    if mover.traced:
        scene.traces.send(Traced(mover.me, Deed.SHORT_CUT, mover.position, move))
    mover.position += move
    return True


@jit
def _land(mover: Mut[Mover], scene: Scene, outcome: Slide, not_gained: f32) -> None:
    """`not_gained` is the speed that gravity would have added in the time that is left."""
    if not stand_on(mover, scene, outcome.hit, may_slip=False):
        mover.velocity = mover.level(mover.velocity)
        return
    velocity = mover.velocity - platform_velocity(mover, scene)
    scene.landings.send(Landed(mover.me, max(-velocity.dot(mover.up) - not_gained, 0.0)))
    mover.velocity = mover.level(velocity)
    enter(mover, scene, Mode.WALKING)
