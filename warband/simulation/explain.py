"""A debug report of a character's tags, attributes, effects and abilities, with the source of each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from warband.components.abilities import Loadout, Refusal
from warband.components.attributes import Attributes, MoreAttributes, sheet_of
from warband.components.body import Body
from warband.components.effects import NEVER, EffectPool, Inputs, Ledger, RunningEffect
from warband.components.movement import Movement
from warband.components.tags import Kept, Tag, TagSet
from warband.content.abilities import ABILITIES
from warband.content.attributes import ATTRIBUTES
from warband.content.perks import perks
from warband.content.rows import Run
from warband.content.rulebook import Rulebook
from warband.content.rulebook_compiler import every_effect, every_set
from warband.content.tags import KNOWN_TAGS, tag_index
from warband.ecs import local
from warband.errors import UsageError
from warband.simulation.characters import Character
from warband.simulation.sheets import read_tags
from warband.systems.abilities.refusal import refusal, suits


def explain(character: Character) -> None:
    """Print what a character holds and has running, and why each ability would be refused now."""
    if not isinstance(character, Character):
        raise UsageError(f"`explain` takes one character, not {character!r:.60}. Give one, such as `crowd[0]`.")
    character._require_character("explain")
    print(*explanation_of(character), sep="\n")


def explanation_of(character: Character) -> list[str]:
    return list(_Explanation(character).lines())


@dataclass
class _Source:
    """An ability set or an active effect that gives tags and modifiers."""

    label: str
    grants: tuple[str, ...]
    modifiers: Run
    inputs: Inputs
    stacks: int = 1


class _Explanation:
    def __init__(self, character: Character) -> None:
        context = character._context
        self.character = character
        world = context.world
        who = character.id
        self.content = context.content
        self.now = world.tick / context.tick_rate
        self.rules = world.resource(Rulebook)
        self.pool = world.resource(EffectPool)
        self.body = world.get(who, Body)
        self.mode = world.get(who, Movement).mode
        self.loadout = world.get(who, Loadout)
        self.effect_list = world.get(who, Ledger)
        self.tags = local(TagSet(*read_tags(world, np.array([who]))[0].tolist()))
        more = world.get(who, MoreAttributes) if world.has(who, MoreAttributes) else local(MoreAttributes())
        self.attributes = sheet_of(world.get(who, Attributes), more)
        self.permanent = world.get(who, Kept).tags if world.has(who, Kept) else None
        self.effects = list(every_effect(self.content))
        self.running = [self.pool.rows[row] for row in self.pool.rows_of(self.effect_list)]
        self.sources = list(self._sources())

    def lines(self) -> Iterator[str]:
        yield f"{self.character.kind} {self.character.id}: {'alive' if self.body.alive else 'dead'}, {self.mode}"
        for heading, pairs in (
            ("Tags", list(self._tags())),
            ("Attributes", list(self._attributes())),
            ("Running", [(self._label(running), self._progress(running)) for running in self.running]),
            ("Abilities", [(name, self._availability(row)) for row, name in enumerate(self.content[ABILITIES])]),
        ):
            width = max((len(name) for name, _ in pairs), default=0)
            yield heading if pairs else f"{heading}: none"
            yield from (f"  {name:{width}}  {text}" for name, text in pairs)

    def _label(self, running: RunningEffect) -> str:
        role, name, _ = self.effects[running.effect]
        return f"{role} {name}"

    def _sources(self) -> Iterator[_Source]:
        sets = list(every_set(self.content))
        index = tag_index(self.content)
        permanent = tuple(
            name for name in index.names if self.permanent and self.permanent.has(index.code(name, exact=True))
        )
        yield _Source("its kept tags", permanent, Run(), Inputs())
        for item in self.loadout.worn():
            role, name, granted = sets[item]
            grants = granted.grants if self.body.alive else ()
            yield _Source(f"{role} {name}", grants, self.rules.sets[item].modifiers, Inputs())
        for running in self.running:
            rule = self.rules.effects[running.effect]
            grants = self.effects[running.effect][2].grants
            if not running.suspended:
                modifiers = Run() if rule.is_periodic else rule.modifiers
                yield _Source(self._label(running), grants, modifiers, running.inputs, running.stacks)

    def _tags(self) -> Iterator[tuple[str, str]]:
        held = [(source.label, tag_index(self.content).held_with(source.grants)) for source in self.sources]
        for tag in sorted({tag for _, tags in held for tag in tags}):
            yield tag, "from " + ", ".join(label for label, tags in held if tag in tags)

    def _attributes(self) -> Iterator[tuple[str, str]]:
        for row, name in enumerate(self.content[ATTRIBUTES]):
            parts = [
                f"{modifier.operation} {modifier.amount.value(source.inputs):g}"
                f"{f' x{source.stacks}' if source.stacks > 1 else ''} from {source.label}"
                for source in self.sources
                for modifier in self.rules.modifiers_of(source.modifiers)
                if modifier.attribute == row
            ]
            parts += [
                f"{operation} {amount:g} from tag {perk.tag}"
                for perk in perks(self.content)
                for operation, attribute, amount in perk.modifiers(self.content)
                if attribute == name and self.character.has_tag(perk.tag, exact=True)
            ]
            breakdown = f" (base {self.attributes.base[row]:g}; {'; '.join(parts)})" if parts else ""
            yield name, f"{self.attributes.current[row]:g}{breakdown}"

    def _progress(self, running: RunningEffect) -> str:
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
        reason = refusal(self.rules, self.pool, ability, *state)
        if reason == Refusal.NONE:
            return "ready"
        details = ", ".join(self._details(ability, reason))
        return f"{reason}: {details}" if details else str(reason)

    def _details(self, ability: int, reason: Refusal) -> Iterator[str]:
        settings = list(self.content[ABILITIES].values())[ability]
        rule = self.rules.abilities[ability]
        query = settings.requires
        if reason == Refusal.COOLDOWN:
            yield from (self._progress(running) for running in self.running if running.effect == rule.cooldown)
        elif reason == Refusal.COST:
            yield from (f"needs {amount:g} {name}" for name, amount in settings.cost.items())
        elif reason == Refusal.MISSING_TAG:
            yield from (f"needs {tag}" for tag in query.all if not self.character.has_tag(tag, exact=query.exact))
            if not self.character.has_tags(any=query.any, exact=query.exact):
                yield f"needs {' or '.join(query.any)}"
        elif reason == Refusal.BLOCKED:
            if not suits(rule, self.mode):
                yield f"not while {self.mode}"
            yield from (f"has {tag}" for tag in query.none if self.character.has_tag(tag, exact=query.exact))
            stopping = (KNOWN_TAGS[Tag.DISABLED], *settings.interrupted_by)
            yield from (f"has {tag}" for tag in stopping if self.character.has_tag(tag))
            yield from self._blockers(rule.active)

    def _blockers(self, active: int) -> Iterator[str]:
        identity = self.rules.effects[active].identity
        for running in self.running:
            if running.effect == active:
                yield "already active"
            elif not running.suspended and identity.has_any(self.rules.effects[running.effect].blocks):
                yield f"by {self._label(running)}"
