"""Skills: kills give experience, levels give points, and points buy tags."""

from warband.components.abilities import Pressed
from warband.components.attributes import Attribute, AttributeLookup, Attributes
from warband.components.body import Body
from warband.components.effects import ApplyEffect, Inputs
from warband.components.life import Kill
from warband.components.skills import (
    MOST_EXPERIENCE,
    GainExperience,
    Keep,
    Learn,
    Learned,
    LearnRefusal,
    LevelGained,
    Progress,
)
from warband.components.tags import Kept, TagLookup
from warband.content.rulebook import NONE
from warband.content.skills_table import SkillTable
from warband.ecs import Commands, Entity, Lookup, Mut, Reader, Time, Writer, bundle, jit, random, system
from warband.systems.effects.runtime import Runtime
from warband.systems.effects.settling import recompute

REGENERATION_TICKS = 32  # each character is healed once in this many, and a crowd on different ticks
CHOICE_STREAM = 100


@system(having=[Attributes])
def regenerate(
    me: Entity, attributes: AttributeLookup, table: SkillTable, time: Time, effects: Writer[ApplyEffect]
) -> None:
    if (me + time.tick) % REGENERATION_TICKS == 0:
        rate = attributes.current(me, table.regeneration)
        health = attributes.current(me, Attribute.HEALTH)
        if rate > 0 and 0 < health < attributes.current(me, Attribute.MAX_HEALTH):
            effects.send(ApplyEffect(me, table.regenerates_by, me, Inputs(rate * time.dt * REGENERATION_TICKS)))


@system
def reward_killer(kill: Kill, table: SkillTable, bodies: Lookup[Body], gains: Writer[GainExperience]) -> None:
    if kill.killer in bodies and kill.victim in bodies and bodies[kill.killer].team != bodies[kill.victim].team:
        gains.send(GainExperience(kill.killer, table.kinds[bodies[kill.victim].kind].worth))


@system
def gain_levels(
    gain: GainExperience, table: SkillTable, progresses: Lookup[Mut[Progress]], levels: Writer[LevelGained]
) -> None:
    if gain.who not in progresses:
        return
    progress = progresses[gain.who]
    before = progress.level
    progress.experience = min(progress.experience + gain.amount, MOST_EXPERIENCE)
    while progress.level <= len(table.totals) and progress.experience >= table.totals[progress.level - 1]:
        progress.level += 1
        progress.points += table.points_per_level
    if progress.level > before:
        levels.send(LevelGained(gain.who, progress.level))


@bundle
class ChooseSkillParams:
    table: SkillTable
    tags: TagLookup
    progresses: Lookup[Progress]
    bodies: Lookup[Body]
    time: Time


@system
def choose_skill(press: Pressed, params: ChooseSkillParams, requests: Writer[Learn]) -> None:
    """The `learn` action, by which a brain spends its points."""
    if press.action == params.table.learn_action and press.who in params.progresses:
        skill = _next_skill(params, press.who)
        if skill != NONE:
            requests.send(Learn(press.who, skill))


@jit
def _next_skill(params: ChooseSkillParams, who: Entity) -> int:
    table = params.table
    tags = params.tags[who]
    progress = params.progresses[who]
    plan = table.kinds[params.bodies[who].kind].plan
    planned = table.listed[plan.first : plan.end]
    count = len(table.skills)
    start = int(random(table.seed, who, params.time.tick, CHOICE_STREAM) * count)
    for attempt in range(len(planned) if len(planned) > 0 else count):
        skill = planned[attempt] if len(planned) > 0 else (start + attempt) % count
        if table.refusal(skill, tags, progress) == LearnRefusal.NONE:
            return skill
    return NONE


@system
def make_room_for_tags(
    requests: Reader[Learn], grants: Reader[Keep], permanent_tags: Lookup[Kept], commands: Commands
) -> None:
    """Add `Kept` to each character that is about to need it. The others do without."""
    for request in requests:
        if request.who not in permanent_tags:
            commands.add(request.who, Kept())
    for grant in grants:
        if grant.who not in permanent_tags:
            commands.add(grant.who, Kept())


@system
def keep_tags(grant: Keep, runtime: Runtime) -> None:
    if grant.who in runtime.effect_lists:
        runtime.permanent_tags[grant.who].tags.include(grant.tags)
        recompute(runtime, grant.who, runtime.time.seconds)


@system
def learn_skills(
    request: Learn, table: SkillTable, progresses: Lookup[Mut[Progress]], runtime: Runtime, learned: Writer[Learned]
) -> None:
    who = request.who
    rule = table.skills[request.skill]
    if who in progresses and table.refusal(request.skill, runtime.tags[who], progresses[who]) == LearnRefusal.NONE:
        progresses[who].points -= rule.points
        runtime.permanent_tags[who].tags.include(rule.grants)
        recompute(runtime, who, runtime.time.seconds)
        learned.send(Learned(who, request.skill))
