"""Skills: kills give experience, levels give points, and points buy tags."""

from warband.components.abilities import Pressed
from warband.components.attributes import Attribute, AttributeLookup, Attributes
from warband.components.body import Body
from warband.components.effects import ApplyEffect, Inputs
from warband.components.life import Kill
from warband.components.skills import (
    MAX_EXPERIENCE,
    GainExperience,
    GrantPermanentTags,
    Learn,
    Learned,
    LearnRefusal,
    LevelGained,
    SkillProgress,
)
from warband.components.tags import PermanentTags, TagLookup
from warband.content.skills.table import SkillTable
from warband.content.tables import NO_INDEX
from warband.ecs import Commands, Entity, Lookup, Mut, Reader, Time, Writer, bundle, jit, random, system
from warband.systems.effects.aggregation import recompute
from warband.systems.effects.runtime import Runtime

REGENERATION_TICKS = 32  # each character is healed once in this many, and a crowd on different ticks
CHOICE_STREAM = 100


@system(having=[Attributes])
def regenerate_health(
    me: Entity, attributes: AttributeLookup, table: SkillTable, time: Time, effects: Writer[ApplyEffect]
) -> None:
    if (me + time.tick) % REGENERATION_TICKS == 0:
        rate = attributes.current(me, table.regeneration)
        health = attributes.current(me, Attribute.HEALTH)
        if rate > 0 and 0 < health < attributes.current(me, Attribute.MAX_HEALTH):
            effects.send(ApplyEffect(me, table.regenerates_by, me, Inputs(rate * time.dt * REGENERATION_TICKS)))


@system
def award_kill_experience(kill: Kill, table: SkillTable, bodies: Lookup[Body], gains: Writer[GainExperience]) -> None:
    if kill.killer in bodies and kill.victim in bodies and bodies[kill.killer].team != bodies[kill.victim].team:
        gains.send(GainExperience(kill.killer, table.kinds[bodies[kill.victim].kind].worth))


@system
def apply_experience(
    gain: GainExperience, table: SkillTable, progresses: Lookup[Mut[SkillProgress]], levels: Writer[LevelGained]
) -> None:
    if gain.who not in progresses:
        return
    progress = progresses[gain.who]
    before = progress.level
    progress.experience = min(progress.experience + gain.amount, MAX_EXPERIENCE)
    while (
        progress.level <= len(table.level_thresholds)
        and progress.experience >= table.level_thresholds[progress.level - 1]
    ):
        progress.level += 1
        progress.points += table.points_per_level
    if progress.level > before:
        levels.send(LevelGained(gain.who, progress.level))


@bundle
class ChooseSkillParams:
    table: SkillTable
    tags: TagLookup
    progresses: Lookup[SkillProgress]
    bodies: Lookup[Body]
    time: Time


@system
def choose_skill(press: Pressed, params: ChooseSkillParams, requests: Writer[Learn]) -> None:
    """Choose a skill for a press of `learn`, by which a brain spends its points."""
    if press.action == params.table.learn_action and press.who in params.progresses:
        skill = _next_skill(params, press.who)
        if skill != NO_INDEX:
            requests.send(Learn(press.who, skill))


@jit
def _next_skill(params: ChooseSkillParams, who: Entity) -> int:
    table = params.table
    tags = params.tags[who]
    progress = params.progresses[who]
    plan = table.kinds[params.bodies[who].kind].plan
    planned = table.codes[plan.first : plan.end]
    count = len(table.skills)
    start = int(random(table.seed, who, params.time.tick, CHOICE_STREAM) * count)
    for attempt in range(len(planned) if len(planned) > 0 else count):
        skill = planned[attempt] if len(planned) > 0 else (start + attempt) % count
        if table.learn_refusal(skill, tags, progress) == LearnRefusal.NONE:
            return skill
    return NO_INDEX


@system
def add_permanent_tags_component(
    requests: Reader[Learn],
    grants: Reader[GrantPermanentTags],
    permanent_tags: Lookup[PermanentTags],
    commands: Commands,
) -> None:
    """Add `PermanentTags` to each character that is about to need it. The others do without."""
    for request in requests:
        if request.who not in permanent_tags:
            commands.add(request.who, PermanentTags())
    for grant in grants:
        if grant.who not in permanent_tags:
            commands.add(grant.who, PermanentTags())


@system
def grant_permanent_tags(grant: GrantPermanentTags, runtime: Runtime) -> None:
    if grant.who in runtime.effect_lists:
        runtime.permanent_tags[grant.who].tags.include(grant.tags)
        recompute(runtime, grant.who, runtime.time.seconds)


@system
def learn_skills(
    request: Learn,
    table: SkillTable,
    progresses: Lookup[Mut[SkillProgress]],
    runtime: Runtime,
    learned: Writer[Learned],
) -> None:
    who = request.who
    rule = table.skills[request.skill]
    if (
        who in progresses
        and table.learn_refusal(request.skill, runtime.tags[who], progresses[who]) == LearnRefusal.NONE
    ):
        progresses[who].points -= rule.points
        runtime.permanent_tags[who].tags.include(rule.grants)
        recompute(runtime, who, runtime.time.seconds)
        learned.send(Learned(who, request.skill))
