"""The schema of abilities, and of the ability sets that grant them: equipment, and each kind's default set."""

from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import Field

from warband.components.abilities import MAX_WORN
from warband.components.movement import Mode
from warband.content.actions import ActionName
from warband.content.attributes import ATTRIBUTES, AttributeName
from warband.content.core.schema import KINDS
from warband.content.documents import KeyPath
from warband.content.effects.schema import (
    CueName,
    EffectName,
    Modifiers,
    check_health_modifiers,
    check_no_caller_inputs,
)
from warband.content.references import Ref
from warband.content.schema import Content, Model, Part, Section, Settings, setting
from warband.content.tags import TagName, TagQuery, TagRef, tag_index

AbilityName = Annotated[str, Ref("abilities")]
EquipmentName = Annotated[str, Ref("equipment")]


class AbilitySettings(Model):
    """An ability: an action with a trigger, requirements, a cost and a cooldown."""

    description: str = setting("", "", "A description, for authors.")
    tags: tuple[TagName, ...] = setting((), "", "Identify it to `cancels`, `blocks` and its own systems.")
    input: ActionName | None = setting(None, "", "The action that triggers it. A new name makes a new action.")
    event: TagRef | None = setting(None, "", "The signal that triggers it: Event.Kill, say, or a declared tag.")
    requires: TagQuery = setting({}, "", "It is refused to an owner that fails this.")
    ongoing: TagQuery = setting({}, "", "What it `holds` and `blocks` is suspended while the owner fails this.")
    everyone: bool = setting(False, "", "Every character has it, without a grant. Let `requires` say who may use it.")
    modes: tuple[Mode, ...] = setting((), "", "The movement modes it can start in; any, if this is empty.")
    cost: dict[AttributeName, Annotated[float, Field(ge=0)]] = setting({}, "", "What it spends.")
    cooldown: float = setting(0.0, "s", "How long after it starts it can start again.")
    duration: float = setting(0.0, "s", "How long it is active.")
    infinite: bool = setting(False, "", "It is active until a system ends it, or it is cancelled.")
    toggle: bool = setting(False, "", "Triggering it while it is active ends it.")
    holds: tuple[TagName, ...] = setting((), "", "Tags that the owner holds while it is active.")
    cancels: tuple[TagRef, ...] = setting((), "", "Starting it ends the abilities and effects with these tags.")
    blocks: tuple[TagRef, ...] = setting((), "", "While it is active, nothing with these tags starts.")
    interrupted_by: tuple[TagRef, ...] = setting((), "", "It is cancelled once the owner has any of these tags.")
    effects: tuple[EffectName, ...] = setting((), "", "Applied to the owner as it starts.")
    cue: CueName | None = setting(None, "", "Sent as it starts.")

    def tag_mentions(self) -> Iterator[tuple[KeyPath, Iterable[str]]]:
        yield from self.requires.mentions("requires")
        yield from self.ongoing.mentions("ongoing")
        yield ("event",), [self.event] if self.event else []
        yield from (((key,), getattr(self, key)) for key in ("cancels", "blocks", "interrupted_by"))


class AbilitySet(Modifiers):
    """Abilities, attributes, tags and effects that are granted together and taken back together."""

    abilities: tuple[AbilityName, ...] = setting((), "", "The abilities it grants.")
    grants: tuple[TagName, ...] = setting((), "", "The tags it grants.")
    effects: tuple[EffectName, ...] = setting((), "", "Applied with it, and removed with it.")
    fills: tuple[AttributeName, ...] = setting((), "", "Attributes that it raises to their maximum, once.")


class Equipment(AbilitySet):
    """An ability set that can be put on and taken off."""

    name: str = setting("", "", "Its name, for players.")
    description: str = setting("", "", "What it is, for players.")
    icon: str = setting("", "", "Its icon, as the host game names it.")
    slot: str | None = setting(None, "", "It replaces other equipment of the same slot.")
    attributes: dict[AttributeName, float] = setting({}, "", "Added to these attributes' bases while it is worn.")
    takes_back: tuple[TagRef, ...] = setting((), "", "Taking it off also ends the effects with these tags.")


class FallDamage(Model):
    """Damage from landing too fast."""

    safe_speed: float = setting(12.0, "m/s", "A landing no faster than this is harmless.", ge=0, le=1e6)
    per_speed: float = setting(10.0, "health per m/s", "The damage for each m/s beyond that.", ge=0, le=1e6)


