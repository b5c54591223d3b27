"""Melee: strikes, counters and flow."""

from warband.components.melee import Countered, CounterWindow, Fighter, FlowChanged, Struck, Whiffed
from warband.content.abilities import CHARACTER
from warband.content.files import builtin_file
from warband.content.melee import MELEE, WEAPON, compile_melee
from warband.simulation.feature import Feature, Report
from warband.simulation.features.abilities import ability_names, equipment_names
from warband.simulation.sharing import Sharing
from warband.systems.abilities.melee.targeting import pick_targets
from warband.systems.order import systems_of

MELEE_FEATURE = Feature(
    "melee",
    systems=systems_of("melee"),
    sections=[MELEE, WEAPON],
    files=[builtin_file("melee")],
    tables=lambda context: [compile_melee(context.content)],
    components=lambda _, spawn: [Fighter()] if spawn.kind.part(CHARACTER) else [],
    events={
        "strike": Report(Struck, ability=ability_names, weapon=equipment_names),
        "whiff": Whiffed,
        "counter_window": CounterWindow,
        "countered": Countered,
        "flow": FlowChanged,
    },
    prepare=[pick_targets.prepare],
    sharing=Sharing(belongings={Fighter: "swing"}, predicted=[Struck], private=[CounterWindow, FlowChanged]),
)
