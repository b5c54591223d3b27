"""Teleports and launches: the systems that handle `Place` and `Launch` events."""

import math

from warband.components.body import Transform
from warband.components.frames import ZERO, rotate_to_up
from warband.components.intent import Intent
from warband.components.movement import ANY_MOTION, Floor, Launch, Mode, Place, Placed
from warband.components.terrain import StandingPlace, Terrain
from warband.ecs import Lookup, Mut, Point, Time, Writer, assign, bundle, f32, f64, heading, jit, system
from warband.spatial import Capsule
from warband.spatial.collision.obstacle_queries import find_overlapping_obstacle
from warband.systems.clock import end_of_tick
from warband.systems.movement.free_place import find_nearest_free_place
from warband.systems.movement.mover_state import is_grounded
from warband.systems.movement.root_motion import RootMotionAccess, stop_sources, stop_sources_on_launch, up_of
from warband.systems.platform_riding import platform_under_body

_PLACEMENT_RINGS = 4  # of candidates that a placement tries round the one asked for, each a radius further out
_CANDIDATES_PER_RING = 8


@bundle
class _PlaceParams:
    terrain: Terrain
    transforms: Lookup[Mut[Transform]]
    intents: Lookup[Mut[Intent]]
    floors: Lookup[Mut[Floor]]
    results: Writer[Placed]
    time: Time


@system
def place_bodies(place: Place, params: _PlaceParams, access: RootMotionAccess) -> None:
    who = place.who
    if not (who in params.transforms and who in access.bodies and who in access.movements):
        return
    if not (place.position.is_finite() and math.isfinite(place.yaw)):
        raise ValueError("A Place has a number that is not finite.")
    body = access.bodies[who]
    movement = access.movements[who]
    transform = params.transforms[who]
    capsule = Capsule(place.position, body.radius, body.height, up_of(access.gravities, who))
    standing = find_free_place(params.terrain, capsule, params.time.seconds)
    if standing.found:
        stop_sources(access, who, ANY_MOTION)
        transform.position = standing.position
        if movement.mode == Mode.NONE:  # as a rider's is until a later stage, so that nothing else carries it
            transform.position = _carried(params, Capsule(standing.position, body.radius, body.height, capsule.up))
        transform.yaw = place.yaw
        params.intents[who].yaw = place.yaw
        movement.velocity = ZERO
        movement.resting = False
        if who in params.floors:  # so that it probes the ground again, even on the spot where it stood
            assign(params.floors[who], Floor())
        if movement.mode == Mode.FALLING:
            movement.mode = Mode.WALKING if _is_on_floor(params, capsule, standing) else Mode.FALLING
    params.results.send(Placed(who, transform.position, standing.found))


@jit(inline=False)
def find_free_place(terrain: Terrain, capsule: Capsule, seconds: f64) -> StandingPlace:
    """The capsule's own place if it fits there, or else a standing place nearby that is not behind a wall."""
    is_buried = terrain.is_in_solid(capsule, seconds)
    if not is_buried and not terrain.overlap(capsule, seconds).found:
        return StandingPlace(True, capsule.foot)
    if not is_buried and find_overlapping_obstacle(terrain.geometry, capsule) != 0:
        return find_nearest_free_place(terrain, capsule, seconds, needs_floor=True)
    for number in range(-1, _PLACEMENT_RINGS * _CANDIDATES_PER_RING):
        ring = number // _CANDIDATES_PER_RING + 1
        angle = f32(number) * (math.tau / _CANDIDATES_PER_RING)
        aside = rotate_to_up(heading(angle), capsule.up) * (f32(ring) * capsule.radius * 1.01)
        standing = terrain.find_standing_place(capsule.moved(aside), seconds, rise=capsule.height * 0.5)
        if standing.found and (is_buried or not terrain.ray(capsule.centre(), aside, seconds).found):
            return standing
    return StandingPlace()


@jit
def _carried(params: _PlaceParams, capsule: Capsule) -> Point:
    """Where the platform under a capsule, if there is one, takes it by the end of this tick."""
    start = params.time.seconds
    platform = platform_under_body(params.terrain, capsule, capsule.radius, start)
    if platform < 0:
        return capsule.foot
    return params.terrain.platforms.carry(platform, capsule.foot, start, end_of_tick(params.time))


@jit
def _is_on_floor(params: _PlaceParams, capsule: Capsule, standing: StandingPlace) -> bool:
    there = Capsule(standing.position, capsule.radius, capsule.height, capsule.up)
    return params.terrain.sweep(there, capsule.up * -0.03, params.time.seconds).found


@system
def launch_bodies(launch: Launch, access: RootMotionAccess) -> None:
    movements = access.movements
    if not launch.velocity.is_finite():
        raise ValueError("A Launch has a velocity that is not finite.")
    if launch.who not in movements or movements[launch.who].mode == Mode.NONE:
        return
    movement = movements[launch.who]
    up = up_of(access.gravities, launch.who)
    if launch.velocity.dot(up) > 0:
        stop_sources_on_launch(access, launch.who)
    vertical = up * movement.velocity.dot(up)
    horizontal = ZERO if launch.set_horizontal else movement.velocity - vertical
    movement.velocity = horizontal + (ZERO if launch.set_vertical else vertical) + launch.velocity
    if is_grounded(movement.mode) and movement.velocity.dot(up) > 1e-4 * movement.velocity.length():
        movement.mode = Mode.FALLING
