"""Teleporting: place one point, place another, and then move between them until they fade."""

from warband.components.abilities import AbilityStarted
from warband.components.movement import Place
from warband.components.powers import Anchored, Anchors, Teleported
from warband.components.terrain import Terrain
from warband.ecs import Commands, Entity, Lookup, Vec3, Writer, bundle, f64, jit, system
from warband.spatial import Capsule
from warband.systems.abilities.powers.areas import Casters

TALLEST_PLATFORM = 1000.0  # metres


@bundle
class Portals:
    anchors: Lookup[Anchors]
    placings: Writer[Anchored]
    moves: Writer[Teleported]
    places: Writer[Place]
    commands: Commands


@system
def teleport(started: AbilityStarted, casters: Casters, portals: Portals) -> None:
    who, seconds, now = started.who, casters.table.powers[started.ability].teleport_seconds, casters.time.seconds
    if seconds == 0 or who not in casters.tags:
        return
    placed = portals.anchors[who].count if who in portals.anchors and now < portals.anchors[who].fades_at else 0
    if placed == 2:
        _move(casters, portals, who)
        return
    here = casters.transforms[who].position
    first = portals.anchors[who].first if placed == 1 else here
    portals.commands.add(who, Anchors(first, here, now + f64(seconds), placed + 1))
    portals.placings.send(Anchored(who, here))


@jit
def _move(casters: Casters, portals: Portals, who: Entity) -> None:
    """If something now stands on the further point, such as a platform, the character stays where it is."""
    anchors, body, here = portals.anchors[who], casters.bodies[who], casters.transforms[who].position
    there = anchors.first if (anchors.first - here).length() >= (anchors.second - here).length() else anchors.second
    if _is_clear(casters.terrain, Capsule(there, body.radius, body.height), casters.time.seconds):
        portals.places.send(Place(who, there, casters.intents[who].yaw))
        portals.moves.send(Teleported(who, here, there))


@jit
def _is_clear(terrain: Terrain, capsule: Capsule, seconds: f64) -> bool:
    """A body that is wholly inside a platform touches none of its faces, so look for one above and below as well."""
    above = terrain.platforms.ray(seconds, capsule.centre(), Vec3(0, 0, TALLEST_PLATFORM))
    below = terrain.platforms.ray(seconds, capsule.centre(), Vec3(0, 0, -TALLEST_PLATFORM))
    is_enclosed = above.found and below.found and above.platform == below.platform
    return not is_enclosed and not terrain.overlap(capsule, seconds).found
