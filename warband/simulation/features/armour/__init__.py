"""The armour feature: equipment that absorbs damage by zone, damage type and calibre, until its durability is gone."""

from warband.components.armour import Absorbed
from warband.components.life import Armoured
from warband.content import Content
from warband.content.abilities.schema import CHARACTER, EQUIPMENT
from warband.content.armour.schema import ARMOUR, BODY_ZONES, armour_slots
from warband.content.armour.table import compile_armour
from warband.content.loading.files import builtin_file
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature, Report
from warband.simulation.features.abilities import equipment_names
from warband.simulation.renumbering import stored_records
from warband.systems.order import systems_of


def _components(context: Context, spawn: Spawn) -> list[object]:
    character = spawn.kind.part(CHARACTER)
    worn = character.equipment.values() if character else ()
    return [Armoured()] if any(context.content[EQUIPMENT][name].part(ARMOUR) for name in worn) else []


def _upgraded(context: Context, old: Content) -> None:
    slots = armour_slots(context.content)
    for armoured in stored_records(context.world, Armoured):
        before = armoured["durability_lost"].copy()
        armoured["durability_lost"] = 0
        for row, slot in enumerate(armour_slots(old)):
            if slot in slots:
                armoured["durability_lost"][:, slots.row(slot)] = before[:, row]


ARMOUR_FEATURE = Feature(
    "armour",
    systems=systems_of("armour"),
    sections=[BODY_ZONES, ARMOUR],
    files=[builtin_file("damage_types.toml"), builtin_file("armour/armour.toml")],
    tables=lambda context: [compile_armour(context.content)],
    components=_components,
    upgraded=_upgraded,
    events={"absorbed": Report(Absorbed, equipment=equipment_names, zone=lambda content: content[BODY_ZONES].names)},
)
