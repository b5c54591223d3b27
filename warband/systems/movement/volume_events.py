"""Volume events: sent when a body enters or leaves the level's water, zones and triggers.

Water volumes that touch are one body of water, which the events name by its first volume.
"""

from warband.components.frames import ZERO
from warband.components.movement import EnteredVolume, LeftVolume
from warband.ecs import Entity, Point, Vec3, jit
from warband.spatial import Capsule
from warband.spatial.volumes import VolumeTable
from warband.systems.movement.mover_state import Scene


@jit(inline=False)
def send_volume_events(scene: Scene, who: Entity, before: Capsule, after: Capsule, travelled: bool) -> None:
    """Send the events of a change of place or size. A body that `travelled` also passes through all on its way."""
    volumes = scene.terrain.volumes
    move = after.foot - before.foot
    half_extents = before.aabb_half_extents().max(after.aabb_half_extents())
    shift = after.centre() - before.centre()
    low = before.centre() + (shift.min(ZERO) - half_extents)
    high = before.centre() + (shift.max(ZERO) + half_extents)
    for number in volumes.within(low, high):
        if not _is_first_of_group(volumes, number, low, high):
            continue
        group = volumes.rows[number].group
        was_in, is_in = _touches_group(volumes, group, before, ZERO), _touches_group(volumes, group, after, ZERO)
        visited = was_in or is_in or (travelled and _touches_group(volumes, group, before, move))
        if visited and not was_in:
            scene.volume_entries.send(EnteredVolume(who, group))
        if visited and not is_in:
            scene.volume_exits.send(LeftVolume(who, group))


@jit(inline=False)
def send_spawn_volume_events(scene: Scene, who: Entity, capsule: Capsule) -> None:
    """Send an entry for each volume that a new body starts in."""
    volumes = scene.terrain.volumes
    low = capsule.centre() - capsule.aabb_half_extents()
    high = capsule.centre() + capsule.aabb_half_extents()
    for number in volumes.within(low, high):
        group = volumes.rows[number].group
        if _is_first_of_group(volumes, number, low, high) and _touches_group(volumes, group, capsule, ZERO):
            scene.volume_entries.send(EnteredVolume(who, group))


@jit(inline=False)
def _is_first_of_group(volumes: VolumeTable, number: int, low: Point, high: Point) -> bool:
    """Whether no earlier volume of the same group is in a box."""
    group = volumes.rows[number].group
    if group != number:
        for other in volumes.within(low, high):
            if other < number and volumes.rows[other].group == group:
                return False
    return True


@jit(inline=False)
def _touches_group(volumes: VolumeTable, group: int, capsule: Capsule, move: Vec3) -> bool:
    for number in volumes.along(capsule, move):
        if volumes.rows[number].group == group and volumes.touches(number, capsule, move):
            return True
    return False
