"""What lies on a platform or flies at one: which platform that is, how it is carried, and where a path meets it."""

from warband.components.frames import UP, ZERO
from warband.components.terrain import Terrain, earlier_contact
from warband.ecs import Point, Time, Vec3, assign, copy, f32, f64, jit, local
from warband.spatial import Capsule, Contact
from warband.systems.clock import end_of_tick

HOVER_HEIGHT = 2.0  # metres above a platform at which something that is put there still rides it
_CONTACT_HEIGHT = 0.1  # metres above or below an item at which a floor is under it
_SKIN = 0.01  # metres


def has_platforms(terrain: Terrain) -> bool:
    return len(terrain.platforms.rows) > 0


@jit(inline=False)
def platform_under_body(terrain: Terrain, capsule: Capsule, reach: f32, seconds: f64) -> int:
    """The platform that a body would stand on, within `reach` below it; or -1."""
    return terrain.sweep(capsule, capsule.up * -reach, seconds).platform


@jit(inline=False)
def floor_under_point(terrain: Terrain, point: Point, reach: f32, seconds: f64) -> Contact:
    return terrain.ray(point + UP * _CONTACT_HEIGHT, UP * -(_CONTACT_HEIGHT + reach), seconds)


@jit(inline=False)
def carry_item(terrain: Terrain, position: Point, rides: bool, time: Time) -> tuple[Point, bool]:
    """Where an item is as this tick ends, and whether it rides a platform.

    One that rides, or is new, may hover. Any other is taken along only by a platform whose top touches it.
    """
    platforms = terrain.platforms
    reach = f32(HOVER_HEIGHT if rides else _CONTACT_HEIGHT)
    if not local(platforms.within(position - UP * reach, position + UP * _CONTACT_HEIGHT)).advance():
        return position, False
    floor = floor_under_point(terrain, position, reach, time.seconds)
    if floor.platform < 0 or not (rides or platforms.triangles[floor.triangle].normal.z > 0):
        return position, False
    end = end_of_tick(time)
    carried = platforms.carry(floor.platform, position, time.seconds, end)
    wall = terrain.geometry.ray(position + UP * _SKIN, carried - position)
    if not wall.found:
        return carried, True
    # The platform slides on from under it, and it is at once on the floor below.
    stopped = position + (carried - position) * wall.fraction + wall.normal * _SKIN
    below = floor_under_point(terrain, stopped, f32(max(stopped.z - terrain.kill_height, 0.0)), end)
    return (below.point if below.found and below.platform != floor.platform else stopped), True


@jit
def cast_moving_ray(terrain: Terrain, origin: Point, move: Vec3, start: f64, end: f64) -> Contact:
    """The first contact of a point that makes a move between two times, while the platforms move too."""
    fixed = terrain.geometry.ray(origin, move)
    if len(terrain.platforms.rows) == 0:
        return fixed
    return earlier_contact(fixed, _cast_at_platforms(terrain, origin, move, start, end))


@jit(inline=False)
def _cast_at_platforms(terrain: Terrain, origin: Point, move: Vec3, start: f64, end: f64) -> Contact:
    platforms = terrain.platforms
    best = local(Contact())
    for number in platforms.bvh.along(origin, ZERO, move):
        carried = platforms.carry(number, origin, start, end)
        hit = platforms.ray(end, carried, (origin + move) - carried)
        if hit.platform == number and (not best.found or hit.fraction < best.fraction):
            assign(best, hit)
    return copy(best)