class CharacterSettings(AbilitySet):
    """A kind's default ability set. A kind without this has no tags or attributes, and cannot be hit."""

    abilities: tuple[AbilityName, ...] = setting(("jump",), "", "The abilities it always has.")
    fills: tuple[AttributeName, ...] = setting(("health",), "", "Attributes that start at their maximum.")
    attributes: dict[AttributeName, float] = setting({}, "", "Bases in place of the attributes' own.")
    equipment: dict[str, EquipmentName] = setting({}, "", "What it wears at spawn and respawn, by slot.")
    fall_damage: FallDamage | None = setting(None, "", "Leave this out for none.")


class RespawnSettings(Model):
    """Whether dead characters respawn automatically, where they were spawned."""

    enabled: bool = setting(False, "", "If not, they stay dead until `respawn` is called.")
    delay: float = setting(3.0, "s", "How long they stay dead.")


def character_kinds(content: Content) -> Iterator[tuple[str, CharacterSettings]]:
    """Each kind that has a character part, by name."""
    for name, kind in content[KINDS].items():
        if character := kind.part(CHARACTER):
            yield name, character


def check_abilities_hold_tag(content: Content, ability_tag: str, state: str) -> Iterator[tuple[KeyPath, str]]:
    """Reports each ability that is tagged `ability_tag` and does not hold `state`, which its system tests for."""
    index = tag_index(content)
    for name, ability in content[ABILITIES].items():
        if ability_tag in index.matched_by(ability.tags) and state not in index.matched_by(ability.holds):
            yield ("abilities", name, "holds"), f"an ability that is tagged {ability_tag} must hold {state}. Add it."


def _check_abilities(content: Content) -> Iterator[tuple[KeyPath, str]]:
    for name, ability in content[ABILITIES].items():
        here = ("abilities", name)
        yield from tag_index(content).check_defined(((*here, *key), tags) for key, tags in ability.tag_mentions())
        yield from check_no_caller_inputs(content, (*here, "effects"), ability.effects)
        if ability.duration and ability.infinite:
            yield (*here, "infinite"), "it also has a `duration`. Keep one."
        if not ability.duration and not ability.infinite:
            for key in ("holds", "blocks", "toggle", "interrupted_by"):
                if getattr(ability, key):
                    yield (*here, key), "it is never active. Give it a `duration`, or `infinite = true`."
        ongoing_tags = {tag for _, tags in ability.ongoing.mentions() for tag in tags}
        if tag_index(content).matched_by(ability.holds) & ongoing_tags:
            yield (*here, "ongoing"), "depends on what it `holds` itself. Use `interrupted_by`."
        if "health" in ability.cost:
            yield (*here, "cost", "health"), "only damage lowers health. Name a damaging effect in `effects`."


def _check_ability_set(content: Content, here: KeyPath, granted: AbilitySet) -> Iterator[tuple[KeyPath, str]]:
    yield from check_no_caller_inputs(content, (*here, "effects"), granted.effects)
    yield from (((*here, *key), message) for key, message in check_health_modifiers(granted, changes_base=False))
    for operation, attribute, formula in granted.modifiers():
        if formula.input:
            yield (*here, operation.value, attribute), "must be a number here. Put formulas in one of its `effects`."
    for position, attribute in enumerate(granted.fills):
        if not content[ATTRIBUTES][attribute].is_capped:
            yield (*here, "fills", position), "has no maximum to be filled to. Give it `max` or `max_attribute`."


def _check_equipment(content: Content) -> Iterator[tuple[KeyPath, str]]:
    for name, equipment in content[EQUIPMENT].items():
        here = ("equipment", name)
        yield from _check_ability_set(content, here, equipment)
        yield from tag_index(content).check_defined([((*here, "takes_back"), equipment.takes_back)])
        if "health" in equipment.attributes:
            yield (*here, "attributes", "health"), "health has no passing modifiers. Add to `max_health`."


def _check_characters(content: Content) -> Iterator[tuple[KeyPath, str]]:
    for name, character in character_kinds(content):
        here = ("kinds", name, "character")
        yield from _check_ability_set(content, here, character)
        if len(character.equipment) >= MAX_WORN:
            yield (*here, "equipment"), f"a character wears at most {MAX_WORN - 1} things at once."
        for slot, item in character.equipment.items():
            if (own := content[EQUIPMENT][item].slot) != slot:
                yield (*here, "equipment", slot), f"the slot of {item!r} is {own!r}. Make the two agree."


ABILITIES = Section("abilities", AbilitySettings, _check_abilities)
EQUIPMENT = Section("equipment", Equipment, _check_equipment)
CHARACTER = Part(KINDS, "character", CharacterSettings, _check_characters)
RESPAWN = Settings("respawn", RespawnSettings)
