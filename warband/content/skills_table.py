"""The table that the skills compile to, with the test of whether a skill can be learned."""

from warband.components.skills import LearnRefusal, Progress
from warband.components.tags import TagSet
from warband.content.actions import action_names
from warband.content.attributes import ATTRIBUTES
from warband.content.effects import EFFECTS
from warband.content.kinds import KINDS
from warband.content.rows import Run, Runs, records
from warband.content.schema import Content
from warband.content.skills import PROGRESSION, SCHOOLING, SKILLS, Schooling
from warband.content.tags import tag_index
from warband.ecs import Mut, Span, code_of, jit, native, resource, struct, u8, u16, u32


@struct
class SkillRule:
    """One `Skill`, as kernels read it."""

    grants: TagSet
    previous: Run  # skills
    tag: u16  # the bit of the exact tag
    points: u16
    level: u16
    needs_each: bool


@struct
class SchoolingRule:
    """One kind's `Schooling`, as kernels read it."""

    plan: Run  # skills
    worth: u32


@resource
class SkillTable:
    """The compiled skills content."""

    skills: Span[SkillRule]
    kinds: Span[SchoolingRule]
    totals: Span[u32]  # the experience at which level 2, 3, ... begins
    listed: Span[u16]
    seed: int
    points_per_level: u16
    learn_action: u16
    regeneration: u16  # an attribute
    regenerates_by: u16  # an effect

    @jit(inline=False)
    def refusal(self, skill: int, tags: TagSet, progress: Progress) -> LearnRefusal:
        rule = self.skills[skill]
        met = 0
        if tags.has(rule.tag):
            return LearnRefusal.ALREADY_LEARNED
        if progress.level < rule.level:
            return LearnRefusal.LEVEL
        if progress.points < rule.points:
            return LearnRefusal.POINTS
        previous = self.listed[rule.previous.first : rule.previous.end]
        for each in previous:
            if tags.has(self.skills[each].tag):
                met += 1
        is_open = met == len(previous) or (met > 0 and not rule.needs_each)
        return LearnRefusal.NONE if is_open else LearnRefusal.PREREQUISITES


@native
def refusals(table: SkillTable, skill: int, tags: Span[TagSet], progress: Span[Progress], out: Mut[Span[u8]]) -> None:
    """The code of the `LearnRefusal` that each of these characters would get."""
    for row in range(len(out)):
        out[row] = code_of(table.refusal(skill, tags[row], progress[row]))


def compile_skills(content: Content, seed: int) -> SkillTable:
    skills = content[SKILLS]
    progression = content[PROGRESSION]
    tags = tag_index(content)
    listed = Runs[int]()
    rules = [
        SkillRule(
            grants=tags.holding([skill.tag]),
            previous=listed.add(map(skills.row, skill.previous)),
            tag=tags.code(skill.tag, exact=True),
            points=skill.points,
            level=skill.level,
            needs_each=skill.needs_each,
        )
        for skill in skills.values()
    ]
    settings = [kind.part(SCHOOLING) or Schooling() for kind in content[KINDS].values()]
    kinds = [SchoolingRule(listed.add(map(skills.row, each.plan)), each.worth) for each in settings]
    return SkillTable(
        skills=records(SkillRule, rules),
        kinds=records(SchoolingRule, kinds),
        totals=records(u32, progression.totals()),
        listed=records(u16, listed),
        seed=seed,
        points_per_level=progression.points_per_level,
        learn_action=action_names(content).row(progression.input),
        regeneration=content[ATTRIBUTES].row("regeneration"),
        regenerates_by=content[EFFECTS].row(progression.regenerates_by),
    )
