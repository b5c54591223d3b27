"""Volume events: sent when a body enters or leaves the level's water, zones and triggers."""

from warband.components.frames import ZERO
from warband.components.movement import EnteredVolume, LeftVolume
from warband.ecs import Entity, jit
from warband.spatial import Capsule
from warband.systems.movement.mover_state import Scene


@jit(inline=False)
def send_volume_events(scene: Scene, who: Entity, before: Capsule, after: Capsule, travelled: bool) -> None:
    """Send the events of a change of place or size. A body that `travelled` also passes through all on its way."""
    volumes = scene.terrain.volumes
    move = after.foot - before.foot
    half_extents = before.aabb_half_extents().max(after.aabb_half_extents())
    start = before.centre()
    shift = after.centre() - before.centre()
    for number in volumes.within(start + (shift.min(ZERO) - half_extents), start + (shift.max(ZERO) + half_extents)):
        was_in, is_in = volumes.touches(number, before, ZERO), volumes.touches(number, after, ZERO)
        visited = was_in or is_in or (travelled and volumes.touches(number, before, move))
        if visited and not was_in:
            scene.volume_entries.send(EnteredVolume(who, number))
        if visited and not is_in:
            scene.volume_exits.send(LeftVolume(who, number))


@jit(inline=False)
def send_spawn_volume_events(scene: Scene, who: Entity, capsule: Capsule) -> None:
    """Send an entry for each volume that a new body starts in."""
    volumes = scene.terrain.volumes
    centre = capsule.centre()
    half_extents = capsule.aabb_half_extents()
    for number in volumes.within(centre - half_extents, centre + half_extents):
        if volumes.touches(number, capsule, ZERO):
            scene.volume_entries.send(EnteredVolume(who, number))
