"""The schema of gameplay effects: modifiers, durations, periods, conditions and stacking."""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from warband.components.effects import MAX_INPUTS, Effect
from warband.content.attributes import AttributeName
from warband.content.documents import KeyPath
from warband.content.references import Ref, Term
from warband.content.schema import Content, Model, Section, setting
from warband.content.tables import check_built_in_entries
from warband.content.tags import TagName, TagQuery, TagRef, tag_index

EffectName = Annotated[str, Ref("effects")]
CueName = Annotated[TagRef, Term("cues")]
SocketName = Annotated[str, Term("sockets")]
MIN_PERIOD = 0.001


class Formula(Model):
    """`constant + scale * x`, where x is a number from the caller, or an attribute as the effect is applied."""

    constant: float = setting(0.0, "", "The part that never varies.")
    scale: float = setting(1.0, "", "What x is multiplied by.")
    caller: str | None = setting(None, "", "x is the caller's keyword of this name.", pattern=r"^[A-Za-z_]\w*$")
    attribute: AttributeName | None = setting(None, "", "x is the current value of this attribute.")
    of: Literal["source", "target"] = setting("source", "", "Whose attribute it is.")

    @model_validator(mode="after")
    def _check_one_input(self) -> Self:
        if self.caller and self.attribute:
            raise ValueError("give `caller` or `attribute`, not both.")
        if self.caller == "source":
            raise ValueError("'source' names who applies an effect. Call the magnitude something else.")
        return self

    @property
    def input(self) -> tuple[str, str] | None:
        """Where x comes from, and its name there."""
        if self.caller:
            return "caller", self.caller
        return (self.of, self.attribute) if self.attribute else None


def _as_formula(value: object) -> object:
    if isinstance(value, dict | Formula):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError('must be a number, or a table such as { caller = "amount" }.')
    return {"constant": value}


Magnitude = Annotated[Formula, BeforeValidator(_as_formula, json_schema_input_type=float | Formula)]


class Operation(StrEnum):
    """A modifier's operation, in the order that an instant effect applies them."""

    GRANT = "grant"  # what equipment adds to the base while it is worn
    MULTIPLY = "multiply"
    PLUS = "plus"
    PERCENT = "percent"
    OVERRIDE = "override"


class Stacking(StrEnum):
    """Which applications of an effect join one stack."""

    NONE = "none"
    BY_SOURCE = "by_source"
    BY_TARGET = "by_target"


class ResumePolicy(StrEnum):
    """What a periodic effect's timer does when a suspension ends."""

    KEEP = "keep"
    RESTART = "restart"
    FIRE_AND_RESTART = "fire_and_restart"


class Modifiers(Model):
    """Changes to attributes: `(base * multiply + plus) * (1 + percent / 100)`, unless overridden."""

    multiply: dict[AttributeName, Magnitude] = setting({}, "", "Factors, by attribute.")
    plus: dict[AttributeName, Magnitude] = setting({}, "", "Amounts added, by attribute.")
    percent: dict[AttributeName, Magnitude] = setting({}, "%", "Percentages added, by attribute.")
    override: dict[AttributeName, Magnitude] = setting({}, "", "Values that replace the result; the newest wins.")

    def modifiers(self) -> Iterator[tuple[Operation, str, Formula]]:
        for operation in (Operation.MULTIPLY, Operation.PLUS, Operation.PERCENT, Operation.OVERRIDE):
            for attribute, formula in getattr(self, operation).items():
                yield operation, attribute, formula


class EffectSettings(Modifiers):
    """A gameplay effect. With no `duration` and not `infinite` it is instant, and changes base values."""

    description: str = setting("", "", "A description, for authors.")
    tags: tuple[TagName, ...] = setting((), "", "Identify it to `removes` and `blocks`. Its `grants` count too.")
    duration: Magnitude | None = setting(None, "seconds", "How long it runs for.")
    infinite: bool = setting(False, "", "It runs until it is removed.")
    period: float | None = setting(None, "s", "It acts as an instant effect this often.", ge=MIN_PERIOD)
    fires_at_once: bool = setting(False, "", "The first period comes at application, and not one period later.")
    on_resume: ResumePolicy = setting(ResumePolicy.KEEP, "", "What the period does when a suspension is over.")
    damage: Magnitude | None = setting(None, "", "Health taken, before resistance and armour.")
    damage_type: Annotated[str, Ref("damage_types")] = setting("physical", "", "The type of that damage.")
    grants: tuple[TagName, ...] = setting((), "", "Tags that the character holds while it runs.")
    requires: TagQuery = setting({}, "", "It is not applied to a character that fails this.")
    ongoing: TagQuery = setting({}, "", "It is suspended while the character fails this. Its time runs on.")
    ended_by: tuple[TagRef, ...] = setting((), "", "It ends once the character has any of these tags.")
    removes: tuple[TagRef, ...] = setting((), "", "Applying it ends the effects and abilities with these tags.")
    blocks: tuple[TagRef, ...] = setting((), "", "While it runs, no effect or ability with these tags starts.")
    stacking: Stacking = setting(Stacking.NONE, "", "Whether a second application joins the first.")
    stack_limit: int = setting(1, "", "The most stacks. Each counts for its modifiers and damage.", ge=1, le=65_535)
    refresh_duration: bool = setting(True, "", "A further application starts the duration again.")
    refresh_period: bool = setting(False, "", "A further application starts the period again.")
    expires_by_stack: bool = setting(False, "", "When its time is up it loses one stack and runs again.")
    survives_death: bool = setting(False, "", "It outlasts death and respawn, and can be applied to the dead.")
    cue: CueName | None = setting(None, "", "Sent at application, or if it is periodic, each period.")

    @field_validator("duration")
    @classmethod
    def _check_duration(cls, duration: Formula | None) -> Formula | None:
        if duration and not duration.input and duration.constant <= 0:
            raise ValueError("must be more than 0 seconds. Leave it out for an instant effect.")
        return duration

    @property
    def is_instant(self) -> bool:
        return self.duration is None and not self.infinite

    @property
    def changes_base(self) -> bool:
        return self.is_instant or self.period is not None

    def inputs(self) -> list[tuple[str, str]]:
        """The inputs of all its formulas. The caller's come first, in alphabetical order."""
        formulas = [self.duration, self.damage, *(formula for _, _, formula in self.modifiers())]
        return sorted({formula.input for formula in formulas if formula and formula.input})

    def caller_inputs(self) -> list[str]:
        return [name for origin, name in self.inputs() if origin == "caller"]

    def tag_mentions(self) -> Iterator[tuple[KeyPath, Iterable[str]]]:
        yield from self.requires.mentions("requires")
        yield from self.ongoing.mentions("ongoing")
        yield from (((key,), getattr(self, key)) for key in ("ended_by", "removes", "blocks"))


