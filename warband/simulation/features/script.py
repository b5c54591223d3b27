"""The script feature: a scenario's goals and cues. `Scenario` turns it on for a file that has any."""

from warband.components.script import Finished, ScriptState
from warband.content import Content
from warband.content.script.schema import SCRIPT
from warband.content.script.table import compile_script
from warband.errors import SaveError
from warband.simulation.context import Context
from warband.simulation.feature import Feature, Report
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of


def _upgraded(context: Context, old: Content) -> None:
    if context.content[SCRIPT] != old[SCRIPT]:
        raise SaveError("The new content changes the scenario's script, which is under way. Leave [script] out.")


SCRIPT_FEATURE = Feature(
    "script",
    systems=systems_of("script"),
    sections=[SCRIPT],
    tables=lambda context: compile_script(context.content, context.tick_rate, context.level._floor_finder),
    upgraded=_upgraded,
    events={"finished": Report(Finished, group=lambda content: content[SCRIPT].groups)},
    sharing=Sharing(server_only=systems_of("script")["input"], hidden=[ScriptState]),
)
