"""The path of a blade through one tick, and whether it touches a body."""

import math

from warband.content.melee import BladeKey
from warband.ecs import Point, Span, Vec3, clamp, f32, heading, jit, struct
from warband.spatial import Box, Capsule, sweep_box_at_capsule

MOST_POSES = 1024  # in a tick; only a hair-thin blade at a very low tick rate needs more, and is then traced coarser
MISS = math.inf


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
    poses: int  # after the first; so many that the box never moves more than half its size from one to the next
    opens: bool  # otherwise the first pose is the last of the previous tick, and has been tried

    @jit
    def moment(self, pose: int) -> Moment:
        share, first, last = f32(pose / self.poses), self.first, self.last
        return Moment(
            first.position + (last.position - first.position) * share,
            first.yaw + (last.yaw - first.yaw) * share,
            first.progress + (last.progress - first.progress) * share,
        )


@jit
def poses_for(distance: f32, half_size: f32) -> int:
    return math.ceil(clamp(distance / half_size, 1, MOST_POSES))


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
    for pose in range(0 if stroke.opens else 1, stroke.poses + 1):
        moment = stroke.moment(pose)
        hilt, tip = sockets(stroke.keys, moment)
        blade = tip - hilt
        if _passes_near(
            blade.flat(), (body.foot - moment.position - hilt).flat(), body.radius + 1.5 * stroke.half_size
        ):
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
