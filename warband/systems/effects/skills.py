"""What skills do in the effects stage: kills give experience, levels give points, and points buy tags."""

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
from warband.systems.effects.settling import settle

REGENERATION_TICKS = 32  # each character is healed once in this many, and a crowd on different ticks
CHOICE_STREAM = 100


@system(having=[Attributes])
def regenerate(
    me: Entity, attributes: AttributeLookup, table: SkillTable, time: Time, effects: Writer[ApplyEffect]
) -> None:
    if (me + time.tick) % REGENERATION_TICKS == 0:
        rate, health = attributes.current(me, table.regeneration), attributes.current(me, Attribute.HEALTH)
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
class Pupils:
    table: SkillTable
    tags: TagLookup
    progresses: Lookup[Progress]
    bodies: Lookup[Body]
    time: Time


@system
def choose_skill(press: Pressed, pupils: Pupils, requests: Writer[Learn]) -> None:
    """The `learn` action, by which a brain spends its points."""
    if press.action == pupils.table.learn_action and press.who in pupils.progresses:
        skill = _next_skill(pupils, press.who)
        if skill != NONE:
            requests.send(Learn(press.who, skill))


@jit
def _next_skill(pupils: Pupils, who: Entity) -> int:
    table, tags, progress = pupils.table, pupils.tags[who], pupils.progresses[who]
    plan = table.kinds[pupils.bodies[who].kind].plan
    planned, count = table.listed[plan.first : plan.end], len(table.skills)
    start = int(random(table.seed, who, pupils.time.tick, CHOICE_STREAM) * count)
    for turn in range(len(planned) if len(planned) > 0 else count):
        skill = planned[turn] if len(planned) > 0 else (start + turn) % count
        if table.refusal(skill, tags, progress) == LearnRefusal.NONE:
            return skill
    return NONE


@system
def make_room_for_tags(lessons: Reader[Learn], gifts: Reader[Keep], kept: Lookup[Kept], commands: Commands) -> None:
    """Only those who have something to keep carry the component for it."""
    for lesson in lessons:
        if lesson.who not in kept:
            commands.add(lesson.who, Kept())
    for gift in gifts:
        if gift.who not in kept:
            commands.add(gift.who, Kept())


@system
def keep_tags(gift: Keep, runtime: Runtime) -> None:
    if gift.who in runtime.ledgers:
        runtime.kept[gift.who].tags.include(gift.tags)
        settle(runtime, gift.who, runtime.time.seconds)


@system
def learn_skills(
    lesson: Learn, table: SkillTable, progresses: Lookup[Mut[Progress]], runtime: Runtime, learned: Writer[Learned]
) -> None:
    who, rule = lesson.who, table.skills[lesson.skill]
    if who in progresses and table.refusal(lesson.skill, runtime.tags[who], progresses[who]) == LearnRefusal.NONE:
        progresses[who].points -= rule.points
        runtime.kept[who].tags.include(rule.grants)
        settle(runtime, who, runtime.time.seconds)
        learned.send(Learned(who, lesson.skill))
