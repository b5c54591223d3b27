"""The melee feature: strikes, counters and flow."""

from warband.components.melee import Countered, CounterWindow, Fighter, FlowChanged, StrikeStarted, Swing, Whiffed
from warband.content import Content
from warband.content.abilities.schema import CHARACTER, EQUIPMENT
from warband.content.loading.files import builtin_file
from warband.content.melee.schema import MELEE, WEAPON
from warband.content.melee.table import compile_melee
from warband.simulation.context import Context
from warband.simulation.feature import Feature, Report
from warband.simulation.features.abilities import ability_names, equipment_names
from warband.simulation.renumbering import Renumbering
from warband.simulation.sharing import Sharing
from warband.systems.melee.targeting import pick_targets
from warband.systems.order import systems_of


def _slash_names(content: Content) -> list[str]:
    """A name for each row of `MeleeTable.slashes`."""
    weapons = {name: weapon for name, each in content[EQUIPMENT].items() if (weapon := each.part(WEAPON))}
    return [
        f"{name}: {'finisher' if is_finisher else 'slash'} {number}"
        for name, weapon in weapons.items()
        for is_finisher in (False, True)
        for number in range(sum(slash.finisher == is_finisher for slash in weapon.slashes))
    ]


def _upgraded(context: Context, old: Content) -> None:
    Renumbering(_slash_names(old), _slash_names(context.content), "slash").remap_fields(context.world, (Swing, "slash"))


MELEE_FEATURE = Feature(
    "melee",
    systems=systems_of("melee"),
    sections=[MELEE, WEAPON],
    files=[builtin_file("melee/melee.toml")],
    tables=lambda context: [compile_melee(context.content)],
    components=lambda _, spawn: [Fighter()] if spawn.kind.part(CHARACTER) else [],
    upgraded=_upgraded,
    events={
        "strike": Report(StrikeStarted, ability=ability_names, weapon=equipment_names),
        "whiff": Whiffed,
        "counter_window": CounterWindow,
        "countered": Countered,
        "flow": FlowChanged,
    },
    prepare=[pick_targets.prepare],
    sharing=Sharing(belongings={Fighter: "swing"}, predicted=[StrikeStarted], private=[CounterWindow, FlowChanged]),
)
