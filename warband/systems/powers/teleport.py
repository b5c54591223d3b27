"""Teleporting: place one anchor, place another, and then move between them until they expire."""

from warband.components.abilities import AbilityStarted
from warband.components.life import Respawned
from warband.components.movement import Place
from warband.components.powers import Anchored, TeleportAnchors, Teleported
from warband.ecs import Commands, Entity, Lookup, Writer, bundle, f64, jit, system
from warband.spatial import Capsule
from warband.systems.movement.free_place import is_free
from warband.systems.powers.casting import CasterAccess


@bundle
class TeleportParams:
    anchors: Lookup[TeleportAnchors]
    anchor_events: Writer[Anchored]
    teleport_events: Writer[Teleported]
    places: Writer[Place]
    commands: Commands


@system
def teleport(started: AbilityStarted, casters: CasterAccess, params: TeleportParams) -> None:
    who = started.who
    seconds = casters.table.powers[started.ability].teleport_seconds
    now = casters.time.seconds
    if seconds == 0 or who not in casters.tags:
        return
    placed = params.anchors[who].count if who in params.anchors and now < params.anchors[who].expires_at else 0
    if placed == 2:
        _move_to_anchor(casters, params, who)
        return
    here = casters.transforms[who].position
    first = params.anchors[who].first if placed == 1 else here
    params.commands.add(who, TeleportAnchors(first, here, now + f64(seconds), placed + 1))
    params.anchor_events.send(Anchored(who, here))


@jit
def _move_to_anchor(casters: CasterAccess, params: TeleportParams, who: Entity) -> None:
    """Move to the further anchor, unless something now stands on it, such as a platform."""
    anchors = params.anchors[who]
    body = casters.bodies[who]
    here = casters.transforms[who].position
    there = anchors.first if (anchors.first - here).length() >= (anchors.second - here).length() else anchors.second
    if is_free(casters.terrain, Capsule(there, body.radius, body.height), casters.time.seconds):
        params.places.send(Place(who, there, casters.intents[who].yaw))
        params.teleport_events.send(Teleported(who, here, there))


@system
def remove_anchors_on_respawn(respawned: Respawned, anchors: Lookup[TeleportAnchors], commands: Commands) -> None:
    if respawned.who in anchors:
        commands.remove(respawned.who, TeleportAnchors)
