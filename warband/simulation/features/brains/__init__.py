"""The brains feature: state machines that write characters' input."""

import numpy as np
from numpy.typing import NDArray

from warband.components.awareness import Awareness
from warband.components.brains import Barrier, Brain, BrainState, NextThink
from warband.components.goal import Goal
from warband.components.ticks import TICK_MASK
from warband.content import Content
from warband.content.brains.schema import BRAINS
from warband.content.brains.table import BrainTable, compile_brains, think_interval_ticks
from warband.content.loading.files import builtin_file
from warband.content.tables import NO_INDEX
from warband.errors import InvariantError, UsageError
from warband.simulation.context import Context, Spawn
from warband.simulation.feature import Feature
from warband.simulation.renumbering import Renumbering
from warband.simulation.sharing import Sharing
from warband.systems.order import systems_of


def brain_components(context: Context, name: str) -> list[object]:
    """What a character needs to run this brain, besides a `Goal`."""
    row = context.content[BRAINS].row(name)
    start = context.world.resource(BrainTable).brains[row].start
    senses = [Awareness()] if context.content[BRAINS][name].needs_perception else []
    if senses and "perception" not in context.features:
        raise UsageError(f"The brain {name!r} needs the 'perception' feature, which is off. Add it to `features`.")
    barrier = [Barrier()] if context.content[BRAINS][name].needs_barrier else []
    return [Brain(row)] if start == NO_INDEX else [Brain(row), BrainState(state=start), NextThink(), *senses, *barrier]


def starts_disobeying(context: Context, name: str) -> bool:
    table = context.world.resource(BrainTable)
    start = table.brains[context.content[BRAINS].row(name)].start
    return start != NO_INDEX and not table.states[start].obeys


def stagger_thinks(context: Context, name: str, ids: NDArray[np.int64]) -> None:
    """Spreads the thinks of these new brains over the ticks, by id."""
    brain = context.content[BRAINS][name]
    if brain.states:
        every = think_interval_ticks(brain, context.tick_rate)
        context.world.write(ids, NextThink, due=(context.world.tick + ids % every) & TICK_MASK)


def _components(context: Context, spawn: Spawn) -> list[object]:
    if spawn.brain is None:
        return []
    return [*brain_components(context, spawn.brain), Goal(ignores_orders=starts_disobeying(context, spawn.brain))]


def _spawned(context: Context, spawn: Spawn, ids: NDArray[np.int64]) -> None:
    if spawn.brain is not None:
        stagger_thinks(context, spawn.brain, ids)


def _qualified_state_names(content: Content) -> list[str]:
    return [f"{name}.{state}" for name, brain in content[BRAINS].items() for state in brain.states]


def _upgraded(context: Context, old: Content) -> None:
    """Renumbers states. A character whose brain has gained its first states starts in one."""
    world = context.world
    brains = context.content[BRAINS]
    states = Renumbering(_qualified_state_names(old), _qualified_state_names(context.content), "state of a brain")
    states.remap_fields(world, (BrainState, "state"))
    stateless = np.concatenate([np.empty(0, np.int64), *(ids for ids, _ in world.query(Brain, without=[BrainState]))])
    rows = world.read(stateless, Brain)["row"]
    for name in (brains.names[row] for row in np.unique(rows)):
        if brains[name].states:
            ids = stateless[rows == brains.row(name)]
            world.add(ids, *brain_components(context, name))
            stagger_thinks(context, name, ids)
    _add_missing_barriers(context)


def _add_missing_barriers(context: Context) -> None:
    """Gives a `Barrier` to those whose brain has gained a `barred` rule."""
    rows = [row for row, brain in enumerate(context.content[BRAINS].values()) if brain.needs_barrier]
    tables = context.world.query(Brain, having=[BrainState], without=[Barrier]) if rows else ()
    for lacking in [ids[np.isin(brains["row"], rows)] for ids, brains in tables]:
        context.world.add(lacking, Barrier())


def _validate(context: Context) -> None:
    ends = np.cumsum([len(brain.states) for brain in context.content[BRAINS].values()])
    for ids, brain, state in context.world.query(Brain, BrainState):
        mismatched = np.searchsorted(ends, state["state"], side="right") != brain["row"]
        if mismatched.any():
            raise InvariantError(f"Entity {ids[mismatched][0]} is in a state of some other brain. Use `set_brain`.")


BRAINS_FEATURE = Feature(
    "brains",
    systems=systems_of("brains"),
    sections=[BRAINS],
    files=[builtin_file("brains/brains.toml")],
    tables=lambda context: [compile_brains(context.content, context.tick_rate, context.seed)],
    components=_components,
    spawned=_spawned,
    reloaded=_add_missing_barriers,
    upgraded=_upgraded,
    validate=_validate,
    sharing=Sharing(server_only=systems_of("brains")["input"], hidden=[Barrier, Brain, BrainState, NextThink]),
)
