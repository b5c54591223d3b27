"""The path of a blade through one tick, and whether it touches a body."""

import math

from warband.content.melee import BladeKey
from warband.ecs import Point, Span, Vec3, clamp, f32, heading, jit, struct
from warband.spatial import Box, Capsule, sweep_box_at_capsule

MOST_POSES = 1024  # in a tick; only a hair-thin blade at a very low tick rate needs more, and is then traced coarser
MISS = math.inf
CORNER = 1.415  # from the centre of a box to a corner, seen from above, in half sizes


@struct
class Moment:
    """The attacker and its slash at one instant."""

    position: Point
    yaw: f32
    progress: f32  # through the hit window, from 0 to 1


@struct
class Stroke:
    """The part of a slash that falls within one tick."""

    keys: Span[BladeKey]
    first: Moment
    last: Moment
    half_size: f32
    travel: f32  # no part of the blade moves further than this
    opens: bool  # otherwise the first pose is the last of the previous tick, and has been tried

    @jit
    def moment(self, share: f32) -> Moment:
        first, last = self.first, self.last
        return Moment(
            first.position + (last.position - first.position) * share,
            first.yaw + (last.yaw - first.yaw) * share,
            first.progress + (last.progress - first.progress) * share,
        )

    @jit
    def bounds(self) -> tuple[Point, f32]:
        """The centre and radius of a circle that holds the whole stroke, seen from above."""
        middle = self.moment(0.5)
        hilt, tip = sockets(self.keys, middle)
        radius = ((tip - hilt).flat().length() + self.travel) / 2 + CORNER * self.half_size
        return middle.position + (hilt + tip) * 0.5, radius


@jit
def sockets(keys: Span[BladeKey], moment: Moment) -> tuple[Vec3, Vec3]:
    """The hilt and the tip, from the attacker's feet."""
    later = 1
    while later < len(keys) - 1 and keys[later].at < moment.progress:
        later += 1
    before, after = keys[later - 1], keys[later]
    share = (moment.progress - before.at) / (after.at - before.at)
    start, end = before.start + (after.start - before.start) * share, before.end + (after.end - before.end) * share
    hilt = (heading(moment.yaw + start.x) * start.y).with_z(start.z)
    return hilt, (heading(moment.yaw + end.x) * end.y).with_z(end.z)


@jit(inline=False)
def touch_height(stroke: Stroke, body: Capsule) -> f32:
    """How far above the attacker's feet the blade first touches a body, or `MISS`."""
    steps = math.ceil(clamp(stroke.travel / stroke.half_size, 1, MOST_POSES))  # so that the boxes overlap by half
    for step in range(0 if stroke.opens else 1, steps + 1):
        moment = stroke.moment(step / steps)
        hilt, tip = sockets(stroke.keys, moment)
        blade = tip - hilt
        to_body = (body.foot - moment.position - hilt).flat()
        if _passes_near(blade.flat(), to_body, body.radius + CORNER * stroke.half_size):
            forward = blade.flat().normalized() if blade.flat().length_squared() > 1e-12 else heading(moment.yaw)
            box = Box(moment.position + hilt, Vec3(1, 1, 1) * stroke.half_size, forward)
            along = sweep_box_at_capsule(box, blade, body)
            if along <= 1:
                return hilt.z + blade.z * along
    return f32(MISS)


@jit
def _passes_near(segment: Vec3, point: Vec3, distance: f32) -> bool:
    squared = segment.length_squared()
    share = clamp(point.dot(segment) / squared, 0, 1) if squared > 0 else f32(0)
    return (point - segment * share).length_squared() <= distance * distance
