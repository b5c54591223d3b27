"""Gameplay tags in content: their names, the queries that test them, and the bit that each is given.

A tag exists once something grants, carries or declares it. One that is only ever tested for is a misspelling.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import AfterValidator

from warband.components.tags import MAX_TAGS, TAG_WORDS, Tag, TagSet
from warband.content.documents import KeyPath
from warband.content.references import Term
from warband.content.schema import Content, Model, Names, Section, cached_per_content, setting
from warband.content.tables import to_span
from warband.ecs import jit, struct, u64
from warband.errors import UsageError, did_you_mean

BUILT_IN_TAGS = {
    Tag.DISABLED: "State.Disabled",
    Tag.HARD_CROWD_CONTROL: "State.HardCrowdControl",
    Tag.MOUNTED: "State.Mounted",
    Tag.DASHING: "State.Dashing",
    Tag.STRIKING: "State.Melee.Striking",
    Tag.COUNTER_WINDOW: "State.Melee.CounterWindow",
    Tag.ABILITY_JUMP: "Ability.Jump",
    Tag.ABILITY_DOUBLE_JUMP: "Ability.DoubleJump",
    Tag.ABILITY_DASH: "Ability.Dash",
    Tag.ABILITY_STRIKE: "Ability.Strike",
    Tag.ABILITY_COUNTER: "Ability.Counter",
    Tag.EVENT_DAMAGED: "Event.Damaged",
    Tag.EVENT_KILL: "Event.Kill",
    Tag.EVENT_LANDED: "Event.Landed",
    Tag.EVENT_RESPAWNED: "Event.Respawned",
}
MAX_SEGMENTS = 16
_NEVER_SET = MAX_TAGS - 1  # the code of an exact tag that nobody can hold
_TAG_PATTERN = re.compile(rf"\w+(\.\w+){{0,{MAX_SEGMENTS - 1}}}")


def as_tag_name(name: str) -> str:
    """The name, if it has the form of a tag."""
    if not isinstance(name, str) or not _TAG_PATTERN.fullmatch(name):
        raise UsageError(f"{name!r} is no tag. Join up to {MAX_SEGMENTS} words with dots, as in 'State.Stunned'.")
    return name


TagRef = Annotated[str, AfterValidator(as_tag_name)]  # tested for; its section's check makes sure that it exists
TagName = Annotated[TagRef, Term("tags")]  # granted or carried, which defines it


class TagSettings(Model):
    """A tag. It needs an entry only for these settings, or if no content grants it."""

    description: str = setting("", "", "A description, for authors.")
    watch: bool = setting(False, "", "Send `tag_changed` when a character begins or ceases to match it.")
    implies: tuple[TagName, ...] = setting((), "", "Tags held along with this one, or with one below it.")


class TagQuery(Model):
    """A test of a character's tags. An empty list passes."""

    all: tuple[TagRef, ...] = setting((), "", "It has each of these.")
    any: tuple[TagRef, ...] = setting((), "", "It has at least one of these.")
    none: tuple[TagRef, ...] = setting((), "", "It has none of these.")
    exact: bool = setting(False, "", "Only the exact tags count, and not those below them.")

    def mentions(self, *key: str) -> Iterator[tuple[KeyPath, Iterable[str]]]:
        for name in ("all", "any", "none"):
            yield (*key, name), getattr(self, name)


@struct
class TagTest:
    """A compiled `TagQuery`."""

    all: TagSet
    any: TagSet
    none: TagSet
    needs_any: bool

    @jit
    def has_required(self, tags: TagSet) -> bool:
        """Whether the tags that it asks for are there, whatever those that it forbids."""
        return tags.has_all(self.all) and (not self.needs_any or tags.has_any(self.any))

    @jit
    def passes(self, tags: TagSet) -> bool:
        return self.has_required(tags) and not tags.has_any(self.none)


def tag_with_parents(name: str) -> list[str]:
    """The tag's parents, and then the tag: A, A.B, A.B.C."""
    segments = name.split(".")
    return [".".join(segments[: depth + 1]) for depth in range(len(segments))]


class TagIndex:
    """The bit of each tag. One that has others below it has a second bit, set while the exact tag is held."""

    def __init__(self, content: Content) -> None:
        declared = content[TAGS]
        self._implies = {name: tag.implies for name, tag in declared.items()}
        holdable = {*BUILT_IN_TAGS.values(), *declared, *content.terms("tags")}
        self._parents = {parent for name in holdable for parent in tag_with_parents(name)[:-1]}
        self.names = Names("tag", [*BUILT_IN_TAGS.values(), *sorted(holdable | self._parents)])
        self._exact = {name: bit for bit, name in enumerate(sorted(holdable & self._parents), len(self.names))}
        self.bit_count = len(self.names) + len(self._exact)

    def code(self, name: str, exact: bool = False) -> int:
        row = self.names.row(name)
        return self._exact.get(name, _NEVER_SET) if exact and name in self._parents else row

    def with_implied(self, names: Iterable[str]) -> set[str]:
        """These tags and all that they imply."""
        held: set[str] = set()
        pending = list(names)
        while pending:
            if (name := pending.pop()) not in held:
                held.add(name)
                pending += [implied for above in tag_with_parents(name) for implied in self._implies.get(above, ())]
        return held

    def matched_by(self, names: Iterable[str]) -> set[str]:
        """Every tag that a holder of these matches."""
        return {above for name in self.with_implied(names) for above in tag_with_parents(name)}

    def held_mask(self, names: Iterable[str]) -> TagSet:
        """The bits of a character that holds these."""
        held = self.with_implied(names)
        return _to_tag_set([*map(self.code, self.matched_by(held)), *(self.code(name, exact=True) for name in held)])

    def query_mask(self, names: Iterable[str], exact: bool = False) -> TagSet:
        """The mask of bits to test, to find any of these."""
        return _to_tag_set(self.code(name, exact) for name in names)

    def compile_query(self, query: TagQuery) -> TagTest:
        each, some, none = (self.query_mask(names, query.exact) for names in (query.all, query.any, query.none))
        return TagTest(each, some, none, needs_any=bool(query.any))

    def check_defined(self, mentions: Iterable[tuple[KeyPath, Iterable[str]]]) -> Iterator[tuple[KeyPath, str]]:
        """Reports each tag that is tested for and does not exist."""
        for key, names in mentions:
            for position, name in enumerate(names):
                if name not in self.names:
                    advice = f'{did_you_mean(name, self.names)} Or declare it, as [tags."{name}"].'
                    yield (*key, position), f"nothing grants this tag. {advice}"


def _to_tag_set(bits: Iterable[int]) -> TagSet:
    whole = sum(1 << bit for bit in set(bits))
    return TagSet(whole >= 2**64, to_span(u64, (whole >> 64 * word & (2**64 - 1) for word in range(TAG_WORDS))))


@cached_per_content
def tag_index(content: Content) -> TagIndex:
    return TagIndex(content)


def tag_names(content: Content) -> Names:
    """Every tag, in the order of its code."""
    return tag_index(content).names


def _check_tags(content: Content) -> Iterator[tuple[KeyPath, str]]:
    for name in content[TAGS]:
        try:
            as_tag_name(name)
        except UsageError as error:
            yield ("tags", name), str(error)
    if (bits := tag_index(content).bit_count) > _NEVER_SET:
        yield ("tags",), f"the content has {bits} tags, parents included, and the limit is {_NEVER_SET}. Use fewer."


TAGS = Section("tags", TagSettings, _check_tags)
