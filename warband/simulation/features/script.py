"""The script feature: a scenario's goals, cues, arrivals and measures. `Scenario` turns it on as needed."""

import numpy as np
from numpy.typing import NDArray

from warband.components.goal import Goal
from warband.components.script import Crossed, ExitChoice, Finished, Measured, ScriptState
from warband.content import Content, Names
from warband.content.script.compiler import compile_script
from warband.content.script.schema import SCRIPT, ScriptGroup, measure_names
from warband.content.script.table import ArrivalPrefabs
from warband.errors import SaveError
from warband.simulation.character_prefabs import character_components, pack_characters
from warband.simulation.context import Context
from warband.simulation.feature import Feature, Report
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of


def scripted_members(context: Context, group: str) -> NDArray[np.int64] | None:
    """Who is in a group now, arrivals included, in order of id. None if there is no script."""
    if SCRIPT not in context.content:
        return None
    row = Names("group", context.content[SCRIPT].groups).row(group)
    tables = [ids[states["group"] == row] for ids, states in context.world.query(ScriptState)]
    return np.sort(np.concatenate([np.empty(0, np.int64), *tables]))


def _arrival_components(context: Context, name: str, group: ScriptGroup) -> list[object]:
    components = character_components(context, group.kind, group.brain, group.team, name)
    goal = [] if any(isinstance(each, Goal) for each in components) else [Goal()]
    return [*components, *goal, ScriptState()]


def _build_prefabs(context: Context) -> None:
    script = context.content[SCRIPT]
    groups = zip(script.groups, script.traits, strict=False)  # a save from before arrivals has no traits
    arrivals = (_arrival_components(context, name, each) if each.rate else () for name, each in groups)
    context.set_table(ArrivalPrefabs(pack_characters(context, arrivals)))


def _upgraded(context: Context, old: Content) -> None:
    if context.content[SCRIPT] != old[SCRIPT]:
        raise SaveError("The new content changes the scenario's script, which is under way. Leave [script] out.")


SCRIPT_FEATURE = Feature(
    "script",
    systems=systems_of("script"),
    sections=[SCRIPT],
    tables=lambda context: compile_script(
        context.content, context.tick_rate, context.seed, context.level._floor_finder, context.level.platforms
    ),
    started=_build_prefabs,
    reloaded=_build_prefabs,
    upgraded=_upgraded,
    events={
        "finished": Report(Finished, group=lambda content: content[SCRIPT].groups),
        "crossed": Report(Crossed, measure=lambda content: measure_names(content[SCRIPT].measures)),
    },
    sharing=Sharing(
        server_only=[system for stage in systems_of("script").values() for system in stage],
        hidden=[ScriptState, ExitChoice, Measured],
    ),
)
