"""Strikes at obstacles: picking one as the target, and whether a blade touches one."""

import math

from warband.components.frames import horizontal_part, rotate_to_up
from warband.components.obstacles import Breakable, can_hurt
from warband.components.terrain import Terrain
from warband.ecs import Lookup, Mut, f32, f64, jit
from warband.spatial import Capsule, Contact
from warband.spatial.collision.obstacle_queries import obstacles_near, sweep_at_obstacle
from warband.spatial.collision.shapes import abs_components
from warband.systems.melee.blade_sweep import BladeSweep, socket_offsets
from warband.systems.melee.targeting import TargetSearch
from warband.systems.obstacles.exposure import Cone, find_exposed_point, is_exposed

# Metres above the feet. A blow reaches down this far, so that whatever is too high to step over can be broken.
_LOWEST_BLOW = 0.25


@jit(inline=False)
def pick_obstacle(
    search: Mut[TargetSearch], radius: f32, terrain: Terrain, breakables: Lookup[Breakable], seconds: f64
) -> None:
    """Leave the best obstacle in a search, aiming at it as at a body of this radius just behind its face."""
    chest = search.origin + search.up * search.chest_height
    cone = Cone(chest, search.range, search.direction, search.min_cosine, search.up)
    for row in obstacles_near(terrain.geometry, chest, search.range):
        obstacle = terrain.geometry.obstacles.rows[row]
        half_size = (obstacle.high - obstacle.low) * 0.5
        top = ((obstacle.low - search.origin) + half_size).dot(search.up) + half_size.dot(abs_components(search.up))
        if top <= _LOWEST_BLOW or not can_hurt(breakables, obstacle.id, search.team):
            continue
        exposed = find_exposed_point(terrain, row, cone, seconds)
        offset = horizontal_part(exposed.point - chest, search.up)
        if exposed.found and offset.length() > 0.5 * radius:  # it is not under the feet, or overhead
            score = offset.normalized().dot(search.direction) * (1 - (exposed.point - chest).length() / search.range)
            if score > search.best_score:
                search.target = obstacle.id
                search.best_score = score
                search.offset = offset + offset.normalized() * radius


@jit(inline=False)
def find_blade_contact(sweep: BladeSweep, stature: f32, terrain: Terrain, row: int, seconds: f64) -> Contact:
    """Where a blade first touches an obstacle, with nothing else in the way.

    It is swept out from the attacker's axis, as the hilt of one who stands at a thin door is beyond it.
    """
    steps = sweep.step_count()
    for step in range(0 if sweep.includes_first_pose else 1, steps + 1):
        pose = sweep.pose(step / steps)
        feet = sweep.to_world(pose.position)
        hilt, tip = socket_offsets(sweep.keyframes, pose)
        radius = min(sweep.half_size, f32(_LOWEST_BLOW))  # less than a body's, so that it starts clear of walls
        top = max(hilt.z, tip.z) * stature + sweep.half_size
        blade = Capsule(feet + sweep.up * _LOWEST_BLOW, radius, top - _LOWEST_BLOW, sweep.up)
        reach = tip.flat() + tip.flat().normalized() * (math.sqrt(2) * sweep.half_size - radius)
        hit = sweep_at_obstacle(terrain.geometry, row, blade, rotate_to_up(reach, sweep.up))
        if hit.found and is_exposed(terrain, row, feet + sweep.up * (hilt.z * stature), hit.point, seconds):
            return hit
    return Contact()
