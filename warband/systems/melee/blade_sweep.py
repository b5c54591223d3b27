"""The path of a blade through one tick, and whether it touches a body.

It is traced in the attacker's own axes: the world is turned about the attacker's feet until its up is +Z.
"""

import math

from warband.components.frames import lean_of, rotate_from_up, rotate_to_up
from warband.content.melee.table import BladeKeyframe
from warband.content.movement import MovementRule
from warband.ecs import Point, Span, Vec3, clamp, f32, heading, jit, struct
from warband.spatial import Box, Capsule, sweep_box_at_capsule

MAX_POSES = 1024  # in a tick; only a hair-thin blade at a very low tick rate needs more, and is then traced coarser
MISS = math.inf
BOX_CORNER_RATIO = 1.415  # from the centre of a box to a corner, seen from above, in half sizes
_MIN_SLOPE_COSINE = 0.1  # for a kind that can walk up anything


@struct
class SwingPose:
    """The attacker's pose, and the progress of its slash, at one instant."""

    position: Point
    yaw: f32
    progress: f32  # through the hit window, from 0 to 1


@struct
class BladeSweep:
    """The sweep of a blade through the part of a slash that falls within one tick."""

    keyframes: Span[BladeKeyframe]
    first: SwingPose
    last: SwingPose
    half_size: f32
    max_travel: f32  # no part of the blade moves further than this
    includes_first_pose: bool  # otherwise the first pose is the last of the previous tick, and has been tried
    feet: Point  # of the attacker, as the tick ends
    up: Vec3

    @jit
    def to_world(self, point: Point) -> Point:
        return point if self.up.z == 1 else self.feet + rotate_to_up(point - self.feet, self.up)

    @jit
    def to_own_axes(self, body: Capsule) -> Capsule:
        foot = body.foot if self.up.z == 1 else self.feet + rotate_from_up(body.foot - self.feet, self.up)
        return Capsule(foot, body.radius, body.height, rotate_from_up(body.up, self.up))

    @jit
    def pose(self, fraction: f32) -> SwingPose:
        first, last = self.first, self.last
        return SwingPose(
            first.position + (last.position - first.position) * fraction,
            first.yaw + (last.yaw - first.yaw) * fraction,
            first.progress + (last.progress - first.progress) * fraction,
        )

    @jit
    def step_count(self) -> int:
        """How many steps it is traced in, so that the blade's boxes overlap by half."""
        return math.ceil(clamp(self.max_travel / self.half_size, 1, MAX_POSES))

    @jit
    def bounds(self) -> tuple[Point, f32]:
        """The centre and radius of a circle that holds the whole sweep, seen from above."""
        middle = self.pose(0.5)
        hilt, tip = socket_offsets(self.keyframes, middle)
        radius = ((tip - hilt).flat().length() + self.max_travel) / 2 + BOX_CORNER_RATIO * self.half_size
        return middle.position + (hilt + tip) * 0.5, radius


@jit
def socket_offsets(keyframes: Span[BladeKeyframe], pose: SwingPose) -> tuple[Vec3, Vec3]:
    """The positions of the hilt and the tip, relative to the attacker's feet."""
    index = 1
    while index < len(keyframes) - 1 and keyframes[index].at < pose.progress:
        index += 1
    before, after = keyframes[index - 1], keyframes[index]
    fraction = (pose.progress - before.at) / (after.at - before.at)
    start = before.start + (after.start - before.start) * fraction
    end = before.end + (after.end - before.end) * fraction
    hilt = (heading(pose.yaw + start.x) * start.y).with_z(start.z)
    return hilt, (heading(pose.yaw + end.x) * end.y).with_z(end.z)


@jit
def find_lift(sweep: BladeSweep, body: Capsule, height: f32, tuning: MovementRule) -> f32:
    """How far a blade at this height is raised to meet a body, which may be short, or up or down a slope.

    It is 0 for one that is further above or below the attacker than walkable ground could put it.
    """
    offset = body.centre() - sweep.feet
    half_height = body.aabb_half_extents().z
    walkable = max(tuning.walkable, _MIN_SLOPE_COSINE)
    max_rise = offset.flat().length() * math.sqrt(1 - walkable * walkable) / walkable + tuning.step_height
    if abs(offset.z - half_height) > max_rise:
        return f32(0)
    half_axis = max(half_height - body.radius, 0.0)
    return clamp(height, offset.z - half_axis, offset.z + half_axis) - height


@jit(inline=False)
def find_hit_height(sweep: BladeSweep, body: Capsule, stature: f32) -> f32:
    """How far above the attacker's feet the blade first touches a body, or `MISS`. `stature` scales its heights."""
    steps = sweep.step_count()
    width = body.radius + lean_of(body.up) * body.height
    for step in range(0 if sweep.includes_first_pose else 1, steps + 1):
        pose = sweep.pose(step / steps)
        hilt, tip = socket_offsets(sweep.keyframes, pose)
        hilt, tip = hilt.with_z(hilt.z * stature), tip.with_z(tip.z * stature)
        blade = tip - hilt
        to_body = (body.foot - pose.position - hilt).flat()
        if _passes_near(blade.flat(), to_body, width + BOX_CORNER_RATIO * sweep.half_size):
            forward = blade.flat().normalized() if blade.flat().length_squared() > 1e-12 else heading(pose.yaw)
            box = Box(pose.position + hilt, Vec3(1, 1, 1) * sweep.half_size, forward)
            along = sweep_box_at_capsule(box, blade, body)
            if along <= 1:
                return hilt.z + blade.z * along
    return f32(MISS)


@jit
def _passes_near(segment: Vec3, point: Vec3, distance: f32) -> bool:
    squared = segment.length_squared()
    fraction = clamp(point.dot(segment) / squared, 0, 1) if squared > 0 else f32(0)
    return (point - segment * fraction).length_squared() <= distance * distance