def _check_contradictions(effect: EffectSettings) -> Iterator[tuple[KeyPath, str]]:
    if effect.duration and effect.infinite:
        yield ("infinite",), "it also has a `duration`. Keep one."
    if effect.is_instant:
        lasting = {
            "period": effect.period,
            "grants": effect.grants,
            "blocks": effect.blocks,
            "ended_by": effect.ended_by,
            "ongoing": effect.ongoing != TagQuery(),
            "stacking": effect.stacking != Stacking.NONE,
        }
        for key in filter(lasting.get, lasting):
            yield (key,), "means nothing in an instant effect. Give it a `duration`, or `infinite = true`."
    if effect.stack_limit > 1 and effect.stacking == Stacking.NONE:
        yield ("stack_limit",), 'means nothing without `stacking`. Set that to "by_source" or "by_target".'
    if effect.damage and not effect.changes_base:
        yield ("damage",), "an effect that lasts deals damage each `period`. Give it one."
    if effect.damage and not effect.damage.input and effect.damage.constant < 0:
        yield ("damage",), "must not be negative. To heal, use `plus = { health = ... }`."
    if len(effect.inputs()) > MAX_INPUTS:
        yield (), f"takes {len(effect.inputs())} varying magnitudes, and the limit is {MAX_INPUTS}. Split it in two."


def check_health_modifiers(modifiers: Modifiers, changes_base: bool) -> Iterator[tuple[KeyPath, str]]:
    """Reports each modifier that would lower health, which only damage may."""
    for operation, attribute, formula in modifiers.modifiers():
        if attribute != "health":
            continue
        if not changes_base:
            yield (operation.value, attribute), "health has no passing modifiers. Modify `max_health`."
        elif not formula.input and formula.constant < (operation == Operation.MULTIPLY):
            yield (operation.value, attribute), "only `damage` lowers health. Use that key."


def check_no_caller_inputs(content: Content, key: KeyPath, effects: Iterable[str]) -> Iterator[tuple[KeyPath, str]]:
    """Reports each of these effects that takes a set-by-caller magnitude, where there is no caller to set it."""
    for name in effects:
        if wanted := content[EFFECTS][name].caller_inputs():
            yield key, f"{name!r} needs {wanted[0]!r} from a caller. Extend it with a constant, and name that."


def check_takes_only_amount(content: Content, key: KeyPath, name: str) -> Iterator[tuple[KeyPath, str]]:
    """Reports an effect that takes any caller's magnitude but `amount`, which is all that a built-in system sets."""
    if content[EFFECTS][name].caller_inputs() not in ([], ["amount"]):
        yield key, "only `amount` is set here. Let the effect take no other magnitude from its caller."


def check_takes_only_seconds(content: Content, name: str) -> Iterator[tuple[KeyPath, str]]:
    """Reports an effect that is missing, or takes any caller's magnitude but the `seconds` that a system sets."""
    if name not in content[EFFECTS] or content[EFFECTS][name].caller_inputs() not in ([], ["seconds"]):
        yield ("effects", name), "a built-in system applies this effect, and sets only `seconds`. Keep it so."


def _check_suspension_cycles(content: Content) -> Iterator[tuple[KeyPath, str]]:
    """Reports effects that suspend one another in a cycle, which have no well-defined state."""
    index = tag_index(content)
    waits_on: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for name, effect in content[EFFECTS].items():
        query = effect.ongoing
        waits_on["effect", name] = [("tag", tag) for tag in (*query.all, *query.any, *query.none)]
        for tag in sorted(index.matched_by(effect.grants)):
            waits_on.setdefault(("tag", tag), []).append(("effect", name))
    try:
        TopologicalSorter(waits_on).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        first = next(name for role, name in cycle if role == "effect")
        path = " -> ".join(name for _, name in cycle)
        yield ("effects", first, "ongoing"), f"depends on what it grants itself: {path}. Use `ended_by` or `blocks`."


def _check_effects(content: Content) -> Iterator[tuple[KeyPath, str]]:
    for name, effect in content[EFFECTS].items():
        for key, message in (
            *_check_contradictions(effect),
            *check_health_modifiers(effect, effect.changes_base),
            *tag_index(content).check_defined(effect.tag_mentions()),
        ):
            yield ("effects", name, *key), message
    yield from check_built_in_entries(content, EFFECTS, Effect)
    if "damage" in content[EFFECTS] and content[EFFECTS]["damage"].caller_inputs() != ["amount"]:
        yield ("effects", "damage"), "must take `amount` from its caller, and nothing else."
    yield from _check_suspension_cycles(content)


EFFECTS = Section("effects", EffectSettings, _check_effects)
