"""The schema of armour: `[equipment.vest.armour]`, and the hit zones of a body."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from warband.components.life import MAX_ARMOUR_SLOTS
from warband.content.abilities.schema import EQUIPMENT
from warband.content.documents import KeyPath
from warband.content.references import Ref
from warband.content.schema import Content, Model, Names, Part, Section, setting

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


def armour_slots(content: Content) -> Names:
    pieces = (each for each in content[EQUIPMENT].values() if each.part(ARMOUR))
    return Names("slot of armour", (piece.slot for piece in pieces if piece.slot is not None))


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
