"""A debug report of a character's tags, attributes, effects and abilities, with the source of each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from warband.components.abilities import AbilityRefusal, Loadout
from warband.components.attributes import Attributes, MoreAttributes, view_attributes
from warband.components.body import Body
from warband.components.effects import NEVER, ActiveEffect, EffectList, EffectPool, Inputs
from warband.components.movement import Movement
from warband.components.tags import PermanentTags, Tag, TagSet
from warband.content.abilities.schema import ABILITIES
from warband.content.attributes import ATTRIBUTES
from warband.content.perks import all_perks
from warband.content.rule_table.compiler import all_ability_sets, all_effects
from warband.content.rule_table.table import RuleTable
from warband.content.tables import IndexRange
from warband.content.tags import BUILT_IN_TAGS, tag_index
from warband.ecs import local
from warband.errors import UsageError
from warband.simulation.characters import Character
from warband.simulation.features.effects.batch_reads import read_tags
from warband.systems.abilities.activation import allows_mode, find_refusal


def explain(character: Character) -> None:
    """Print what a character holds and has running, and why each ability would be refused now."""
    if not isinstance(character, Character):
        raise UsageError(f"`explain` takes one character, not {character!r:.60}. Give one, such as `crowd[0]`.")
    character._require_character("explain")
    print(*explanation_lines(character), sep="\n")


def explanation_lines(character: Character) -> list[str]:
    return list(_Explanation(character).lines())


@dataclass
class _GrantSource:
    """An ability set or an active effect that gives tags and modifiers."""

    label: str
    grants: tuple[str, ...]
    modifiers: IndexRange
    inputs: Inputs
    stacks: int = 1


class _Explanation:
    """The report on one character."""

    def __init__(self, character: Character) -> None:
        context = character._context
        self.character = character
        world = context.world
        who = character.id
        self.content = context.content
        self.now = world.tick / context.tick_rate
        self.rules = world.resource(RuleTable)
        self.pool = world.resource(EffectPool)
        self.body = world.get(who, Body)
        self.mode = world.get(who, Movement).mode
        self.loadout = world.get(who, Loadout)
        self.effect_list = world.get(who, EffectList)
        self.tags = local(TagSet(*read_tags(world, np.array([who]))[0].tolist()))
        more = world.get(who, MoreAttributes) if world.has(who, MoreAttributes) else local(MoreAttributes())
        self.attributes = view_attributes(world.get(who, Attributes), more)
        self.permanent_tags = world.get(who, PermanentTags).tags if world.has(who, PermanentTags) else None
        self.effects = list(all_effects(self.content))
        rows = (self.pool.rows[row] for row in self.pool.rows_of(self.effect_list))
        self.active_effects = [
            row for row in rows if not (row.suspended and self.rules.effects[row.effect].is_cooldown)
        ]
        self.sources = list(self._sources())

    def lines(self) -> Iterator[str]:
        yield f"{self.character.kind} {self.character.id}: {'alive' if self.body.alive else 'dead'}, {self.mode}"
        for heading, pairs in (
            ("Tags", list(self._tags())),
            ("Attributes", list(self._attributes())),
            ("Running", [(self._label(running), self._progress(running)) for running in self.active_effects]),
            ("Abilities", [(name, self._availability(row)) for row, name in enumerate(self.content[ABILITIES])]),
        ):
            width = max((len(name) for name, _ in pairs), default=0)
            yield heading if pairs else f"{heading}: none"
            yield from (f"  {name:{width}}  {text}" for name, text in pairs)

    def _label(self, running: ActiveEffect) -> str:
        role, name, _ = self.effects[running.effect]
        return f"{role} {name}"

    def _sources(self) -> Iterator[_GrantSource]:
        sets = list(all_ability_sets(self.content))
        index = tag_index(self.content)
        permanent = tuple(
            name
            for name in index.names
            if self.permanent_tags and self.permanent_tags.has(index.code(name, exact=True))
        )
        yield _GrantSource("its permanent tags", permanent, IndexRange(), Inputs())
        for item in self.loadout.worn():
            role, name, granted = sets[item]
            grants = granted.grants if self.body.alive else ()
            yield _GrantSource(f"{role} {name}", grants, self.rules.sets[item].modifiers, Inputs())
        for running in self.active_effects:
            rule = self.rules.effects[running.effect]
            grants = self.effects[running.effect][2].grants
            if not running.suspended:
                modifiers = IndexRange() if rule.is_periodic else rule.modifiers
                yield _GrantSource(self._label(running), grants, modifiers, running.inputs, running.stacks)

    def _tags(self) -> Iterator[tuple[str, str]]:
        held = [(source.label, tag_index(self.content).with_implied(source.grants)) for source in self.sources]
        for tag in sorted({tag for _, tags in held for tag in tags}):
            yield tag, "from " + ", ".join(label for label, tags in held if tag in tags)

    def _attributes(self) -> Iterator[tuple[str, str]]:
        for row, name in enumerate(self.content[ATTRIBUTES]):
            parts = [
                f"{modifier.operation} {modifier.amount.value(source.inputs):g}"
                f"{f' x{source.stacks}' if source.stacks > 1 else ''} from {source.label}"
                for source in self.sources
                for modifier in self.rules.modifiers_in(source.modifiers)
                if modifier.attribute == row
            ]
            parts += [
                f"{operation} {amount:g} from tag {perk.tag}"
                for perk in all_perks(self.content)
                for operation, attribute, amount in perk.modifiers(self.content)
                if attribute == name and self.character.has_tag(perk.tag, exact=True)
            ]
            breakdown = f" (base {self.attributes.base[row]:g}; {'; '.join(parts)})" if parts else ""
            yield name, f"{self.attributes.current[row]:g}{breakdown}"

    def _progress(self, running: ActiveEffect) -> str:
        parts = [f"{running.ends_at - self.now:.2f} s left" if running.ends_at < NEVER else "until it is ended"]
        if running.suspended:
            parts.append("suspended")
        elif running.fires_at < NEVER:
            parts.append(f"fires in {running.fires_at - self.now:.2f} s")
        if running.stacks > 1:
            parts.append(f"{running.stacks} stacks")
        if running.source not in (0, running.owner):
            parts.append(f"from entity {running.source}")
        return ", ".join(parts)

    def _availability(self, ability: int) -> str:
        state = (self.body.alive, self.mode, self.loadout, self.effect_list, self.tags, self.attributes)
        reason = find_refusal(self.rules, self.pool, ability, *state)
        if reason == AbilityRefusal.NONE:
            return "ready"
        details = ", ".join(self._refusal_details(ability, reason))
        return f"{reason}: {details}" if details else str(reason)

    def _refusal_details(self, ability: int, reason: AbilityRefusal) -> Iterator[str]:
        settings = list(self.content[ABILITIES].values())[ability]
        rule = self.rules.abilities[ability]
        query = settings.requires
        if reason == AbilityRefusal.COOLDOWN:
            yield from (self._progress(running) for running in self.active_effects if running.effect == rule.cooldown)
        elif reason == AbilityRefusal.COST:
            yield from (f"needs {amount:g} {name}" for name, amount in settings.cost.items())
        elif reason == AbilityRefusal.MISSING_TAG:
            yield from (f"needs {tag}" for tag in query.all if not self.character.has_tag(tag, exact=query.exact))
            if not self.character.has_tags(any=query.any, exact=query.exact):
                yield f"needs {' or '.join(query.any)}"
        elif reason == AbilityRefusal.BLOCKED:
            if not allows_mode(rule, self.mode):
                yield f"not while {self.mode}"
            yield from (f"has {tag}" for tag in query.none if self.character.has_tag(tag, exact=query.exact))
            stopping = (BUILT_IN_TAGS[Tag.DISABLED], *settings.interrupted_by)
            yield from (f"has {tag}" for tag in stopping if self.character.has_tag(tag))
            yield from self._blockers(rule.active)

    def _blockers(self, active: int) -> Iterator[str]:
        identity = self.rules.effects[active].identity_tags
        for running in self.active_effects:
            if running.effect == active:
                yield "already active"
            elif not running.suspended and identity.has_any(self.rules.effects[running.effect].blocks):
                yield f"by {self._label(running)}"
