"""The script of a scenario. `Scenario` turns it on for a file that has goals or cues."""

from warband.components.script import Finished, Role
from warband.content.script import SCRIPT
from warband.content.script_table import compile_script
from warband.simulation.feature import Feature, Report
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of

SCRIPT_FEATURE = Feature(
    "script",
    systems=systems_of("script"),
    sections=[SCRIPT],
    tables=lambda context: [compile_script(context.content, context.tick_rate)],
    events={"finished": Report(Finished, group=lambda content: content[SCRIPT].groups)},
    sharing=Sharing(server_only=systems_of("script")["input"], hidden=[Role]),
)
