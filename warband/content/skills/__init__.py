"""The content of the skills feature. `SKILLS` is the section of the skill tree."""

from collections.abc import Iterator
from graphlib import CycleError

from warband.content.attributes import DAMAGE_TYPES
from warband.content.documents import KeyPath
from warband.content.schema import Content, Section
from warband.content.skills.schema import Skill, sort_by_prerequisites

__all__ = ["SKILLS"]


def _check_skills(content: Content) -> Iterator[tuple[KeyPath, str]]:
    owners: dict[str, str] = {}
    for name, skill in content[SKILLS].items():
        if (owner := owners.setdefault(skill.tag, name)) != name:
            advice = f"Give it a tag of its own, or give it the key {owner!r} to take that row's place."
            yield ("skills", name, "tag"), f"is a duplicate: the skill {owner!r} has this tag. {advice}"
        if skill.stat == "health":
            yield ("skills", name, "stat"), "health has no passing modifiers. Name `max_health`."
        if skill.stat and skill.value is None:
            yield ("skills", name, "stat"), "there is no value to change it by. Give one."
        for damage_type in skill.resistance:
            if not content[DAMAGE_TYPES][damage_type].resistance:
                yield ("skills", name, "resistance"), f"nothing resists {damage_type!r}. Give it a `resistance`."
    try:
        sort_by_prerequisites(content[SKILLS])
    except CycleError as error:
        cycle = error.args[1][::-1]
        yield ("skills", cycle[0], "previous"), f"makes a cycle: {' -> '.join(cycle)}. Remove one of these links."


SKILLS = Section("skills", Skill, _check_skills)
