"""What a change of the level does to mounts: their cached headroom ends, and a ridden one is freed with its rider."""

from warband.components.body import Body, Transform
from warband.components.mounts.mount import HeadroomCache, Mount
from warband.components.movement import Crushed, Movement
from warband.content.mounts.table import MountTable
from warband.ecs import Entity, Lookup, Mut, Writer, assign, system
from warband.systems.movement.mover_state import is_grounded
from warband.systems.obstacles.crushing import CrushAccess, is_worth_reporting, resolve_crush
from warband.systems.obstacles.waking import has_level_changed, is_near_change


@system(when=has_level_changed)
def free_crushed_mounts(
    me: Entity,
    mount: Mount,
    headroom: Mut[HeadroomCache],
    body: Body,
    movement: Movement,
    table: MountTable,
    transforms: Lookup[Mut[Transform]],
    access: CrushAccess,
    crushes: Writer[Crushed],
) -> None:
    foot = transforms[me].position
    envelope = table.rule_of(body.kind).envelope(foot)
    if is_near_change(access.changes, headroom.start, envelope.height + headroom.segment.length()):
        assign(headroom, HeadroomCache())
    if mount.rider not in transforms:
        return
    crushed = resolve_crush(me, envelope, is_grounded(movement.mode), access)
    if crushed.obstacle != 0 and crushed.fits:  # or else its own capsule may yet fit somewhere
        rider = transforms[mount.rider]
        rider.position += crushed.position - foot
        transforms[me].position = crushed.position
        if is_worth_reporting(crushed, foot):
            crushes.send(crushed)
            crushes.send(Crushed(mount.rider, rider.position, True, crushed.obstacle))
