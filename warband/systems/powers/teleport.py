"""Teleporting: place one anchor, place another, and then move between them until they expire."""

import math

from warband.components.abilities import AbilityStarted
from warband.components.body import Body
from warband.components.frames import UP
from warband.components.life import Respawned
from warband.components.movement import Gravity, Place
from warband.components.powers import Anchored, TeleportAnchors, Teleported
from warband.components.terrain import Terrain
from warband.ecs import Commands, Entity, Lookup, Mut, Point, Time, Writer, bundle, f32, f64, jit, system
from warband.spatial import Capsule
from warband.systems.clock import end_of_tick
from warband.systems.movement.free_place import is_free
from warband.systems.obstacles.crushing import CrushAccess, resolve_crush
from warband.systems.obstacles.settling import height_over_vacated
from warband.systems.obstacles.waking import has_level_changed
from warband.systems.platform_riding import has_platforms, platform_under_body
from warband.systems.powers.casting import CasterAccess

_FLOOR_REACH = 0.1  # metres below a caster's feet: more than the gap that it keeps above its floor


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
    platform = platform_under_body(casters.terrain, _capsule_at(casters, who, here), _FLOOR_REACH, now)
    first = params.anchors[who].first if placed == 1 else here
    first_platform = params.anchors[who].first_platform if placed == 1 else platform
    params.commands.add(who, TeleportAnchors(first, here, now + f64(seconds), placed + 1, first_platform, platform))
    params.anchor_events.send(Anchored(who, here))


@jit
def _move_to_anchor(casters: CasterAccess, params: TeleportParams, who: Entity) -> None:
    """Move to the further anchor, unless something now stands on it, such as a platform."""
    anchors = params.anchors[who]
    here = casters.transforms[who].position
    there = anchors.first if (anchors.first - here).length() >= (anchors.second - here).length() else anchors.second
    if is_free(casters.terrain, _capsule_at(casters, who, there), casters.time.seconds):
        params.places.send(Place(who, there, casters.intents[who].yaw))
        params.teleport_events.send(Teleported(who, here, there))


@jit
def _capsule_at(casters: CasterAccess, who: Entity, foot: Point) -> Capsule:
    body = casters.bodies[who]
    return Capsule(foot, body.radius, body.height, casters.neighbours.frames.up_of(who))


@system(when=has_platforms)
def carry_anchors(anchors: Mut[TeleportAnchors], terrain: Terrain, time: Time) -> None:
    start, end = time.seconds, end_of_tick(time)
    if start < anchors.expires_at and anchors.first_platform >= 0:
        anchors.first = terrain.platforms.carry(anchors.first_platform, anchors.first, start, end)
    if start < anchors.expires_at and anchors.second_platform >= 0:
        anchors.second = terrain.platforms.carry(anchors.second_platform, anchors.second, start, end)


@system(when=has_level_changed)
def settle_anchors(
    me: Entity,
    anchors: Mut[TeleportAnchors],
    body: Body,
    gravity: Gravity | None,
    access: CrushAccess,
    commands: Commands,
) -> None:
    """Move each anchor as its owner would be moved there. If one has no floor left below, both are gone."""
    if access.time.seconds < anchors.expires_at:
        up = UP if gravity is None else gravity.up
        anchors.first, keeps_first = _settled(me, Capsule(anchors.first, body.radius, body.height, up), access)
        anchors.second, keeps_second = _settled(me, Capsule(anchors.second, body.radius, body.height, up), access)
        if not (keeps_first and keeps_second):
            commands.remove(me, TeleportAnchors)


@jit(inline=False)
def _settled(me: Entity, capsule: Capsule, access: CrushAccess) -> tuple[Point, bool]:
    """Where an anchor is after this tick's changes, and whether it is kept."""
    crushed = resolve_crush(me, capsule, True, access)
    if crushed.obstacle != 0 or capsule.up.z != 1:
        return crushed.position, True
    hover = height_over_vacated(capsule.foot, access.changes)
    if hover == math.inf:
        return capsule.foot, True
    reach = f32(max(capsule.foot.z - access.terrain.kill_height, 0.0))
    floor = access.terrain.sweep(capsule, UP * -reach, access.time.seconds)
    drop = max(floor.fraction * reach - hover, f32(0))
    return capsule.foot - UP * drop, floor.found


@system
def remove_anchors_on_respawn(respawned: Respawned, anchors: Lookup[TeleportAnchors], commands: Commands) -> None:
    if respawned.who in anchors:
        commands.remove(respawned.who, TeleportAnchors)
