"""Character members for setting a brain, and reading its state and target."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.awareness import Awareness
from warband.components.body import Body
from warband.components.brains import Barrier, Brain, BrainState, NextThink
from warband.components.goal import DeferredGoal, Goal, GoalStatus
from warband.components.intent import Intent
from warband.content.brains.schema import BRAINS
from warband.content.brains.table import BrainTable, state_names
from warband.ecs import code_of
from warband.errors import UsageError
from warband.simulation.features.brains import brain_components, stagger_thinks, starts_disobeying
from warband.simulation.features.effects.members import EffectMembers
from warband.simulation.members.base import Members, batch_property, entity_property
from warband.simulation.members.results import codes_to_names


class BrainMembers(EffectMembers):
    __slots__ = ()

    @batch_property(str)
    def brain(self) -> NDArray[np.str_]:
        """The name of its brain, or ""."""
        content = self._context.content
        return codes_to_names(content[BRAINS].names if BRAINS in content else (), self._brain_field(Brain, "row", -1))

    @batch_property(str)
    def brain_state(self) -> NDArray[np.str_]:
        """The name of the state that its brain is in, or ""."""
        content = self._context.content
        names = state_names(content) if BRAINS in content else ()
        return codes_to_names(names, self._brain_field(BrainState, "state", -1))

    @entity_property
    def brain_target(self) -> NDArray[np.int64]:
        """Whom its brain is fighting, following or fleeing."""
        targets = self._brain_field(BrainState, "target", 0)
        return np.where(self._context.world.has(targets, Body), targets, 0)

    def set_brain(self, brain: str | None, *, target: Members | ArrayLike | None = None) -> None:
        """Start a brain in its start state, with an optional target. None removes it. A `go_to` continues."""
        self._require_feature("brains", "set_brain")
        context = self._context
        ids = np.unique(self._existing_ids())
        components = [] if brain is None else brain_components(context, brain)
        if target is not None and not any(isinstance(each, BrainState) for each in components):
            raise UsageError(f"The brain {brain!r} has no states, so it keeps no target. Leave out `target`.")
        targets = None if target is None else self._character_ids(target, "target")
        if brain is not None:
            self._require_controllable("set_brain")
            self._prepare_for_goals(ids)
        self._remove_brains(ids[context.world.has(ids, Brain)])
        if brain is not None:
            context.world.add(ids, *components)
            context.world.write(ids, Goal, ignores_orders=starts_disobeying(context, brain))
            stagger_thinks(context, brain, ids)
        if targets is not None:
            self._write(BrainState, target=targets)

    def _remove_brains(self, ids: NDArray[np.int64]) -> None:
        """Removes their brains, with the actions that those held and the goals that they chose."""
        world = self._context.world
        stateful = ids[world.has(ids, BrainState)]
        holds = np.asarray(world.resource(BrainTable).states)["hold"][world.read(stateful, BrainState)["state"]]
        world.write(stateful, Intent, held=world.read(stateful, Intent)["held"] & ~holds)
        goals = world.read(ids, Goal)
        idle = ids[~(goals["chasing"] | (goals["announced"] & (goals["status"] == code_of(GoalStatus.GOING))))]
        world.add(idle, Goal())
        world.write(idle, Intent, forward=0, right=0)
        deferring = ids[world.has(ids, DeferredGoal)]
        deferred = world.read(deferring, DeferredGoal)
        fields = {name: deferred[name] for name in deferred.dtype.names or ()}
        world.write(deferring, Goal, status=GoalStatus.GOING, announced=~deferred["chasing"], **fields)
        world.write(ids, Goal, ignores_orders=False)
        world.remove(ids, Brain, BrainState, NextThink, DeferredGoal, Awareness, Barrier)

    def _brain_field(self, component: type[object], name: str, missing: int) -> NDArray[np.int64]:
        world = self._context.world
        values = np.full(len(self._ids), missing, np.int64)
        has = world.has(self._existing_ids(), component)
        values[has] = world.read(self._ids[has], component)[name]
        return values
