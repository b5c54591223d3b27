"""The table that armour compiles to."""

from warband.content.abilities.schema import EQUIPMENT, Equipment
from warband.content.armour.schema import ARMOUR, BODY_ZONES, armour_slots
from warband.content.attributes import DAMAGE_TYPES
from warband.content.schema import Content
from warband.content.tables import NO_INDEX, IndexRange, SpanBuilder, to_span
from warband.ecs import Span, f32, i16, jit, resource, struct, u32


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
    zone_starts: Span[f32]  # as fractions of a body's height

    @jit
    def zone_at(self, fraction: f32) -> int:
        """The zone at this fraction of a body's height, or `NO_INDEX` below the lowest."""
        found = NO_INDEX
        for zone in range(len(self.zone_starts)):
            if self.zone_starts[zone] <= fraction and (
                found == NO_INDEX or self.zone_starts[zone] > self.zone_starts[found]
            ):
                found = zone
        return found


def compile_armour(content: Content) -> ArmourTable:
    slots = armour_slots(content)
    zones = content[BODY_ZONES]
    absorptions = SpanBuilder[float]()

    def rule(equipment: Equipment) -> ArmourRule:
        armour = equipment.part(ARMOUR)
        if armour is None or equipment.slot is None:
            return ArmourRule()
        covers = sum({1 << zones.row(zone) for zone in armour.covers})
        stops = absorptions.add(armour.stops.get(damage_type, 0) / 100 for damage_type in content[DAMAGE_TYPES])
        return ArmourRule(slots.row(equipment.slot), covers, stops, armour.calibre, armour.durability)

    pieces = to_span(ArmourRule, map(rule, content[EQUIPMENT].values()))
    return ArmourTable(pieces, to_span(f32, absorptions), to_span(f32, (zone.above for zone in zones.values())))
