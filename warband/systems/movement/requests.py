"""What other stages ask of this one, apart from root motion: a place, or a launch."""

import math

from warband.components.body import Transform
from warband.components.intent import Intent
from warband.components.movement import ANY_MOTION, Floor, Gravity, Launch, Mode, Movement, Place, Placed
from warband.components.terrain import Spot, Terrain
from warband.ecs import Lookup, Mut, Time, Writer, assign, bundle, f32, f64, heading, jit, system
from warband.spatial import Capsule
from warband.systems.movement.mover import STILL, in_frame, is_grounded
from warband.systems.movement.root_motion import Driven, stop_sources, up_of

RINGS = 4  # of spots that a placement tries round the one asked for, each a radius further out
_SPOTS_IN_A_RING = 8


@bundle
class _Placing:
    terrain: Terrain
    transforms: Lookup[Mut[Transform]]
    intents: Lookup[Mut[Intent]]
    floors: Lookup[Mut[Floor]]
    answers: Writer[Placed]
    time: Time


@system
def place_bodies(place: Place, placing: _Placing, driven: Driven) -> None:
    who = place.who
    if not (who in placing.transforms and who in driven.bodies and who in driven.movements):
        return
    if not (place.position.is_finite() and math.isfinite(place.yaw)):
        raise ValueError("A Place has a number that is not finite.")
    body, movement, transform = driven.bodies[who], driven.movements[who], placing.transforms[who]
    capsule = Capsule(place.position, body.radius, body.height, up_of(driven.gravities, who))
    spot = nearest_room(placing.terrain, capsule, placing.time.seconds)
    if spot.found:
        stop_sources(driven, who, ANY_MOTION)
        transform.position, transform.yaw, placing.intents[who].yaw = spot.position, place.yaw, place.yaw
        movement.velocity, movement.resting = STILL, False
        if who in placing.floors:  # so that it looks about it in full, even on the spot where it stood
            assign(placing.floors[who], Floor())
        if movement.mode == Mode.FALLING:
            movement.mode = Mode.WALKING if _is_on_floor(placing, capsule, spot) else Mode.FALLING
    placing.answers.send(Placed(who, transform.position, spot.found))


@jit(inline=False)
def nearest_room(terrain: Terrain, capsule: Capsule, seconds: f64) -> Spot:
    """The capsule's own place if it fits there, or else a standing place nearby that is not behind a wall."""
    if not terrain.overlap(capsule, seconds).found:
        return Spot(True, capsule.foot)
    for number in range(-1, RINGS * _SPOTS_IN_A_RING):
        ring, angle = number // _SPOTS_IN_A_RING + 1, f32(number) * (math.tau / _SPOTS_IN_A_RING)
        aside = in_frame(heading(angle), capsule.up) * (f32(ring) * capsule.radius * 1.01)
        spot = terrain.standing_place(capsule.moved(aside), seconds, rise=capsule.height * 0.5)
        if spot.found and not terrain.ray(capsule.centre(), aside, seconds).found:
            return spot
    return Spot()


@jit
def _is_on_floor(placing: _Placing, capsule: Capsule, spot: Spot) -> bool:
    there = Capsule(spot.position, capsule.radius, capsule.height, capsule.up)
    return placing.terrain.sweep(there, capsule.up * -0.03, placing.time.seconds).found


@system
def launch_bodies(launch: Launch, movements: Lookup[Mut[Movement]], gravities: Lookup[Gravity]) -> None:
    if not launch.velocity.is_finite():
        raise ValueError("A Launch has a velocity that is not finite.")
    if launch.who not in movements or movements[launch.who].mode == Mode.NONE:
        return
    movement, up = movements[launch.who], up_of(gravities, launch.who)
    vertical = up * movement.velocity.dot(up)
    level = STILL if launch.set_horizontal else movement.velocity - vertical
    movement.velocity = level + (STILL if launch.set_vertical else vertical) + launch.velocity
    if is_grounded(movement.mode) and movement.velocity.dot(up) > 1e-4 * movement.velocity.length():
        movement.mode = Mode.FALLING
