"""The bundle that the dash and the double jump share."""

from warband.components.abilities import Loadout
from warband.components.body import Transform
from warband.components.effects import Cue
from warband.content.mobility.table import MobilityTable
from warband.content.rule_table.table import RuleTable
from warband.ecs import Lookup, Writer, bundle


@bundle
class MobilityAccess:
    rules: RuleTable
    table: MobilityTable
    loadouts: Lookup[Loadout]
    transforms: Lookup[Transform]
    cues: Writer[Cue]
