"""Armour in content: `[equipment.vest.armour]`, the zones of a body, and the table that they compile to."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from warband.components.life import MAX_ARMOUR_SLOTS
from warband.content.abilities import EQUIPMENT, Equipment
from warband.content.attributes import DAMAGE_TYPES
from warband.content.document import KeyPath
from warband.content.references import Ref
from warband.content.rows import IndexRange, SpanBuilder, to_span
from warband.content.rulebook import NO_INDEX
from warband.content.schema import Content, Model, Names, Part, Section, setting
from warband.ecs import Span, f32, i16, jit, resource, struct, u32

MAX_ZONES = 32


class BodyZone(Model):
    """A hit zone: a band of the body's height, which reaches up to the next one."""

    above: float = setting(..., "", "The fraction of the height at which it starts.", ge=0, le=1)


class ArmourSettings(Model):
    """The armour properties of a piece of equipment."""

    covers: tuple[Annotated[str, Ref("body_zones")], ...] = setting(..., "", "The zones that it protects.")
    stops: dict[Annotated[str, Ref("damage_types")], Annotated[float, Field(ge=0, le=100)]] = setting(
        ..., "%", "How much of each type of damage it absorbs. Any other passes through."
    )
    calibre: float = setting(9.0, "mm", "Of a bullet that is twice as wide as this, it absorbs half as much.", gt=0)
    durability: float = setting(100.0, "health", "The total damage that it can absorb.", gt=0)


@struct
class ArmourRule:
    """One piece of equipment's `ArmourSettings`, as kernels read them."""

    slot: i16 = NO_INDEX  # among the slots of armour; `NO_INDEX` for equipment that is not armour
    covers: u32 = 0  # a bit for each zone
    stops: IndexRange = IndexRange()  # the fraction absorbed, for each type of damage
    calibre: f32 = 0.0
    durability: f32 = 0.0


@resource
class ArmourTable:
    """The compiled armour content."""

    pieces: Span[ArmourRule]  # by row of the equipment
    absorptions: Span[f32]
    zone_starts: Span[f32]  # where each starts

    @jit
    def zone_at(self, share: f32) -> int:
        """The zone at this fraction of a body's height, or `NO_INDEX` below the lowest."""
        found = NO_INDEX
        for zone in range(len(self.zone_starts)):
            if self.zone_starts[zone] <= share and (
                found == NO_INDEX or self.zone_starts[zone] > self.zone_starts[found]
            ):
                found = zone
        return found


def armour_slots(content: Content) -> Names:
    pieces = (each for each in content[EQUIPMENT].values() if each.part(ARMOUR))
    return Names("slot of armour", (piece.slot for piece in pieces if piece.slot is not None))


def compile_armour(content: Content) -> ArmourTable:
    slots = armour_slots(content)
    zones = content[BODY_ZONES]
    shares = SpanBuilder[float]()

    def rule(equipment: Equipment) -> ArmourRule:
        armour = equipment.part(ARMOUR)
        if armour is None or equipment.slot is None:
            return ArmourRule()
        covers = sum({1 << zones.row(zone) for zone in armour.covers})
        stops = shares.add(armour.stops.get(damage_type, 0) / 100 for damage_type in content[DAMAGE_TYPES])
        return ArmourRule(slots.row(equipment.slot), covers, stops, armour.calibre, armour.durability)

    pieces = to_span(ArmourRule, map(rule, content[EQUIPMENT].values()))
    return ArmourTable(pieces, to_span(f32, shares), to_span(f32, (zone.above for zone in zones.values())))


def _check_armour(content: Content) -> Iterator[tuple[KeyPath, str]]:
    for name, equipment in content[EQUIPMENT].items():
        if equipment.part(ARMOUR) and equipment.slot is None:
            yield ("equipment", name, "armour"), 'armour is worn in a slot. Give it one, such as `slot = "vest"`.'
    if len(slots := armour_slots(content)) > MAX_ARMOUR_SLOTS:
        yield ("equipment",), f"armour has {len(slots)} slots, and the limit is {MAX_ARMOUR_SLOTS}. Share some."
    if len(content[BODY_ZONES]) > MAX_ZONES:
        yield ("body_zones",), f"there are {len(content[BODY_ZONES])}, and the limit is {MAX_ZONES}. Join some."


BODY_ZONES = Section("body_zones", BodyZone)
ARMOUR = Part(EQUIPMENT, "armour", ArmourSettings, _check_armour)
