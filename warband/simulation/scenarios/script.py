"""A scenario's goals, cues and stop rules: their validation, their content, and their use in a simulation."""

from collections.abc import Iterable, Iterator

import numpy as np

from warband.components.body import Body
from warband.components.brains import Barrier
from warband.components.obstacles import Breakable, ObstacleDestroyed
from warband.components.script import (
    Arrivals,
    ExitChoice,
    LastFinish,
    LastLevelChange,
    Measured,
    ScriptProgress,
    ScriptState,
)
from warband.content import KINDS, Content, action_names
from warband.content.core.schema import is_mount
from warband.content.documents import KeyPath
from warband.content.effects.schema import EFFECTS
from warband.content.movement import movement_settings_of
from warband.content.script.schema import SCRIPT, GoalList, GroupTraits, ScriptCue
from warband.content.script.table import ScriptTable
from warband.ecs import code_of
from warband.errors import did_you_mean
from warband.kernel import libm
from warband.simulation.characters import Crowd
from warband.simulation.scenarios.obstacles import obstacle_tops
from warband.simulation.scenarios.schema import AgentGroup, ScenarioFile
from warband.simulation.simulation import Simulation
from warband.spatial.formations import MIN_SPACING

_UNFINISHED = [code_of(each) for each in (ScriptProgress.STARTING, ScriptProgress.GOING, ScriptProgress.WAITING)]


def build_script_content(settings: ScenarioFile) -> dict[str, object]:
    """The `[script]` table of content. A group's own goals are a cue at the start."""
    groups = zip(settings.group_names(), settings.groups, strict=True)
    cues = [ScriptCue(group=name, goals=group.goals, then=group.then) for name, group in groups if group.goals]
    stretch = settings.level.stretch_for(settings.agents)
    goals = [goal for cue in (*cues, *settings.script) for goal in cue.goals]
    places = {place for goal in goals for place in goal.nearest or goal.quickest or () if len(place) == 2}
    return {
        "groups": settings.group_names(),
        "stretch": stretch,
        "obstacle_tops": obstacle_tops(settings.level.obstacles, sorted(places), stretch),
        "cues": [cue.model_dump(mode="json", exclude_defaults=True) for cue in (*cues, *settings.script)],
        "traits": list(map(_traits_of, settings.groups, settings.group_sizes())),
        "measures": [measure.model_dump(mode="json", exclude_defaults=True) for measure in settings.measures],
    }


def _traits_of(group: AgentGroup, count: int) -> dict[str, object]:
    traits = group.model_dump(mode="json", include=set(GroupTraits.model_fields), exclude_none=True)
    return traits | {"count": count, "has_own_places": group.at is not None}


def assign_group(sim: Simulation, crowd: Crowd, group: int, first_number: int) -> None:
    """Marks these characters as a group of the script."""
    ids = crowd.id
    world = sim.world
    table = world.resource(ScriptTable)
    world.add(
        ids, ScriptState(group), *[ExitChoice()] * bool(len(table.exits)), *[Measured()] * bool(len(table.measures))
    )
    if len(table.measures):
        world.write(ids, Measured, position=crowd.position)
    world.write(ids, ScriptState, number=first_number + np.arange(len(ids)))
    crowd._prepare_for_goals(ids)


def check_script(settings: ScenarioFile, content: Content, events: Iterable[str]) -> Iterator[tuple[KeyPath, str]]:
    """Reports the names in the script and the stop rules that are not defined, and goals that cannot work."""
    for row, (name, group) in enumerate(zip(settings.group_names(), settings.groups, strict=True)):
        for key, message in (
            *_check_goals(group, name, settings, content),
            *_check_traits(group, name, settings, content),
        ):
            yield ("groups", row, *key), message
    for row, cue in enumerate(settings.script):
        for key, message in _check_cue(cue, settings, content):
            yield ("script", row, *key), message
    for name in settings.stop.events:
        if name not in events:
            yield ("stop", "events", name), f"there is no such event. {did_you_mean(name, events)}"
    if settings.stop.finished and not settings.has_goals:
        yield ("stop", "finished"), "nobody has `goals` to finish. Give a group some."


def _check_traits(
    group: AgentGroup, name: str, settings: ScenarioFile, content: Content
) -> Iterator[tuple[KeyPath, str]]:
    kind = content[KINDS][group.kind]
    if group.rate and is_mount(kind):
        yield ("rate",), "is for characters, and this `kind` is a mount. Leave it out."
    if (group.delay or group.pace) and not group.goals:
        is_cued = any(cue.goals and cue.group in (None, name) for cue in settings.script)
        if not is_cued:
            yield (
                ("delay" if group.delay else "pace",),
                "is for the way to a goal, and the group has none. Give it `goals`.",
            )
    if group.pace and group.pace.lognormal:
        median = libm.exp(group.pace.lognormal[0])
        if median > movement_settings_of(kind).walk_speed:
            yield ("pace",), f"has a median of {median:.3g} m/s, above its top speed. {group.pace.lognormal_advice()}"


def _check_goals(
    owner: GoalList, group: str | None, settings: ScenarioFile, content: Content
) -> Iterator[tuple[KeyPath, str]]:
    """`group` is the one that they are for, or None for all."""
    for row, goal in enumerate(owner.goals):
        if goal.chase is not None and goal.chase not in (names := settings.group_names()):
            yield ("goals", row, "chase"), f"no group has this `name`. {did_you_mean(goal.chase, names)}"
        elif goal.chase is not None and group in (None, goal.chase):
            yield ("goals", row, "chase"), "a group cannot chase itself. Give this goal to another `group`."
        if goal.spacing is not None:
            groups = zip(settings.group_names(), settings.groups, strict=True)
            radii = [content[KINDS][each.kind].radius for name, each in groups if group in (None, name)]
            if goal.spacing < (width := MIN_SPACING * max(radii, default=0)):
                yield ("goals", row, "spacing"), f"the widest body is {width:g} m across. Give at least that."


