"""The table that the skills compile to, with the test of whether a skill can be learned."""

from warband.components.skills import LearnRefusal, SkillProgress
from warband.components.tags import TagSet
from warband.content.actions import action_names
from warband.content.attributes import ATTRIBUTES
from warband.content.core.schema import KINDS
from warband.content.effects.schema import EFFECTS
from warband.content.schema import Content
from warband.content.skills import SKILLS
from warband.content.skills.schema import KIND_SKILLS, PROGRESSION, KindSkillSettings
from warband.content.tables import IndexRange, SpanBuilder, to_span
from warband.content.tags import tag_index
from warband.ecs import Mut, Span, code_of, jit, native, resource, struct, u8, u16, u32


@struct
class SkillRule:
    """One `Skill`, as kernels read it."""

    grants: TagSet
    previous: IndexRange  # skills
    tag: u16  # the bit of the exact tag
    points: u16
    level: u16
    needs_each: bool


@struct
class KindSkillRule:
    """One kind's `KindSkillSettings`, as kernels read it."""

    plan: IndexRange  # skills
    worth: u32


@resource
class SkillTable:
    """The compiled skills content."""

    skills: Span[SkillRule]
    kinds: Span[KindSkillRule]
    level_thresholds: Span[u32]  # the experience at which level 2, 3, ... begins
    codes: Span[u16]
    seed: int
    points_per_level: u16
    learn_action: u16
    regeneration: u16  # an attribute
    regenerates_by: u16  # an effect

    @jit(inline=False)
    def learn_refusal(self, skill: int, tags: TagSet, progress: SkillProgress) -> LearnRefusal:
        rule = self.skills[skill]
        met = 0
        if tags.has(rule.tag):
            return LearnRefusal.ALREADY_LEARNED
        if progress.level < rule.level:
            return LearnRefusal.LEVEL
        if progress.points < rule.points:
            return LearnRefusal.POINTS
        previous = self.codes[rule.previous.first : rule.previous.end]
        for each in previous:
            if tags.has(self.skills[each].tag):
                met += 1
        is_open = met == len(previous) or (met > 0 and not rule.needs_each)
        return LearnRefusal.NONE if is_open else LearnRefusal.PREREQUISITES


@native
def find_learn_refusals(
    table: SkillTable, skill: int, tags: Span[TagSet], progress: Span[SkillProgress], out: Mut[Span[u8]]
) -> None:
    """The code of the `LearnRefusal` that each of these characters would get."""
    for row in range(len(out)):
        out[row] = code_of(table.learn_refusal(skill, tags[row], progress[row]))


def compile_skills(content: Content, seed: int) -> SkillTable:
    skills = content[SKILLS]
    progression = content[PROGRESSION]
    tags = tag_index(content)
    codes = SpanBuilder[int]()
    rules = [
        SkillRule(
            grants=tags.held_mask([skill.tag]),
            previous=codes.add(map(skills.row, skill.previous)),
            tag=tags.code(skill.tag, exact=True),
            points=skill.points,
            level=skill.level,
            needs_each=skill.needs_each,
        )
        for skill in skills.values()
    ]
    settings = [kind.part(KIND_SKILLS) or KindSkillSettings() for kind in content[KINDS].values()]
    kinds = [KindSkillRule(codes.add(map(skills.row, each.plan)), each.worth) for each in settings]
    return SkillTable(
        skills=to_span(SkillRule, rules),
        kinds=to_span(KindSkillRule, kinds),
        level_thresholds=to_span(u32, progression.level_thresholds()),
        codes=to_span(u16, codes),
        seed=seed,
        points_per_level=progression.points_per_level,
        learn_action=action_names(content).row(progression.input),
        regeneration=content[ATTRIBUTES].row("regeneration"),
        regenerates_by=content[EFFECTS].row(progression.regenerates_by),
    )
