"""What all powers share: access to the caster, and the button combinations that start them."""

from warband.components.abilities import Activate, Pressed
from warband.components.body import Body, Master, Transform
from warband.components.intent import Intent
from warband.components.neighbours import Neighbours
from warband.components.tags import TagLookup
from warband.components.terrain import Terrain
from warband.content.powers.table import PowerTable
from warband.content.rule_table.table import RuleTable
from warband.ecs import Lookup, Time, Writer, bundle, system


@bundle
class CasterAccess:
    table: PowerTable
    neighbours: Neighbours
    terrain: Terrain
    transforms: Lookup[Transform]
    bodies: Lookup[Body]
    intents: Lookup[Intent]
    masters: Lookup[Master]
    tags: TagLookup
    time: Time


@system
def activate_combos(press: Pressed, casters: CasterAccess, rules: RuleTable, requests: Writer[Activate]) -> None:
    """Activate the ability of a button combination. A character that fails its `requires` gets no refusal."""
    for combo in casters.table.combos:
        if combo.last == press.action and press.who in casters.tags:
            intent = casters.intents[press.who]
            tags = casters.tags[press.who]
            is_down = (intent.pressed | intent.held) & combo.down == combo.down
            if is_down and rules.abilities[combo.ability].requires.passes(tags):
                requests.send(Activate(press.who, combo.ability))