def _check_cue(cue: ScriptCue, settings: ScenarioFile, content: Content) -> Iterator[tuple[KeyPath, str]]:
    yield from _check_goals(cue, cue.group, settings, content)
    if cue.group is not None and cue.group not in settings.group_names():
        yield ("group",), f"no group has this `name`. {did_you_mean(cue.group, settings.group_names())}"
    for key in ("open", "close"):
        for index, name in enumerate(getattr(cue, key)):
            if name not in (names := [each.name for each in settings.level.obstacles if each.name]):
                yield (key, index), f"no obstacle of the level has this `name`. {did_you_mean(name, names)}"
    first, _, last = cue.tick_schedule(settings.tick_rate)
    if last < first:
        yield ("until",), "is before the cue's own time."
    actions = action_names(content)
    for key in ("press", "hold", "release"):
        for index, action in enumerate(getattr(cue, key)):
            if action not in actions:
                yield (key, index), f"there is no such action. {did_you_mean(action, actions)}"
    if cue.effect is None:
        return
    effect = content[EFFECTS][cue.effect]
    if len(effect.inputs()) > len(wanted := effect.caller_inputs()):
        yield ("effect",), "is scaled from an attribute, and a script has no source for it. Use another effect."
    elif sorted(cue.magnitudes) != wanted:
        yield ("effect",), f"takes the `magnitudes` {wanted}, and has {sorted(cue.magnitudes)}."
    else:
        for what, formula in (("damage", effect.damage), ("duration", effect.duration)):
            if formula and formula.caller and formula.constant + formula.scale * cue.magnitudes[formula.caller] < 0:
                yield ("magnitudes", formula.caller), f"makes the {what} negative. Let it be 0 or more."


def find_stop_reason(settings: ScenarioFile, sim: Simulation) -> str | None:
    """The first of the stop rules that holds. `stop_check.py` has the same rules in compiled form."""
    stop = settings.stop
    for name, count in stop.events.items():
        if sim.world.event_count(sim._reports[name].event) >= count:
            return f"events.{name}"
    if stop.teams_left is not None and _teams_left(sim) <= stop.teams_left and not yet_to_arrive(sim):
        return "teams_left"
    if stop.finished and _have_finished(settings, sim):
        return "finished"
    return "ticks" if sim.tick >= settings.ticks else None


def yet_to_arrive(sim: Simulation) -> int:
    """How many agents of the groups that have a rate are still to come."""
    if SCRIPT not in sim.content or not (total := sum(each.count for each in sim.content[SCRIPT].traits if each.rate)):
        return 0
    return total - sum(progress.came for progress in sim.world.resource(Arrivals).groups)


def evacuation_seconds(settings: ScenarioFile, sim: Simulation) -> float | None:
    """When the last agent reached its last goal. None if any that is alive has yet to, or has no way there."""
    if not settings.is_scripted or not _have_finished(settings, sim) or count_unreachable(settings, sim):
        return None
    tick = sim.world.resource(LastFinish).tick
    return tick / sim.tick_rate if tick >= 0 else None


def count_unreachable(settings: ScenarioFile, sim: Simulation) -> int:
    """How many living agents have no way to the goal that the file gave them."""
    tables = sim.world.query(ScriptState, Body) if settings.is_scripted else ()
    code = code_of(ScriptProgress.UNREACHABLE)
    return sum(int(((states["progress"] == code) & bodies["alive"]).sum()) for _, states, bodies in tables)


def _teams_left(sim: Simulation) -> int:
    """How many teams have a living agent of the scenario's own. Mounts do not count."""
    tables = [bodies["team"][bodies["alive"]] for _, bodies in sim.world.query(Body, having=[ScriptState])]
    return int(np.count_nonzero(np.bincount(np.concatenate([np.empty(0, np.int32), *tables]).clip(0))))


def _have_finished(settings: ScenarioFile, sim: Simulation) -> bool:
    if yet_to_arrive(sim):
        return False
    world = sim.world
    may_open = sim.tick <= last_switch_tick(settings)
    # One that has just been broken counts, as the level changes only on the next tick.
    may_break = any(True for _ in world.query(Breakable)) or len(world.events(ObstacleDestroyed)) > 0
    for _, states, bodies, barriers in world.query(ScriptState, Body, Barrier | None):
        is_unfinished = np.isin(states["progress"], _UNFINISHED)
        will_retry = states["started_tick"] < world.resource(LastLevelChange).tick
        will_retry |= may_open or (may_break and barriers is not None)
        is_unfinished |= will_retry & (states["progress"] == code_of(ScriptProgress.UNREACHABLE))
        if (is_unfinished & (bodies["alive"] | (settings.respawn_after is not None))).any():
            return False
    return sim.tick > last_goal_tick(settings)


def last_switch_tick(settings: ScenarioFile) -> float:
    """The last on which the script opens or closes an obstacle."""
    return _last_tick(settings, (cue for cue in settings.script if cue.open or cue.close))


def last_goal_tick(settings: ScenarioFile) -> float:
    """The last on which the script gives anyone goals."""
    return max(_last_tick(settings, (cue for cue in settings.script if cue.goals)), 0)


def _last_tick(settings: ScenarioFile, cues: Iterable[ScriptCue]) -> float:
    return max((cue.tick_schedule(settings.tick_rate)[2] for cue in cues), default=-1)
