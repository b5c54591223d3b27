"""Veering: how a pedestrian bends its way for the crowd as a whole, before it avoids any one body.

Angles are in radians, to the left. Bodies are in the frame of its own way.
"""

from warband.ecs import clamp, f32, jit, local
from warband.kernel.simd import LANES, load, maximum, minimum, select_less
from warband.systems.avoidance.crowding import Crowding
from warband.systems.avoidance.neighbour_gather import GatheredNeighbours, LaneSum
from warband.systems.avoidance.precedence import ONCOMING_SPEED, SHUFFLING_SPEED, Precedence

_ROOM_GAIN = 0.15  # radians for each person a square metre more on one side, when it stands
_ROOM_GAIN_PER_SPEED = 0.08  # and this much more for each m/s
_MAX_ROOM_VEER = 0.5

_ONCOMING_COSINE = -0.75
_KEEP_RIGHT_SHIFT = 0.4  # metres: it goes right even of one who is this far to its right
_MEETING_WIDTH = 1.2  # metres: one who comes towards it counts most at about half this aside, and not at all at twice
_MEETING_GAIN = 0.45  # radians for each such person
_MAX_MEETING_VEER = 0.9
_MAX_QUEUE_FACING = 2.5  # people; twice as many are a stream

_CROSSING_GAIN = 0.05  # radians for each person who crosses
_MAX_CROSSING_VEER = 0.25


@jit
def choose_veer(gathered: GatheredNeighbours, precedence: Precedence, crowding: Crowding, speed: f32) -> f32:
    for_streams = _veer_from_oncoming(gathered, precedence) + _veer_from_crossing(gathered, precedence)
    return _veer_to_room(crowding, speed) + for_streams


@jit
def _veer_to_room(crowding: Crowding, speed: f32) -> f32:
    """Towards the emptier side. A stream fans out more than a queue does."""
    gain = _ROOM_GAIN + _ROOM_GAIN_PER_SPEED * speed
    return clamp(gain * crowding.leftward_room, -_MAX_ROOM_VEER, _MAX_ROOM_VEER)


@jit
def _veer_from_oncoming(gathered: GatheredNeighbours, precedence: Precedence) -> f32:
    """Away from those who come towards it, and by choice to the right. This is what makes lanes.

    Those who only face it count if they are many. A few are the other side of a queue, and would make that drift.
    """
    walking = local(LaneSum())
    facing = local(LaneSum())
    facing_count = local(LaneSum())
    for first in range(0, gathered.count, LANES):
        way = load(precedence.way_x[:], first)
        is_facing = select_less(way, _ONCOMING_COSINE, select_less(0, load(gathered.x[:], first), 1, 0), 0)
        side = (load(gathered.y[:], first) + _KEEP_RIGHT_SHIFT) * (1 / _MEETING_WIDTH)
        push = is_facing * side * maximum(4 - side * side, 0) / (1 + 4 * side * side)
        walking.add(select_less(load(gathered.velocity_x[:], first), -ONCOMING_SPEED, push, 0))
        facing.add(push)
        facing_count.add(is_facing)
    stream = clamp(facing_count.total() / _MAX_QUEUE_FACING - 1, 0.0, 1.0)
    total = walking.total() * (1 - stream) + facing.total() * stream
    return -clamp(_MEETING_GAIN * total, -_MAX_MEETING_VEER, _MAX_MEETING_VEER)


@jit
def _veer_from_crossing(gathered: GatheredNeighbours, precedence: Precedence) -> f32:
    """Against a stream that crosses its way, so that it passes behind people and is not swept along."""
    leftward = local(LaneSum())
    for first in range(0, gathered.count, LANES):
        way = load(precedence.way_y[:], first)
        across = load(gathered.velocity_y[:], first) * (1 / SHUFFLING_SPEED)
        leftward.add(way * way * way * way * minimum(maximum(across, -1), 1))
    return -clamp(_CROSSING_GAIN * leftward.total(), -_MAX_CROSSING_VEER, _MAX_CROSSING_VEER)
