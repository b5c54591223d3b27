"""Character members for reading tags and attributes, and applying effects."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from warband.components.attributes import Attributes, SetAttribute
from warband.components.body import Body
from warband.components.effects import MISSING_INPUT, ApplyEffect, EffectList, Inputs, RemoveEffect
from warband.content import KINDS
from warband.content.attributes import ATTRIBUTES
from warband.content.effects.schema import EFFECTS, EffectSettings
from warband.content.tags import as_tag_name, tag_index
from warband.ecs import Schedule, dtype_of, internals
from warband.errors import EntityError, UsageError, did_you_mean
from warband.simulation import batch_arguments
from warband.simulation.command_order import ALL_COMMANDS
from warband.simulation.features.effects.batch_reads import attribute_range, read_tag
from warband.simulation.members.base import Members, batch_method, batch_property
from warband.systems.effects.application import set_attributes

_ALIVE = internals.field_range(Body, "alive")
_IMMEDIATE_SCHEDULE = Schedule(set_attributes)


class EffectMembers(Members):
    __slots__ = ()

    @batch_property(bool)
    def alive(self) -> NDArray[np.bool_]:
        """False from its death until it respawns, and once it is despawned."""
        alive = self._context.world.has(self._ids, Body)
        alive[alive] = internals.read_fields(self._context.world, self._ids[alive], _ALIVE)
        return alive

    @batch_method(float)
    def attribute(self, name: str, *, base: bool = False) -> NDArray[np.float32]:
        """The current value of an attribute, or its base."""
        row = self._context.content[ATTRIBUTES].row(name)
        try:
            return self._read_fields(attribute_range(row, "base" if base else "current"))
        except EntityError:
            self._require_character("attribute", Attributes)
            raise

    def set_attribute(self, name: str, value: ArrayLike) -> None:
        """Set an attribute's base at once, within its bounds. No health kills, and the dead get none back."""
        row = self._context.content[ATTRIBUTES].row(name)
        values = self._numbers(value, "value")
        self._require_character("set_attribute")
        self._flush_pending(*ALL_COMMANDS)
        self._send(SetAttribute, attribute=row, value=values)
        with internals.holding_events(self._context.world):
            _IMMEDIATE_SCHEDULE.flush(self._context.world)

    @batch_method(bool)
    def has_tag(self, name: str, *, exact: bool = False) -> NDArray[np.bool_]:
        """Whether it holds this tag or, unless `exact`, one below it. Nobody holds a tag that the content lacks."""
        matches: NDArray[np.bool_] = self._match_tags([name], exact)[0]
        return matches

    @batch_method(bool)
    def has_tags(
        self, *, all: Iterable[str] = (), any: Iterable[str] = (), none: Iterable[str] = (), exact: bool = False
    ) -> NDArray[np.bool_]:
        """Whether it has each of `all`, one of `any` if that is given, and none of `none`."""
        each, some, banned = (self._match_tags(names, exact) for names in (all, any, none))
        return np.asarray(each.all(axis=0) & (some.any(axis=0) | (len(some) == 0)) & ~banned.any(axis=0))

    def apply_effect(self, name: str, /, source: Members | ArrayLike | None = None, **magnitudes: ArrayLike) -> None:
        """Apply an effect on the next tick. The keywords are its set-by-caller magnitudes."""
        effects = self._context.content[EFFECTS]
        row = effects.row(name)
        sources = self._entity_ids(source, "source")
        if not sources.all() and any(origin == "source" for origin, _ in effects[name].inputs()):
            raise UsageError(f"The effect {name!r} is scaled from an attribute of its source. Give `source`.")
        inputs = self._effect_inputs(name, effects[name], magnitudes)
        self._require_character("apply_effect")
        self._send(ApplyEffect, effect=row, source=sources, inputs=inputs)

    def remove_effect(self, name: str, /, source: Members | ArrayLike | None = None) -> None:
        """End an effect on the next tick: every stack of it, or only those from this source."""
        row = self._context.content[EFFECTS].row(name)
        sources = self._entity_ids(source, "source")
        self._require_character("remove_effect")
        self._send(RemoveEffect, effect=row, source=sources)

    def _require_character(self, member: str, component: type = EffectList) -> None:
        lacking = ~np.asarray(self._context.world.has(self._existing_ids(), component))
        if lacking.any():
            kind = self._context.content[KINDS].names[self._read(Body)["kind"][lacking][0]]
            raise UsageError(
                f"`{member}` is not for entity {self._ids[lacking][0]}: a {kind!r} has no tags or attributes. "
                f"Give the kind a [kinds.{kind}.character] table."
            )

    def _match_tags(self, names: Iterable[str], exact: bool) -> NDArray[np.bool_]:
        """A row for each tag, and a column for each character."""
        if isinstance(names, str) or not isinstance(names, Iterable):
            names = [names]
        names = [as_tag_name(name) for name in names]
        index = tag_index(self._context.content)
        ids = self._existing_ids()
        matches = np.zeros((len(names), len(ids)), dtype=bool)
        for row, name in enumerate(names):
            if name in index.names:
                matches[row] = read_tag(self._context.world, ids, index.code(name, exact))
        return matches

    def _entity_ids(self, given: Members | ArrayLike | None, name: str) -> NDArray[np.int64]:
        """One entity for all, or one for each; 0 for None."""
        if isinstance(given, Members) and given._context is not self._context:
            raise UsageError(f"`{name}` belongs to another simulation. Give a character of this one.")
        if isinstance(given, Members):
            ids = given._ids
        else:
            ids = batch_arguments.as_entity_ids(np.atleast_1d(0 if given is None else given))
        if len(ids) not in (1, len(self._ids)):
            raise UsageError(f"`{name}` has {len(ids)} characters. Give one, or one for each of the {len(self._ids)}.")
        return np.broadcast_to(ids, self._ids.shape)

    def _character_ids(self, given: Members | ArrayLike, name: str) -> NDArray[np.int64]:
        """The same, where each must be a character."""
        ids = self._entity_ids(given, name)
        if not (known := self._context.world.has(ids, Body)).all():
            raise EntityError(f"`{name}` has {ids[~known][0]}, which is not a character, or has been despawned.")
        return ids

    def _effect_inputs(self, name: str, effect: EffectSettings, magnitudes: dict[str, ArrayLike]) -> NDArray[np.void]:
        wanted = effect.caller_inputs()
        if unknown := [keyword for keyword in magnitudes if keyword not in wanted]:
            raise UsageError(f"The effect {name!r} takes no {unknown[0]!r}. {did_you_mean(unknown[0], wanted)}")
        if missing := [keyword for keyword in wanted if keyword not in magnitudes]:
            raise UsageError(f"The effect {name!r} needs a magnitude from its caller. Give `{missing[0]}=`.")
        values = {keyword: self._numbers(magnitudes[keyword], keyword) for keyword in wanted}
        for what, formula in (("damage", effect.damage), ("duration", effect.duration)):
            if formula and formula.caller and (formula.constant + formula.scale * values[formula.caller] < 0).any():
                raise UsageError(f"`{formula.caller}` makes the {what} of {name!r} negative. Let it be 0 or more.")
        inputs = np.full(len(self._ids), MISSING_INPUT, dtype_of(Inputs))
        for field, column in zip(inputs.dtype.names or (), values.values(), strict=False):
            inputs[field] = column
        return inputs
