"""The schema of skills: the rows of `[skills]`, the curve of `[progression]`, and each kind's `skills` part."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from warband.components.skills import MAX_EXPERIENCE
from warband.content.actions import ActionName
from warband.content.attributes import DAMAGE_TYPES, AttributeName
from warband.content.core.schema import KINDS
from warband.content.documents import KeyPath
from warband.content.effects.schema import EffectName, Operation, check_takes_only_amount
from warband.content.perks import HealOverrides, Perk, SquadOverrides
from warband.content.references import Ref, ValidationContext
from warband.content.schema import Content, Model, Part, Settings, setting

MAX_LEVEL = 1000
MAX_POINTS = 60_000

SkillName = Annotated[str, Ref("skills")]


class SkillCategory(StrEnum):
    """A branch of the skill tree."""

    PLAYER = "Player"
    MELEE = "Melee"
    FIRE_WEAPON = "Fire Weapon"
    CRAFT = "Craft"


class StatOperation(StrEnum):
    """How a skill's value modifies its stat."""

    PLUS = "Plus"
    MULTIPLY = "Multiply"
    PERCENT = "Percent"


def normalise_name(name: str) -> str:
    """A name without its case and spacing, for comparison."""
    return re.sub(r"[\s_-]", "", name).casefold()


def _canonical_name(given: object, names: Iterable[str]) -> object:
    if not isinstance(given, str) or given in names:
        return given
    return next((name for name in names if normalise_name(name) == normalise_name(given)), given)


def _lenient_choice(names: Iterable[str]) -> BeforeValidator:
    return BeforeValidator(lambda given: _canonical_name(given, list(names)))


def _lenient_entry(section: str) -> BeforeValidator:
    def canonical(given: object, info: ValidationInfo) -> object:
        if not isinstance(info.context, ValidationContext):
            return given
        return _canonical_name(given, info.context.defined[section])

    return BeforeValidator(canonical)


_Stat = Annotated[AttributeName, _lenient_entry("attributes")]
_DamageType = Annotated[str, Ref("damage_types"), _lenient_entry("damage_types")]


class Skill(Perk):
    """A row of the skill tree. Learning it grants its tag, and all else follows from the tag."""

    previous: tuple[SkillName, ...] = setting((), "", "The skills that lead to it. An empty list passes.")
    needs_each: bool = setting(True, "", "Each of `previous` is needed. If false, any one will do.")
    name: str = setting("", "", "Its name, for players.")
    description: str = setting("", "", "What it does, for players.")
    points: int = setting(1, "points", "What it costs.", ge=0, le=MAX_POINTS)
    level: int = setting(1, "", "The lowest level that can learn it.", ge=0, le=MAX_LEVEL)
    category: Annotated[SkillCategory, _lenient_choice(SkillCategory)] = setting(
        SkillCategory.PLAYER, "", "Its branch of the tree."
    )
    stat: _Stat | None = setting(None, "", "The attribute that it changes, in any case and spacing.")
    rule: Annotated[StatOperation, _lenient_choice(StatOperation)] = setting(
        StatOperation.PLUS, "", "How `value` changes the stat."
    )
    value: float | None = setting(None, "", "The amount, factor or percentage.")
    icon: str = setting("", "", "Its icon, as the host game names it.")
    preview: str = setting("", "", "Its video or larger image, likewise.")
    asset: str = setting("", "", "Further data of the host game's, likewise. The simulation never reads it.")
    resistance: dict[_DamageType, float] = setting({}, "%", "Added to the resistance to each of these types of damage.")
    heal: HealOverrides | None = setting(None, "", "Overrides these values in the healing that its tag unlocks.")
    squad: SquadOverrides | None = setting(None, "", "Overrides these values in the squad that its tag unlocks.")

    def modifiers(self, content: Content) -> Iterator[tuple[Operation, str, float]]:
        if self.stat and self.value is not None:
            yield Operation(self.rule.lower()), self.stat, self.value
        for damage_type, percent in self.resistance.items():
            if attribute := content[DAMAGE_TYPES][damage_type].resistance:
                yield Operation.PLUS, attribute, percent

    def overrides_for(self, part: str) -> Mapping[str, object]:
        values = {"heal": self.heal, "squad": self.squad}.get(part)
        return values.model_dump(exclude_unset=True) if values else {}


class Progression(Model):
    """How experience is earned, and how much each level takes."""

    first_level: int = setting(100, "experience", "What level 2 takes.", ge=1)
    growth: float = setting(1.1, "", "Each further level takes this many times more than the last.", ge=1, le=100)
    highest_level: int = setting(100, "", "There is no level beyond it.", ge=1, le=MAX_LEVEL)
    levels: tuple[Annotated[int, Field(ge=1)], ...] = setting(
        (), "experience", "The totals for level 2, 3, ... in place of those three keys.", max_length=MAX_LEVEL - 1
    )
    points_per_level: int = setting(1, "points", "What a level gives.", ge=0, le=MAX_POINTS // MAX_LEVEL)
    input: ActionName = setting("learn", "", "The action that learns the next skill of the kind's `plan`.")
    regenerates_by: EffectName = setting("heal", "", "Applied with the `regeneration` that is due as its `amount`.")

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if any(a >= b for a, b in pairwise(self.levels)):
            raise ValueError("each of `levels` must be above the one before.")
        return self

    def level_thresholds(self) -> list[int]:
        """The experience at which level 2, 3, ... begins, as far as a character can get."""
        if self.levels:
            return list(self.levels)
        totals: list[int] = []
        total = 0
        step = float(self.first_level)
        while len(totals) < self.highest_level - 1 and (total := total + round(step)) <= MAX_EXPERIENCE:
            totals.append(total)
            step *= self.growth
        return totals


class KindSkillSettings(Model):
    """How a kind earns and spends experience."""

    experience: int = setting(0, "experience", "What it is spawned with.", ge=0)
    worth: int = setting(50, "experience", "What an enemy gets for killing it.", ge=0)
    plan: tuple[SkillName, ...] = setting(
        (), "", "The `learn` action takes the first of these that it can. With none, it takes a random skill."
    )


def sort_by_prerequisites(skills: Mapping[str, Skill]) -> list[str]:
    """The skills, each after those that lead to it."""
    return list(TopologicalSorter({name: skill.previous for name, skill in skills.items()}).static_order())


def _check_progression(content: Content) -> Iterator[tuple[KeyPath, str]]:
    yield from check_takes_only_amount(content, ("progression", "regenerates_by"), content[PROGRESSION].regenerates_by)


PROGRESSION = Settings("progression", Progression, _check_progression)
KIND_SKILLS = Part(KINDS, "skills", KindSkillSettings)
