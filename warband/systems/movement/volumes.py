"""Telling when a body enters and leaves the level's volumes: water, zones and triggers."""

from warband.components.movement import EnteredVolume, LeftVolume
from warband.ecs import Entity, jit
from warband.spatial import Capsule
from warband.systems.movement.mover import STILL, Scene


@jit(inline=False)
def cross_volumes(scene: Scene, who: Entity, before: Capsule, after: Capsule, travelled: bool) -> None:
    """Report a change of place or size. A body that `travelled` also enters and leaves all that lay on its way."""
    volumes = scene.terrain.volumes
    move = after.foot - before.foot
    reach = before.reach().max(after.reach())
    start, shift = before.centre(), after.centre() - before.centre()
    for number in volumes.within(start + (shift.min(STILL) - reach), start + (shift.max(STILL) + reach)):
        was_in, is_in = volumes.touches(number, before, STILL), volumes.touches(number, after, STILL)
        visited = was_in or is_in or (travelled and volumes.touches(number, before, move))
        if visited and not was_in:
            scene.entries.send(EnteredVolume(who, number))
        if visited and not is_in:
            scene.exits.send(LeftVolume(who, number))


@jit(inline=False)
def appear_in_volumes(scene: Scene, who: Entity, capsule: Capsule) -> None:
    """Report where a new body starts."""
    volumes, centre, reach = scene.terrain.volumes, capsule.centre(), capsule.reach()
    for number in volumes.within(centre - reach, centre + reach):
        if volumes.touches(number, capsule, STILL):
            scene.entries.send(EnteredVolume(who, number))
